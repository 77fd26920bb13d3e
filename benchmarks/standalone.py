"""A standalone folder against `tutelage predict`: their answers, and their processor time from start to exit.

python benchmarks/standalone.py DATA WORK PYTHON

PYTHON belongs to an environment that has only numpy, onnxruntime and tokenizers. WORK keeps the trained models.
"""

import argparse
import csv
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from common import TUTELAGE, read_rows, train_file

SETS = {"trec": "label", "goemotions": "labels", "hahackathon": "offense_rating"}
ANSWERS, TEXTS = 300, 500


def write_some(source: Path, question: str, count: int, path: Path) -> Path:
    rows = read_rows(source)
    chosen = (rows[at] for at in np.random.default_rng(0).permutation(len(rows))[:count])
    with path.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows([["text", question], *([row["text"], row[question]] for row in chosen)])
    return path


def seconds(*command: object) -> float:
    before = os.times()
    subprocess.run(list(map(str, command)), check=True, env=os.environ | {"TOKENIZERS_PARALLELISM": "false"})
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def compare(model: Path, test: Path, question: str, python: Path) -> str:
    with tempfile.TemporaryDirectory() as temporary:
        folder, ours, theirs = (Path(temporary, name) for name in ("standalone", "ours.csv", "theirs.csv"))
        seconds(*TUTELAGE, "convert", model, "--to", "standalone", "-o", folder)
        whole = seconds(*TUTELAGE, "predict", model, test, "--unfamiliar", "-o", theirs)
        alone = seconds(python, "-I", folder / "predict.py", test, ours)
        pairs = list(zip(read_rows(ours), read_rows(theirs), strict=True))
        networks = sorted(path.name for path in folder.iterdir() if path.is_dir())
    same = [sum(a[column] == b[column] for a, b in pairs) for column in (f"{question}_predicted", "unfamiliar")]
    return (
        f"{networks}; of {len(pairs)}, same answer {same[0]}, same mark {same[1]}; {alone:.1f} s against {whole:.1f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "work", "python"):
        parser.add_argument(name, type=Path)
    given = parser.parse_args()
    given.work.mkdir(exist_ok=True)
    for kind in ("fast", "auto"):
        for name, question in SETS.items():
            train = write_some(train_file(given.data / name), question, ANSWERS, given.work / f"{name}-train.csv")
            test = write_some(given.data / name / "test.csv", question, TEXTS, given.work / f"{name}-test.csv")
            if not (model := given.work / f"{name}-{kind}").exists():
                seconds(*TUTELAGE, "train", train, "--target", question, "--model", kind, "-o", model)
            print(f"RESULT {name}, {kind}:", compare(model, test, question, given.python), flush=True)


if __name__ == "__main__":
    main()
