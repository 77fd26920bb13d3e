"""Labels called class1, class2 and so on, with a sentence each, against the labels' real names.

descriptions.csv has three wordings for each set, written by a language model.
"""

import argparse
import random
import tempfile
from pathlib import Path

from common import read_rows, train_file

from tutelage import simulate
from tutelage.data.formats import write_table

TEXTS = 3000  # In the pool, and at most of the test file.
DESCRIPTIONS = read_rows(Path(__file__).with_name("descriptions.csv"))


def accuracies(parts: list[list[dict]], names: dict[str, str], codebook: dict[str, str] | None, runs: int) -> str:
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, "train.csv"), Path(folder, "test.csv")]
        for file, rows in zip(files, parts, strict=True):
            write_table(file, ["text", "label"], [{"text": row["text"], "label": names[row["label"]]} for row in rows])
        [result] = simulate(*files, codebook=codebook, models="fast", budget=100, runs=runs)
    points = [point for point in result["curve"] if point["labels"] in (25, 100)]
    return "  ".join(f"{point['labels']}: {point['mean']:.3f} ± {point['std']:.3f}" for point in points)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, nargs="+", help="the folders agnews, trec and mr")
    parser.add_argument("--runs", type=int, default=8)
    arguments = parser.parse_args()
    for folder in arguments.sets:
        parts = [random.Random(0).sample(read_rows(train_file(folder)), TEXTS), read_rows(folder / "test.csv")[:TEXTS]]
        described = [row for row in DESCRIPTIONS if row["set"] == folder.name]
        labels = list(dict.fromkeys(row["label"] for row in described))
        codes = {label: f"class{number}" for number, label in enumerate(labels, 1)}
        print(folder.name, "names", accuracies(parts, {label: label for label in labels}, None, arguments.runs))
        for wording in dict.fromkeys(row["wording"] for row in described):
            codebook = {codes[row["label"]]: row["description"] for row in described if row["wording"] == wording}
            print(folder.name, "wording", wording, accuracies(parts, codes, codebook, arguments.runs), flush=True)
