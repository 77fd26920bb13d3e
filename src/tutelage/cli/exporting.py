"""Commands that take results out of a project."""

from typing import Annotated

from typer import Option

import tutelage
from tutelage.cli import options
from tutelage.cli.terminal import print_json, print_line, print_table, reader_may_leave, say_written, terminal
from tutelage.reports.cells import METRICS, figure


def models(project: options.ProjectFolder, json: options.Json = False) -> None:
    """List the slow models that were trained on a project, with their scores."""
    from tutelage.models.slow.verdicts import how_held_out, what_scores_mean

    with tutelage.Project(project) as opened:
        kept = opened.models()
    if json:
        return print_json(kept)
    if not kept:
        return print_line("There is no slow model yet. `label` and `train` make one once a question has 50 answers.")
    rows = [
        [
            model["path"] + (" (served)" if model["served"] else ""),
            model["effort"],
            name,
            METRICS[verdict["metric"]],
            f"{verdict['answers']:,}",
            figure(verdict["fast"]),
            figure(verdict["blend"]) if verdict["kept"] else "left out",
            f"{verdict['held_out']:,}, {how_held_out(verdict)}",
        ]
        for model in kept
        for name, verdict in model["questions"].items()
    ]
    print_table(
        ["model", "effort", "question", "measure", "answers", "fast", "blend", "held out"], rows, text_columns=4
    )
    return print_line(what_scores_mean(verdict for model in kept for verdict in model["questions"].values()))


def export(
    project: options.ProjectFolder,
    output: options.OutputFile,
    predictions: Annotated[bool, Option("--predictions", help="Add a label and a confidence for every row.")] = False,
    model: Annotated[
        str, Option(metavar="NAME", help="What predicts. auto is the best, and fast the quickest.")
    ] = "auto",
    precision: Annotated[
        float | None,
        Option(metavar="P", help="Add only the predictions that are sure enough to reach it, such as 0.95."),
    ] = None,
    provenance: Annotated[
        bool, Option("--provenance", help="Add each coder's answers, the audit flag and the chance of being drawn.")
    ] = False,
    format: options.Format = None,
    cascade: options.Cascade = None,
    disagreement: options.Disagreement = None,
    executor: options.Executor = "local",
    address: options.Address = None,
    workers: options.Chunks = None,
) -> None:
    """Write every row with its answers."""
    given = dict(locals())  # The options are named as the parameters of `Project.export`.
    del given["project"], given["output"]
    with tutelage.Project(project, _reporter=terminal) as opened, reader_may_leave():
        say_written(opened.export(output, **given), output)
