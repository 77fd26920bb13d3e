"""What follows from answers: questions that no longer apply, and the verdict of several annotators."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from tutelage.data.voting import commonest
from tutelage.questions import Question, Rating
from tutelage.questions.cells import tidy
from tutelage.store import Store
from tutelage.store.catalogue import StoredQuestion
from tutelage.store.entries import CONDITION, FINAL, Change, Entry, State

_RULE = "rule"
States = dict[str, Change]  # Of one text, by question.


def by_text(changes: Iterable[Change]) -> defaultdict[int, States]:
    found = defaultdict[int, States](dict)
    for change in changes:
        found[change.text_id][change.question] = change
    return found


def record(store: Store, annotator: str, given: Mapping[int, States], request: str | None) -> None:
    """One action, which one undo takes back together with what it does to dependent questions."""
    with store.transaction(write=True):
        before, questions = by_text(store.log.standing_of(given)), store.catalogue.stored()
        answered_before, last, changes = list(before), store.log.last_id(), list[Change]()
        for text_id, states in given.items():
            following = _consequences(questions, text_id, before[text_id] | states, before[text_id], states)
            changes += (states | following).values()
        store.log.append("answer", annotator, changes, request)
        if store.log.last_id() != last:
            reconsider(store, answered_before, before)


def applicable(questions: Sequence[StoredQuestion], text_id: int, seen: States, given: States) -> States:
    """What is given, without the answers to questions whose condition does not hold."""
    kept = dict(given)
    for stored in questions:
        name, now = stored.question.name, seen | kept
        if name not in kept or kept[name].value is None or not stored.only_if:
            continue
        if _is_ruled_out(stored, now | _consequences(questions, text_id, now, {}, kept)):
            del kept[name]
    return kept


def reconsider(store: Store, text_ids: Sequence[int], before: Mapping[int, States]) -> None:
    """Let stand what all that has been said about these texts comes to. `before` is what stood until now."""
    standing, questions = by_text(store.log.standing_of(text_ids)), store.catalogue.stored()
    voting, verdicts = store.catalogue.overlap()[0] > 1, list[Change]()
    for text_id, opinions in store.log.opinions_of(text_ids).items():
        verdicts += _verdicts(questions, opinions, standing[text_id], voting)
    store.log.append(_RULE, "majority", verdicts)
    _enforce_conditions(store, by_text(store.log.standing_of(text_ids)), before)


def apply_conditions(store: Store, text_ids: Sequence[int] | None = None) -> int:
    """To the texts that a file has answered, or to all after a change to the questions, which keeps every answer.

    Returns how many answers were set aside.
    """
    with store.transaction(write=True):
        if text_ids is not None:
            return _enforce_conditions(store, by_text(store.log.standing_of(text_ids)), {})
        if any(stored.only_if for stored in store.catalogue.stored()) or store.log.has_reason(CONDITION):
            standing = by_text(store.log.current())
            _enforce_conditions(store, standing, standing)
        return 0


def _enforce_conditions(store: Store, standing: Mapping[int, States], before: Mapping[int, States]) -> int:
    questions, changes, set_aside = store.catalogue.stored(), list[Change](), 0
    for text_id, states in standing.items():
        following = _consequences(questions, text_id, states, before.get(text_id, {}), {})
        changes += following.values()
        set_aside += sum(name in states and states[name].value is not None for name in following)
    store.log.append(_RULE, CONDITION, changes)
    return set_aside


def _consequences(
    questions: Sequence[StoredQuestion], text_id: int, states: States, before: States, given: States
) -> States:
    """The questions that conditions close or open. An answer stays if it stood `before` though it did not apply."""
    changes: States = {}
    for stored in questions:
        name, ruled_out = stored.question.name, _is_ruled_out(stored, states | changes)
        now = states.get(name)
        if name in given:
            if ruled_out and given[name].value is None:
                changes[name] = _not_applicable(text_id, name)
        elif ruled_out:
            kept = now and name in before and now.value == before[name].value and _is_ruled_out(stored, before)
            if now is None or now.state == State.SKIPPED or (now.value is not None and not kept):
                changes[name] = _not_applicable(text_id, name)
        elif now and now.state == State.NOT_APPLICABLE and now.reason == CONDITION:
            changes[name] = Change(text_id, name, State.UNANSWERED, None, CONDITION)
    return changes


def _not_applicable(text_id: int, question: str) -> Change:
    return Change(text_id, question, State.NOT_APPLICABLE, None, CONDITION)


def _is_ruled_out(stored: StoredQuestion, states: States) -> bool:
    if not stored.only_if or not (other := states.get(stored.only_if.question)):
        return False
    return other.state in (State.ANSWERED, State.NOT_APPLICABLE) and not stored.only_if.holds(other.value)


def _verdicts(
    questions: Sequence[StoredQuestion], opinions: list[Entry], states: States, voting: bool
) -> Iterator[Change]:
    """Where several people have answered, or one is left after another took their answer back.

    What a file said, or a condition implies, is nobody's vote.
    """
    opinions = [entry for entry in opinions if entry.action == "answer"]
    several = len({entry.annotator for entry in opinions}) > 1
    for stored in questions:
        name = stored.question.name
        votes = [entry for entry in opinions if entry.question == name and entry.reason != CONDITION]
        if votes and (several or name not in states):
            verdict = _verdict(stored.question, votes, voting)
            states[name] = _not_applicable(verdict.text_id, name) if _is_ruled_out(stored, states) else verdict
            yield states[name]


def _verdict(question: Question, votes: list[Entry], voting: bool) -> Change:
    """A settling answer. Otherwise, when `voting`, the commonest or a rating's mean, and else the latest."""
    if (final := [vote for vote in votes if vote.reason in FINAL]) or not voting:
        return (final or votes)[-1]
    numbers = [vote.value for vote in votes if isinstance(vote.value, int | float)]
    if isinstance(question, Rating) and 2 * len(numbers) > len(votes):
        return replace(votes[-1], state=State.ANSWERED, value=tidy(round(sum(numbers) / len(numbers), 6)))
    return commonest(reversed(votes), lambda vote: vote.value)
