"""Commands about how good a project's labels are."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from tutelage.cli import options
from tutelage.cli.guessing import print_guessers
from tutelage.cli.terminal import print_json, print_line, print_table, terminal
from tutelage.errors import counted
from tutelage.reports import wording
from tutelage.reports.wording import interval


def _print_scores(question: dict[str, Any]) -> None:
    for sentence in wording.lead(question):
        print_line(f"  {sentence}")
    if question["audit"]["message"]:
        print_line(f"  {question['audit']['message']}")
        return
    titles = {
        "rmse": "RMSE",
        "micro_f1": "micro-F1",
        "accuracy": "within a tenth of the scale" if "rmse" in question else "accuracy",
    }
    scores = ", ".join(f"{title} {interval(question[key])}" for key, title in titles.items() if key in question)
    print_line(
        f"  The fast model on {question['audit']['answers']:,} random audit answers, with 95% intervals: {scores}"
    )
    advice = [question["advice"]["message"]] if question["advice"] else []
    for sentence in (question["baseline"]["message"], *question["caveats"], *advice):
        print_line(f"  {sentence}")


def status(project: options.ProjectFolder, json: options.Json = False) -> None:
    """Show how far labelling has come, and how good the model is."""
    from tutelage.project import Project
    from tutelage.project.status import counts

    with Project(project, _reporter=terminal) as opened:
        if json:
            print_json(opened.status())
            return
        _print_counts(counts(opened.store))  # They come at once, while the figures can take seconds.
        for name, question in opened.status()["questions"].items():
            print_line(f"\nThe quality of {name}:")
            _print_scores(question)
        print_guessers(opened.guesses.quality())


def _print_counts(state: dict[str, Any]) -> None:
    rest = f"{state['remaining']:,} to go"
    if begun := state["begun"]:
        rest = f"{state['remaining'] - begun:,} not begun. With {begun:,} begun but not finished, that leaves {rest}"
    print_line(
        f"{counted(state['texts'], 'text')} in {counted(state['rows'], 'row')}: "
        f"{state['answered']:,} answered, {state['skipped']:,} skipped, {rest}"
    )
    for name, question in state["questions"].items():
        print_line(f"\n{name} ({question['kind']}): {counted(question['answered'], 'answer')}")
        if "counts" in question:
            retired = [(f"{label} (retired)", count) for label, count in question["retired_counts"].items()]
            rows = [[label, f"{count:,}"] for label, count in (*question["counts"].items(), *retired)]
            print_table(["label", "answers"], rows)
        elif question["answered"]:
            print_line(f"  mean {question['mean']:.2f}, on a scale of {question['low']} to {question['high']}")
    sys.stdout.flush()


def report(
    project: options.ProjectFolder,
    output: Annotated[Path | None, Option("--output", "-o", metavar="OUT.html", help="Write it as a page.")] = None,
    by: Annotated[
        list[str] | None, Option(metavar="COL", help="Also give the shares by this column. Repeatable.")
    ] = None,
    precision: Annotated[float, Option(metavar="P", help="Find the confidence that reaches it.")] = 0.95,
    coder: options.Coders = None,
    json: options.Json = False,
) -> None:
    """Say how good the model is, how common each label is, and whether to go on."""
    from tutelage.project import Project

    with Project(project, _reporter=terminal) as opened:
        found = opened.report(output, by=by or (), precision=precision, coders=coder or ())
    if output:
        terminal.note(f"The report is {output}.")
    if json:
        return print_json(found)
    for name, question in found["questions"].items():
        print_line(f"{name}:")
        _print_scores(question)
        if "corpus" in question:
            print_line(f"  {wording.sure_predictions(question)}")
            _print_shares(question)
        for pair in question["agreement"]["pairs"]:
            print_line(f"  {wording.kappa(pair)}")
        print_line(f"  Method: {question['method']}")
    return None


def _print_shares(question: dict[str, Any]) -> None:
    old_rows = question["audit_sample"]["rows"]
    groups = [(f"the first {old_rows:,} rows" if old_rows else "all rows", question["corpus"])]
    for column, found in question["by_column"].items():
        groups += [(f"{column}: {group['group']}", group) for group in found]
    rows = [
        [title, label, interval(share)]
        for title, group in groups
        for label, share in (group.get("shares") or {"mean": group["mean"]}).items()
    ]
    print_table(["of", "label", "share of the corpus"], rows, text_columns=2)
