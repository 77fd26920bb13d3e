"""How many texts with a label may still be unread, from how rare its finds have become.

This is the test of Callaghan and Müller-Hansen (2020). It takes the last stretch of a hunt for a random sample of what
was left, which errs on the safe side as long as the model ranks no worse than chance.
"""

from bisect import bisect_left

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

    def most_left(more_read: int) -> int:
        return skipped + most_unfound(np.append(ranked, np.zeros(more_read, dtype=bool)), askable - more_read)

    def is_met(more_read: int) -> bool:
        return found >= goal.target * (found + most_left(more_read))

    left, to_read = most_left(0), bisect_left(range(askable + 1), True, key=is_met)
    so_far = np.cumsum([0, *finds.values()])
    read = np.unique(np.linspace(0, len(finds), _CURVE_POINTS).round().astype(int))
    curve = np.column_stack([read, so_far[read]]).tolist()
    details = {"phase": "hunting", "found": found, "read": len(finds), "may_be_left": left, "curve": curve}
    bound = found / (found + left) if found + left else None
    return GoalProgress(to_read == 0, bound, to_read if to_read <= askable else None, details)


def most_unfound(finds: np.ndarray, unread: int) -> int:
    """An upper bound on the unread texts that have the label. `finds` says which of the read ones had, in order."""
    from scipy import stats  # It takes a second to import.

    # For each number of finds, the longest stretch at the end that has no more.
    lengths = len(finds) - np.append(np.flatnonzero(finds)[::-1] + 1, 0)
    lengths = lengths[:_MOST_FINDS_IN_A_STRETCH]
    found = np.arange(len(lengths))

    def is_refuted(left: int) -> bool:
        return bool(stats.hypergeom.cdf(found, unread + lengths, left + found, lengths).min() < DOUBT)

    return bisect_left(range(1, unread + 1), True, key=is_refuted)
