"""How to reach a goal in the fewest answers, if the model's risks are right: whom to correct, and how much to check."""

from dataclasses import dataclass

import numpy as np

from tutelage.goals.betting import best_stake, row_chances

_SUMMARY = 200  # Texts that stand for all in a forecast.
_RELUCTANCE = 0.5  # To correct, since a check also shows how far the risks can be trusted.


@dataclass(frozen=True)
class Plan:
    corrections: int  # Of the riskiest texts. Each answer there removes more error than a check would disprove.
    checks: int
    stake: float  # As a share of the wealth.

    @property
    def answers(self) -> int:
        return self.corrections + self.checks


def plan_checks(risks: np.ndarray, rows: np.ndarray, allowed: float, evidence: float) -> Plan:
    """Checks alone. `evidence` is the logarithm of the wealth that is still to be won."""
    if not len(risks):
        return Plan(0, 0, 0)
    texts, picked = len(risks), np.linspace(0.5, _SUMMARY - 0.5, _SUMMARY) / _SUMMARY * rows.sum()
    risks, rows = risks[np.searchsorted(rows.cumsum(), picked)], np.full(_SUMMARY, rows.sum() / _SUMMARY)
    found_per_check, checks = float(rows * row_chances(risks, rows) @ risks), 100.0
    for _ in range(3):  # A wrong row that a check finds is corrected too, which leaves more room.
        stake, growth = best_stake(risks, rows, max(allowed, 0) + 1 + found_per_check * checks / 2)
        checks = min(texts, max(evidence, 0) / growth) if growth > 0 else texts
    return Plan(0, int(np.ceil(checks)), stake)


def plan_answers(risks: np.ndarray, rows: np.ndarray, allowed: float, evidence: float, credit: float = 0) -> Plan:
    """The texts come riskiest first. Each corrected row adds `credit` to the evidence of the checks so far."""
    corrected, rows_left = np.append(0, np.cumsum(risks * rows)), rows.sum() - np.append(0, rows.cumsum())
    everything = int(np.argmax(rows_left <= max(allowed, 0)))  # Then nothing needs a check.
    plans = [Plan(everything, 0, 0)]
    for count in np.unique(np.append(0, np.geomspace(10, max(10, everything), 16).astype(int))).tolist():
        if count < min(plan.answers for plan in plans):
            checking = plan_checks(risks[count:], rows[count:], allowed, evidence - credit * corrected[count])
            plans.append(Plan(count, checking.checks, checking.stake))
    # Without the limit, checking every text would seem the best way wherever most of them need an answer.
    return min(plans, key=lambda plan: plan.answers + _RELUCTANCE * min(plan.corrections, max(allowed, 0)))
