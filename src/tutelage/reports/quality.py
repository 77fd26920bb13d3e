"""A project's audit as a page that can be attached to a paper. It holds no texts."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from tutelage.reports.cells import METRICS
from tutelage.reports.pages import render, write_text
from tutelage.reports.plots import BLUE, Plot


def write_report(path: Path, found: dict[str, Any]) -> None:
    metrics = {
        name: next((own for own in ("rmse", "micro_f1") if own in question), "accuracy")
        for name, question in found["questions"].items()
    }
    curves = {
        name: _curve(own["curve"], METRICS[metrics[name]])
        for name, own in found["questions"].items()
        if len(own["curve"]) > 1
    }
    write_text(path, render("quality.html", **found, curves=curves, day=datetime.now(UTC).date()))


def _curve(points: Sequence[dict[str, Any]], metric: str) -> str:
    answers, middle, low, high = ([own[key] for own in points] for key in ("answers", "estimate", "low", "high"))
    with Plot((5.5, 2.8)) as plot:
        plot.axes.fill_between(answers, low, high, color=BLUE, alpha=0.16, linewidth=0)
        plot.axes.plot(answers, middle, color=BLUE, marker="o", markersize=3)
        plot.axes.set(xlabel="answers", ylabel=metric, xlim=(0, None))
        return plot.url()
