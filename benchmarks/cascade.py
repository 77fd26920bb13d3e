"""The cascade against the full model: its throughput on all texts of a set, and its accuracy on the test texts."""

import argparse
import logging
import os
import random
from pathlib import Path

import numpy as np
from calibration import calibration_error
from common import NO_SPINNING, read_rows, train_file
from timing import timed

import tutelage
from tutelage.models.cascade.distilling import DISAGREEMENT
from tutelage.models.model import read_model
from tutelage.progress import Reporter


def report_speed(times: dict[str, dict[str, float]], corpus: int, scored: int, paced: int) -> None:
    """The corpus takes the loading and distilling once, and then the pace that was seen on a random part of it."""
    print("| What was timed | By the clock | Its processor time | That of other work |\n|---|---|---|---|")
    for name, spent in times.items():
        print(f"| {name} | {' | '.join(f'{max(seconds, 0):,.0f} s' for seconds in spent.values())} |")
    print()
    for kind in ("wall", "cpu"):
        full = times["loading"][kind] + times["full model"][kind] * corpus / paced
        quick = times["loading"][kind] + times["distilling"][kind] + times["cascade"][kind] * corpus / scored
        print(f"{corpus:,} texts, {kind}: full model {full:,.0f} s, cascade {quick:,.0f} s, {full / quick:.2f} times.")


def report_accuracy(probabilities: dict[str, np.ndarray], truth: np.ndarray) -> None:
    print(f"\n| On {len(truth):,} test texts | Accuracy | Mean confidence | Calibration error |\n|---|---|---|---|")
    right = {name: found.argmax(axis=1) == truth for name, found in probabilities.items()}
    for name, found in probabilities.items():
        figures = right[name].mean(), found.max(axis=1).mean(), calibration_error(found.max(axis=1), right[name])
        print(f"| {name} | {' | '.join(f'{figure:.4f}' for figure in figures)} |")
    gains = 100 * (right["cascade"].astype(float) - right["full model"])
    differing = np.not_equal(*(found.argmax(axis=1) for found in probabilities.values())).mean()
    print(f"\nThe cascade gains {gains.mean():+.2f} ± {1.96 * gains.std() / len(gains) ** 0.5:.2f} points (95%).")
    print(f"Its answers differ for {differing:.2%} of the texts.")


def train(data: Path, model: Path) -> None:
    """The usual blend, on the 525 answers that the fast model chooses."""
    rows = read_rows(train_file(data))
    learner = tutelage.ActiveLearner([row["text"] for row in rows], sorted({row["label"] for row in rows}))
    for _ in range(21):
        positions = learner.query(25)
        learner.teach(positions, [rows[position]["label"] for position in positions])
    learner.train().save(model)


def main(arguments: argparse.Namespace) -> None:
    """What is timed neither reads nor writes a cache. The full model's answers for the score may come from one."""
    corpus = [
        row["text"] for path in (train_file(arguments.data), arguments.data / "test.csv") for row in read_rows(path)
    ]
    test = read_rows(arguments.data / "test.csv")
    test = random.Random(0).sample(test, arguments.scored or len(test))
    texts, times = [row["text"] for row in test], {}
    paced = random.Random(1).sample(corpus, arguments.paced)
    with timed(times, "loading"):
        model = read_model(arguments.model, Reporter(), remember=False)
    with timed(times, "distilling"):
        quick = model.cascade(corpus, arguments.disagreement)
    with timed(times, "cascade"):
        probabilities = {"cascade": quick.predict_proba(texts)}
    with timed(times, "full model"):
        model.predict_proba(paced)
    if quick is not model:
        print(quick.predictor.summary(), end="\n\n")
    report_speed(times, len(corpus), len(texts), len(paced))
    probabilities["full model"] = tutelage.load(arguments.model).predict_proba(texts)
    labels = model.questions["label"]["labels"]
    report_accuracy(probabilities, np.array([labels.index(row["label"]) for row in test]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with train.csv and test.csv")
    parser.add_argument("model", type=Path, help="a model for the choice question `label`; trained if missing")
    parser.add_argument("--scored", type=int, help="how many random test texts are labelled and scored; by default all")
    parser.add_argument("--paced", type=int, default=256, help="how many texts the full model is timed on")
    parser.add_argument("--disagreement", type=float, default=DISAGREEMENT)
    os.environ.update(NO_SPINNING)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("tutelage").setLevel(logging.INFO)
    parsed = parser.parse_args()
    if not parsed.model.exists():
        train(parsed.data, parsed.model)
    main(parsed)
