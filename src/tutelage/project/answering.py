"""Store answers, and what follows from them: questions that no longer apply, and the verdict of several annotators."""

from collections import Counter
from collections.abc import Iterable, Sequence

from tutelage.questions import Rating
from tutelage.questions.cells import tidy
from tutelage.store import Store
from tutelage.store.catalogue import StoredQuestion
from tutelage.store.log import FINAL, Change, Entry, State

RULE, CONDITION = "rule", "condition"


def record(store: Store, annotator: str, changes: Sequence[Change], request: str | None) -> None:
    """One action, which one undo takes back."""
    with store.transaction(write=True):
        text_ids, before = list(dict.fromkeys(change.text_id for change in changes)), store.log.last_id()
        standing = store.log.standing_of(text_ids)
        store.log.append("answer", annotator, [*changes, *_consequences(store, standing, changes)], request)
        if standing and store.log.last_id() != before:
            store.log.append(RULE, "majority", [own for text_id in text_ids for own in _verdicts(store, text_id)])


def apply_conditions(store: Store) -> None:
    """To all texts, after an import or a change to the questions."""
    with store.transaction(write=True):
        if any(own.only_if for own in store.catalogue.stored()) or store.log.has_reason(CONDITION):
            store.log.append(RULE, CONDITION, _consequences(store, store.log.standing(), []))


def _consequences(store: Store, standing: Iterable[Entry], changes: Sequence[Change]) -> list[Change]:
    by_text: dict[int, dict[str, Change]] = {}
    for change in (*standing, *changes):
        by_text.setdefault(change.text_id, {})[change.question] = change
    found, questions, given = [], store.catalogue.stored(), {(own.text_id, own.question) for own in changes}
    for text_id, states in by_text.items():
        for stored in questions:  # One can only depend on an earlier one.
            name, other = stored.question.name, stored.only_if and states.get(stored.only_if.question)
            own, rests_on_change = states.get(name), stored.only_if and (text_id, stored.only_if.question) in given
            if (text_id, name) in given:
                continue
            if _is_ruled_out(stored, other or None):
                if (
                    own is None
                    or own.state in (State.SKIPPED, State.UNANSWERED)
                    or (rests_on_change and own.state == State.ANSWERED)
                ):
                    states[name] = Change(text_id, name, State.NOT_APPLICABLE, None, CONDITION)
                    found.append(states[name])
            elif own and own.state == State.NOT_APPLICABLE and (own.reason == CONDITION or rests_on_change):
                states[name] = Change(text_id, name, State.UNANSWERED, None, CONDITION)
                found.append(states[name])
    return found


def _is_ruled_out(stored: StoredQuestion, other: Change | None) -> bool:
    if not stored.only_if or not other or other.state in (State.SKIPPED, State.UNANSWERED):
        return False
    return not stored.only_if.holds(other.value)


def _verdicts(store: Store, text_id: int) -> Iterable[Change]:
    """A settling answer stands. Otherwise, with an overlap, the commonest does, or a rating's mean."""
    opinions = [own for own in store.log.opinions(text_id) if own.state != State.SKIPPED]
    for question in store.catalogue.questions():
        given = [own for own in opinions if own.question == question.name]
        if len(given) < 2:
            continue
        if final := [own for own in given if own.reason in FINAL]:
            yield Change(text_id, question.name, final[-1].state, final[-1].value, final[-1].reason)
        elif (store.catalogue.setting("overlap") or [1])[0] > 1:
            votes = Counter(str(own.value) for own in given)
            winner = max(reversed(given), key=lambda own: votes[str(own.value)])
            numbers = [own.value for own in given if isinstance(own.value, int | float)]
            if isinstance(question, Rating) and 2 * len(numbers) > len(given):
                yield Change(
                    text_id, question.name, State.ANSWERED, tidy(round(sum(numbers) / len(numbers), 6)), "overlap"
                )
            else:
                yield Change(text_id, question.name, winner.state, winner.value, "overlap")
