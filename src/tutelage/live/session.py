"""A project that is being labelled: what to show to whom next, and what the page needs to know."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from tutelage.audit_sample import AuditOrder
from tutelage.errors import InputError, quote
from tutelage.features.pool import shuffled
from tutelage.goals.certification import CHECK, CORRECTION
from tutelage.goals.goal import Goal
from tutelage.learner.proposal import Proposal
from tutelage.live.dealer import Dealer, Rules
from tutelage.live.jobs.downloads import Downloads
from tutelage.live.jobs.slow_training import SlowTrainingJob
from tutelage.live.learner_client import LearnerClient
from tutelage.live.ledger import Ledger
from tutelage.live.views import views
from tutelage.progress import Reporter
from tutelage.project import Project, assessment_cache
from tutelage.project.annotator import Annotator, Submission, known_id
from tutelage.project.goals import StoredGoals
from tutelage.project.searching import Query, search
from tutelage.project.status import counts, with_summary
from tutelage.quality.audit.answers import unmeasured
from tutelage.questions import Answer
from tutelage.store.catalogue import StoredQuestion
from tutelage.store.corpus import Source
from tutelage.store.log import PAGE
from tutelage.store.people import OWNER, Person
from tutelage.store.positions import text_id_at
from tutelage.strategies.hunt import Hunt

View = dict[str, Any]


class Session:
    """The log is the only truth: the session and the learner follow it, whichever process wrote to it."""

    def __init__(self, project: Project, strategy: str, reporter: Reporter, *, slow: bool = True) -> None:
        self.project, self.strategy, self._store = project, strategy, project.store
        self.owner = Person(project.annotator, OWNER)
        self.address: str | None = None  # By which other machines reach it, if they can.
        self._lock = threading.Lock()
        self._dealt: dict[tuple[str, int], Proposal] = {}  # By person and text.
        self._counts: tuple[object, dict[str, Any]] = (None, {})
        self._hunted: tuple[int, int] | None = None  # The ids of a question and a label, which outlast their names.
        self._hunt: dict[str, str] | None = None
        self.goals = StoredGoals(self._store)
        self._goals_set = self.goals.goals()
        self._questions: tuple[StoredQuestion, ...] | None = None
        self._sources: list[Source] = []
        self._fingerprint, self._ledger = "", Ledger([])
        self._dealer = Dealer(self._ledger, [])
        self._learner = LearnerClient(self._store, strategy, reporter)
        self._learner.start()
        self._catch_up()
        slow = slow and self._store.catalogue.setting("encoder") != "none"
        self._slow_training = SlowTrainingJob(project, self._learner, self._tally, reporter, wanted=slow)
        self.downloads = Downloads(project.path)

    def next(self, count: int, person: Person | None = None, showing: int | None = None) -> list[View]:
        """The texts are held for this person, in place of those before. With a count of 0, none is."""
        person = person or self.owner
        if not count:
            self.release(person.name)
            return []
        self._catch_up()
        self._learner.wait(count, self.held_by_others(person))
        # In one transaction, or a text that is answered meanwhile would be dealt as open, with its answer.
        with self._lock, self._store.transaction():
            self._read_log()
            if not self._questions:
                return []
            hand = self._dealer.deal(person.name, count, showing, self._proposals(), self._rules())
            dealt = {text_id_at(proposal.position): proposal for proposal in hand}
            self._dealt |= {(person.name, text_id): proposal for text_id, proposal in dealt.items()}
            return self.views(dealt, person)

    def release(self, name: str) -> None:
        with self._lock:
            self._dealer.release_all(name)

    def held_by_others(self, person: Person) -> int:
        with self._lock:
            return self._dealer.held_by_others(person.name)

    def reason_dealt(self, text_id: int, person: Person) -> str:
        return proposal.reason if (proposal := self._dealt.get((person.name, text_id))) else "manual"

    def answer(self, submission: Submission, person: Person | None = None) -> dict[str, int]:
        """A text stays held for as long as it has open questions."""
        outcome = self._annotator(person := person or self.owner).answer(submission)
        with self._up_to_date():
            for text_id in self._ledger.done.intersection(submission.text_ids):
                self._dealer.release(person.name, text_id)
        return outcome

    def skip(self, text_id: int, reason: str, request_id: str | None, person: Person) -> None:
        self._annotator(person).skip(text_id, reason, request_id)
        with self._up_to_date():
            self._dealer.release(person.name, text_id, passed=True)

    def undo(self, text_id: int | None, request_id: str | None, person: Person, of: str | None = None) -> list[int]:
        text_ids = self._annotator(person).undo(text_id, request_id, of)
        with self._up_to_date():
            # Passing on a second opinion leaves nothing in the log, and is taken back here.
            for released in text_ids or filter(None, [text_id]):
                self._dealer.release(person.name, released)
        return text_ids

    def redo(self, request_id: str | None, person: Person, of: str | None = None) -> list[int]:
        text_ids = self._annotator(person).redo(request_id, of)
        self._catch_up()
        return text_ids

    def view(self, text_id: int, person: Person, *, standing: bool = False) -> View:
        return self.views([known_id(self._store, text_id)], person, standing=standing)[0]

    def views(self, text_ids: Iterable[int], person: Person, *, standing: bool = False) -> list[View]:
        """With `standing`, an owner sees the answers that stand, whoever gave them."""
        dealt = {text_id: None if standing else self._dealt.get((person.name, text_id)) for text_id in text_ids}
        return views(self._store, dealt, person, standing=standing)

    def status(self, person: Person | None = None) -> dict[str, Any]:
        person = person or self.owner
        with self._up_to_date():
            self._dealer.renew(person.name)
            ledger, rules, stamp = self._ledger, self._rules(), assessment_cache.stamp(self._store)
            if self._counts[0] != (key := (stamp, self._questions, self._sources)):
                self._counts = key, counts(self._store, ledger.standing)
        counted, (assessed, summary) = self._counts[1], self._learner.assessment
        counted = with_summary(counted, self.goals.summary())
        return {
            **with_summary(counted, {name: unmeasured(0) for name in counted["questions"]} | summary),
            **self._learner.status(),
            "slow": self._slow_training.status(),
            "assessed": assessed == stamp,
            "audits_asked_for": max(0, rules.audits_wanted - len(ledger.audited)),
            "hunt": self._hunt,
            "overlap": rules.overlap,
            "export": self.downloads.progress,
            "revision": ledger.standing.last_id,
            "you": {
                "name": person.name,
                "role": person.role,
                "invited": person is not self.owner,
                "revocations": self._store.people.revocations(person.name),
            },
        }

    def ask_for_audits(self, count: int) -> None:
        """The next so many questions come from the audit sample. 0 goes back to the usual share."""
        with self._up_to_date():
            left = sum(text_id not in self._ledger.done for text_id in self._audit_order.ids)
            wanted = count and len(self._ledger.audited) + min(count, left)
        self._store.catalogue.set("audits_wanted", wanted)

    def hunt(self, label: str | None, question: str | None) -> None:
        """Until it is called with None, everyone is asked about the texts that are likeliest to have the label."""
        for name, goal in self.goals.status().items() if label is not None else ():
            if goal["kind"] == "recall" and not goal["met"]:
                raise InputError(f"The goal of {quote(name)} is hunting {quote(goal['label'])}. Clear that goal first.")
        with self._up_to_date():
            if label is None:
                self._hunted = None
            else:
                stored = self._store.catalogue.find(question)
                self._hunted = stored.id, list(stored.label_ids.values())[Hunt.of(stored.question, label).column]
            self._aim_hunt()

    def set_goal(self, spec: str | None, question: str | None) -> None:
        self.project.set_goal(spec, question)
        self._catch_up()

    def search(self, query: Query, person: Person) -> np.ndarray:
        self._catch_up()
        if person.role != OWNER:
            query = replace(query, annotator=person.name)
            if (query.label is not None or query.among is not None) and self._store.catalogue.overlap()[0] > 1:
                raise InputError("While texts get second opinions, only an owner can search by answer.")
        return search(self._store, query, self._likeness)

    def consult(self, subject: str, *arguments: object) -> Any:
        """What `LearningLoop.consult` gives, in the learner's process."""
        return self._learner.consult(subject, *arguments)

    def close(self) -> None:
        for job in (self._learner, self._slow_training, self.downloads):
            job.stop()

    def _annotator(self, person: Person) -> Annotator:
        return Annotator(self._store, person.name, corrects=person.role == OWNER)

    def _likeness(self, text: str) -> np.ndarray:
        positions, values = self._learner.consult("alike", text)
        found = np.full(self._store.corpus.size(), -np.inf)
        found[positions] = values
        return found

    def _tally(self) -> dict[str, list[Answer]]:
        with self._up_to_date():
            return self._ledger.standing.tally()

    def _rules(self) -> Rules:
        """After texts were added, the audit questions that the figures need to cover them come first."""
        catalogue, ledger = self._store.catalogue, self._ledger
        missing = self._audit_order.sample(ledger.done, ledger.audited).missing
        wanted = max(catalogue.setting("audits_wanted") or 0, len(ledger.audited) + len(missing) if missing else 0)
        checks = frozenset(each.position for each in self._learner.proposals if each.reason in (CHECK, CORRECTION))
        return Rules(*catalogue.overlap(), wanted, 0 if self._hunt else self._learner.most_audits, checks)

    def _proposals(self) -> Iterator[Proposal]:
        """The learner's proposals, and should they run out, the rest of the pool in its shuffled order."""
        yield from (proposal for proposal in self._learner.proposals if proposal.position < len(self._shuffled))
        spares = (position for position in map(int, self._shuffled) if text_id_at(position) not in self._ledger.done)
        yield from (Proposal(position, "random") for position in spares)

    def _aim_hunt(self) -> None:
        """A hunt follows its label through renames and merges, and ends when that is no longer offered."""
        self._hunt = aim = None
        for stored in self._questions or ():
            if self._hunted and stored.id == self._hunted[0]:
                label, offered = stored.names.get(self._hunted[1]), stored.question.to_json()["labels"]
                if label and label in offered:
                    self._hunt = {"question": stored.question.name, "label": label}
                    aim = stored.question.name, offered.index(label)
        self._hunted = self._hunted if aim else None
        self._learner.set_hunt(aim)

    def _catch_up(self) -> None:
        with self._up_to_date():
            pass

    @contextmanager
    def _up_to_date(self) -> Iterator[None]:
        """Hold the lock, having taken in whatever has changed and let the learner know."""
        with self._lock:
            self._read_log()
            yield

    def _read_log(self) -> None:
        store, touched = self._store, set[int]()
        while True:
            with store.transaction():
                if (sources := store.corpus.sources()) != self._sources:
                    self._take_texts(sources)
                if (questions := store.catalogue.stored()) is not self._questions:
                    self._take_questions(questions)
                if (goals := self.goals.goals()) != self._goals_set:
                    self._take_goals(goals)
                entries = store.log.since(self._ledger.standing.last_id, PAGE)
            if entries:
                touched.update(entry.text_id for entry in entries if entry.action != "import")
                self._ledger.read(entries)
                self._learner.entries_logged(entries)
            if len(entries) < PAGE:
                break
        for text_id, opinions in store.log.opinions_of(sorted(touched)).items() if touched else ():
            self._ledger.read_opinions(text_id, opinions)

    def _take_texts(self, sources: list[Source]) -> None:
        self._sources, self._shuffled = sources, shuffled(self._store.corpus.size())
        self._audit_order = AuditOrder.of(self._store.corpus)
        self._dealer.follow(self._ledger, self._audit_order.ids)
        self._learner.texts_changed()

    def _take_goals(self, goals: dict[int, Goal]) -> None:
        """A recall goal's hunt takes the place of any other."""
        if any(goal.kind == "recall" and goal != self._goals_set.get(id_) for id_, goal in goals.items()):
            self._hunted = None
        self._goals_set = goals
        self._aim_hunt()

    def _take_questions(self, questions: tuple[StoredQuestion, ...]) -> None:
        self._questions = questions
        if (fingerprint := self._store.catalogue.fingerprint()) != self._fingerprint:
            self._fingerprint, self._ledger = fingerprint, Ledger([stored.question for stored in questions])
            self._dealer.follow(self._ledger, self._audit_order.ids)
            self._learner.questions_changed(fingerprint)
            if self._hunted:
                self._aim_hunt()
