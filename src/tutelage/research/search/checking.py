"""The best of many trials is partly luck, so it must beat the defaults once more, in a cross-validation of its own."""

from typing import Any

import numpy as np

from tutelage.reports.cells import figure
from tutelage.research.jobs import Dataset, direction
from tutelage.research.search.trials import PARTS, Outcome, make_folds

_ENOUGH_TEXTS = 2000
_SURE = 1.33  # Standard errors. Equal settings get so far ahead in one check of ten.


def check_folds(data: Dataset, searched: list[list[int]], seed: int) -> list[list[int]]:
    """After a single split, the texts that it did not judge. After folds, which judged all, they are dealt anew."""
    folds = make_folds(data, PARTS, seed)[1:] if len(searched) == 1 else make_folds(data, len(searched), seed + 1)
    return folds[: -(-_ENOUGH_TEXTS // len(folds[0]))]


def compare(defaults: Outcome, trial: Outcome, metric: str) -> dict[str, Any]:
    """Both were scored on the same blocks of texts, so the blocks' differences give the standard error."""
    scores = {"defaults": defaults["score"], "score": trial["score"]}
    if None in scores.values():
        return scores | {"error": None, "better": trial["score"] is not None}
    differences = np.subtract(trial["blocks"], defaults["blocks"])
    error = float(differences.std(ddof=1) / len(differences) ** 0.5)
    return scores | {"error": error, "better": direction(metric) * (trial["score"] - defaults["score"]) > _SURE * error}


def check_in_words(check: dict[str, Any]) -> str:
    scores = f"{figure(check['score'])} against their {figure(check['defaults'])}"
    outcome = "beats the defaults" if check["better"] else "is not clearly better, so the defaults stay"
    return (
        f"Trial {check['trial']} scored best, and was compared with the defaults by cross-validation on "
        f"{check['judged_on']:,} texts. With {scores}, it {outcome}."
    )
