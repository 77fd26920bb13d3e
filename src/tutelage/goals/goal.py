"""A goal as users name it, what it is judged on, and how far it has come."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tutelage.errors import InputError, listing, quote
from tutelage.questions import Answer, LabelQuestion, Question, find

DOUBT = 0.05
"""The chance, at most, that a goal is called met although it is not."""

_SPEC = re.compile(r"(?:(?P<question>.+?)\.)?(?P<kind>accuracy|precision|recall:(?P<label>.+))\s*=(?P<target>[^=]*)")
_FORMS = "Write accuracy=0.95, precision=0.95 or recall:LABEL=0.95, with QUESTION. in front if there are several."


@dataclass(frozen=True)
class Goal:
    question: str
    kind: str  # accuracy, precision or recall.
    target: float
    label: str | None = None  # Whose recall it is.

    def __str__(self) -> str:
        return f"{self.question}.{self.kind}{f':{self.label}' if self.label else ''}={self.target}"


def parse_goal(spec: str, questions: Sequence[Question]) -> Goal:
    if not isinstance(spec, str) or not (parts := _SPEC.fullmatch(spec.strip())):
        raise InputError(f"Cannot read the goal {quote(spec)}. {_FORMS}")
    if parts["question"] is None and len(questions) > 1:
        names = [question.name for question in questions]
        raise InputError(f"There are several questions: {listing(names)}. Name one, as in {names[0]}.{spec}.")
    question, label = find(questions, parts["question"]), parts["label"]
    if label is not None:
        if not isinstance(question, LabelQuestion):
            raise InputError(f"{quote(question.name)} is a rating, which has no label to find. Set an accuracy goal.")
        label = question.offered(label.strip())
    return Goal(question.name, parts["kind"].partition(":")[0], _share(parts["target"].strip()), label)


def parse_goals(specs: Iterable[str], questions: Sequence[Question]) -> list[Goal]:
    goals = [parse_goal(spec, questions) for spec in specs]
    check_together(goals)
    return goals


def check_together(goals: Sequence[Goal]) -> None:
    names = [goal.question for goal in goals]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{quote(repeated[0])} has two goals. Give one for each question.")
    if sum(goal.kind == "recall" for goal in goals) > 1:  # A hunt for one label says nothing about another.
        raise InputError("There can be only one recall goal at a time. Reach one, and then set the other.")


def _share(written: str) -> float:
    try:
        share = float(written[:-1]) / 100 if written.endswith("%") else float(written)
    except ValueError:
        share = 0
    if not 0 < share < 1:
        raise InputError(f"{quote(written)} cannot be a goal's target. Give a number between 0 and 1, such as 0.95.")
    return share


@dataclass(frozen=True)
class Responses:
    """What people have said on one question."""

    question: Question
    rows: np.ndarray  # How many rows hold each text.
    answers: dict[int, Answer | None]  # Oldest first. None is "not applicable".
    reasons: dict[int, str]  # Why each answered text was asked.
    unknown: set[int] = field(default_factory=set)
    """Texts that cannot be asked and may be wrong: skipped, or checked and then changed on the model's advice."""
    since_change: set[int] | None = None  # If an answer was ever changed: the texts answered after the last change.

    @property
    def open(self) -> np.ndarray:
        is_open = self.rows > 0
        is_open[[*self.answers, *self.unknown]] = False
        return is_open

    @property
    def unknown_rows(self) -> int:
        return int(self.rows[list(self.unknown)].sum())

    @property
    def unanswered(self) -> np.ndarray:
        unanswered = self.rows > 0
        unanswered[list(self.answers)] = False
        return np.flatnonzero(unanswered)


class Outputs(NamedTuple):
    """A model's, for one question."""

    positions: np.ndarray
    values: np.ndarray


@dataclass(frozen=True)
class GoalProgress:
    met: bool = False
    bound: float | None = None  # What can be claimed so far.
    answers_left: int | None = None  # A forecast.
    details: dict[str, Any] = field(default_factory=dict)

    def to_json(self, goal: Goal) -> dict[str, Any]:
        named = {"kind": goal.kind, "target": goal.target, "label": goal.label}
        return named | {"met": self.met, "bound": self.bound, "answers_left": self.answers_left} | self.details
