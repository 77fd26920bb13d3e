"""Do confidences mean what they say? Mean confidence, accuracy and calibration error after active learning."""

import argparse
from pathlib import Path

import numpy as np
from common import read_rows, train_file

from tutelage import ActiveLearner


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, over ten equally filled bins."""
    bins = np.array_split(np.argsort(confidence), 10)
    return float(np.mean([abs(confidence[rows].mean() - right[rows].mean()) for rows in bins]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, nargs="+", help="folders with train.csv and test.csv")
    for folder in parser.parse_args().sets:
        pool, test = read_rows(train_file(folder)), read_rows(folder / "test.csv")
        texts, truth = [row["text"] for row in test], np.array([row["label"] for row in test])
        learner = ActiveLearner([row["text"] for row in pool], sorted({row["label"] for row in pool}))
        for labels in range(25, 526, 25):
            positions = learner.query(25)
            learner.teach(positions, [pool[position]["label"] for position in positions])
            if labels in (100, 525):
                confidence, right = learner.model.confidence(texts), learner.predict(texts) == truth
                print(
                    f"{folder.name:10} {labels:3} labels: confidence {confidence.mean():.3f}, "
                    f"accuracy {right.mean():.3f}, calibration error {calibration_error(confidence, right):.3f}",
                    flush=True,
                )
