"""A few texts for each label that are typical of it, short enough to read, and unlike each other."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from tutelage.quality.findings.rows import Labelled
from tutelage.questions import Rating
from tutelage.texts import normalise

_CANDIDATES, _LONGEST = 60, 280
_READABLE = range(30, 200)  # Characters.
_SURE = 0.6  # Below this confidence, a model's label would often be wrong.
_END_OF_SCALE = 0.1  # Of the rows.


def quotes(
    labelled: Labelled, texts: Sequence[str], count: int, agreement: np.ndarray | float
) -> dict[str, list[dict[str, Any]]]:
    """By label, or for a rating its `highest` and `lowest`. People's answers go before the model's.

    People are mostly asked about borderline texts, so those count most on which the model has a high `agreement`.
    """
    amounts, sureness = labelled.amounts, np.where(labelled.from_people, agreement, labelled.confidence)
    marks = dict(zip(labelled.labels, amounts.T > 0, strict=False))
    trusted = labelled.from_people | (labelled.confidence >= _SURE) | ~labelled.from_people.any()
    if isinstance(labelled.question, Rating):
        low, high = np.quantile(amounts[:, 0], [_END_OF_SCALE, 1 - _END_OF_SCALE])
        marks = {"highest": amounts[:, 0] >= high, "lowest": amounts[:, 0] <= low} if high > low else {}
    readable = np.array([len(texts[row]) in _READABLE for row in labelled.rows])
    # The further to the left, the less it counts. A text with other labels too is less typical.
    merit = np.lexsort((-sureness, amounts.sum(axis=1) > 1, ~readable, ~labelled.from_people))
    candidates: dict[str, dict[str, int]] = {label: {} for label in marks}
    for label, has_it in marks.items():
        for at in merit[(has_it & trusted)[merit]][: 20 * _CANDIDATES]:
            if len(candidates[label]) < max(_CANDIDATES, count):
                candidates[label].setdefault(_shortened(texts[labelled.rows[at]]), at)
    if not count or not (everything := [text for found in candidates.values() for text in found]):
        return {label: [] for label in marks}
    vectoriser = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True).fit(everything)
    usual, chosen = np.asarray(vectoriser.transform(everything).mean(axis=0)).ravel(), {}
    for label, found in candidates.items():
        wordings, rows = list(found), list(found.values())
        rank = 4.0 * labelled.from_people[rows] + 2 * readable[rows] + (amounts[rows].sum(axis=1) <= 1)
        rank += 0.5 * sureness[rows]
        picks = _typical(vectoriser.transform(wordings), usual, rank, count) if found else []
        chosen[label] = [{"text": wordings[at], "from_people": bool(labelled.from_people[rows[at]])} for at in picks]
    return chosen


def _typical(vectors: Any, usual: np.ndarray, rank: np.ndarray, count: int) -> list[int]:
    """Of about the highest rank, those most like the label's other texts and least like the ones already picked."""
    likeness = (vectors @ vectors.T).toarray()
    typical = (likeness.sum(axis=1) - 1) / max(len(rank) - 1, 1) - vectors @ usual
    typical, picks = 0.5 * (typical - typical.min()) / (np.ptp(typical) + 1e-9), list[int]()
    while len(picks) < min(count, len(rank)):
        nearest = likeness[picks].max(axis=0, initial=0)
        scores = rank + typical - 0.5 * nearest - 10 * (nearest > 0.7)
        scores[picks] = -np.inf
        picks.append(int(scores.argmax()))
    return picks


def _shortened(text: str) -> str:
    text = normalise(text.strip()[: 4 * _LONGEST])
    if len(text) <= _LONGEST:
        return text
    space = text.rfind(" ", _LONGEST - 30, _LONGEST)
    return text[: space if space > 0 else _LONGEST] + "…"
