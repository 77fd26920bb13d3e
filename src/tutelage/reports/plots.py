"""Plots as SVG images that suit a light and a dark page."""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import Any, Self

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

INK, BLUE, ORANGE = "#80868f", "#2f7ed8", "#e07b1a"
DASHED: dict[str, Any] = {"color": INK, "linestyle": (0, (4, 3)), "linewidth": 1}
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "tutelage",
    "text.parse_math": False,
    "font.family": "sans-serif",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.18,
    **dict.fromkeys(("axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color", "grid.color"), INK),
}


class Plot:
    """One pair of axes in the house style, which holds within a `with` block."""

    def __init__(self, size: tuple[float, float], margins: tuple[float, float, float, float] | None = None) -> None:
        self._size, self._margins = size, margins

    def __enter__(self) -> Self:
        self._style = matplotlib.rc_context(_STYLE)
        self._style.__enter__()
        self._figure = Figure(figsize=self._size, layout=None if self._margins else "constrained")
        if self._margins:
            self._figure.subplots_adjust(*self._margins)
        self.axes = self._figure.subplots()
        return self

    def __exit__(self, *error: Any) -> None:
        self._style.__exit__(*error)

    def url(self) -> str:
        drawing, unsigned = io.BytesIO(), dict.fromkeys(("Date", "Creator", "Format", "Type"))
        self._figure.savefig(drawing, format="svg", transparent=True, metadata=unsigned)
        return "data:image/svg+xml;base64," + base64.b64encode(drawing.getvalue()).decode()


def curve_range(results: Sequence[Mapping[str, Any]]) -> tuple[float, float]:
    """A range of scores that holds these results' bands and reference lines."""
    points = [point for result in results for point in result["curve"]]
    values = [point["mean"] + side * point["std"] for point in points for side in (-1, 1)]
    values += [result["reference"] for result in results if result["reference"] is not None]
    margin = 0.05 * (max(values) - min(values)) or 0.05
    return min(values) - margin, max(values) + margin


def learning_curves(
    results: Sequence[Mapping[str, Any]], colours: Sequence[str], scores: tuple[float, float], metric: str, small: bool
) -> str:
    """A `data:` URL of the mean curves, with bands of one deviation."""
    with Plot((2.7, 1.9), (0.19, 0.13, 0.97, 0.97)) if small else Plot((5, 3.3), (0.13, 0.14, 0.98, 0.98)) as plot:
        axes = plot.axes
        for result, colour in zip(results, colours, strict=True):
            labels, mean, std = (
                np.array([point[key] for point in result["curve"]]) for key in ("labels", "mean", "std")
            )
            axes.fill_between(labels, mean - std, mean + std, color=colour, alpha=0.16, linewidth=0)
            axes.plot(labels, mean, color=colour, linewidth=1.6, marker="o" if len(labels) < 6 else None, markersize=3)
        if results[0]["reference"] is not None:
            axes.axhline(results[0]["reference"], **DASHED)
        axes.set(ylim=scores, **({} if small else {"xlabel": "labels", "ylabel": metric}))
        axes.xaxis.set_major_locator(MaxNLocator(4 if small else 6, steps=[1, 2, 2.5, 5, 10], integer=True))
        return plot.url()
