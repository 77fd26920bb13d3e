"""What `simulate -o` writes: JSON, three tables, and a page."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

from tutelage.data.formats import write_table
from tutelage.reports import plots
from tutelage.reports.cells import METRICS
from tutelage.reports.pages import render, write_text
from tutelage.research.simulation.grid import Cell
from tutelage.research.simulation.plan import Plan
from tutelage.research.simulation.results import MEASURES, Result, direction
from tutelage.research.simulation.runs import Figures, Run

_COLOURS = (plots.BLUE, plots.ORANGE, "#1a9e77", "#cc5aa0", "#8a6bd6", "#b59a00")  # One plot holds no more than these.
_NAMES = ("data", "model", "strategy", "metric")


def write_results(
    folder: Path, plan: Plan, cells: Sequence[Cell], figures: Mapping[Run, Figures], results: list[Result]
) -> None:
    tables = {
        "summary.csv": [_summary_row(result) for result in results],
        "curves.csv": [_names(result) | point for result in results for point in result["curve"]],
        "rounds.csv": [row for pair in zip(cells, results, strict=True) for row in _round_rows(*pair, figures)],
    }
    for name, rows in tables.items():
        write_table(folder / name, list(rows[0]), rows)
    write_text(folder / "results.json", json.dumps(results, indent=2))
    write_text(folder / "report.html", _page(plan, cells, results))


def _names(result: Result) -> dict[str, Any]:
    return {key: result[key] for key in _NAMES}


def _summary_row(result: Result) -> dict[str, Any]:
    row, versus = _names(result), result["versus_random"] or {}
    for measure in MEASURES:
        difference = versus.get(measure, {})
        row |= {measure: result[measure]["mean"], f"{measure}_std": result[measure]["std"]}
        row |= {f"{measure}_versus_random_{key}": difference.get(key) for key in ("mean", "low", "high")}
        row[f"{measure}_mean_rank"] = (result["mean_rank"] or {}).get(measure)
    seconds = {f"{step}_seconds": result["seconds"].get(step) for step in ("fit", "query", "slow")}
    return row | {"labels_saved": versus.get("labels_saved"), "reference": result["reference"]} | seconds


def _round_rows(cell: Cell, result: Result, figures: Mapping[Run, Figures]) -> Iterator[dict[str, Any]]:
    for run in cell.runs:
        for at, labels in enumerate(run.labels):
            seconds = {key: figures[run][key][at] for key in ("fit_seconds", "query_seconds")}
            yield _names(result) | {"seed": run.seed, "labels": labels, "score": figures[run]["scores"][at]} | seconds


def _page(plan: Plan, cells: Sequence[Cell], results: list[Result]) -> str:
    strategies = list(dict.fromkeys(result["strategy"] for result in results))
    colours = dict(zip((name for name in strategies if name != "random"), cycle(_COLOURS))) | {"random": plots.INK}
    sets = []
    for data in {cell.data.name: cell.data for cell in cells}.values():
        own = [result for result in results if result["data"] == data.name]
        metric, scores = METRICS[data.question.metric], plots.curve_range(own)
        models = [
            {"name": model, "results": group, "plots": _plots(group, colours, scores, metric), **_best(group)}
            for model, group in _by_model(own).items()
        ]
        sets.append({"data": data, "metric": metric, "sign": direction(data.question.metric), "models": models})
    rows = [
        {"model": model, "strategy": strategy, "by_data": by_data}
        for model, group in _by_model(results).items()
        for strategy in strategies
        if (by_data := {result["data"]: result for result in group if result["strategy"] == strategy})
    ]
    settings = {cell.model: cell.runs[0].model for cell in cells}
    return render("simulation.html", plan=plan, sets=sets, rows=rows, settings=settings)


def _by_model(results: list[Result]) -> dict[str, list[Result]]:
    models = dict.fromkeys(result["model"] for result in results)
    return {model: [result for result in results if result["model"] == model] for model in models}


def _best(group: list[Result]) -> dict[str, float | None]:
    best = max if direction(group[0]["metric"]) > 0 else min
    return {measure: best(own[measure]["mean"] for own in group) if len(group) > 1 else None for measure in MEASURES}


def _plots(group: list[Result], colours: dict[str, str], scores: tuple[float, float], metric: str) -> list[dict]:
    """All strategies in one plot; or, where they would tangle, each in a small one beside random."""
    random = [result for result in group if result["strategy"] == "random"]
    others = [result for result in group if result["strategy"] != "random"]
    small = len({colours[result["strategy"]] for result in others}) < len(others)
    drawn = []
    for shown in [[*random, other] for other in others] if small else [[*random, *others]]:
        legend = {result["strategy"]: colours[result["strategy"]] for result in shown}
        if small:
            legend[shown[-1]["strategy"]] = _COLOURS[0]
        image = plots.learning_curves(shown, list(legend.values()), scores, metric, small)
        drawn.append({"image": image, "legend": legend, "small": small})
    return drawn
