"""Every strategy with the fast model on every set, as a Markdown table. An interrupted run resumes."""

import argparse
import csv
import json
import subprocess
from pathlib import Path

import numpy as np
from common import TUTELAGE, read_rows

WHOLE_SETS = ["agnews", "cr", "mr", "subj", "trec", "banking77", "goemotions"]
RATINGS, YES_OR_NO = ["humor_rating", "offense_rating"], ["is_humor", "humor_controversy"]
FEW = {"strategies": ["auto", "random"]}  # For further questions on sets that the table has already.


def with_little_spam(source: Path, folder: Path) -> None:
    """The pool keeps its first spam messages, up to 1% of it. The test file stays whole: 1% of it is too few."""
    rows = read_rows(source / "train.csv")
    ham, spam = ([row for row in rows if row["label"] == label] for label in ("ham", "spam"))
    with (folder / "sms_spam_1pc.csv").open("w", encoding="utf-8", newline="") as stream:
        writer = csv.DictWriter(stream, ["text", "label"])
        writer.writeheader()
        writer.writerows(ham + spam[: round(len(ham) / 99)])


def write_plan(data: Path, folder: Path) -> Path:
    with_little_spam(data / "sms_spam", folder)
    sets: list[dict] = [{"train": str(data / name)} for name in WHOLE_SETS]
    sets.append({"train": "sms_spam_1pc.csv", "test": str(data / "sms_spam" / "test.csv")})
    humour = [{"train": str(data / "hahackathon"), "target": name, "name": name} for name in RATINGS + YES_OR_NO]
    sets += [*humour[:2], *(source | FEW for source in humour[2:]), {"train": str(data / "sms_spam"), **FEW}]
    tables = [
        "[[data]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in source.items()) for source in sets
    ]
    (plan := folder / "plan.toml").write_text('models = "fast"\nstrategies = "all"\n' + "".join(tables), "utf-8")
    return plan


def print_table(results: list[dict], measure: str) -> None:
    sets = list(dict.fromkeys(result["data"] for result in results))
    cells = {(result["strategy"], result["data"]): result[measure]["mean"] for result in results}
    print(f"\n| {measure} | {' | '.join(sets)} |\n|{'---|' * (len(sets) + 1)}")
    for strategy in dict.fromkeys(result["strategy"] for result in results):
        scores = (cells.get((strategy, name), np.nan) for name in sets)
        print(f"| `{strategy}` | {' | '.join(f'{score:.3f}'.lstrip('0').replace('nan', '') for score in scores)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to simulate.", allow_abbrev=False)
    parser.add_argument("data", type=Path, help="the folder of sets")
    parser.add_argument("output", type=Path, help="a folder for the runs and the report")
    arguments, passed_on = parser.parse_known_args()
    arguments.output.mkdir(exist_ok=True)
    plan = write_plan(arguments.data.resolve(), arguments.output)
    command = [*TUTELAGE, "simulate", plan, "--no-reference", "--json", "-o", arguments.output, *passed_on]
    found = json.loads(subprocess.check_output(command))
    for measure in ("final", "auc"):
        print_table(found, measure)
