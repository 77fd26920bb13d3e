"""A project that is being labelled: what to show to whom next, and what the page needs to know."""

import threading
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, groupby
from typing import Any

import numpy as np

from tutelage.errors import InputError
from tutelage.features.pool import Pool
from tutelage.learner import Proposal
from tutelage.live.assessing import AssessingJob, Footing
from tutelage.live.coach import Coach
from tutelage.live.dealer import Dealer, Rules
from tutelage.live.errands import Downloads, QueryEncoder
from tutelage.live.ledger import Ledger
from tutelage.live.polishing import PolishingJob
from tutelage.live.views import view
from tutelage.models.catalogue import find_model
from tutelage.project import Project, audit, reporting, snapshots
from tutelage.project.searching import MeaningIndex, Query, search
from tutelage.questions import Question, find
from tutelage.reporting import Reporter
from tutelage.store.log import Entry
from tutelage.store.people import OWNER, Person
from tutelage.strategies.catalogue import find_strategy
from tutelage.strategies.hunt import Hunt


class Session:
    """The log is the only truth: the learner follows it, whichever process wrote to it."""

    def __init__(self, project: Project, strategy: str, reporter: Reporter, *, slow: bool = True) -> None:
        self.project, self._store = project, project._store
        self.owner = Person(project.annotator, OWNER)
        self._strategy, self._reporter = strategy, reporter
        self._lock = threading.Lock()
        self._served: dict[tuple[str, int], Proposal] = {}
        self._counts: tuple[object, dict[str, Any]] = (None, {})
        self._dealer = Dealer(Ledger(0), [])
        self._hunted: dict[str, str] | None = None
        self.address: str | None = None  # By which other machines reach it, if they can.
        self._begin()
        slow = slow and self._store.catalogue.setting("encoder") != "none"
        self._polishing = PolishingJob(project, self._encoded, reporter, wanted=slow)
        self.assessing = AssessingJob(self._store, self._footing)
        self.downloads, self._queries = Downloads(project.path), QueryEncoder(self._store.cache_folder)

    def next(self, count: int, person: Person | None = None, showing: int | None = None) -> list[dict[str, Any]]:
        person = person or self.owner
        coach = self._follow_log()
        coach.wait(count + self.held_by_others(person))
        with self._lock:
            hand = (
                self._dealer.deal(person.name, count, showing, self._proposals(), self._rules)
                if self._questions
                else []
            )
            self._served.update({(person.name, own.position + 1): own for own in hand})
        return [self.view(own.position + 1, person, served=own) for own in hand]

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
        project = self.project._as(person.name)
        project.answer(text_id, answers, not_applicable=not_applicable, reason=reason, request_id=request_id)
        return self._after_change(text_id, person)

    def answer_many(self, text_ids: list[int], answers: dict[str, Any], request_id: str | None, person: Person) -> None:
        reason = self._settling("list", text_ids, person)
        self.project._as(person.name).answer_many(text_ids, answers, reason=reason, request_id=request_id)

    def _settling(self, reason: str, text_ids: list[int], person: Person) -> str:
        """An owner who looks a text up and changes other people's answer is correcting it, not voting."""
        if person.role != OWNER or reason not in ("manual", "list"):
            return reason
        opinions = (own for text_id in text_ids for own in self._store.log.opinions(self.project._known(text_id)))
        return "settled" if any(own.action == "answer" and own.annotator != person.name for own in opinions) else reason

    def skip(self, text_id: int, reason: str | None, request_id: str | None, person: Person) -> dict[str, Any]:
        self.project._as(person.name).skip(
            text_id, reason=reason or self._reason(person, text_id), request_id=request_id
        )
        return self._after_change(text_id, person, passed=True)

    def undo(
        self, text_id: int | None, request_id: str | None, person: Person, of: str | None = None
    ) -> dict[str, Any] | None:
        undone = self.project._as(person.name).undo(text_id, request_id=request_id, of_request=of)
        if undone is None and text_id is not None:  # Passing on a second opinion leaves nothing in the log.
            with self._lock:
                self._dealer.release(person.name, text_id)
        return None if undone is None else self._after_change(undone, person)

    def recent(self, count: int, person: Person) -> list[dict[str, Any]]:
        return [self.view(text_id, person) for text_id in self._store.log.recent_texts(person.name, count)]

    def view(
        self, text_id: int, person: Person, *, served: Proposal | None = None, standing: bool = False
    ) -> dict[str, Any]:
        """With `standing`, an owner sees the answers that stand, whoever gave them."""
        blind = self._rules.overlap > 1 and not (standing and person.role == OWNER)
        served = served or (None if standing else self._served.get((person.name, text_id)))
        return view(self._store, self.project._known(text_id), person, served, blind=blind)

    def status(self, person: Person | None = None) -> dict[str, Any]:
        person, coach, stamp = person or self.owner, self._follow_log(), snapshots.stamp(self._store)
        with self._lock:
            self._dealer.renew(person.name)
        if self._counts[0] != (key := (stamp, self._store.catalogue.stored(), self._sources)):
            self._counts = key, reporting.counts(self._store)
        counts, rules = self._counts[1], self._rules
        summary = {name: snapshots.too_few(0) for name in counts["questions"]} | self.assessing.summary
        return {
            **reporting.with_summary(counts, summary),
            **coach.status(),
            "slow": self._polishing.status(),
            "assessed": self.assessing.stamp == stamp,
            "audits_asked_for": max(0, rules.audits_wanted - len(self._ledger.audited)),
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
        coach = self._follow_log()
        hunt = None if label is None else Hunt.of(asked := find(self._questions, question), label)
        with self._lock:
            self._hunted = {"question": asked.name, "label": asked.to_json()["labels"][hunt.column]} if hunt else None
            coach.aim(hunt)

    def search(self, query: Query, person: Person) -> np.ndarray:
        coach = self._follow_log()
        if person.role != OWNER:
            query = replace(query, annotator=person.name)
            if query.label is not None and self._rules.overlap > 1:
                raise InputError("While texts get second opinions, only an owner can search by answer.")
        pool, index = self._pool, self._index

        def likeness(text: str) -> np.ndarray:
            if source := pool.source:
                if not source.vectors([text])[1][0]:
                    self._queries.encode(source.info.name, text)
            elif coach.status()["encoder"]["state"] not in ("off", "failed"):
                raise InputError(
                    "Searching by meaning needs the encoder, which is still starting. Search by words meanwhile."
                )
            return index.likeness(text, coach.encoded if source else None)

        return search(self._store, pool.texts, query, likeness)

    def check(self, questions: list[Question]) -> None:
        """Refuse questions that the strategy cannot serve."""
        find_strategy(self._strategy, questions, find_model("auto", questions))

    def close(self) -> None:
        for job in (self._coach, self._polishing, self.assessing, self.downloads, self._queries):
            job.stop()

    def _encoded(self) -> bool:
        """The slow model needs the texts that the features rest on, and must not compete for them."""
        return self._coach.encoder_in_full_use

    def _footing(self) -> Footing | None:
        return self._follow_log().footing()

    def _begin(self) -> None:
        with self._store.transaction():
            texts, self._questions = self.project.texts(), self._store.catalogue.questions()
            encoder, self._sources = self._store.catalogue.setting("encoder"), self._store.corpus.sources()
            self._audit_order = self._store.corpus.in_audit_order(audit.MOST_AUDITED)
            self._begun_with = self._shape()
        self._pool = Pool(list(texts.values()))
        self._coach = Coach(
            self._pool, self._questions, self._strategy, encoder, self._store.cache_folder, self._reporter
        )
        self._ledger, self._index = Ledger(len(self._questions)), MeaningIndex(self._pool)
        self._dealer = Dealer(self._ledger, self._audit_order, self._dealer)
        self._hunted = None
        self._last_entry = 0
        self._read_log()
        self._coach.start([text_id - 1 for text_id in self._audit_order[: audit.reserved(len(texts))]])

    def _shape(self) -> object:
        return [(own.question, own.names) for own in self._store.catalogue.stored()]

    def _follow_log(self) -> Coach:
        with self._lock:
            while not self._read_log():  # The texts, the questions or the labels have changed.
                self._coach.stop()
                self._begin()
            return self._coach

    def _read_log(self) -> bool:
        """Pass new entries to the learner, unless the project has outgrown it."""
        catalogue, log = self._store.catalogue, self._store.log
        with self._store.transaction():
            self._rules = Rules(*catalogue.overlap(), catalogue.setting("audits_wanted") or 0, self._hunted is not None)
            if self._store.corpus.sources() != self._sources or self._shape() != self._begun_with:
                return False
            entries = log.since(self._last_entry)
            for text_id, opinions in self._opinions(entries):
                self._ledger.hear(text_id, opinions)
        if entries:
            self._last_entry = entries[-1].id
            self._ledger.read(entries)
            self._coach.tell(entries)
        return True

    def _opinions(self, entries: list[Entry]) -> Iterator[tuple[int, list[Entry]]]:
        """About the texts that people have dealt with in these entries."""
        touched = dict.fromkeys(entry.text_id for entry in entries if entry.action != "import")
        if self._last_entry or not touched:
            return ((text_id, self._store.log.opinions(text_id)) for text_id in touched)
        ordered = sorted(self._store.log.opinions(), key=lambda own: own.text_id)
        return ((text_id, list(own)) for text_id, own in groupby(ordered, lambda own: own.text_id))

    def _proposals(self) -> Iterator[Proposal]:
        """The learner's proposals, and should they run out, the rest of the pool in its shuffled order."""
        spares = (Proposal(int(position), "random", {}) for position in self._pool.order)
        return chain(self._coach.proposals, spares)

    def _reason(self, person: Person, text_id: int) -> str:
        return own.reason if (own := self._served.get((person.name, text_id))) else "manual"

    def _after_change(self, text_id: int, person: Person, *, passed: bool = False) -> dict[str, Any]:
        self._follow_log()
        with self._lock:
            self._dealer.release(person.name, text_id, passed=passed)
        return self.view(text_id, person)
