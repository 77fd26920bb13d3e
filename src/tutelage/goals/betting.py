"""A test of how many rows are wrong that stays valid however often one looks (Waudby-Smith and Ramdas 2024).

A check draws one row of those that are left, with a known chance. Its *loss*, 1 / chance if the row is wrong and
else 0, has the number of wrong rows left as its mean. So against the claim that so many are wrong, multiplying one's
wealth by 1 + stake · (claimed - loss) is a fair bet, and the wealth reaches 1 / δ with a chance of at most δ.
"""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

_UNIFORM_SHARE = 0.5  # Of the chances, so that a model which is sure and wrong is still caught soon.
_MOST_AT_STAKE = 0.9  # Of the wealth, in one check.
_STAKES = _MOST_AT_STAKE * np.array([0.05, 0.1, 0.17, 0.25, 0.35, 0.5, 0.65, 0.8, 1])


@dataclass(frozen=True)
class Checks:
    """In the order in which they were drawn."""

    stakes: np.ndarray
    losses: np.ndarray
    found_before: np.ndarray  # The wrong rows that had been taken out of the draw by then.

    def factors(self, wrong: float) -> np.ndarray:
        """Of the wealth, against the claim that so many rows were wrong at the start."""
        return 1 + self.stakes * (np.maximum(wrong - self.found_before, 0) - self.losses)

    def most_wrong(self, rows: int, doubt: float) -> int:
        """An upper bound on the rows that were wrong at the start, which fails with a chance of `doubt`."""

        def is_refuted(wrong: int) -> bool:
            return bool(np.log(self.factors(wrong)).cumsum().max(initial=0) >= -np.log(doubt))

        return bisect_left(range(1, rows + 1), True, key=is_refuted)


def row_chances(risks: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For each text, the chance of one of its rows. The loss varies least if chances go with the root of the risk."""
    roots = np.sqrt(risks)
    return _UNIFORM_SHARE / rows.sum() + (1 - _UNIFORM_SHARE) * roots / (rows @ roots)


def best_stake(risks: np.ndarray, rows: np.ndarray, claimed: float) -> tuple[float, float]:
    """The stake under which the logarithm of the wealth grows fastest, and that growth per check."""
    chances = row_chances(risks, rows)
    stakes = _STAKES[:, None] * chances.min()
    outcomes = (1 - risks) * np.log1p(stakes * claimed) + risks * np.log1p(stakes * (claimed - 1 / chances))
    growth = outcomes @ (rows * chances)
    return float(_STAKES[growth.argmax()]), float(growth.max())
