"""Strategies that decide which texts another strategy gets to see."""

from dataclasses import dataclass

import numpy as np

from tutelage.features.blocks import inner, unit
from tutelage.specs import Count
from tutelage.strategies.base import Rows, Strategy, ranking, sample_rows, select_rows
from tutelage.strategies.candidates import Candidates
from tutelage.strategies.geometry import distances_to_row, highest, spread_out


@dataclass(frozen=True)
class Wrapper(Strategy):
    inner: Strategy

    def _among(self, rows: np.ndarray, candidates: Candidates, count: int) -> np.ndarray:
        """The inner strategy's choice of `rows`, which are filled up at random if they are too few."""
        if len(rows) < count:
            others = np.setdiff1d(np.arange(len(candidates)), rows)
            rows = np.concatenate([rows, candidates.rng.permutation(others)[: count - len(rows)]])
        return rows[select_rows(self.inner, candidates.subset(rows), count)]


@dataclass(frozen=True)
class Subsample(Wrapper):
    """A fresh random sample."""

    size: Count = 4096

    name = "subsample"

    def select(self, candidates: Candidates, count: int) -> Rows:
        return self._among(sample_rows(candidates, self.size), candidates, count)


@dataclass(frozen=True)
class Seals(Wrapper):
    """The nearest neighbours of every labelled text (Coleman et al. 2022)."""

    neighbours: Count = 100

    name = "seals"
    needs = ("embeddings",)

    def select(self, candidates: Candidates, count: int) -> Rows:
        likeness = inner(candidates.labelled.fixed_embeddings, unit(candidates.fixed_embeddings))
        return self._among(np.unique(highest(likeness, self.neighbours)), candidates, count)


@dataclass(frozen=True)
class AnchorAL(Wrapper):
    """The neighbours of a few labelled anchors per label that are most like them (Lesci and Vlachos 2024)."""

    anchors: Count = 10
    neighbours: Count = 50
    size: Count = 500

    name = "anchoral"
    needs = ("embeddings",)

    def select(self, candidates: Candidates, count: int) -> Rows:
        belief = max(candidates.beliefs, key=lambda belief: len(belief.answered()[0]))
        labelled, answers = belief.answered()
        known = unit(labelled.fixed_embeddings)
        everyone = np.ones((len(answers), 1), dtype=bool)
        groups = everyone if belief.kind == "rating" else np.column_stack([answers > 0, ~answers.any(axis=1)])
        anchors = [
            row for group in groups.T if group.any() for row in self._anchors(known, group, candidates.rng).tolist()
        ]
        likeness = inner(known[anchors], unit(candidates.fixed_embeddings))
        found = highest(likeness, self.neighbours)
        rows, which, times = np.unique(found.ravel(), return_inverse=True, return_counts=True)
        mean_likeness = np.bincount(which, np.take_along_axis(likeness, found, axis=1).ravel()) / times
        return self._among(rows[ranking(mean_likeness, candidates.rng)[: self.size]], candidates, count)

    def _anchors(self, known: np.ndarray, group: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        members = np.flatnonzero(group)
        distance_to, first = distances_to_row(known[members]), int(rng.integers(len(members)))
        return members[spread_out(first, lambda row: distance_to(row) ** 2, min(self.anchors, len(members)), rng)]


@dataclass(frozen=True)
class Balanced(Wrapper):
    """The texts predicted as each label in turn, with quotas that even out the answers' labels."""

    name = "balanced"
    kinds = ("choice",)

    def select(self, candidates: Candidates, count: int) -> Rows:
        belief = self._served(candidates)[0]
        predicted, counts = belief.predictions.argmax(axis=1), belief.answered()[1].sum(axis=0)
        turns = balancing_turns(counts, np.bincount(predicted, minlength=len(counts)), count, candidates.rng)
        rows = np.zeros(count, dtype=int)
        for label, quota in zip(*np.unique(turns, return_counts=True), strict=True):
            rows[turns == label] = self._among(np.flatnonzero(predicted == label), candidates, int(quota))
        return rows


def balancing_turns(counts: np.ndarray, supply: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """A label for each of `size` picks: always the rarest of those that have not run out."""
    taken, turns = np.zeros(len(counts), dtype=int), []
    for _ in range(size):
        turns.append(ranking(np.where(taken < supply, -(counts + taken), -np.inf), rng)[0])
        taken[turns[-1]] += 1
    return np.array(turns, dtype=int)
