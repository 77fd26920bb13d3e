"""Store answers, and what follows from them: questions that no longer apply, and the verdict of several annotators."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from tutelage.questions import Question, Rating, find
from tutelage.questions.cells import tidy
from tutelage.store import Store
from tutelage.store.catalogue import StoredQuestion
from tutelage.store.log import CONDITION, FINAL, Change, Entry, State

_RULE = "rule"
States = dict[str, Change]  # Of one text, by question.


def record(store: Store, annotator: str, changes: Sequence[Change], request: str | None) -> None:
    """One action, which one undo takes back."""
    with store.transaction(write=True):
        text_ids, before = list(dict.fromkeys(change.text_id for change in changes)), store.log.last_id()
        standing, questions = _by_text(store.log.standing_of(text_ids)), store.catalogue.stored()
        whole = [
            own
            for text_id, given in _by_text(changes).items()
            for own in _with_consequences(questions, text_id, standing.get(text_id, {}), given)
        ]
        store.log.append("answer", annotator, whole, request)
        if store.log.last_id() != before:
            reconsider(store, list(standing))


def overruled(store: Store, text_ids: Sequence[int], answers: Mapping[str, Any]) -> int:
    """For how many of these texts something else than the given answers stands."""
    with store.transaction():
        questions, standing = store.catalogue.questions(), _by_text(store.log.standing_of(text_ids))
    given = {(asked := find(questions, name)).name: asked.validate(own) for name, own in answers.items()}
    return sum(any(name not in own or own[name].value != given[name] for name in given) for own in standing.values())


def reconsider(store: Store, text_ids: Sequence[int]) -> None:
    """Let stand what all that has been said about these texts comes to."""
    standing = _by_text(store.log.standing_of(text_ids))
    verdicts = [own for text_id in text_ids for own in _verdicts(store, text_id, standing.get(text_id, {}))]
    store.log.append(_RULE, "majority", verdicts)
    _apply(store, store.log.standing_of(text_ids))


def apply_conditions(store: Store, text_ids: Sequence[int] | None = None) -> None:
    """To the texts that a file has answered, or to all after a change to the questions."""
    with store.transaction(write=True):
        if text_ids is not None:
            _apply(store, store.log.standing_of(text_ids))
        elif any(own.only_if for own in store.catalogue.stored()) or store.log.has_reason(CONDITION):
            _apply(store, store.log.standing())


def _apply(store: Store, standing: list[Entry]) -> None:
    questions, texts = store.catalogue.stored(), _by_text(standing).items()
    changes = [own for text_id, states in texts for own in _with_consequences(questions, text_id, states, {})]
    store.log.append(_RULE, CONDITION, changes)


def _by_text(changes: Iterable[Change]) -> dict[int, States]:
    found: dict[int, States] = {}
    for change in changes:
        found.setdefault(change.text_id, {})[change.question] = change
    return found


def _with_consequences(
    questions: Sequence[StoredQuestion], text_id: int, before: States, given: States
) -> list[Change]:
    """An answer is set aside only when the earlier one that it depends on changes."""
    changes = dict(given)
    for stored in questions:
        name, now = stored.question.name, before | changes
        own, ruled_out = now.get(name), _is_ruled_out(stored, now)
        if name in given:
            if ruled_out and given[name].state == State.NOT_APPLICABLE:
                changes[name] = replace(given[name], reason=CONDITION)
        elif ruled_out:
            if (
                own is None
                or own.state == State.SKIPPED
                or (own.value is not None and not _is_ruled_out(stored, before))
            ):
                changes[name] = Change(text_id, name, State.NOT_APPLICABLE, None, CONDITION)
        elif own and own.state == State.NOT_APPLICABLE and own.reason == CONDITION:
            changes[name] = Change(text_id, name, State.UNANSWERED, None, CONDITION)
    return list(changes.values())


def _is_ruled_out(stored: StoredQuestion, states: States) -> bool:
    if not stored.only_if or not (other := states.get(stored.only_if.question)):
        return False
    return other.state in (State.ANSWERED, State.NOT_APPLICABLE) and not stored.only_if.holds(other.value)


def _verdicts(store: Store, text_id: int, states: States) -> Iterator[Change]:
    """Only where several people have answered. What a file said, or a condition implies, is nobody's vote."""
    opinions = [own for own in store.log.opinions(text_id) if own.action == "answer" and own.state != State.SKIPPED]
    if len({own.annotator for own in opinions}) < 2:
        return
    voting = store.catalogue.overlap()[0] > 1
    for stored in store.catalogue.stored():
        name = stored.question.name
        given = [own for own in opinions if own.question == name and own.reason != CONDITION]
        if given:
            ruled_out = Change(text_id, name, State.NOT_APPLICABLE, None, CONDITION)
            states[name] = ruled_out if _is_ruled_out(stored, states) else _verdict(stored.question, given, voting)
            yield states[name]


def _verdict(question: Question, given: list[Entry], voting: bool) -> Change:
    """A settling answer. Otherwise, when `voting`, the commonest or a rating's mean, and else the latest."""
    if (final := [own for own in given if own.reason in FINAL]) or not voting:
        return (final or given)[-1]
    numbers = [own.value for own in given if isinstance(own.value, int | float)]
    if isinstance(question, Rating) and 2 * len(numbers) > len(given):
        return replace(given[-1], state=State.ANSWERED, value=tidy(round(sum(numbers) / len(numbers), 6)))
    votes = Counter(str(own.value) for own in given)
    return max(reversed(given), key=lambda own: votes[str(own.value)])
