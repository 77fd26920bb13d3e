"""The `simulate` command."""

import json as json_module
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from tutelage.cli import options
from tutelage.cli.terminal import print_json, print_table, terminal
from tutelage.errors import InputError


def simulate(
    train: Annotated[Path, Argument(metavar="TRAIN", help="The pool: texts whose answers are revealed when asked.")],
    test: Annotated[Path, Option("--test", metavar="TEST", help="The texts that each round's model is scored on.")],
    target: options.Targets = None,
    text: options.Text = None,
    labels: options.Labels = None,
    question: options.Questions = None,
    model: Annotated[list[str] | None, Option(metavar="NAME", help="auto or fast. Repeatable.")] = None,
    strategy: Annotated[list[str] | None, Option(metavar="NAME", help=f"{options.STRATEGIES} Repeatable.")] = None,
    encoder: options.Encoder = None,
    initial: Annotated[int, Option(min=1, metavar="N", help="Labels in the first round.")] = 25,
    batch: Annotated[int, Option(min=1, metavar="N", help="Labels in each later round.")] = 25,
    budget: Annotated[int, Option(min=1, metavar="N", help="Labels in all.")] = 525,
    runs: Annotated[int, Option(min=1, metavar="N", help="Repetitions, each with its own seed.")] = 5,
    effort: options.Effort = options.EffortLevel.NORMAL,
    seed: options.Seed = 0,
    output: Annotated[Path | None, Option("--output", "-o", metavar="DIR", help="Save the results here too.")] = None,
    json: options.Json = False,
) -> None:
    """Measure the learner, with a labelled file giving the answers."""
    from tutelage.dataset import read_examples, read_test_examples
    from tutelage.experiments import simulate as simulation
    from tutelage.files import check_destination
    from tutelage.questions import declare

    protocol = simulation.Protocol(initial, batch, budget, runs, seed)
    if output:
        if output.exists() and not output.is_dir():
            raise InputError(f"{output} is a file. Give -o a folder for the results.")
        check_destination(output / "results.json" if output.exists() else output)
    with terminal.holding():
        pool = read_examples(train, text, declare(labels, question or ()), target or (), terminal)
        held_out = read_test_examples(test, text, pool.text_column, [simulation.only_question(pool)], terminal)
    results = simulation.simulate(
        pool, held_out, model or ["auto"], strategy or ["auto"], encoder or "auto", protocol, terminal
    )
    if json:
        print_json(results)
    else:
        rows = [[r["model"], r["strategy"], _spread(r["final"]), _spread(r["auc"])] for r in results]
        final = f"{results[0]['metric']} at {results[0]['curve'][-1]['labels']:,} labels"
        print_table(["model", "strategy", final, "area under curve"], rows, text_columns=2)
    if output:
        _save(results, output)


def _spread(figure: dict[str, float]) -> str:
    return f"{figure['mean']:.3f} ± {figure['std']:.3f}"


def _save(results: list[dict[str, Any]], folder: Path) -> None:
    from tutelage.files import new_file
    from tutelage.formats import write_table

    folder.mkdir(exist_ok=True)
    with new_file(folder / "results.json") as stream:
        stream.write(json_module.dumps(results, indent=2).encode())
    points = [{**result, **point} for result in results for point in result["curve"]]
    write_table(folder / "curves.csv", ["model", "strategy", "metric", "labels", "mean", "std"], points)
