"""What a model must beat: the same answer for every text."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from tutelage.questions import Answer, Question, Rating


def trivial_answer(question: Question, truth: Sequence[Any]) -> Answer:
    """The commonest of these answers, or a rating's mean."""
    if isinstance(question, Rating):
        return float(np.mean(truth))
    counts = Counter(map(str, truth))
    return max(truth, key=lambda answer: counts[str(answer)])
