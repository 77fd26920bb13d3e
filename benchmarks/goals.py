"""How often a goal that is called met is true, how many answers it takes, and how good the forecast is.

Each corpus is the first rows of a labelled file, and each run is one of `tutelage simulate --goal`.
The figures are of the runs that met the goal.
"""

import argparse
import random
import tempfile
from pathlib import Path

import numpy as np
from common import read_rows

import tutelage
from tutelage.data.formats import write_table

FORECAST_AT = 300


def simulate(rows: list[dict[str, str]], column: str, seed: int, arguments: argparse.Namespace) -> dict:
    settings = {name: getattr(arguments, name) for name in ("goal", "batch", "budget", "encoder")}
    if arguments.share < 1:
        rows = random.Random(seed).sample(rows, round(arguments.share * len(rows)))
    with tempfile.TemporaryDirectory() as folder:
        write_table(corpus := Path(folder, "corpus.csv"), list(rows[0]), rows)
        data = {"train": corpus, "text": "text", "target": column, "guess": arguments.guess}
        goal = tutelage.simulate(data, runs=1, seed=seed, workers=1, **settings)[0]["goal"]
    return goal["runs"][0] | {"target": goal["target"]}


def measure(file: Path, column: str, arguments: argparse.Namespace) -> str:
    rows = read_rows(file)[: arguments.rows]
    runs = [simulate(rows, column, seed, arguments) for seed in range(arguments.runs)]
    if not (runs := [run for run in runs if run["met"]]):
        return f"| {file.parent.name}/{file.name} | | 0 of 0 | | | | | |"
    answers, truths = (np.array([run[key] for run in runs]) for key in ("answers", "truth"))
    forecasts = [forecast for run in runs if (forecast := first_forecast(run))]
    close = sum(abs(said - left) <= left / 3 for said, left in forecasts)
    cells = [
        f"{file.parent.name}/{file.name}",
        f"{round(arguments.share * len(rows)):,}",
        f"{sum(run['truth'] >= run['target'] for run in runs)} of {len(runs)}",
        f"{answers.mean():,.0f} ± {answers.std():,.0f}",
        f"{np.mean([run['checks'] for run in runs]):,.0f}",
        f"{truths.mean():.3f}",
        f"{close} of {len(forecasts)}",
        f"{np.mean([run['predicted'] for run in runs]):,.0f}",
    ]
    return f"| {' | '.join(cells)} |"


def first_forecast(run: dict) -> tuple[int, int] | None:
    """Once 300 answers are in: the answers that were said to be left, and those that were."""
    for answered, said in run["forecasts"].items():
        if int(answered) >= FORECAST_AT and said is not None:
            return said, run["answers"] - int(answered)
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", help="FILE, or FILE:COLUMN if the answers are not under `label`")
    parser.add_argument("--goal", default="accuracy=0.95")
    parser.add_argument("--rows", type=int, default=4000)
    parser.add_argument("--share", type=float, default=1, help="each run takes another random share of those rows")
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--batch", type=int, default=25)
    parser.add_argument("--budget", type=int, help="answers, after which a run is given up")
    parser.add_argument("--encoder", default="auto")
    parser.add_argument("--guess", nargs="*", default=[], help="columns with a machine's guesses")
    arguments = parser.parse_args()
    print("| File | Rows | True when met | Answers | Checks | Mean truth | Forecast within a third | Predicted |")
    print("|---" * 8 + "|")
    for name in arguments.files:
        file, _, column = name.partition(":")
        print(measure(Path(file), column or "label", arguments), flush=True)


if __name__ == "__main__":
    main()
