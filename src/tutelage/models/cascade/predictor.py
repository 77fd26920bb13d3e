"""A model behind its students. Each stage settles the texts that it is sure of, and passes on the rest."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import tee

import numpy as np

from tutelage.errors import InputError
from tutelage.models.cascade.gates import RiskModel
from tutelage.models.cascade.scales import split
from tutelage.models.cascade.students import EncoderStudent, NgramStudent
from tutelage.models.interfaces import Predictor, State
from tutelage.models.workers import Workers
from tutelage.questions import Question

FULL = "the full model"
Settled = list[tuple[np.ndarray, str]]  # Per text: the outputs of all questions, and whose they are.


@dataclass(frozen=True)
class Stage:
    student: NgramStudent | EncoderStudent
    risk_model: RiskModel
    limit: float  # The highest risk at which it settles a text.


@dataclass(frozen=True)
class Route:
    """A task for workers. Without stages, it is the full model."""

    stages: tuple[Stage, ...] = ()

    def __call__(self, teacher: Predictor, texts: list[str]) -> Settled:
        settled: dict[str, tuple[np.ndarray, str]] = {}
        left = texts
        for stage in self.stages:
            if left:
                outputs, risks = stage.risk_model(teacher.questions, stage.student(teacher, left))
                settled |= {left[at]: (outputs[at], stage.student.title) for at in np.flatnonzero(risks <= stage.limit)}
                left = [text for text in left if text not in settled]
        if left:
            outputs = np.hstack(teacher.outputs(left))
            settled |= {text: (row, FULL) for text, row in zip(left, outputs, strict=True)}
        return [settled[text] for text in texts]


@dataclass(frozen=True)
class CascadePredictor(Predictor):
    teacher: Predictor
    route: Route = field(default_factory=Route)
    known: dict[str, tuple[np.ndarray, str]] = field(default_factory=dict)  # The sample, which has been paid for.
    tally: Counter[str] = field(default_factory=Counter)  # How many texts each stage has answered.

    @property
    def questions(self) -> list[Question]:
        return self.teacher.questions

    def state(self) -> State:
        raise InputError("A cascade holds only for the texts that it was made for. Save the model that it came from.")

    def outputs(self, texts: list[str]) -> list[np.ndarray]:
        return next(self.stream([texts], Workers(self.teacher)))

    def stream(self, chunks: Iterable[list[str]], workers: Workers) -> Iterator[list[np.ndarray]]:
        """For each chunk, the outputs by question."""
        ours, theirs = tee(chunks)
        results = workers.map(self.route, ([text for text in chunk if text not in self.known] for chunk in theirs))
        for chunk, new in zip(ours, map(iter, results), strict=True):
            settled = [self.known.get(text) or next(new) for text in chunk]
            self.tally.update(title for _, title in settled)
            yield split(self.questions, np.array([row for row, _ in settled])) if chunk else self.teacher.outputs([])

    def summary(self) -> str:
        titles = [*(stage.student.title for stage in self.route.stages), FULL]
        shares = (f"{title} {self.tally[title] / max(1, self.tally.total()):.0%}" for title in titles)
        return f"Shares of the texts that were settled: {', '.join(shares)}."
