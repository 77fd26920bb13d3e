"""Strategies that spread the questions over the pool. Embeddings are scaled to unit length first."""

import warnings
from dataclasses import dataclass

import numpy as np

from tutelage.features.blocks import Block, inner, squared_lengths, stack, unit
from tutelage.specs import Count, Positive
from tutelage.strategies.base import Rows, Strategy, ranking, sample_rows
from tutelage.strategies.candidates import Candidates
from tutelage.strategies.geometry import distances, distances_to_row, farthest_first


class _Coverage(Strategy):
    needs = ("embeddings",)


class GreedyCoreset(_Coverage):
    """Again and again, the text farthest from all that are labelled or picked (Sener and Savarese 2018)."""

    name = "greedy-coreset"

    def select(self, candidates: Candidates, count: int) -> Rows:
        points = unit(candidates.embeddings)
        nearest = distances(points, unit(candidates.labelled.embeddings)).min(axis=1)
        return farthest_first(nearest, distances_to_row(points), count, candidates.rng)


class GreedyCoverage(_Coverage):
    """The same for ratings, with distance times the difference in rating (Wu, Lin and Huang 2019)."""

    name = "greedy-coverage"
    kinds = ("rating",)

    def select(self, candidates: Candidates, count: int) -> Rows:
        points, belief = unit(candidates.embeddings), self._served(candidates)[0]
        ratings, (labelled, answers), distance_to = belief.predictions, belief.answered(), distances_to_row(points)
        nearest = (distances(points, unit(labelled.embeddings)) * np.abs(ratings - answers.T)).min(1, initial=np.inf)
        return farthest_first(
            nearest, lambda row: distance_to(row) * np.abs(ratings - ratings[row])[:, 0], count, candidates.rng
        )


class LightweightCoreset(_Coverage):
    """A sample with weights half uniform, half by squared distance from the mean (Bachem, Lucic and Krause 2018)."""

    name = "lightweight-coreset"

    def select(self, candidates: Candidates, count: int) -> Rows:
        weights = self.weights(unit(candidates.embeddings))
        return candidates.rng.choice(len(weights), count, replace=False, p=weights)

    @staticmethod
    def weights(points: Block) -> np.ndarray:
        mean = points.mean(axis=0)
        squares = np.maximum(squared_lengths(points) - 2 * (points @ mean) + mean @ mean, 1e-12).astype(float)
        return 1 / (2 * len(squares)) + squares / (2 * squares.sum())


@dataclass(frozen=True)
class _OnASample(_Coverage):
    """Its work grows faster than the pool, so each query looks at a fresh random `sample`."""

    sample: Count = 4096

    def select(self, candidates: Candidates, count: int) -> Rows:
        rows = sample_rows(candidates, max(self.sample, count))
        return rows[self._choose(unit(candidates.subset(rows).embeddings), candidates, count)]

    def _choose(self, points: Block, candidates: Candidates, count: int) -> list[int]:
        raise NotImplementedError


class KMeans(_OnASample):
    """As many clusters as texts are wanted, and from each, the largest first, the text nearest its centre."""

    name = "kmeans"

    def _choose(self, points: Block, candidates: Candidates, count: int) -> list[int]:
        from sklearn import cluster, exceptions

        with warnings.catch_warnings(action="ignore", category=exceptions.ConvergenceWarning):  # Too few distinct.
            clusters = cluster.KMeans(count, n_init=1, random_state=candidates.rng.integers(2**32)).fit(points)
        likeness, rows = points @ clusters.cluster_centers_.T, []
        for centre in np.argsort(-np.bincount(clusters.labels_, minlength=count), kind="stable"):
            rows.append(int(likeness[:, centre].argmax()))
            likeness[rows[-1]] = -np.inf
        return rows


@dataclass(frozen=True)
class ProbCover(_OnASample):
    """The text whose ball holds most texts that no labelled or picked text's ball holds (Yehuda et al. 2022).

    No one `radius` suits all embeddings. By default a ball holds, on average, one labelled or picked text's share.
    """

    radius: Positive | None = None

    name = "probcover"

    def _choose(self, points: Block, candidates: Candidates, count: int) -> list[int]:
        likeness, known = inner(points, points), unit(candidates.labelled.embeddings)
        if self.radius is None:
            share = min(1, 1 / (known.shape[0] + count) + 1 / len(likeness))  # Each ball also holds its own centre.
            least = np.quantile(likeness[:: 1 + len(likeness) // 512], 1 - share)
        else:
            least = 1 - self.radius**2 / 2
        balls = likeness >= least
        uncovered = (inner(points, known) < least).all(axis=1)
        gains, rows = balls[uncovered].sum(axis=0), []
        for _ in range(count):
            rows.append(int(ranking(gains, candidates.rng)[0]))
            newly = uncovered & balls[:, rows[-1]]
            uncovered &= ~newly
            gains -= balls[newly].sum(axis=0)
            gains[rows[-1]] = -1
        return rows


@dataclass(frozen=True)
class Discriminative(_OnASample):
    """The texts that a classifier of labelled against unlabelled finds most unlabelled (Gissin, Shalev-Shwartz 2019).

    The batch is chosen in `parts`; each part then counts as labelled, and the classifier is fitted again.
    """

    parts: Count = 5

    name = "discriminative"

    def _choose(self, points: Block, candidates: Candidates, count: int) -> list[int]:
        from sklearn.linear_model import LogisticRegression

        everything = stack([points, unit(candidates.labelled.embeddings)])
        unlabelled, rows = np.arange(everything.shape[0]) < points.shape[0], []
        classifier = LogisticRegression(class_weight="balanced", warm_start=True, max_iter=1000)
        for part in np.array_split(range(count), min(self.parts, count)):
            scores = classifier.fit(everything, unlabelled).decision_function(everything)
            rows += ranking(np.where(unlabelled, scores, -np.inf), candidates.rng)[: len(part)].tolist()
            unlabelled[rows] = False
        return rows
