"""What the cascade keeps of the blend's gain, and how long `predict` takes with it.

Only the training file is scored. The test file's texts serve to make the timed file large enough.
"""

import argparse
import logging
import random
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from blend import calibration_error
from common import TUTELAGE, read_rows, train_file, write_unlabelled
from timing import timed

import tutelage
from tutelage.models.model import Model


def train(rows: list[dict[str, str]], answers: int, seed: int) -> tuple[Model, Model]:
    """The fast model and the blend, on the answers that the page would ask for."""
    labels = sorted({row["label"] for row in rows})
    learner = tutelage.ActiveLearner([row["text"] for row in rows], labels, seed=seed, audit=True)
    for _ in range(answers // 20):
        positions = learner.query(20)
        learner.teach(positions, [rows[position]["label"] for position in positions])
    return learner.model, learner.train()


def report_accuracy(fast: Model, blend: Model, rows: list[dict[str, str]]) -> None:
    texts, labels = [row["text"] for row in rows], fast.questions["label"]["labels"]
    truth = np.array([labels.index(row["label"]) for row in rows])
    gates = {"default": blend.predictor.gated(), "--cascade": blend.predictor.gated(0.01)}
    models = {"--no-cascade": blend} | {name: Model(gated) for name, gated in gates.items() if gated} | {"fast": fast}
    found = {name: model.predict_proba(texts) for name, model in models.items()}
    print("| | Accuracy | Differs from the blend | Read by the slow model | Calibration error |\n|---|---|---|---|---|")
    for name, probabilities in found.items():
        answers, read = probabilities.argmax(axis=1), ~np.isclose(probabilities, found["fast"]).all(axis=1)
        differs, right = answers != found["--no-cascade"].argmax(axis=1), answers == truth
        error = calibration_error(probabilities.max(axis=1), right)
        print(f"| {name} | {right.mean():.3f} | {differs.mean():.1%} | {read.mean():.0%} | {error:.3f} |", flush=True)


def report_speed(models: dict[str, Model], rows: list[dict[str, str]]) -> None:
    """The whole command, which uses no cache."""
    times: dict[str, dict[str, float]] = {}
    with tempfile.TemporaryDirectory() as folder:
        write_unlabelled(rows, Path(folder, "new.csv"))
        for name, model in models.items():
            model.save(Path(folder, name))
            with timed(times, name):
                command = [*TUTELAGE, "predict", name, "new.csv", "-o", "out.csv"]
                subprocess.run(command, cwd=folder, check=True, capture_output=True)
    for kind in ("wall", "cpu"):
        fast, default = times["fast"][kind], times["default"][kind]
        print(f"{len(rows):,} texts, {kind}: fast {fast:.1f} s, default {default:.1f} s, {default / fast:.2f} times.")


def main(arguments: argparse.Namespace) -> None:
    rows = read_rows(train_file(arguments.data))
    random.Random(0).shuffle(rows)
    rows = list({row["text"]: row for row in rows}.values())
    scored, rest = rows[: arguments.scored], rows[arguments.scored :]
    fast, blend = train(rest[: arguments.pool], arguments.answers, arguments.seed)
    report_accuracy(fast, blend, scored)
    if arguments.timed:
        outside_the_pool = rest[arguments.pool :] + scored + read_rows(arguments.data / "test.csv")
        report_speed({"fast": fast, "default": blend}, outside_the_pool[: arguments.timed])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with train.csv and test.csv")
    for option, default in (("--pool", 2000), ("--answers", 300), ("--scored", 900), ("--timed", 2000), ("--seed", 0)):
        parser.add_argument(option, type=int, default=default)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("tutelage").setLevel(logging.INFO)
    main(parser.parse_args())
