"""A project's audit as a page that can be attached to a paper. It holds no texts."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from tutelage.reports import wording
from tutelage.reports.cells import METRICS
from tutelage.reports.pages import render, write_text
from tutelage.reports.plots import BLUE, Plot

_METRIC_OF_KIND = {"choice": "accuracy", "multi": "micro_f1", "rating": "rmse"}


def write_report(path: Path, found: dict[str, Any]) -> None:
    curves = {
        name: _curve(question["curve"], METRICS[_METRIC_OF_KIND[question["kind"]]])
        for name, question in found["questions"].items()
        if len(question["curve"]) > 1
    }
    write_text(path, render("quality.html", **found, curves=curves, wording=wording, day=datetime.now(UTC).date()))


def _curve(points: Sequence[dict[str, Any]], metric: str) -> str:
    answers, middle, low, high = ([point[key] for point in points] for key in ("answers", "estimate", "low", "high"))
    with Plot((5.5, 2.8)) as plot:
        plot.axes.fill_between(answers, low, high, color=BLUE, alpha=0.16, linewidth=0)
        plot.axes.plot(answers, middle, color=BLUE, marker="o", markersize=3)
        plot.axes.set(xlabel="answers", ylabel=metric, xlim=(0, None))
        return plot.url()
