"""What one person does to a project's texts: answer, skip, undo, redo and mark."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from numbers import Integral
from typing import Any

from tutelage.errors import InputError, UnknownTextError, listing, quote
from tutelage.project.answering import States, applicable, by_text, reconsider, record
from tutelage.questions import Answer, Multi
from tutelage.store import Store
from tutelage.store.entries import FINAL, IMPORT, LIST, SETTLED, Change, State
from tutelage.texts import check_prose

MODES = ("replace", "add", "remove")


class StaleAnswerError(InputError):
    """The answer would replace one that its sender has not seen."""


@dataclass(frozen=True)
class Submission:
    """The same answers for one text or for several."""

    text_ids: Sequence[int]
    answers: Mapping[str, Any]
    not_applicable: Sequence[str] = ()
    clear: Sequence[str] = ()  # Questions whose answers are taken back.
    mode: str = "replace"  # What the labels of a multi-label answer do to those that a text has.
    reason: str = "manual"
    request_id: str | None = None
    was: Mapping[str, Any] = field(default_factory=dict)  # The answers that the sender takes to be stored.


class Annotator:
    """With `corrects`, as for an owner, looking a text up and changing other people's answer settles it."""

    def __init__(self, store: Store, name: str, *, corrects: bool = False) -> None:
        self._store, self._name, self._corrects = store, name, corrects

    def answer(self, submission: Submission) -> dict[str, int]:
        """Counts the texts that were `answered`, and where there are any, these:

        - `left_out`: answers to questions whose condition does not hold;
        - `unanswered`: open questions that labels were to be removed from, which stay open;
        - `overruled`: texts on which other people's answers stand.
        """
        store, counts = self._store, Counter[str]()
        with store.transaction(write=True):
            text_ids, questions = known_ids(store, submission.text_ids), store.catalogue.stored()
            wanted = self._validated(submission)
            if not wanted or not text_ids:
                raise InputError("There is no answer to store. Give at least one, or skip the text.")
            content = [*text_ids, [(name, change.value) for name, change in wanted.items()]]
            if submission.clear or submission.mode != "replace":
                content.append((submission.clear, submission.mode))
            request = self._request_key(submission.request_id, "answer", *content)
            standing, given = by_text(store.log.standing_of(text_ids)), dict[int, States]()
            unaided = self.unaided(standing) if store.catalogue.overlap()[0] > 1 else standing
            for text_id, reason in self._reasons(text_ids, str(submission.reason)).items():
                seen = (standing if reason in FINAL else unaided)[text_id]
                changes = {
                    name: replace(change, text_id=text_id, reason=reason)
                    for name, change in _combined(wanted, submission.mode, seen).items()
                }
                stale = all(self._is_stale(submission.was, changes, view[text_id]) for view in (standing, unaided))
                if stale and not store.log.has_request(request):
                    raise StaleAnswerError("This text has been answered since, in another tab or by someone else.")
                if kept := applicable(questions, text_id, seen, changes):
                    given[text_id] = kept
                counts.update(unanswered=len(wanted) - len(changes), left_out=len(changes) - len(kept))
            record(store, self._name, given, request)
            standing = by_text(store.log.standing_of(given))
        counts["overruled"] = sum(
            not all(_same(change.value, _value(standing[text_id], name)) for name, change in states.items())
            for text_id, states in given.items()
        )
        return {"answered": len(given), **+counts}

    def skip(self, text_id: int, reason: str, request_id: str | None) -> None:
        with self._store.transaction(write=True):
            text_id = known_id(self._store, text_id)
            closed = {entry.question for entry in self._store.log.standing_of([text_id])}
            names = [question.name for question in self._store.catalogue.questions() if question.name not in closed]
            changes = [Change(text_id, name, State.SKIPPED, None, str(reason)) for name in names]
            self._store.log.append("skip", self._name, changes, self._request_key(request_id, "skip", text_id))

    def undo(self, text_id: int | None, request_id: str | None, of_request: str | None) -> list[int]:
        """Returns the ids of the texts, as `redo` does."""
        text_id = None if text_id is None else known_id(self._store, text_id)
        request, of = self._request_key(request_id, "undo", text_id), of_request and _digest(of_request)
        return self._reverse(lambda: self._store.log.undo(self._name, text_id, request, of))

    def redo(self, request_id: str | None, of_request: str | None) -> list[int]:
        request, of = self._request_key(request_id, "redo"), of_request and _digest(of_request)
        return self._reverse(lambda: self._store.log.redo(self._name, request, of))

    def mark(self, text_id: int, flagged: bool | None, note: str | None) -> None:
        flagged, note = None if flagged is None else bool(flagged), None if note is None else check_prose(note)
        self._store.notes.set(known_id(self._store, text_id), self._name, flagged, note)

    def unaided(self, standing: Mapping[int, States]) -> defaultdict[int, States]:
        """The texts without other people's answers, so that a second opinion is an independent one."""
        imported = [change for states in standing.values() for change in states.values() if change.reason == IMPORT]
        opinions = chain.from_iterable(self._store.log.opinions_of(standing).values())
        return by_text([*imported, *(entry for entry in opinions if entry.annotator == self._name)])

    def _reverse(self, log_action: Callable[[], list[int]]) -> list[int]:
        log = self._store.log
        with self._store.transaction(write=True):
            last, text_ids = log.last_id(), log_action()
            if log.last_id() != last:
                reconsider(self._store, text_ids, by_text([*log.standing_of(text_ids), *log.replaced_since(last)]))
        return text_ids

    def _validated(self, submission: Submission) -> States:
        """By the questions' current names, for no text in particular."""
        answers, mode = submission.answers, submission.mode
        if not isinstance(answers, Mapping):
            raise InputError(f'Expected answers by question, such as {{"label": "a"}}, not {quote(answers)}.')
        if mode not in MODES:
            raise InputError(f"There is no mode {quote(mode)}. Use one of {listing(MODES)}.")
        wanted: States = {}
        for state, names in (
            (State.ANSWERED, answers),
            (State.NOT_APPLICABLE, submission.not_applicable),
            (State.UNANSWERED, submission.clear),
        ):
            for name in names:
                question = self._store.catalogue.find(name).question
                change = Change(0, question.name, state, question.validate(answers[name]) if name in answers else None)
                if wanted.setdefault(question.name, change).state != state:
                    both = (str(each).replace("_", " ") for each in (wanted[question.name].state, state))
                    raise InputError(f"{quote(name)} cannot be both {' and '.join(both)}. Choose one.")
                if mode == "remove" and not (isinstance(question, Multi) and name in answers):
                    raise InputError(f"Only labels of a multi-label question can be removed. Replace {quote(name)}.")
        return wanted

    def _reasons(self, text_ids: list[int], reason: str) -> dict[int, str]:
        reasons = dict.fromkeys(text_ids, reason)
        if self._corrects and reason in ("manual", LIST):
            for text_id, opinions in self._store.log.opinions_of(text_ids).items():
                if any(entry.action == "answer" and entry.annotator != self._name for entry in opinions):
                    reasons[text_id] = SETTLED
        return reasons

    def _is_stale(self, was: Mapping[str, Any], changes: States, stored: States) -> bool:
        for name, believed in was.items():
            question = self._store.catalogue.find(name).question
            with suppress(InputError):  # A label may have been renamed since.
                believed = question.validate(believed)
            change = changes.get(question.name)
            if change and _value(stored, question.name) not in (None, believed, change.value):
                return True
        return False

    def _request_key(self, request_id: str | None, *content: object) -> str | None:
        """An id stands for one request. Used again for another, it must not make that pass for stored."""
        return None if request_id is None else _digest(request_id) + _digest((request_id, self._name, *content))


