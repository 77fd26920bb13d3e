"""A project's goals, one for each question, and the attempts to certify them.

They are kept among the settings, by the ids of questions and labels, which outlast their names:
`goals` has what people have set, `pursuit/ID` how far each has come, and `frozen/ID` the predictions that it checks.
"""

import copy
import threading
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from tutelage.errors import InputError, quote
from tutelage.goals.certification import Certification, Step
from tutelage.goals.goal import Goal, Responses, check_together, parse_goal
from tutelage.goals.pursuit import Pursuit
from tutelage.goals.risks import RiskCurve
from tutelage.project.responses import ResponseLog
from tutelage.questions import Answer, LabelQuestion, Question
from tutelage.store import Store
from tutelage.store.catalogue import StoredQuestion
from tutelage.store.positions import text_id_at

Record = dict[str, Any]


@dataclass
class GoalState:
    """A goal at one moment. Change its pursuit, and `StoredGoals.save` keeps that."""

    stored: StoredQuestion
    pursuit: Pursuit
    responses: Responses
    found: Record | None  # What the store held.
    record: Record  # The same, or a new start if the texts or the labels have changed since.

    def to_json(self) -> dict[str, Any]:
        return self.pursuit.progress(self.responses).to_json(self.pursuit.goal)


@dataclass(frozen=True)
class Certificate:
    """What a met goal speaks of, by text id. A text's answer, if it has one, takes the place of its prediction."""

    goal: Goal
    status: dict[str, Any]
    predictions: dict[int, tuple[Answer, float]]  # With their confidences. There are none if answers alone met it.
    chances: dict[int, float]  # With which each check drew its text, from those that were left.


