"""What `simulate -o` writes: JSON, three tables, and a page."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

from tutelage.data.formats import write_table
from tutelage.files import write_json
from tutelage.reports import plots
from tutelage.reports.cells import METRICS
from tutelage.reports.pages import render, write_text
from tutelage.research.jobs import Run, direction
from tutelage.research.simulation.experiment import Experiment
from tutelage.research.simulation.grid import RunGroup
from tutelage.research.simulation.results import MEASURES, Result
from tutelage.research.simulation.runs import Figures

_COLOURS = (plots.BLUE, plots.ORANGE, "#1a9e77", "#cc5aa0", "#8a6bd6", "#b59a00")  # One plot holds no more than these.
_NAMES = ("data", "model", "strategy", "metric")


def write_results(
    folder: Path,
    experiment: Experiment,
    groups: Sequence[RunGroup],
    figures: Mapping[Run, Figures],
    results: list[Result],
) -> None:
    tables = {
        "summary.csv": [_summary_row(result) for result in results],
        "curves.csv": [_names(result) | point for result in results for point in result["curve"]],
        "rounds.csv": [row for pair in zip(groups, results, strict=True) for row in _round_rows(*pair, figures)],
    }
    for name, rows in tables.items():
        write_table(folder / name, list(rows[0]), rows)
    write_json(folder / "results.json", results, indent=2)
    write_text(folder / "report.html", _page(experiment, groups, results))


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


def _round_rows(group: RunGroup, result: Result, figures: Mapping[Run, Figures]) -> Iterator[dict[str, Any]]:
    for run in group.runs:
        for at, labels in enumerate(run.labels):
            seconds = {key: figures[run][key][at] for key in ("fit_seconds", "query_seconds")}
            yield _names(result) | {"seed": run.seed, "labels": labels, "score": figures[run]["scores"][at]} | seconds


def _page(experiment: Experiment, groups: Sequence[RunGroup], results: list[Result]) -> str:
    strategies = list(dict.fromkeys(result["strategy"] for result in results))
    colours = dict(zip((name for name in strategies if name != "random"), cycle(_COLOURS))) | {"random": plots.INK}
    sets = []
    for data in {group.data.name: group.data for group in groups}.values():
        of_data = [result for result in results if result["data"] == data.name]
        metric, scores = METRICS[data.question.metric], plots.curve_range(of_data)
        models = [
            {"name": model, "results": peers, "plots": _plots(peers, colours, scores, metric), **_best(peers)}
            for model, peers in _by_model(of_data).items()
        ]
        sets.append({"data": data, "metric": metric, "sign": direction(data.question.metric), "models": models})
    rows = [
        {"model": model, "strategy": strategy, "by_data": by_data}
        for model, peers in _by_model(results).items()
        for strategy in strategies
        if (by_data := {result["data"]: result for result in peers if result["strategy"] == strategy})
    ]
    settings = {group.model: group.runs[0].model for group in groups}
    return render("simulation.html", experiment=experiment, sets=sets, rows=rows, settings=settings)


def _by_model(results: list[Result]) -> dict[str, list[Result]]:
    models = dict.fromkeys(result["model"] for result in results)
    return {model: [result for result in results if result["model"] == model] for model in models}


def _best(peers: list[Result]) -> dict[str, float | None]:
    best = max if direction(peers[0]["metric"]) > 0 else min
    return {
        measure: best(result[measure]["mean"] for result in peers) if len(peers) > 1 else None for measure in MEASURES
    }


def _plots(peers: list[Result], colours: dict[str, str], scores: tuple[float, float], metric: str) -> list[dict]:
    """All strategies in one plot; or, where they would tangle, each in a small one beside random."""
    random = [result for result in peers if result["strategy"] == "random"]
    others = [result for result in peers if result["strategy"] != "random"]
    small = len({colours[result["strategy"]] for result in others}) < len(others)
    drawn = []
    for shown in [[*random, other] for other in others] if small else [[*random, *others]]:
        legend = {result["strategy"]: colours[result["strategy"]] for result in shown}
        if small:
            legend[shown[-1]["strategy"]] = _COLOURS[0]
        image = plots.learning_curves(shown, list(legend.values()), scores, metric, small)
        drawn.append({"image": image, "legend": legend, "small": small})
    return drawn
