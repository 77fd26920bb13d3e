"""The `evaluate` command."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from tutelage.cli import options
from tutelage.cli.reading import reads
from tutelage.cli.terminal import print_json, print_line, print_table, terminal
from tutelage.errors import counted, listing
from tutelage.reports.cells import figure

_TITLES = {"accuracy": "accuracy", "f1": "F1", "rmse": "RMSE", "mae": "mean error"}


@reads("file")
def evaluate(
    model: options.ModelFolder,
    file: Annotated[Path, Argument(metavar="FILE", help="Texts with a column of answers named like each question.")],
    text: options.Text = None,
    report: Annotated[Path | None, Option(metavar="OUT.html", help="Write an analysis of the errors.")] = None,
    by: Annotated[
        list[str] | None, Option(metavar="COL", help="Slice the errors by this column; by default by all that suit.")
    ] = None,
    against: Annotated[Path | None, Option(metavar="MODEL", help="Another model, to compare text by text.")] = None,
    json: options.Json = False,
) -> None:
    """Score a saved model on answers that it has not seen."""
    from tutelage.quality.evaluation.evaluate import evaluate as judge

    results = judge(model, file, text=text, by=by, against=against, report=report, _reporter=terminal)
    if json:
        print_json(results)
    else:
        for name, result in results.items():
            _print_scores(name, result, against)
            if "labels" in result:
                _print_labels(result["labels"])
            for column in result["by_column"] if by else ():
                _print_slices(column, result["by_column"][column])
    if report:
        terminal.note(f"The report is {report}.")


def _print_scores(name: str, result: dict[str, Any], against: Path | None) -> None:
    keys = [key for key in _TITLES if key in result]
    figures = ", ".join(f"{_TITLES[key]} {figure(result[key])}" for key in keys)
    print_line(f"{name}: {figures} on {counted(result['texts'], 'text')}")
    rows = [
        ["95% interval", *(_range(result["intervals"][key]) for key in keys)],
        [
            "always the mean" if result["kind"] == "rating" else "always the commonest",
            *(figure(result["baseline"][key]) for key in keys),
        ],
    ]
    if comparison := result.get("comparison"):
        rows.append([str(against), *(figure(comparison["other"][key]["estimate"]) for key in keys)])
        rows.append(["difference from that", *(_range(comparison["difference"][key], "+") for key in keys)])
    print_table(["", *(_TITLES[key] for key in keys)], rows)


def _print_labels(labels: dict[str, dict[str, Any]]) -> None:
    rows = [
        [label, figure(scores["precision"]), figure(scores["recall"]), figure(scores["f1"]), f"{scores['support']:,}"]
        for label, scores in labels.items()
    ]
    print_table(["label", "precision", "recall", "F1", "texts"], rows)
    for measure, reason in (("precision", "the model never predicted"), ("recall", "the file has no example of")):
        if undefined := [label for label, scores in labels.items() if scores[measure] is None]:
            print_line(f"  {measure.capitalize()} is not defined where {reason} a label: {listing(undefined)}.")


def _print_slices(column: str, groups: list[dict[str, Any]]) -> None:
    keys = [key for key, value in groups[0].items() if isinstance(value, dict)]
    rows = [[group["title"], f"{group['texts']:,}", *(_slice_score(group, key) for key in keys)] for group in groups]
    print_table([column, "texts", *(_TITLES.get(key, key.replace("_", " ")) for key in keys)], rows)


def _slice_score(group: dict[str, Any], key: str) -> str:
    """An error rate rests on a part of the slice's texts, which can be a single one."""
    score = group[key]
    basis = f" of {score['texts']:,}" if key.endswith("_rate") and score["texts"] else ""
    return figure(score["estimate"]) + basis


def _range(interval: dict[str, float | None], sign: str = "") -> str:
    return figure(None) if interval["low"] is None else f"{interval['low']:{sign}.3f} to {interval['high']:{sign}.3f}"
