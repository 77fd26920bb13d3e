"""Figures as they appear in a table."""

from collections.abc import Mapping

METRICS = {"accuracy": "accuracy", "micro_f1": "micro-F1", "rmse": "RMSE"}


def spread(figure: Mapping[str, float]) -> str:
    """A single run has no deviation, and "± 0.000" would claim that it is exact."""
    return f"{figure['mean']:.3f}" + (f" ± {figure['std']:.3f}" if figure["std"] else "")


def figure(value: float | None) -> str:
    return "not defined" if value is None else f"{value:.3f}"


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{1000 * seconds:.0f} ms"
    if seconds < 100:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