class StoredGoals:
    """It keeps what it has read. One that threads share must not be called within a transaction."""

    def __init__(self, store: Store) -> None:
        self._store, self._catalogue, self._lock = store, store.catalogue, threading.RLock()
        self._log: ResponseLog | None = None
        self._frozen: dict[int, tuple[str, Certification]] = {}
        self._status: tuple[object, dict[str, dict[str, Any]]] = None, {}

    def goals(self) -> dict[int, Goal]:
        """By the question's id. A recall goal follows its label through merges, and ends when that is retired."""
        with self._store.transaction():
            wanted, goals = self._catalogue.setting("goals") or {}, {}
            for stored in self._catalogue.stored() if wanted else ():
                if str(stored.id) in wanted:
                    kind, target, label_id = wanted[str(stored.id)]
                    if (label := stored.names.get(label_id)) is None or label in _offered(stored.question):
                        goals[stored.id] = Goal(stored.question.name, kind, target, label)
        return goals

    def parse(self, spec: str) -> Goal:
        """A question's former name serves too, so that the command that set a goal goes on resuming the project."""
        questions = self._catalogue.stored()
        names = {former: stored.question.name for stored in questions for former in stored.former_names}
        names |= {stored.question.name: stored.question.name for stored in questions}
        if name := max((name for name in names if str(spec).startswith(f"{name}.")), key=len, default=None):
            spec = names[name] + spec.removeprefix(name)
        goal = parse_goal(spec, [stored.question for stored in questions])
        if condition := self._catalogue.find(goal.question).only_if:
            raise InputError(
                f"{quote(goal.question)} is asked only for some answers to {quote(condition.question)}, so it is not "
                f"known which rows a goal would speak of. Set one for {quote(condition.question)}, or ask it of all."
            )
        return goal

    def set(self, specs: Iterable[str]) -> None:
        """Each replaces its question's goal. Checks count on for the same goal, or for an accuracy's new target."""
        with self._store.transaction(write=True):
            goals = [self.parse(spec) for spec in specs]
            names = [goal.question for goal in goals]
            check_together([*(kept for kept in self.goals().values() if kept.question not in names), *goals])
            for goal in goals:
                stored = self._catalogue.find(goal.question)
                self._want(stored, [goal.kind, goal.target, stored.label_ids.get(goal.label or "")])
                key = f"pursuit/{stored.id}"
                self._catalogue.set(key, self._record(stored, goal, self._catalogue.setting(key)))

    def clear(self, question: str | None) -> None:
        """Its checks count again if it is set again. A hunt's last stretch does not: other hunts may come between."""
        with self._store.transaction(write=True):
            stored = self._catalogue.find(question)
            if (goal := self.goals().get(stored.id)) and goal.kind == "recall":
                self._catalogue.set(f"pursuit/{stored.id}", None)
            self._want(stored, None)

    def status(self) -> dict[str, dict[str, Any]]:
        """By question, for those that have a goal."""
        with self._lock:
            with self._store.transaction():
                if not (goals := self.goals()):
                    return {}
                records = [self._catalogue.setting(f"pursuit/{id_}") for id_ in goals]
                key = goals, records, self._store.log.last_id(), self._catalogue.stored(), self._store.corpus.sources()
            if key != self._status[0]:
                self._status = key, {state.pursuit.goal.question: state.to_json() for state in self.read()}
            return self._status[1]

    def summary(self) -> dict[str, dict[str, Any]]:
        """What goals add to each question in a project's status."""
        return {name: {"goal": goal} for name, goal in self.status().items()}

    def certificates(self) -> dict[str, Certificate]:
        """By question, for the goals that are met."""
        found = {}
        for state in self.read():
            if (status := state.to_json())["met"]:
                goal, predictions, chances = state.pursuit.goal, {}, {}
                if frozen := state.pursuit.certification:
                    guesses = zip(frozen.predictions, frozen.confidences.tolist(), strict=True)
                    predictions = dict(zip(text_id_at(frozen.positions).tolist(), guesses, strict=True))
                    checks = (step for step in frozen.steps if step.position in state.responses.answers)
                    chances = {text_id_at(step.position): step.chance for step in checks if step.chance}
                found[goal.question] = Certificate(goal, status, predictions, chances)
        return found

    def read(self) -> list[GoalState]:
        with self._lock:
            while self.goals():
                log = self._current_log()
                with self._store.transaction():
                    if not log.catch_up():
                        continue
                    goals = self.goals()
                    return [self._state(log, stored, goals[stored.id]) for stored in log.stored if stored.id in goals]
            return []

    def responses(self, question: str) -> Responses:
        with self._lock:
            return self._current_log().responses(question)

    def save(self, state: GoalState) -> bool:
        """False if another process got there first. Then what was drawn here must not be asked."""
        pursuit, frozen, id_ = state.pursuit, state.pursuit.certification, state.stored.id
        # One attempt can fail and the next begin between two saves.
        stored_name = state.record["frozen"] if state.record["attempt"] == pursuit.attempt else None
        record = state.record | {
            "attempt": pursuit.attempt,
            "risk_scale": pursuit.risk_scale,
            "forecast": pursuit.forecast,
            "frozen": frozen and (stored_name or uuid.uuid4().hex),
            "curve": frozen and list(frozen.curve),
            "steps": [list(step) for step in frozen.steps] if frozen else [],
        }
        if record == state.found:
            return True
        packed = _packed(state.stored, frozen) if frozen and not stored_name else None
        with self._store.transaction(write=True):
            if self._catalogue.setting(f"pursuit/{id_}") != state.found:
                return False
            self._catalogue.set(f"pursuit/{id_}", record)
            if packed is not None or not frozen:
                self._catalogue.set_long(f"frozen/{id_}", packed or [])
        state.found = state.record = record
        return True

    def _current_log(self) -> ResponseLog:
        while self._log is None or not self._log.catch_up():
            self._log, self._frozen = ResponseLog(self._store), {}
        return self._log

    def _state(self, log: ResponseLog, stored: StoredQuestion, goal: Goal) -> GoalState:
        record = self._record(stored, goal, found := self._catalogue.setting(f"pursuit/{stored.id}"))
        frozen = self._certification(stored, goal, record) if record["frozen"] else None
        pursuit = Pursuit(goal, frozen, record["attempt"], record["risk_scale"], record["forecast"])
        checks = {position for position, chance, _ in record["steps"] if chance}
        return GoalState(stored, pursuit, log.responses(goal.question, record["began"], checks), found, record)

    def _record(self, stored: StoredQuestion, goal: Goal, found: Record | None) -> Record:
        """What was found, if it still speaks of the same goal, texts and labels, or else a new start."""
        if goal.kind == "recall":
            labels = [sorted(id_ for id_, name in stored.names.items() if name == goal.label)]
        else:
            offered = sorted(stored.label_ids[label] for label in _offered(stored.question))
            labels = [offered, sorted(stored.label_ids.values())]
        basis = [
            goal.kind,
            goal.target if goal.kind == "precision" else None,
            labels,
            len(self._store.corpus.sources()),
        ]
        if found and found["basis"] == basis:
            return found if found["target"] == goal.target else found | {"target": goal.target, "forecast": None}
        start = {"basis": basis, "target": goal.target, "began": self._store.log.last_id()}
        return start | {"attempt": 0, "risk_scale": 1.0, "forecast": None, "frozen": None, "curve": None, "steps": []}

    def _certification(self, stored: StoredQuestion, goal: Goal, record: Record) -> Certification:
        name, frozen = self._frozen.get(stored.id, (None, None))
        if frozen is None or name != record["frozen"]:
            rows, unpack = self._catalogue.long_setting(f"frozen/{stored.id}"), cache(stored.unpack)
            positions, confidences = np.array([row[0] for row in rows], dtype=int), np.array([row[2] for row in rows])
            predictions = [unpack(row[1]) for row in rows]
            curve = RiskCurve(*record["curve"])
            frozen = Certification(goal, positions, predictions, confidences, record["attempt"], curve)
        frozen = copy.copy(frozen)  # It shares the predictions, and whatever the last one has worked out from them.
        frozen.goal, frozen.steps = goal, [Step(*step) for step in record["steps"]]
        self._frozen[stored.id] = record["frozen"], frozen
        return frozen

    def _want(self, stored: StoredQuestion, goal: list[Any] | None) -> None:
        wanted = (self._catalogue.setting("goals") or {}) | {str(stored.id): goal}
        self._catalogue.set("goals", {id_: goal for id_, goal in wanted.items() if goal})


def _offered(question: Question) -> Sequence[str]:
    return question.labels if isinstance(question, LabelQuestion) else ()


def _packed(stored: StoredQuestion, frozen: Certification) -> list[Any]:
    packed = map(stored.pack, frozen.predictions)
    return list(zip(frozen.positions.tolist(), packed, frozen.confidences.astype(float).round(6).tolist(), strict=True))
