"""The audited model as the shares use it: what it expects of a text, and how its errors differ between groups."""

import numpy as np
from scipy import sparse

from tutelage.quality.audit import steadying
from tutelage.quality.audit.evidence import Evidence, Scored
from tutelage.questions import Choice, Rating
from tutelage.store.entries import IN_BULK

_USUAL_DEVIATION = 0.4  # Of the errors on a label.


class Recalibrated:
    """The audited model, with each label as common as it is in the answers whose texts were not picked by hand.

    Those that the model chose are no random sample, but only their texts decided that, and not their labels.
    """

    def __init__(self, evidence: Evidence) -> None:
        drawn, picked, entries = evidence.drawn, evidence.picked, evidence.answers.entries
        fair = np.array([entries[at].reason not in (*IN_BULK, "manual") for at in picked.positions.tolist()], bool)
        self._positions = np.concatenate([drawn.positions, picked.positions[fair]])
        expected = np.concatenate([drawn.expected, picked.expected[fair]])
        given = expected + np.concatenate([drawn.errors, picked.errors[fair]])
        self._is_rating, self._exclusive = isinstance(evidence.question, Rating), isinstance(evidence.question, Choice)
        if self._is_rating:
            self._offsets = (given - expected).sum(axis=0) / (len(given) + 1)
        else:
            self._offsets = steadying.label_offsets(expected, given, self._exclusive)
        self._expected = self._shifted(expected)
        self._errors = given - self._expected
        self._deviation = np.sqrt(((self._errors**2).sum() + 0.25**2) / (len(given) + 1))
        self.noise = self._deviation / _USUAL_DEVIATION if self._is_rating else 1.0
        """An answer's variance, for a slope of 1."""

    def expected(self, scored: Scored) -> np.ndarray:
        return self._shifted(scored.expected)

    def slopes(self, expected: np.ndarray) -> np.ndarray:
        """How much a shift in the log-odds changes those. A rating moves as far as a label with its errors would."""
        if self._is_rating:
            return np.full_like(expected, _USUAL_DEVIATION * self._deviation)
        return expected * (1 - expected)

    def errors(self, members: sparse.csr_array) -> steadying.Errors:
        """A text counts once, however many rows hold it."""
        answered = members[:, self._positions]
        parts = answered.multiply(1 / np.maximum(answered.sum(axis=0), 1)).tocsr()
        slopes, labels = parts @ self.slopes(self._expected) + 1e-9, self._errors.shape[1]
        return steadying.Errors(parts @ self._errors / slopes, slopes / self.noise, 1 - self._exclusive / labels)

    def _shifted(self, expected: np.ndarray) -> np.ndarray:
        if self._is_rating:
            return np.clip(expected + self._offsets, 0, 1)
        return steadying.shifted(expected, self._offsets, self._exclusive)
