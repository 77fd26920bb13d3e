"""Rules for when to stop labelling. They watch the model's outputs on a fixed sample of the pool."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np

from tutelage import specs
from tutelage.errors import InputError
from tutelage.questions import LabelQuestion, Question, Rating
from tutelage.specs import Count, Share
from tutelage.strategies.base import decisions
from tutelage.strategies.uncertainty import entropy


@dataclass
class Rule(ABC):
    question: Question

    serves_ratings: ClassVar[bool] = False

    @abstractmethod
    def holds(self, answers: int, outputs: Callable[[], np.ndarray]) -> bool: ...

    def memory(self) -> dict[str, Any]:
        """What it has seen of earlier models, as JSON for `remember`."""
        return {}

    def remember(self, memory: dict[str, Any]) -> None:  # noqa: B027
        pass

    def _predictions(self, outputs: np.ndarray) -> np.ndarray:
        """A 0/1 column per label, or one of ratings."""
        predicted = self.question.decode(outputs)
        return self.question.indicators(predicted) if isinstance(self.question, LabelQuestion) else np.c_[predicted]


def _stuck(predictions: np.ndarray) -> bool:
    """A model that gives every text the same answer is stable and sure, and has learnt nothing."""
    return bool((predictions == predictions[0]).all())


@dataclass
class Budget(Rule):
    """There are so many answers."""

    labels: Count = 525

    serves_ratings = True

    def holds(self, answers: int, outputs: Callable[[], np.ndarray]) -> bool:
        return answers >= self.labels


@dataclass
class OverallUncertainty(Rule):
    """The mean entropy, as a share of the highest possible, is below `threshold` (Zhu, Wang and Hovy 2008)."""

    threshold: Share = 0.05

    def holds(self, answers: int, outputs: Callable[[], np.ndarray]) -> bool:
        assert isinstance(self.question, LabelQuestion)
        if not answers or _stuck(self._predictions(now := outputs())):
            return False
        distributions = decisions(self.question.kind, self.question.probabilities(now))
        return bool(entropy(distributions).mean() / np.log(distributions.shape[-1]) < self.threshold)


@dataclass
class _Stability(Rule):
    """Compares predictions `every` answers apart. Successive fits differ too little to mean anything."""

    every: Count = 25
    window: Count = 1

    def __post_init__(self) -> None:
        self._snapshots: list[np.ndarray] = []
        self._due = 1

    def memory(self) -> dict[str, Any]:
        return {"snapshots": [snapshot.tolist() for snapshot in self._snapshots], "due": self._due}

    def remember(self, memory: dict[str, Any]) -> None:
        self._snapshots, self._due = list(map(np.array, memory["snapshots"])), memory["due"]

    @abstractmethod
    def _settled(self, pairs: list[tuple[np.ndarray, np.ndarray]]) -> bool: ...

    def holds(self, answers: int, outputs: Callable[[], np.ndarray]) -> bool:
        if answers >= self._due:
            self._snapshots = [*self._snapshots[-self.window :], self._predictions(outputs())]
            self._due = answers + self.every
        stuck = any(map(_stuck, self._snapshots))
        return len(self._snapshots) > self.window and not stuck and self._settled(list(pairwise(self._snapshots)))


@dataclass
class KappaAverage(_Stability):
    """Cohen's kappa between successive predictions averages `threshold` or more (Bloodgood and Vijay-Shanker 2009)."""

    window: Count = 3
    threshold: Share = 0.99

    def _settled(self, pairs: list[tuple[np.ndarray, np.ndarray]]) -> bool:
        return bool(np.mean([kappa(self.question.kind, *pair) for pair in pairs]) >= self.threshold)


@dataclass
class PredictionChange(_Stability):
    """At most `threshold` of the predictions have changed; a rating, by more than a tenth of its scale."""

    threshold: Share = 0.0

    serves_ratings = True

    def _settled(self, pairs: list[tuple[np.ndarray, np.ndarray]]) -> bool:
        slack = self.question.tolerance * self.question.span if isinstance(self.question, Rating) else 0
        changes = (np.abs(before.astype(float) - after).max(axis=1) > slack for before, after in pairs)
        return all(changed.mean() <= self.threshold for changed in changes)


def kappa(kind: str, before: np.ndarray, after: np.ndarray) -> float:
    """Of 0/1 columns by label. For multi-label, agreement is averaged over the labels' decisions."""
    first, second = (decisions(kind, marks.astype(float)) for marks in (before, after))
    observed = (first * second).sum(axis=-1).mean()
    chance = (first.mean(axis=0) * second.mean(axis=0)).sum(axis=-1).mean()
    return float((observed - chance) / (1 - chance))


_RULES = {"kappa": KappaAverage, "change": PredictionChange, "uncertainty": OverallUncertainty, "budget": Budget}


def find_rule(name: str, question: Question) -> Rule:
    spec = specs.parse(str(name))
    kind = specs.look_up("stopping rule", spec.name, _RULES)
    if spec.inner:
        raise InputError(f"Cannot read the stopping rule {spec}. Write NAME or NAME(setting=value).")
    if isinstance(question, Rating) and not kind.serves_ratings:
        raise InputError(f"The stopping rule {spec.name} cannot serve ratings. Use change or budget.")
    return specs.build(kind, spec, question=question)
