"""The default strategy: a cold start from label names and coverage, then uncertainty with diversity."""

import os
from functools import cached_property

import numpy as np

from tutelage.features.space import Features
from tutelage.questions import LabelQuestion
from tutelage.strategies.base import Candidates, Pick, Strategy, ranking
from tutelage.strategies.uncertainty import BreakingTies

_COLD_ANSWERS = int(os.environ.get("COLD", 25))
_HUNT_ANSWERS_PER_LABEL = 4
_CONTENDERS = 250
_COVERAGE_SAMPLE = 500
_RECENT = int(os.environ.get("RECENT", 10))
_DIVERSITY = float(os.environ.get("DIV", 1))
_CAREFUL_PICKS = 100  # A longer batch is filled by score alone.


class Auto(Strategy):
    name = "auto"

    def score(self, candidates: Candidates) -> np.ndarray:
        scores = BreakingTies().score(candidates)
        for likeness in _unseen(candidates).T:
            scores[np.argsort(-likeness)[:2]] += _KEEP  # The hunt for that label will want these again.
        return scores

    def select(self, candidates: Candidates, scores: np.ndarray, count: int, rng: np.random.Generator) -> list[Pick]:
        uncertainty = scores % _KEEP
        order = ranking(uncertainty, rng)
        unseen = _unseen(candidates)
        questions = [belief.question for belief in candidates.beliefs]
        labels = sum(len(question.labels) for question in questions if isinstance(question, LabelQuestion))
        hunts = list(np.roll(np.arange(unseen.shape[1]), -len(candidates.labelled)))
        coverage, diversity = _Coverage(candidates, rng), _Diversity(candidates, uncertainty, order[:_CONTENDERS])
        picks: list[Pick] = []
        taken: list[int] = []
        for asked in range(len(candidates.labelled), len(candidates.labelled) + min(count, _CAREFUL_PICKS)):
            # The turn depends on the number of answers, so asking one at a time gives the same mix as a batch.
            if hunts and asked % 2 == 0 and asked < max(_COLD_ANSWERS, _HUNT_ANSWERS_PER_LABEL * labels):
                pick = Pick(_best(unseen[:, hunts.pop(0)], taken), "label-name")
            elif asked < _COLD_ANSWERS or not labels or not len(candidates.labelled):
                pick = Pick(coverage.next(taken), "coverage")
            else:
                pick = Pick(diversity.next(taken), "uncertain")
            picks.append(pick)
            taken.append(pick.row)
        rest = order[~np.isin(order, taken)][: count - len(picks)]
        return picks + [Pick(int(row), "uncertain" if labels else "random") for row in rest]


_KEEP = 10.0


def _unseen(candidates: Candidates) -> np.ndarray:
    return np.hstack([belief.unseen for belief in candidates.beliefs])


def _best(values: np.ndarray, taken: list[int], rows: np.ndarray | None = None) -> int:
    """The row with the highest value, among those not taken."""
    rows = np.arange(len(values)) if rows is None else rows
    return int(rows[np.argmax(np.where(np.isin(rows, taken), -np.inf, values))])


class _Coverage:
    """Greedy facility location: the text that stands for most of what nothing asked so far stands for."""

    def __init__(self, candidates: Candidates, rng: np.random.Generator) -> None:
        self._candidates = candidates
        self._rows = rng.permutation(len(candidates.features))[:_COVERAGE_SAMPLE]
        self._seen = 0

    @cached_property
    def _state(self) -> tuple[Features, np.ndarray, np.ndarray]:
        sample = self._candidates.features[self._rows]
        covered = sample.similarity(self._candidates.labelled[-1000:]).max(axis=1, initial=0)
        return sample, sample.similarity(sample), covered

    def next(self, taken: list[int]) -> int:
        sample, similarity, covered = self._state
        for row in taken[self._seen :]:
            np.maximum(covered, sample.similarity(self._candidates.features[[row]])[:, 0], out=covered)
        self._seen = len(taken)
        return _best(np.maximum(similarity - covered, 0).sum(axis=1), taken, self._rows)


class _Diversity:
    """The most uncertain text, less a penalty for resembling one that was just asked."""

    def __init__(self, candidates: Candidates, uncertainty: np.ndarray, rows: np.ndarray) -> None:
        self._candidates, self._rows = candidates, rows
        self._uncertainty = uncertainty[rows]
        self._seen = 0

    @cached_property
    def _state(self) -> tuple[Features, np.ndarray]:
        contenders = self._candidates.features[self._rows]
        return contenders, contenders.similarity(self._candidates.labelled[-_RECENT:]).max(axis=1, initial=0)

    def next(self, taken: list[int]) -> int:
        contenders, nearest = self._state
        for row in taken[self._seen :]:
            np.maximum(nearest, contenders.similarity(self._candidates.features[[row]])[:, 0], out=nearest)
        self._seen = len(taken)
        return _best(self._uncertainty - _DIVERSITY * nearest, taken, self._rows)
