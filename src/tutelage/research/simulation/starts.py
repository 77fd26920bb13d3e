"""The first texts of a run. Two of these starts read the pool's answers, so they exist only in simulation."""

from collections.abc import Sequence

import numpy as np

from tutelage.errors import InputError
from tutelage.questions import Answer, Choice, Question, Rating
from tutelage.strategies.wrappers import balancing_turns

_RATING_STRATA = 5


def check_start(start: str, question: Question) -> None:
    if start == "balanced" and not isinstance(question, Choice):
        raise InputError(f"A balanced start needs a choice, not a {question.kind} question. Use --start stratified.")


def starting_texts(start: str, question: Question, answers: Sequence[Answer], size: int, seed: int) -> list[int]:
    rng = np.random.default_rng([seed, size])
    order = rng.permutation(len(answers))
    if start == "random":
        return order[:size].tolist()
    strata = _strata(question, answers)[order]
    supply = np.bincount(strata)
    if start == "balanced":
        quotas = np.bincount(balancing_turns(np.zeros(len(supply)), supply, size, rng), minlength=len(supply))
    else:
        quotas = _proportional_quotas(supply, size)
    chosen = [row for stratum in np.flatnonzero(quotas) for row in np.flatnonzero(strata == stratum)[: quotas[stratum]]]
    return order[sorted(chosen)].tolist()


def _proportional_quotas(supply: np.ndarray, size: int) -> np.ndarray:
    """Each stratum's share of `size`. The places left by rounding down go to the largest remainders.

    Where there is room for all, even the rarest gets one: a model seldom asks its way to a label that it never saw.
    """
    quotas, remainders = np.divmod(supply * size, supply.sum())
    quotas[np.argsort(-remainders, kind="stable")[: size - quotas.sum()]] += 1
    if size >= np.count_nonzero(supply):
        for stratum in np.flatnonzero((quotas == 0) & (supply > 0)):
            quotas[quotas.argmax()] -= 1
            quotas[stratum] = 1
    return quotas


def _strata(question: Question, answers: Sequence[Answer]) -> np.ndarray:
    """By label, by set of labels, or by fifth of the ratings."""
    if isinstance(question, Rating):
        ratings = np.array(answers, dtype=float)
        return np.searchsorted(np.quantile(ratings, np.arange(1, _RATING_STRATA) / _RATING_STRATA), ratings)
    return np.unique([str(answer) for answer in answers], return_inverse=True)[1]
