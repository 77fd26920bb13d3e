"""The default strategy: a cold start from label names and coverage, then the texts that stand for most doubt."""

from functools import cached_property

import numpy as np

from tutelage.features.blocks import inner
from tutelage.features.space import Features
from tutelage.questions import LabelQuestion
from tutelage.strategies.base import Strategy, ranking
from tutelage.strategies.candidates import Belief, Candidates
from tutelage.strategies.uncertainty import BreakingTies

_COLD_ANSWERS = 10
_SEARCH_ANSWERS_PER_LABEL = 4
_CONTENDERS_PER_LABEL, _CONTENDERS = 25, (250, 1000)  # More labels have more borders to cover.
_COVERAGE_SAMPLE, _COVERED_BY = 500, 1000
_RECENT = 10
_MEMBERS = 5
_LEAST_DOUBT = 1e-3  # Where nothing is in doubt, coverage decides.
_CAREFUL_PICKS = 100  # The rest of a longer batch goes by doubt alone.


class Auto(Strategy):
    name = "auto"

    def score(self, candidates: Candidates) -> np.ndarray:
        return np.mean([belief.open * _doubt(belief, candidates) for belief in candidates.beliefs], axis=0)

    def select(self, candidates: Candidates, count: int) -> list[int]:
        doubt, answered, rng = self.score(candidates), len(candidates.labelled), candidates.rng
        unseen = np.hstack([belief.likeness_to_unseen for belief in candidates.beliefs])
        order = ranking(doubt, rng)
        questions = [belief.question for belief in candidates.beliefs]
        labels = sum(len(question.labels) for question in questions if isinstance(question, LabelQuestion))
        labels_to_find = list(np.roll(np.arange(unseen.shape[1]), -(answered // 2)))
        sample = _FacilityLocation(candidates, rng.permutation(len(order))[:_COVERAGE_SAMPLE], np.ones(len(order)))
        contenders = _FacilityLocation(
            candidates, order[: np.clip(_CONTENDERS_PER_LABEL * labels, *_CONTENDERS)], doubt
        )
        picks = candidates.reasons = dict[int, str]()
        # The kind of pick depends on the number of answers, so asking one at a time gives the same mix as a batch.
        for turn in range(answered, answered + min(count, _CAREFUL_PICKS)):
            taken = list(picks)
            if labels_to_find and turn % 2 == 0 and turn < _SEARCH_ANSWERS_PER_LABEL * labels:
                picks[_best(np.arange(len(order)), unseen[:, labels_to_find.pop(0)], taken)] = "label-name"
            elif turn < _COLD_ANSWERS or not answered or not doubt.any():
                picks[sample.best_addition(taken)] = "coverage"
            else:
                picks[contenders.best_addition(taken)] = "uncertain"
        rest = order[~np.isin(order, list(picks))][: count - len(picks)]
        picks |= dict.fromkeys(rest.tolist(), "uncertain" if doubt.any() else "random")
        candidates.priorities = doubt.copy()
        candidates.priorities[np.argsort(-unseen, axis=0)[:2]] = (
            np.inf
        )  # The searches for those labels will want these.
        return list(picks)


def _doubt(belief: Belief, candidates: Candidates) -> np.ndarray:
    """From 0 to 1."""
    if belief.kind == "choice":
        return BreakingTies().measure(belief.predictions)
    if belief.kind == "multi":
        # Doubt about the whole set. The closest single label keeps to the few labels that are known well.
        return 1 - belief.question.confidence(belief.outputs)
    if not candidates.state.trainer.refits_quickly:
        return np.zeros(len(candidates))
    # A rating has no close calls. Resampling the answers shows where they scatter, and so where more are needed.
    spread = belief.committee(_MEMBERS)[..., 0].std(axis=0)
    return spread / max(spread.max(), 1e-9)


def _best(rows: np.ndarray, values: np.ndarray, taken: list[int]) -> int:
    return int(rows[np.argmax(np.where(np.isin(rows, taken), -np.inf, values))])


class _FacilityLocation:
    """Greedy facility location among some candidates, each with a weight. Nothing is computed until it is asked."""

    def __init__(self, candidates: Candidates, rows: np.ndarray, weights: np.ndarray) -> None:
        self._candidates, self._rows = candidates, rows
        self._weights = (weights[rows] + _LEAST_DOUBT).astype(np.float32)
        self._counted = 0

    def best_addition(self, taken: list[int]) -> int:
        """The row that stands for most weight beyond what asked and `taken` texts do. `taken` only ever grows."""
        for row in taken[self._counted :]:
            places = np.flatnonzero(self._rows == row)
            to_row = self._mutual[places[0]] if len(places) else self._likeness(self._candidates.subset([row]).features)
            self._covered = np.maximum(self._covered, to_row)
        self._counted = len(taken)
        return _best(self._rows, np.maximum(self._mutual - self._covered, 0) @ self._weights, taken)

    @cached_property
    def _features(self) -> Features:
        return self._candidates.subset(self._rows).features

    @cached_property
    def _mutual(self) -> np.ndarray:
        return self._features.similarity(self._features)

    @cached_property
    def _covered(self) -> np.ndarray:
        """Shared wording covers a text for a few answers only, since one word can decide between two of a kind."""
        labelled = self._candidates.labelled.features
        by_meaning = inner(self._features.meaning, labelled.meaning[-_COVERED_BY:]).max(axis=1, initial=0)
        return np.maximum(by_meaning, self._likeness(labelled[-_RECENT:]))

    def _likeness(self, others: Features) -> np.ndarray:
        return self._features.similarity(others).max(axis=1, initial=0)
