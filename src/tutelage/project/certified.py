"""Which met goals an export holds the certified labels of."""

from typing import Any

from tutelage.errors import quote
from tutelage.progress import Reporter
from tutelage.project.goals import Certificate
from tutelage.reports.wording import at_most


def certificates_for(
    met: dict[str, Certificate], predictions: bool, model: Any, precision: float | None, reporter: Reporter
) -> dict[str, Certificate]:
    """By question, for an export with these options. It says of each goal whether its guarantee holds for the file."""
    used = {}
    for name, certificate in met.items():
        kind, target = certificate.goal.kind, certificate.goal.target
        if kind == "recall":  # It speaks of answers, which every export holds.
            continue
        if kind == "accuracy":
            fits, options = predictions and precision is None and model in ("auto", "fast"), "--predictions alone"
            claim = f"at least {at_most(target)} of the rows are right"
        else:
            fits, options = precision is not None and precision <= target + 1e-9, f"--precision {target:g}"
            claim = f"at least {at_most(target)} of the predictions are right"
        if fits:
            used[name] = certificate
            reporter.note(f"The export holds the certified labels of {quote(name)}: with 95% confidence, {claim}.")
        elif predictions or precision is not None:
            reporter.warn(f"These are not the certified labels of {quote(name)}. For those, export with {options}.")
        else:
            reporter.note(f"The goal of {quote(name)} is met. For the certified labels, export with {options}.")
    return used
