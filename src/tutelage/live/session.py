"""A project that is being labelled: what to show to whom next, and what the page needs to know."""

import itertools
import threading
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from tutelage import audit_sample
from tutelage.errors import InputError
from tutelage.features.pool import shuffled
from tutelage.learner import Proposal
from tutelage.live.dealer import Dealer, Rules
from tutelage.live.jobs.downloads import Downloads
from tutelage.live.jobs.slow_training import SlowTrainingJob
from tutelage.live.learner_client import LearnerClient
from tutelage.live.ledger import Ledger
from tutelage.live.opening import check_strategy
from tutelage.live.views import views
from tutelage.live.wishes import shape
from tutelage.progress import Reporter
from tutelage.project import Project, assessment_cache
from tutelage.project import status as reporting
from tutelage.project.searching import Query, search
from tutelage.questions import Answer, Question, find
from tutelage.store.catalogue import StoredQuestion
from tutelage.store.corpus import Source
from tutelage.store.log import PAGE, Entry
from tutelage.store.people import OWNER, Person
from tutelage.store.texts import StoredTexts
from tutelage.strategies.hunt import Hunt

_MANY_TEXTS = 1000


class Session:
    """The log is the only truth: the session and the learner follow it, whichever process wrote to it."""

    def __init__(self, project: Project, strategy: str, reporter: Reporter, *, slow: bool = True) -> None:
        self.project, self._store, self._strategy = project, project.store, strategy
        self.owner = Person(project.annotator, OWNER)
        self.address: str | None = None  # By which other machines reach it, if they can.
        self._lock = threading.Lock()
        self._served: dict[tuple[str, int], Proposal] = {}
        self._counts: tuple[object, dict[str, Any]] = (None, {})
        self._hunted: dict[str, str] | None = None
        self._stored: tuple[StoredQuestion, ...] | None = None
        self._sources: list[Source] = []
        self._audit_order: list[int] = []
        self._shape, self._last_entry, self._imports = "", 0, itertools.count()
        self._ledger = Ledger([])
        self._dealer = Dealer(self._ledger, [])
        self._learner = LearnerClient(self._store, strategy, reporter)
        self._learner.start()
        self._follow_log()
        slow = slow and self._store.catalogue.setting("encoder") != "none"
        self._polishing = SlowTrainingJob(project, self._learner, self._tally, reporter, wanted=slow)
        self.downloads = Downloads(project.path)

    def next(self, count: int, person: Person | None = None, showing: int | None = None) -> list[dict[str, Any]]:
        person = person or self.owner
        self._follow_log()
        self._learner.wait(count, self.held_by_others(person))
        with self._lock:
            hand = (
                self._dealer.deal(person.name, count, showing, self._proposals(), self._rules)
                if self._questions
                else []
            )
            self._served.update({(person.name, own.position + 1): own for own in hand})
        return self._views([own.position + 1 for own in hand], person)

    def held_by_others(self, person: Person) -> int:
        with self._lock:
            return self._dealer.held_by_others(person.name)

    def answer(
        self,
        text_id: int,
        answers: dict[str, Any],
        not_applicable: list[str],
        reason: str | None,
        request_id: str | None,
        person: Person | None = None,
    ) -> dict[str, Any]:
        person = person or self.owner
        reason = self._settling(reason or self._reason(person, text_id), [text_id], person)
        project = self.project.as_annotator(person.name)
        project.answer(text_id, answers, not_applicable=not_applicable, reason=reason, request_id=request_id)
        return self._after_change(text_id, person)

    def answer_many(self, text_ids: list[int], answers: dict[str, Any], request_id: str | None, person: Person) -> None:
        reason = self._settling("list", text_ids, person)
        self.project.as_annotator(person.name).answer_many(text_ids, answers, reason=reason, request_id=request_id)

    def _settling(self, reason: str, text_ids: list[int], person: Person) -> str:
        """An owner who looks a text up and changes other people's answer is correcting it, not voting."""
        if person.role != OWNER or reason not in ("manual", "list"):
            return reason
        opinions = (own for text_id in text_ids for own in self._store.log.opinions(self.project.known_id(text_id)))
        return "settled" if any(own.action == "answer" and own.annotator != person.name for own in opinions) else reason

    def skip(self, text_id: int, reason: str | None, request_id: str | None, person: Person) -> dict[str, Any]:
        self.project.as_annotator(person.name).skip(
            text_id, reason=reason or self._reason(person, text_id), request_id=request_id
        )
        return self._after_change(text_id, person, passed=True)

    def undo(
        self, text_id: int | None, request_id: str | None, person: Person, of: str | None = None
    ) -> dict[str, Any] | None:
        undone = self.project.as_annotator(person.name).undo(text_id, request_id=request_id, of_request=of)
        if undone is None and text_id is not None:  # Passing on a second opinion leaves nothing in the log.
            with self._lock:
                self._dealer.release(person.name, text_id)
        return None if undone is None else self._after_change(undone, person)

    def recent(self, count: int, person: Person) -> list[dict[str, Any]]:
        return self._views(self._store.log.recent_texts(person.name, count), person)

    def view(self, text_id: int, person: Person, *, standing: bool = False) -> dict[str, Any]:
        """With `standing`, an owner sees the answers that stand, whoever gave them."""
        return self._views([self.project.known_id(text_id)], person, standing=standing)[0]

    def _views(self, text_ids: list[int], person: Person, *, standing: bool = False) -> list[dict[str, Any]]:
        blind = self._rules.overlap > 1 and not (standing and person.role == OWNER)
        served = {text_id: None if standing else self._served.get((person.name, text_id)) for text_id in text_ids}
        return views(self._store, served, person, blind=blind)

    def status(self, person: Person | None = None) -> dict[str, Any]:
        person = person or self.owner
        with self._lock:
            self._read_log()
            self._dealer.renew(person.name)
            ledger, rules, stamp = self._ledger, self._rules, assessment_cache.stamp(self._store)
            if self._counts[0] != (key := (stamp, self._store.catalogue.stored(), self._sources)):
                self._counts = key, reporting.counts(self._store, ledger)
        counts, (assessed, summary) = self._counts[1], self._learner.assessment
        return {
            **reporting.with_summary(
                counts, {name: assessment_cache.too_few(0) for name in counts["questions"]} | summary
            ),
            **self._learner.status(),
            "slow": self._polishing.status(),
            "assessed": assessed == stamp,
            "audits_asked_for": max(0, rules.audits_wanted - len(ledger.audited)),
            "hunt": self._hunted,
            "overlap": rules.overlap,
            "export": self.downloads.progress,
            "you": {"name": person.name, "role": person.role, "invited": person is not self.owner},
        }

    def ask_for_audits(self, count: int) -> None:
        """The next so many questions come from the audit sample. 0 goes back to the usual share."""
        self._follow_log()
        left = sum(text_id not in self._ledger.done for text_id in self._audit_order)
        self._store.catalogue.set("audits_wanted", count and len(self._ledger.audited) + min(count, left))

    def hunt(self, label: str | None, question: str | None) -> None:
        """Until it is called with None, everyone is asked about the texts that are likeliest to have the label."""
        with self._lock:
            self._read_log()
            hunt = None if label is None else Hunt.of(asked := find(self._questions, question), label)
            self._hunted = {"question": asked.name, "label": asked.to_json()["labels"][hunt.column]} if hunt else None
            self._learner.aim((hunt.question, hunt.column) if hunt else None)

    def search(self, query: Query, person: Person) -> np.ndarray:
        self._follow_log()
        if person.role != OWNER:
            query = replace(query, annotator=person.name)
            if query.label is not None and self._rules.overlap > 1:
                raise InputError("While texts get second opinions, only an owner can search by answer.")
        texts = StoredTexts(self._store)

        def likeness(text: str) -> np.ndarray:
            positions, values = self._learner.consult("alike", text)
            found = np.full(self._store.corpus.size(), -np.inf)
            found[positions] = values
            return found

        return search(self._store, texts, query, likeness)

    def consult(self, subject: Literal["shares", "threshold", "review"], *arguments: object) -> Any:
        """What that method of `Insight` gives for the answers as they stand."""
        return self._learner.consult(subject, *arguments)

    def check(self, questions: list[Question]) -> None:
        check_strategy(self._strategy, questions)

    def close(self) -> None:
        for job in (self._learner, self._polishing, self.downloads):
            job.stop()

    def _tally(self) -> dict[str, list[Answer]]:
        with self._lock:
            self._read_log()
            return self._ledger.tally()

    def _follow_log(self) -> None:
        with self._lock:
            self._read_log()

    def _read_log(self) -> None:
        """Take in whatever has changed, and let the learner know."""
        store, touched = self._store, set[int]()
        while True:
            with store.transaction():
                sources, stored = store.corpus.sources(), store.catalogue.stored()
                if stored is not self._stored:  # The catalogue gives the same object while nothing has changed.
                    self._take_questions(stored)
                if sources != self._sources:
                    self._take_texts(sources)
                wanted = store.catalogue.setting("audits_wanted") or 0
                self._rules = Rules(*store.catalogue.overlap(), wanted, self._hunted is not None)
                entries = store.log.since(self._last_entry, PAGE)
            if entries:
                touched.update(entry.text_id for entry in entries if entry.action != "import")
                self._last_entry = entries[-1].id
                self._ledger.read(entries)
                self._learner.tell(entries)
            if len(entries) < PAGE:
                break
        all_at_once = _by_text(store.log.opinions()) if len(touched) > _MANY_TEXTS else None
        for text_id in sorted(touched):
            self._ledger.hear(text_id, store.log.opinions(text_id) if all_at_once is None else all_at_once[text_id])

    def _take_questions(self, stored: tuple[StoredQuestion, ...]) -> None:
        self._stored, self._questions = stored, [own.question for own in stored]
        if (now := shape(self._store)) != self._shape:
            self._shape, self._last_entry, self._hunted = now, 0, None
            self._ledger = Ledger(self._questions)
            self._dealer = Dealer(self._ledger, self._audit_order, self._dealer)
            self._learner.reshape(now)

    def _take_texts(self, sources: list[Source]) -> None:
        self._sources, self._spares = sources, shuffled(self._store.corpus.size())
        self._audit_order = self._store.corpus.in_audit_order(audit_sample.MOST_AUDITED)
        self._dealer = Dealer(self._ledger, self._audit_order, self._dealer)
        self._learner.wish(sources=next(self._imports))

    def _proposals(self) -> Iterator[Proposal]:
        """The learner's proposals, and should they run out, the rest of the pool in its shuffled order."""
        yield from (own for own in self._learner.proposals if own.position < len(self._spares))
        spares = (position for position in map(int, self._spares) if position + 1 not in self._ledger.done)
        yield from (Proposal(position, "random", {}) for position in spares)

    def _reason(self, person: Person, text_id: int) -> str:
        return own.reason if (own := self._served.get((person.name, text_id))) else "manual"

    def _after_change(self, text_id: int, person: Person, *, passed: bool = False) -> dict[str, Any]:
        self._follow_log()
        with self._lock:
            self._dealer.release(person.name, text_id, passed=passed)
        return self.view(text_id, person)


def _by_text(entries: list[Entry]) -> defaultdict[int, list[Entry]]:
    found = defaultdict(list)
    for entry in entries:
        found[entry.text_id].append(entry)
    return found
