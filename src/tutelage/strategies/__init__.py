"""Ways to choose the next texts: the model's beliefs and features in, rows out."""

import numpy as np

from tutelage.errors import InputError, quote
from tutelage.questions import Question
from tutelage.strategies.auto import Auto
from tutelage.strategies.base import Candidates, Strategy
from tutelage.strategies.uncertainty import BreakingTies, Entropy, LeastConfidence


class Random(Strategy):
    """Uniformly at random. The learner keeps no shortlist for it."""

    name = "random"

    def score(self, candidates: Candidates) -> np.ndarray:
        return np.zeros(len(candidates.features))


_STRATEGIES = {strategy.name: strategy for strategy in (Auto(), Random(), Entropy(), BreakingTies(), LeastConfidence())}


def find_strategy(name: str, questions: list[Question]) -> Strategy:
    if name not in _STRATEGIES:
        raise InputError(f"There is no strategy {quote(name)}. Use one of {', '.join(_STRATEGIES)}.")
    _STRATEGIES[name].check(questions)
    return _STRATEGIES[name]
