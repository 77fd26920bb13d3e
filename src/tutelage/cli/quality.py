"""Commands about how good a project's labels are."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from tutelage.cli import options
from tutelage.cli.terminal import print_json, print_line, print_table, terminal
from tutelage.errors import counted
from tutelage.reports.cells import figure


def interval(own: dict[str, Any]) -> str:
    return figure(own["estimate"]) + ("" if own["low"] is None else f" ({own['low']:.3f} to {own['high']:.3f})")


def print_standing(question: dict[str, Any]) -> None:
    if message := question["audit"]["message"]:
        return print_line(f"  {message}")
    titles = {
        "rmse": "RMSE",
        "micro_f1": "micro-F1",
        "accuracy": "within a tenth of the scale" if "rmse" in question else "accuracy",
    }
    scores = ", ".join(f"{title} {interval(question[key])}" for key, title in titles.items() if key in question)
    print_line(f"  On {question['audit']['answers']:,} random audit answers, with 95% intervals: {scores}")
    return print_line(f"  {question['advice']['message']}") if question["advice"] else None


def status(project: options.ProjectFolder, json: options.Json = False) -> None:
    """Show how far labelling has come, and how good the model is."""
    from tutelage.project import Project

    with Project(project, _reporter=terminal) as opened:
        state = opened.status()
    if json:
        return print_json(state)
    print_line(
        f"{counted(state['texts'], 'text')} in {counted(state['rows'], 'row')}: "
        f"{state['answered']:,} answered, {state['skipped']:,} skipped, {state['remaining']:,} to go"
    )
    for name, question in state["questions"].items():
        print_line(f"\n{name} ({question['kind']}): {counted(question['answered'], 'answer')}")
        if "counts" in question:
            print_table(["label", "answers"], [[label, f"{count:,}"] for label, count in question["counts"].items()])
        elif question["answered"]:
            print_line(f"  mean {question['mean']:.2f}, on a scale of {question['low']} to {question['high']}")
        print_standing(question)
    return None


def report(
    project: options.ProjectFolder,
    output: Annotated[Path | None, Option("--output", "-o", metavar="OUT.html", help="Write it as a page.")] = None,
    by: Annotated[
        list[str] | None, Option(metavar="COL", help="Also give the shares by this column. Repeatable.")
    ] = None,
    precision: Annotated[float, Option(metavar="P", help="Find the confidence that reaches it.")] = 0.95,
    json: options.Json = False,
) -> None:
    """Say how good the model is, how common each label is, and whether to go on."""
    from tutelage.project import Project

    with Project(project, _reporter=terminal) as opened:
        found = opened.report(output, by=by or (), precision=precision)
    if output:
        terminal.note(f"The report is {output}.")
    if json:
        return print_json(found)
    for name, own in found["questions"].items():
        print_line(f"{name}:")
        print_standing(own)
        if "corpus" in own:
            _print_shares(own)
    return None


def _print_shares(question: dict[str, Any]) -> None:
    sure = question["threshold"]
    if sure["confidence"] is not None:
        print_line(
            f"  From a confidence of {sure['confidence']:.3f}, precision is {interval(sure['precision'])}, "
            f"for {sure['covered']:.0%} of the unanswered texts."
        )
    groups = [("all rows", question["corpus"])]
    groups += [(f"{column}: {own['group']}", own) for column, found in question["by_column"].items() for own in found]
    rows = [
        [title, label, interval(share)]
        for title, own in groups
        for label, share in (own["shares"] if "shares" in own else {"mean": own["mean"]}).items()
    ]
    print_table(["of", "label", "share of the corpus"], rows, text_columns=2)
