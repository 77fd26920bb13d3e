"""`tutelage simulate` with the study's protocol on several sets, as a Markdown table of final score (AUC)."""

import argparse
import json
import subprocess
from pathlib import Path

import numpy as np
from common import TUTELAGE, train_file

STUDY = ["agnews", "cr", "mr", "subj", "trec"]


def simulate(folder: Path, options: list[str]) -> dict[str, dict]:
    command = [*TUTELAGE, "simulate", str(train_file(folder)), "--test", str(folder / "test.csv"), "--model", "fast"]
    output = subprocess.run([*command, *options, "--json"], stdout=subprocess.PIPE, check=True).stdout
    return {result["strategy"]: result for result in json.loads(output)}


def cell(result: dict) -> str:
    final, auc = result["final"], result["auc"]
    return f"{final['mean']:.3f} ± {final['std']:.3f} ({auc['mean']:.3f})"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to simulate.", allow_abbrev=False)
    parser.add_argument("data", type=Path, help="the folder of sets")
    parser.add_argument("--sets", nargs="+", default=STUDY)
    arguments, passed_on = parser.parse_known_args()
    by_set = [simulate(arguments.data / name, passed_on) for name in arguments.sets]
    print(f"| Strategy | {' | '.join(arguments.sets)} | Mean |\n|{'---|' * (len(by_set) + 2)}")
    for strategy in by_set[0]:
        results = [found[strategy] for found in by_set]
        final, auc = (np.mean([result[key]["mean"] for result in results]) for key in ("final", "auc"))
        print(f"| {strategy} | {' | '.join(map(cell, results))} | {final:.4f} ({auc:.4f}) |")
