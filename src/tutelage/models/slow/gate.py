"""Which texts are worth the slow model's time: those whose answer it might change.

An answer's *margin* is how far the fast model is from giving another. The blend's margin for that answer is taken to
be a line in it, plus normal noise. A text's *risk* is then the chance that the blend answers differently.
"""

from dataclasses import dataclass, field
from numbers import Real
from typing import Self

import numpy as np
from scipy import optimize, special

from tutelage.errors import InputError, quote
from tutelage.questions import Choice, LabelQuestion, Question, Rating

DISAGREEMENT, MOST_DISAGREEMENT = 0.01, 0.03  # The usual gate lies between the two.
NO_GATE = "No cascade: only a blend has a slow part to spare, so the model answers every text in full."
_SAME_RATING = 0.05  # Of the scale.
_MAY_JOIN, _MAY_LEAVE = special.logit([1 / 3, 1 / 2])  # Between these, a label's place in a set depends on the others.
_MOST_RISK = 20  # Times the disagreement. Without it, a gate could keep to 1% by never finding a label that 0.5% have.
_QUANTILES = 200


@dataclass(frozen=True)
class Gate:
    """The defaults are cautious. They serve the models that were saved without a gate."""

    sharpness: float = 0.7  # Deviations of the noise, per unit of margin.
    usual_margins: list[float] = field(default_factory=list)  # Quantiles, over texts that have no answer.
    handicap: float = 0.0  # In deviations. With many labels, noise favours one rival or another.

    @classmethod
    def fit(cls, question: Question, fast: np.ndarray, blend: np.ndarray, unlearnt: np.ndarray) -> Self:
        """From both models' outputs for the held-out texts, and the fast one's for a sample of the corpus."""
        before, after = margins(question, fast), margins(question, fast, blend)
        slope, handicap = optimize.nnls(np.column_stack([before, -np.ones(len(before))]), after)[0]
        noise = np.sqrt(np.mean((after - slope * before + handicap) ** 2)) + 1e-6
        noise *= 1 + len(before) ** -0.5  # A line through few texts fits them better than it will others.
        quantiles = np.quantile(margins(question, unlearnt), (np.arange(_QUANTILES) + 0.5) / _QUANTILES)
        return cls(max(1e-3, float(slope / noise)), quantiles.round(4).tolist(), float(handicap / noise))

    def widest_margin(self, disagreement: float) -> float:
        """Up to this, a text is doubtful. The risks of the usual texts beyond it add up to `disagreement` at most."""
        most_risk = min(_MOST_RISK * disagreement, 0.4) if self.usual_margins else disagreement
        clearest_first = np.array(self.usual_margins[::-1])
        too_risky = self._risks(clearest_first).cumsum() > disagreement * len(clearest_first)
        return float(
            max(
                clearest_first[too_risky].max(initial=0) + 1e-4,
                (self.handicap - special.ndtri(most_risk)) / self.sharpness,
            )
        )

    def margin_of_share(self, share: float) -> float:
        """The widest margin under which about that share of the usual texts is doubtful."""
        return float(np.quantile(self.usual_margins, share)) + 1e-4 if self.usual_margins and share < 1 else np.inf

    def doubtful_share(self, widest: float) -> float:
        return float(np.mean(np.array(self.usual_margins) <= widest))

    def _risks(self, margins: np.ndarray) -> np.ndarray:
        return special.ndtr(self.handicap - self.sharpness * margins)


def margins(question: Question, fast: np.ndarray, blend: np.ndarray | None = None) -> np.ndarray:
    """How far the fast model's outputs are from giving another answer; or the blend's, negative where they do.

    Every rating is equally far from one that counts as another, so either all its texts are doubtful or none is.
    """
    outputs = fast if blend is None else blend
    if isinstance(question, Rating):
        return _SAME_RATING - np.abs(outputs[:, 0] - fast[:, 0]) / question.span
    assert isinstance(question, LabelQuestion)
    chosen = question.indicators(question.decode(fast))
    probabilities = question.probabilities(outputs).clip(1e-9, 1 - 1e-9)
    if isinstance(question, Choice):
        return np.log(probabilities[chosen] / np.where(chosen, 0, probabilities).max(axis=1))
    logits = special.logit(probabilities)
    return np.where(chosen, logits - _MAY_LEAVE, _MAY_JOIN - logits).min(axis=1)


def check_disagreement(share: object) -> None:
    if not isinstance(share, Real) or not 0.002 <= float(share) <= 0.2:
        raise InputError(f"The disagreement cannot be {quote(share)}. Give a share from 0.002 to 0.2, such as 0.02.")
