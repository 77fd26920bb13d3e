"""Bayesian, random and grid search at equal trials: the best score of each, and that model's test score."""

import argparse
import csv
from pathlib import Path

import numpy as np
from common import read_rows, train_file

import tutelage

METHODS = ("bayes", "random", "grid")


def on_test(model: str, rows: list[dict], test: list[dict]) -> float:
    labels = [row["label"] for row in rows]
    learner = tutelage.ActiveLearner([row["text"] for row in rows], sorted(set(labels)), model=model)
    learner.teach(range(len(rows)), labels)
    return float(np.mean(np.equal(learner.predict([row["text"] for row in test]), [row["label"] for row in test])))


def mean_and_error(values: np.ndarray, sign: str = "") -> str:
    return f"{values.mean():{sign}.3f} ± {values.std(ddof=1) / np.sqrt(len(values)):.3f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with train.csv and test.csv")
    parser.add_argument("output", type=Path, help="a folder for the searches; they resume")
    parser.add_argument("--model", default="nblr")
    for option, default in (("--rows", 1000), ("--trials", 16), ("--seeds", 10)):
        parser.add_argument(option, type=int, default=default)
    arguments = parser.parse_args()
    arguments.output.mkdir(exist_ok=True)
    rows, test = read_rows(train_file(arguments.data))[: arguments.rows], read_rows(arguments.data / "test.csv")
    with (sample := arguments.output / "sample.csv").open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows([["text", "label"], *([row["text"], row["label"]] for row in rows)])
    scores: dict[str, list[tuple[float, ...]]] = {name: [] for name in ("defaults", *METHODS)}
    for seed in range(arguments.seeds):
        for method in METHODS:
            options = {"model": arguments.model, "method": method, "trials": arguments.trials, "seed": seed}
            result = tutelage.tune(sample, output=arguments.output, **options)["label"]
            split = max(trial["score"] or 0 for trial in [result["defaults"], *result["trials"]])
            models = (result["check"] or result["best"])["model"], result["best"]["model"]
            scores[method].append((split, *(on_test(model, rows, test) for model in models)))
        scores["defaults"].append((result["defaults"]["score"], *[on_test(arguments.model, rows, test)] * 2))
    print("| | Best on the split | Less random's | That trial on the test file | What the check keeps |")
    print("|---|---|---|---|---|")
    for name, pairs in scores.items():
        (split, *tested), gain = np.array(pairs).T, np.subtract(pairs, scores["random"])[:, 0]
        cells = [name, mean_and_error(split), mean_and_error(gain, "+"), *map(mean_and_error, tested)]
        print(f"| {' | '.join(cells)} |")
