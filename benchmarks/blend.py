"""The blend beside the fast model, after the same 525 answers: their scores, and whether their confidences hold."""

import argparse
import random
import time
from pathlib import Path

import numpy as np
from common import read_rows, train_file

from tutelage import ActiveLearner
from tutelage.models.model import Model
from tutelage.questions import Choice, Question

ROUNDS, BATCH = 21, 25


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, over ten equally filled bins."""
    bins = np.array_split(np.argsort(confidence), 10)
    return float(np.mean([abs(confidence[rows].mean() - right[rows].mean()) for rows in bins]))


def judge(model: Model, question: Question, test: list[dict[str, str]], metric: str) -> tuple[float, float]:
    outputs, truth = model.outputs([row["text"] for row in test])[question.name], [row["label"] for row in test]
    predicted = question.decode(outputs)
    error = calibration_error(question.confidence(outputs), question.right(truth, predicted))
    return question.score(truth, predicted)[metric], error


def one_run(pool: list[dict[str, str]], test: list[dict[str, str]], seed: int, arguments: argparse.Namespace) -> list:
    question = Choice("label", tuple(sorted({row["label"] for row in pool})))
    texts = [row["text"] for row in pool]
    learner = ActiveLearner(texts, questions=[question], model=arguments.model, encoder=arguments.encoder, seed=seed)
    for _ in range(ROUNDS):
        positions = learner.query(BATCH)
        learner.teach(positions, [pool[position]["label"] for position in positions])
    began = time.perf_counter()
    blend = learner.train(arguments.effort)
    minutes = (time.perf_counter() - began) / 60
    (fast, fast_error), (slow, slow_error) = (
        judge(model, question, test, arguments.metric) for model in (learner.model, blend)
    )
    return [fast, slow, fast_error, slow_error, minutes]


def at_most(rows: list[dict[str, str]], size: int) -> list[dict[str, str]]:
    return rows if len(rows) <= size else random.Random(0).sample(rows, size)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, nargs="+", help="folders with train.csv and test.csv")
    for option, default in (("--runs", 3), ("--pool", 10_003), ("--test", 3080)):
        parser.add_argument(option, type=int, default=default)
    for option, word in (("--effort", "normal"), ("--model", "auto"), ("--encoder", "auto"), ("--metric", "accuracy")):
        parser.add_argument(option, default=word)
    arguments = parser.parse_args()
    print("| Set | Fast | Blend | Calibration error, fast | blend | Minutes of training |\n" + "|---" * 6 + "|")
    for folder in arguments.sets:
        pool = at_most(read_rows(train_file(folder)), arguments.pool)
        test = at_most(read_rows(folder / "test.csv"), arguments.test)
        runs = [one_run(pool, test, seed, arguments) for seed in range(arguments.runs)]
        *scores, minutes = np.mean(runs, axis=0)
        cells = [f"{score:.3f}".removeprefix("0") for score in scores]
        print(f"| {folder.name} | {' | '.join(cells)} | {minutes:.1f} |", flush=True)


if __name__ == "__main__":
    main()
