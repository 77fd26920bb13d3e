"""What it costs in accuracy that a pool is encoded only bit by bit, and that most of a large one is only sketched."""

import argparse
from pathlib import Path

import numpy as np
from common import read_rows, train_file

from tutelage import ActiveLearner
from tutelage.features.pool import REFERENCE_SIZE, Pool
from tutelage.features.sketches import Codebook
from tutelage.features.vectors import VectorSource, open_vectors
from tutelage.live.learning.encoding import FIRST_SAMPLE
from tutelage.progress import Reporter
from tutelage.project.pooling import CORE

ANSWERS, BATCH, SECONDS_PER_ANSWER, START_SECONDS = 525, 5, 3, 3


class Sketching(VectorSource):
    """Gives the `sketched` texts' features as they come back from the cache of sketches."""

    def __init__(self, source: VectorSource, pool: Pool) -> None:
        super().__init__(source.info)
        self._source = source
        self._codebook = Codebook.fit(source.vectors(pool.sample(500))[0], source.info.layers)
        self.sketched: set[str] = set()

    def vectors(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        vectors, found = self._source.vectors(texts)
        if rows := [row for row, text in enumerate(texts) if text in self.sketched]:
            vectors[rows] = self._codebook.restore(self._codebook.sketch(vectors[rows]))
        return vectors, found


def label(rows: list[dict[str, str]], source: VectorSource, rate: float, seed: int) -> ActiveLearner:
    """`rate` is in texts per second. At an infinite one, all are encoded exactly from the start."""
    pool = Pool([row["text"] for row in rows])
    sketching = Sketching(source, pool)
    sketching.sketched = set(pool.take(pool.order[CORE:])) if np.isfinite(rate) else set()
    learner, size = ActiveLearner(pool, sorted({row["label"] for row in rows}), seed=seed), 0
    for answered in range(0, ANSWERS, BATCH):
        encoded = int(min(rate * max(SECONDS_PER_ANSWER * answered - START_SECONDS, 1e-9), len(pool.order)))
        if (usable := max(count for count in (0, FIRST_SAMPLE, REFERENCE_SIZE) if count <= encoded)) > size:
            pool.use(sketching, size := usable)
        pool.ready[:] = not size
        pool.ready[[*pool.order[:encoded], *learner.labelled]] = True
        positions = learner.query(BATCH)
        learner.teach(positions, [rows[position]["label"] for position in positions])
    return learner


def accuracies(learner: ActiveLearner, test: list[dict[str, str]]) -> list[float]:
    """On exact features of the test texts, and on their sketches."""
    predictor, texts, found = learner.model.predictor, [row["text"] for row in test], []
    sketching, head = predictor.space.sources[0], predictor.heads[0]
    for sketching.sketched in (set(), set(texts)):
        guesses = head.question.decode(head.outputs(predictor.space.transform(texts)))
        found.append(np.mean([guess == row["label"] for guess, row in zip(guesses, test, strict=True)]))
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, nargs="+")
    parser.add_argument("--rate", type=float, nargs="*", default=[20], help="texts encoded per second")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    vectors = open_vectors("auto", ["English"], Reporter())
    for folder in arguments.sets:
        train, test = read_rows(train_file(folder)), read_rows(folder / "test.csv")
        vectors.prepare([row["text"] for row in train + test])
        for speed in (np.inf, *arguments.rate):
            runs = np.array([accuracies(label(train, vectors, speed, seed), test) for seed in range(arguments.runs)])
            exact, sketched = runs.mean(axis=0)
            print(
                f"{folder.name}, {speed} texts/s: {exact:.4f} ± {runs[:, 0].std():.4f}, sketched {sketched:.4f}",
                flush=True,
            )
