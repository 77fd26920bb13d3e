"""How many texts with a label may still be unread, from how rare its finds have become.

This is the test of Callaghan and Müller-Hansen (2020). It takes the last stretch of a hunt for a random sample of what
was left, which errs on the safe side as long as the model ranks no worse than chance.
"""

from bisect import bisect_left
from functools import cache

import numpy as np

from tutelage.goals.goal import DOUBT, Goal, GoalProgress, Responses

_RANKED = ("hunt", "random", "audit")  # What people pick themselves may be picked for not having the label.
_MOST_FINDS_IN_A_STRETCH = 50  # Longer stretches take time and say little about the end.
_CURVE_POINTS = 100


def recall_progress(goal: Goal, responses: Responses) -> GoalProgress:
    """Of distinct texts. A skipped one counts as unread."""
    finds = {
        at: goal.label in (answer if isinstance(answer, list) else [answer]) for at, answer in responses.answers.items()
    }
    ranked = np.array([is_find for at, is_find in finds.items() if responses.reasons[at] in _RANKED], dtype=bool)
    found, askable = sum(finds.values()), int(responses.open.sum())
    skipped = len(responses.unknown - finds.keys())

    may_stay = int(found / goal.target - found + 1e-9) - skipped

    def is_met(more_read: int) -> bool:
        dry = np.append(ranked, np.zeros(more_read, dtype=bool))
        return may_stay >= 0 and _is_refuted(dry, askable - more_read, may_stay + 1)

    left, to_read = skipped + most_unfound(ranked, askable), bisect_left(range(askable + 1), True, key=is_met)
    so_far = np.cumsum([0, *finds.values()])
    read = np.unique(np.linspace(0, len(finds), _CURVE_POINTS).round().astype(int))
    curve = np.column_stack([read, so_far[read]]).tolist()
    details = {"phase": "hunting", "found": found, "read": len(finds), "may_be_left": left}
    details |= {"skipped": skipped, "curve": curve}
    bound = found / (found + left) if found + left else None
    return GoalProgress(to_read == 0, bound, to_read if to_read <= askable else None, details)


def most_unfound(finds: np.ndarray, unread: int) -> int:
    """An upper bound on the unread texts that have the label. `finds` says which of the read ones had, in order."""
    return bisect_left(range(1, unread + 1), True, key=lambda left: _is_refuted(finds, unread, left))


def _is_refuted(finds: np.ndarray, unread: int, left: int) -> bool:
    """Whether some stretch at the end has too few finds for `left` of the unread texts to have the label."""
    if left > unread:
        return True
    # A row for each number of finds, with the longest stretch that has no more. A column for each smaller number.
    lengths = len(finds) - np.append(np.flatnonzero(finds)[::-1] + 1, 0)[:_MOST_FINDS_IN_A_STRETCH, None]
    drawn = np.arange(len(lengths))
    found, factorials = drawn[:, None], _log_factorials((unread + len(finds)).bit_length())

    def log_ways(among: np.ndarray, picked: np.ndarray) -> np.ndarray:
        possible = np.clip(picked, 0, among)
        return np.where(
            possible == picked, factorials[among] - factorials[possible] - factorials[among - possible], -np.inf
        )

    ways = log_ways(left + found, drawn) + log_ways(unread + lengths - left - found, lengths - drawn)
    return bool(np.tril(np.exp(ways - log_ways(unread + lengths, lengths))).sum(axis=1).min() < DOUBT)


@cache
def _log_factorials(bits: int) -> np.ndarray:
    """SciPy's hypergeometric distribution is a hundred times slower, and the server asks after every answer."""
    return np.append(0, np.log(np.arange(1, 2**bits)).cumsum())
