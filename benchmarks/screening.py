"""How many texts are read until 95% of those with a label are found: Tutelage's hunt beside ASReview's default model.

Both begin from the same two texts, one with the label and one without, and learn after every answer.
"""

import argparse
from collections import Counter
from math import ceil
from pathlib import Path

import numpy as np
from common import Results, read_rows, run_peer

from tutelage import ActiveLearner
from tutelage.texts import text_key

RECALL = 0.95


def hunt(texts: list[str], truth: list[str], label: str, start: list[int], wanted: int) -> int:
    learner, positions, found = ActiveLearner(texts, sorted(set(truth)), model="fast"), start, 0
    # Copies of a text are asked once, and the answer labels them all.
    finds = Counter(text_key(text) for text, answer in zip(texts, truth, strict=True) if answer == label)
    while True:
        learner.teach(positions, [truth[position] for position in positions])
        found += sum(finds[text_key(texts[position])] for position in positions if truth[position] == label)
        if found >= wanted:
            return len(learner.labelled)
        positions = learner.hunt(label)


def compare(file: Path, arguments: argparse.Namespace, results: Results) -> str:
    rows, label = read_rows(file), arguments.label
    texts, truth = [row["text"] for row in rows], [row["label"] for row in rows]
    has_label = np.array(truth) == label
    wanted = ceil(RECALL * has_label.sum())
    starts = [
        [int(rng.choice(np.flatnonzero(side))) for side in (has_label, ~has_label)]
        for rng in map(np.random.default_rng, range(arguments.runs))
    ]
    theirs = results.kept(
        f"asreview-{file.stem}-{arguments.runs}",
        lambda: run_peer(arguments.peer, "asreview_peer.py", file, label=label, starts=starts, wanted=wanted),
    )["read"]
    ours = [hunt(texts, truth, label, start, wanted) for start in starts]
    cells = [f"{np.mean(read):.0f} ± {np.std(read):.0f}" for read in (ours, theirs)]
    return f"| {file.stem} | {len(rows)} | {has_label.sum()} | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", type=Path, help="the Python of an environment with asreview")
    parser.add_argument("out", type=Path, help="a folder that keeps ASReview's results")
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--label", default="include")
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    results = Results(arguments.out, minutes=60, forget=None)
    print("| File | Texts | With the label | Tutelage | ASReview |\n" + "|---" * 5 + "|")
    for file in arguments.files:
        print(compare(file, arguments, results), flush=True)


if __name__ == "__main__":
    main()
