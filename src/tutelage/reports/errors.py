"""The page that `evaluate --report` writes. It shows nothing that the JSON lacks."""

import base64
import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tutelage.reports import error_plots
from tutelage.reports.pages import render, write_text

_MOST_IN_A_MATRIX, _MOST_PAIRS = 20, 25


def write_report(path: Path, results: Mapping[str, Mapping[str, Any]], model: str, other: str, file: str) -> None:
    script = render("search.js")
    questions = [{"name": name, **result, **_drawn(result)} for name, result in results.items()]
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    names = {"model": model, "other": other, "file": file}
    write_text(path, render("errors.html", questions=questions, script=script, script_hash=script_hash, **names))


def _drawn(result: Mapping[str, Any]) -> dict[str, Any]:
    drawn: dict[str, Any] = {"calibration_plot": error_plots.calibration(result["calibration"]["bins"]), "pairs": None}
    if result["kind"] == "rating":
        drawn["histogram_plot"] = error_plots.histogram(**result["residuals"]["histogram"])
        drawn["prediction_plot"] = error_plots.by_prediction(result["residuals"]["by_prediction"])
    elif result["kind"] == "choice" and len(labels := result["confusion"]["labels"]) > _MOST_IN_A_MATRIX:
        counts = np.array(result["confusion"]["counts"])
        np.fill_diagonal(counts, 0)
        worst = zip(*np.unravel_index(np.argsort(-counts, None, "stable")[:_MOST_PAIRS], counts.shape), strict=True)
        drawn["pairs"] = [(labels[row], labels[at], counts[row, at]) for row, at in worst if counts[row, at]]
    return drawn
