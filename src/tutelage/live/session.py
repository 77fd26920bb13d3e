"""A project that is being labelled: what to show next, and what the page needs to know."""

import threading
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from tutelage.features.pool import Pool
from tutelage.learner import Proposal
from tutelage.live.coach import Coach
from tutelage.live.polishing import PolishingJob
from tutelage.project import Project
from tutelage.questions.cells import label_key
from tutelage.reporting import Reporter
from tutelage.store.log import State


class Session:
    """The log is the only truth: the learner follows it, whichever process wrote to it."""

    def __init__(self, project: Project, strategy: str, reporter: Reporter, *, slow: bool = True) -> None:
        self._project, self._store = project, project._store
        self._strategy, self._reporter = strategy, reporter
        self._lock = threading.Lock()
        self._served: dict[int, Proposal] = {}
        self._begin()
        slow = slow and self._store.catalogue.setting("encoder") != "none"
        self._polishing = PolishingJob(project, self._encoded, reporter, wanted=slow)

    def next(self, count: int) -> list[dict[str, Any]]:
        coach = self._follow_log()
        coach.wait(count)
        with self._lock:
            chosen = list(islice(self._open_proposals(), count))
            self._served.update({proposal.position + 1: proposal for proposal in chosen})
        return [self.view(proposal.position + 1) for proposal in chosen]

    def answer(
        self,
        text_id: int,
        answers: dict[str, Any],
        not_applicable: list[str],
        reason: str | None,
        request_id: str | None,
    ) -> dict[str, Any]:
        reason = reason or self._reason(text_id)
        self._project.answer(text_id, answers, not_applicable=not_applicable, reason=reason, request_id=request_id)
        return self._after_change(text_id)

    def skip(self, text_id: int, reason: str | None, request_id: str | None) -> dict[str, Any]:
        self._project.skip(text_id, reason=reason or self._reason(text_id), request_id=request_id)
        return self._after_change(text_id)

    def undo(self, text_id: int | None, request_id: str | None) -> dict[str, Any] | None:
        undone = self._project.undo(text_id, request_id=request_id)
        return None if undone is None else self._after_change(undone)

    def recent(self, count: int) -> list[dict[str, Any]]:
        return [self.view(text_id) for text_id in self._store.log.recent_texts(self._project.annotator, count)]

    def status(self) -> dict[str, Any]:
        return {**self._project.status(), **self._follow_log().status(), "slow": self._polishing.status()}

    def view(self, text_id: int) -> dict[str, Any]:
        with self._store.transaction():
            text, entries = self._store.corpus.text(text_id), self._store.log.standing(text_id)
            cells, copies = self._store.corpus.context(text_id)
        answer_columns = {label_key(question.name) for question in self._questions}
        served = self._served.get(text_id)
        return {
            "id": text_id,
            "text": text,
            "columns": {name: cell for name, cell in cells.items() if label_key(name) not in answer_columns},
            "copies": copies,
            "reason": entries[-1].reason if entries and not served else self._reason(text_id),
            "answers": {entry.question: entry.value for entry in entries if entry.state == State.ANSWERED},
            "not_applicable": [entry.question for entry in entries if entry.state == State.NOT_APPLICABLE],
            "skipped": any(entry.state == State.SKIPPED for entry in entries),
            "suggestions": {
                name: {"value": value, "confidence": round(confidence, 4)}
                for name, (value, confidence) in (served.suggestions.items() if served else ())
            },
        }

    def close(self) -> None:
        self._coach.stop()
        self._polishing.stop()

    def _encoded(self) -> bool:
        """The slow model needs the texts that the features rest on, and must not compete for them."""
        return self._coach.encoder_in_full_use

    def _begin(self) -> None:
        with self._store.transaction():
            texts, self._questions = self._project.texts(), self._store.catalogue.questions()
            encoder = self._store.catalogue.setting("encoder")
        self._pool = Pool(list(texts.values()))
        self._coach = Coach(
            self._pool, self._questions, self._strategy, encoder, self._store.cache_folder, self._reporter
        )
        self._closed: dict[int, set[str]] = {}
        self._last_entry = 0
        self._read_log()
        self._coach.start()

    def _follow_log(self) -> Coach:
        with self._lock:
            while not self._read_log():  # Another command has added texts, questions or labels.
                self._coach.stop()
                self._begin()
            return self._coach

    def _read_log(self) -> bool:
        """Pass new entries to the learner, unless the project has outgrown it."""
        with self._store.transaction():
            if (
                self._store.corpus.size() != len(self._pool.texts)
                or self._store.catalogue.questions() != self._questions
            ):
                return False
            entries = self._store.log.since(self._last_entry)
        for entry in entries:
            closed = self._closed.setdefault(entry.text_id - 1, set())
            (closed.discard if entry.state == State.UNANSWERED else closed.add)(entry.question)
        if entries:
            self._last_entry = entries[-1].id
            self._coach.tell(entries)
        return True

    def _open_proposals(self) -> Iterator[Proposal]:
        """The learner's proposals, and should they run out, the rest of the pool in its shuffled order."""
        spares = (Proposal(int(position), "random", {}) for position in self._pool.order)
        offered = set()
        for proposal in chain(self._coach.proposals, spares):
            if proposal.position not in offered and len(self._closed.get(proposal.position, ())) < len(self._questions):
                offered.add(proposal.position)
                yield proposal

    def _reason(self, text_id: int) -> str:
        return self._served[text_id].reason if text_id in self._served else "manual"

    def _after_change(self, text_id: int) -> dict[str, Any]:
        self._follow_log()
        return self.view(text_id)
