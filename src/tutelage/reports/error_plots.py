"""The plots of an error analysis, each as a `data:` URL."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tutelage.reports.plots import BLUE, DASHED, Plot

_SIZE = (4.4, 3.1)


def calibration(bins: Sequence[Mapping[str, Any]]) -> str:
    points = [(part["confidence"], *(part["right"][key] for key in ("estimate", "low", "high"))) for part in bins]
    return _against_the_diagonal(points, "confidence", "share that is right")


def by_prediction(bins: Sequence[Mapping[str, Any]]) -> str:
    points = [tuple(part[key] for key in ("predicted", "true", "low", "high")) for part in bins]
    return _against_the_diagonal(points, "predicted rating", "true rating")


def histogram(edges: Sequence[float], counts: Sequence[int]) -> str:
    with Plot(_SIZE) as plot:
        plot.axes.bar(edges[:-1], counts, 0.92 * np.diff(edges), align="edge", color=BLUE)
        plot.axes.axvline(0, **DASHED)
        plot.axes.set(xlabel="predicted less true rating", ylabel="texts")
        return plot.url()


def _against_the_diagonal(points: Sequence[Sequence[float]], across: str, up: str) -> str:
    x, y, low, high = np.array(points).T
    ends = [min(x.min(), low.min()), max(x.max(), high.max())]
    with Plot(_SIZE) as plot:
        plot.axes.plot(ends, ends, **DASHED)
        plot.axes.vlines(x, low, high, color=BLUE, alpha=0.35, linewidth=2)
        plot.axes.plot(x, y, color=BLUE, marker="o", markersize=4, linewidth=1.4)
        plot.axes.set(xlabel=across, ylabel=up)
        return plot.url()
