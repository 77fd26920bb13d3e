"""The default strategy: a cold start from label names and coverage, then the texts that stand for most doubt."""

from functools import cached_property

import numpy as np

from tutelage.features.space import Features, inner
from tutelage.questions import LabelQuestion
from tutelage.strategies.base import Pick, Strategy, ranking
from tutelage.strategies.candidates import Belief, Candidates
from tutelage.strategies.uncertainty import BreakingTies

_COLD_ANSWERS = 10
_HUNT_ANSWERS_PER_LABEL = 4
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
        return [pick.row for pick in self._picks(candidates, count)]

    def _picks(self, candidates: Candidates, count: int) -> list[Pick]:
        doubt, answered, rng = self.score(candidates), len(candidates.labelled), candidates.rng
        unseen = np.hstack([belief._likeness_to_unseen for belief in candidates.beliefs])
        order = ranking(doubt, rng)
        questions = [belief._question for belief in candidates.beliefs]
        labels = sum(len(question.labels) for question in questions if isinstance(question, LabelQuestion))
        hunts = list(np.roll(np.arange(unseen.shape[1]), -(answered // 2)))
        sample = _Herd(candidates, rng.permutation(len(order))[:_COVERAGE_SAMPLE], np.ones(len(order)))
        contenders = _Herd(candidates, order[: np.clip(_CONTENDERS_PER_LABEL * labels, *_CONTENDERS)], doubt)
        picks: list[Pick] = []
        # The kind of pick depends on the number of answers, so asking one at a time gives the same mix as a batch.
        for turn in range(answered, answered + min(count, _CAREFUL_PICKS)):
            taken = [pick.row for pick in picks]
            if hunts and turn % 2 == 0 and turn < _HUNT_ANSWERS_PER_LABEL * labels:
                picks.append(Pick(_best(np.arange(len(order)), unseen[:, hunts.pop(0)], taken), "label-name"))
            elif turn < _COLD_ANSWERS or not answered or not doubt.any():
                picks.append(Pick(sample.leader(taken), "coverage"))
            else:
                picks.append(Pick(contenders.leader(taken), "uncertain"))
        candidates._scores = doubt.copy()
        candidates._scores[np.argsort(-unseen, axis=0)[:2]] = np.inf  # The hunts for those labels will want these.
        rest = order[~np.isin(order, [pick.row for pick in picks])][: count - len(picks)]
        return picks + [Pick(int(row), "uncertain" if doubt.any() else "random") for row in rest]


def _doubt(belief: Belief, candidates: Candidates) -> np.ndarray:
    """From 0 to 1."""
    if belief.kind == "choice":
        return BreakingTies().measure(belief.predictions)
    if belief.kind == "multi":
        # Doubt about the whole set. The closest single label keeps to the few labels that are known well.
        return 1 - belief._question.confidence(belief._outputs)
    if not candidates._scene.trainer.refits_quickly:
        return np.zeros(len(candidates))
    # A rating has no close calls. Resampling the answers shows where they scatter, and so where more are needed.
    spread = belief.committee(_MEMBERS)[..., 0].std(axis=0)
    return spread / max(spread.max(), 1e-9)


def _best(rows: np.ndarray, values: np.ndarray, taken: list[int]) -> int:
    return int(rows[np.argmax(np.where(np.isin(rows, taken), -np.inf, values))])


class _Herd:
    """Greedy facility location among some candidates, each with a weight. Nothing is computed until it is asked."""

    def __init__(self, candidates: Candidates, rows: np.ndarray, weights: np.ndarray) -> None:
        self._candidates, self._rows = candidates, rows
        self._weights = (weights[rows] + _LEAST_DOUBT).astype(np.float32)
        self._counted = 0

    def leader(self, taken: list[int]) -> int:
        """The row that stands for most weight beyond what asked and `taken` texts do. `taken` only ever grows."""
        for row in taken[self._counted :]:
            own = np.flatnonzero(self._rows == row)
            to_row = self._mutual[own[0]] if len(own) else self._likeness(self._candidates.subset([row])._features)
            self._covered = np.maximum(self._covered, to_row)
        self._counted = len(taken)
        return _best(self._rows, np.maximum(self._mutual - self._covered, 0) @ self._weights, taken)

    @cached_property
    def _features(self) -> Features:
        return self._candidates.subset(self._rows)._features

    @cached_property
    def _mutual(self) -> np.ndarray:
        return self._features.similarity(self._features)

    @cached_property
    def _covered(self) -> np.ndarray:
        """Shared wording covers a text for a few answers only, since one word can decide between two of a kind."""
        labelled = self._candidates.labelled._features
        by_meaning = inner(self._features.meaning, labelled.meaning[-_COVERED_BY:]).max(axis=1, initial=0)
        return np.maximum(by_meaning, self._likeness(labelled[-_RECENT:]))

    def _likeness(self, others: Features) -> np.ndarray:
        return self._features.similarity(others).max(axis=1, initial=0)
