"""The default strategy: a cold start from label names and coverage, then uncertainty with diversity."""

from functools import cached_property

import numpy as np

from tutelage.features.space import Features
from tutelage.questions import Choice, LabelQuestion, Multi
from tutelage.strategies.base import Pick, Strategy, ranking
from tutelage.strategies.candidates import Candidates
from tutelage.strategies.uncertainty import BreakingTies

_COLD_ANSWERS = 10
_HUNT_ANSWERS_PER_LABEL = 4
_CONTENDERS_PER_PICK, _CONTENDERS = 8, (100, 250)
_COVERAGE_SAMPLE, _COVERED_BY = 500, 1000
_RECENT = 10
_DIVERSITY = 0.5
_CAREFUL_PICKS = 100  # The rest of a longer batch goes by uncertainty alone.


class Auto(Strategy):
    name = "auto"

    def score(self, candidates: Candidates) -> np.ndarray:
        scores = _uncertainty(candidates)
        for likeness in _unseen(candidates).T:
            scores[np.argsort(-likeness)[:2]] = np.inf  # The hunt for that label will want these.
        return scores

    def select(self, candidates: Candidates, count: int) -> list[int]:
        return [pick.row for pick in self._picks(candidates, count)]

    def _priorities(self, candidates: Candidates, picks: list[Pick]) -> np.ndarray:
        return self.score(candidates)

    def _picks(self, candidates: Candidates, count: int) -> list[Pick]:
        rng = candidates.rng
        uncertainty, unseen, answered = _uncertainty(candidates), _unseen(candidates), len(candidates.labelled)
        order = ranking(uncertainty, rng)
        questions = [belief._question for belief in candidates.beliefs]
        labels = sum(len(question.labels) for question in questions if isinstance(question, LabelQuestion))
        hunts = list(np.roll(np.arange(unseen.shape[1]), -(answered // 2)))
        sample = _Nearest(candidates, rng.permutation(len(order))[:_COVERAGE_SAMPLE], _COVERED_BY)
        contenders = _Nearest(candidates, order[: np.clip(_CONTENDERS_PER_PICK * count, *_CONTENDERS)], _RECENT)
        picks: list[Pick] = []
        # The kind of pick depends on the number of answers, so asking one at a time gives the same mix as a batch.
        for turn in range(answered, answered + min(count, _CAREFUL_PICKS)):
            taken = [pick.row for pick in picks]
            if hunts and turn % 2 == 0 and turn < _HUNT_ANSWERS_PER_LABEL * labels:
                pick = Pick(_best(np.arange(len(order)), unseen[:, hunts.pop(0)], taken), "label-name")
            elif turn < _COLD_ANSWERS or not answered or not labels:
                # Greedy facility location: the text that stands for most of what nothing asked so far stands for.
                gains = np.maximum(sample.mutual - sample.to_asked(taken), 0).sum(axis=1)
                pick = Pick(_best(sample.rows, gains, taken), "coverage")
            else:
                worth = uncertainty[contenders.rows] - _DIVERSITY * contenders.to_asked(taken)
                pick = Pick(_best(contenders.rows, worth, taken), "uncertain")
            picks.append(pick)
        rest = order[~np.isin(order, [pick.row for pick in picks])][: count - len(picks)]
        return picks + [Pick(int(row), "uncertain" if labels else "random") for row in rest]


def _uncertainty(candidates: Candidates) -> np.ndarray:
    """The mean over the questions. A rating has no close calls: it gains from coverage and diversity alone."""
    doubts = []
    for belief in candidates.beliefs:
        if isinstance(belief._question, Choice):
            doubts.append(belief.open * BreakingTies().measure(belief._outputs))
        elif isinstance(belief._question, Multi):
            # Doubt about the whole set. The closest single label keeps to the few labels that are known well.
            doubts.append(belief.open * (1 - belief._question.confidence(belief._outputs)))
    return np.mean(doubts, axis=0) if doubts else np.zeros(len(candidates))


def _unseen(candidates: Candidates) -> np.ndarray:
    return np.hstack([belief._likeness_to_unseen for belief in candidates.beliefs])


def _best(rows: np.ndarray, values: np.ndarray, taken: list[int]) -> int:
    return int(rows[np.argmax(np.where(np.isin(rows, taken), -np.inf, values))])


class _Nearest:
    """How like some candidates are to the latest labelled texts and to the picks so far. Computed when first needed."""

    def __init__(self, candidates: Candidates, rows: np.ndarray, latest: int) -> None:
        self.rows = rows
        self._candidates, self._latest = candidates, latest
        self._counted = 0

    @cached_property
    def mutual(self) -> np.ndarray:
        return self._features.similarity(self._features)

    def to_asked(self, taken: list[int]) -> np.ndarray:
        """`taken` only ever grows."""
        for row in taken[self._counted :]:
            own = np.flatnonzero(self.rows == row)
            to_row = self.mutual[own[0]] if len(own) else self._highest(self._candidates.subset([row])._features)
            self._similarity = np.maximum(self._similarity, to_row)
        self._counted = len(taken)
        return self._similarity

    @cached_property
    def _features(self) -> Features:
        return self._candidates.subset(self.rows)._features

    @cached_property
    def _similarity(self) -> np.ndarray:
        return self._highest(self._candidates.labelled._features[-self._latest :])

    def _highest(self, others: Features) -> np.ndarray:
        return self._features.similarity(others).max(axis=1, initial=0)
