"""Accuracy after a few answers, and how far the predicted shares of the labels lie from the true ones.

It splits each train.csv into a pool and texts to score, so that a change to the fast model can be judged by it.
"""

import argparse
import random
from collections import Counter
from pathlib import Path

import numpy as np
from common import read_rows, train_file

from tutelage import ActiveLearner

BATCH = 10


def curve(rows: list[dict[str, str]], arguments: argparse.Namespace, seed: int) -> list[tuple[float, float]]:
    """After each count of answers: the accuracy, and the share of predictions that would have to change label."""
    sample = random.Random(seed).sample(rows, min(arguments.texts, len(rows)))
    pool, scored = sample[: len(sample) * 3 // 5], sample[len(sample) * 3 // 5 :]
    labels, truth, points = sorted({row["label"] for row in sample}), [row["label"] for row in scored], []
    texts = [row["text"] for row in pool]
    learner = ActiveLearner(texts, labels, encoder=arguments.encoder, strategy=arguments.strategy, seed=seed)
    for answers in range(BATCH, max(arguments.answers) + 1, BATCH):
        positions = learner.query(BATCH)
        learner.teach(positions, [pool[position]["label"] for position in positions])
        if answers in arguments.answers:
            predicted = learner.predict([row["text"] for row in scored])
            surplus = Counter(predicted) - Counter(truth)
            points.append((np.mean(np.equal(predicted, truth)), surplus.total() / len(truth)))
    return points


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, nargs="+", help="folders with train.csv")
    parser.add_argument("--encoder", default="none")
    parser.add_argument("--strategy", default="auto")
    parser.add_argument("--answers", type=int, nargs="+", default=[20, 40, 80, 160], help=f"multiples of {BATCH}")
    parser.add_argument("--texts", type=int, default=1000)
    parser.add_argument("--runs", type=int, default=4)
    arguments = parser.parse_args()
    for folder in arguments.sets:
        rows = read_rows(train_file(folder))
        means = np.mean([curve(rows, arguments, seed) for seed in range(arguments.runs)], axis=0)
        cells = (
            f"{count}: {right:.3f} (off {off:.2f})"
            for count, (right, off) in zip(arguments.answers, means, strict=True)
        )
        print(f"{folder.name:13}", *cells, sep="  ", flush=True)