def known_ids(store: Store, text_ids: Iterable[Any]) -> list[int]:
    """Each once."""
    size, text_ids = store.corpus.size(), list(text_ids)
    for text_id in text_ids:
        if isinstance(text_id, bool) or not isinstance(text_id, Integral) or not 0 < int(text_id) <= size:
            raise UnknownTextError(f"There is no text with the id {quote(text_id)}. Use an id that the project gave.")
    return list(dict.fromkeys(map(int, text_ids)))


def known_id(store: Store, text_id: Any) -> int:
    return known_ids(store, [text_id])[0]


def _combined(wanted: States, mode: str, seen: States) -> States:
    """With labels added to or removed from those that a text has. Removing from no answer makes none."""
    combined: States = {}
    for name, change in wanted.items():
        had = _value(seen, name)
        if mode != "replace" and isinstance(change.value, list) and isinstance(had, list):
            labels = {*had, *change.value} if mode == "add" else set(had) - set(change.value)
            combined[name] = replace(change, value=list(labels))
        elif mode != "remove":
            combined[name] = change
    return combined


def _same(first: Answer | None, second: Answer | None) -> bool:
    return set(first) == set(second) if isinstance(first, list) and isinstance(second, list) else first == second


def _value(states: States, question: str) -> Answer | None:
    return states[question].value if question in states else None


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:32]
