"""One round with a transformer, fit and then choose 25 from the whole pool: Tutelage against small-text."""

import argparse
import time
from pathlib import Path

import numpy as np
from common import read_rows, run_peer

import tutelage
from tutelage.research.simulation.experiment import make_experiment

LABELS, EPOCHS, TOKENS = 275, 3, 40  # The study's limit for trec. Both sides keep to it.
ENCODER = "distilbert/distilroberta-base"


def ours(data: Path) -> dict:
    import torch  # noqa: F401 - Imports are not timed, on either side.
    import transformers  # noqa: F401

    rows, test = read_rows(data / "train.csv"), read_rows(data / "test.csv")
    texts, labels = [row["text"] for row in rows], [row["label"] for row in rows]
    recipe = f"transformer(epochs={EPOCHS}, max_tokens={TOKENS - 2}, stop_accuracy=1)"  # Two more frame the text.
    model = str(make_experiment(data, None, {"preset": "study"}).model_spec(recipe))
    began = time.perf_counter()
    learner = tutelage.ActiveLearner(texts, sorted(set(labels)), model=model, strategy="breaking-ties")
    learner.teach(range(LABELS), labels[:LABELS])
    trained, fitted = learner.model, time.perf_counter()
    learner.query(25)
    seconds = {"fit": fitted - began, "query": time.perf_counter() - fitted}
    right = np.equal(trained.predict([row["text"] for row in test]), [row["label"] for row in test])
    return seconds | {"accuracy": right.mean()}


def theirs(data: Path, python: Path) -> dict:
    settings = {"encoder": ENCODER, "labelled": list(range(LABELS)), "epochs": EPOCHS, "tokens": TOKENS}
    side = run_peer(python, "small_text_peer.py", "round", data, **settings)
    return {"fit": side["fit"]["wall"], "query": side["query"]["wall"], "accuracy": side["accuracy"]}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with train.csv and test.csv")
    parser.add_argument("python", type=Path, help="the interpreter of an environment with small-text")
    arguments = parser.parse_args()
    sides = {"small-text": theirs(arguments.data, arguments.python), "Tutelage": ours(arguments.data)}
    slowest = sides["small-text"]["fit"] + sides["small-text"]["query"]
    print("| | Fit | Choose 25 | Round | Ratio | Test accuracy |\n|---|---|---|---|---|---|")
    for name, side in sides.items():
        total = side["fit"] + side["query"]
        times = " | ".join(f"{seconds:.0f} s" for seconds in (side["fit"], side["query"], total))
        print(f"| {name} | {times} | {slowest / total:.1f} | {side['accuracy']:.3f} |")
