"""How much each model counts for one question, judged on answers that none of them has seen."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import optimize

from tutelage.models.calibration import Calibration
from tutelage.models.slow.gate import Gate
from tutelage.questions import Choice, Question

FAST, TUNED, READER = "fast", "tuned", "reader"
COSTS = {TUNED: 2, READER: 9}  # The work per text, in passes of the fast model's encoder.
Scores = dict[str, np.ndarray]  # By model, on the scale of `Question.encode`.

_USUAL_WEIGHTS = {FAST: 0.7, TUNED: 1.0, READER: 0.7}
_SPREAD = 0.2  # How far a weight is expected to lie from its usual share.
FOLDS = 5


@dataclass(frozen=True)
class Mix:
    """The scores are `centre` plus the weighted sum of how far each model's lie from it."""

    centre: list[float]
    weights: dict[str, float]
    calibration: Calibration
    gate: Gate = field(default_factory=Gate)

    @classmethod
    def restore(cls, stored: dict[str, Any]) -> "Mix":
        calibration, gate = Calibration(**stored["calibration"]), Gate(**stored.get("gate", {}))
        return cls(stored["centre"], stored["weights"], calibration, gate)

    @classmethod
    def fit(cls, scores: Scores, targets: np.ndarray, centre: np.ndarray) -> "Mix":
        """Least squares without negative weights. A few answers move them little from the usual ones."""
        columns = np.column_stack([(found - centre).ravel() for found in scores.values()])
        wanted, usual = (targets - centre).ravel(), np.array([_USUAL_WEIGHTS[name] for name in scores])
        usual /= usual.sum()
        # A text's errors in its several columns are far from independent, so two count as one.
        error = np.sqrt(np.mean((columns @ usual - wanted) ** 2) * min(targets.shape[1], 2)) + 1e-9
        prior = error / _SPREAD * np.eye(len(usual))
        weights = optimize.nnls(np.vstack([columns, prior]), np.concatenate([wanted, prior @ usual]))[0]
        fitted = zip(scores, weights.tolist(), strict=True)
        return cls(centre.tolist(), {name: weight for name, weight in fitted if weight or name == FAST}, Calibration())

    def members_part(self, scores: Scores) -> np.ndarray:
        """What the slow members add to the scores. It stays the same when the fast model learns more."""
        parts = (weight * (scores[name] - self.centre) for name, weight in self.weights.items() if name != FAST)
        return sum(parts, np.zeros(len(self.centre)))

    def scores(self, fast: np.ndarray, members_part: np.ndarray) -> np.ndarray:
        return self.centre + self.weights[FAST] * (fast - self.centre) + members_part

    def outputs(self, question: Question, fast: np.ndarray, members_part: np.ndarray) -> np.ndarray:
        return self.calibration.outputs(question, self.scores(fast, members_part))

    def calibrated(self, question: Question, scores: Scores, targets: np.ndarray, of_fast: Calibration) -> "Mix":
        """For a choice, the fast model's own slope rests on all answers and allows for their being the hard texts.
        The held-out ones then only tell how much surer the blend can be."""
        mixed = self.scores(scores[FAST], self.members_part(scores))
        calibration = Calibration.fit(question, mixed, targets, mixed)
        if isinstance(question, Choice):
            alone = Calibration.fit(question, scores[FAST], targets, scores[FAST])
            calibration = Calibration(of_fast.slope * calibration.slope / alone.slope)
        return replace(self, calibration=calibration)


def cross_fitted(scores: Scores, targets: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Each text's mixed scores, under weights that it played no part in."""
    mixed, folds = np.zeros_like(targets), np.arange(len(targets)) % FOLDS
    for rows in (folds == fold for fold in np.unique(folds)):
        mix = Mix.fit({name: found[~rows] for name, found in scores.items()}, targets[~rows], centre)
        mixed[rows] = mix.scores(scores[FAST], mix.members_part(scores))[rows]
    return mixed


def best_scaled(scores: np.ndarray, targets: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """What a blend must beat, or it could win just by making the fast model more or less sure of itself."""
    return centre + (scores - centre) * optimize.nnls((scores - centre).reshape(-1, 1), (targets - centre).ravel())[0]


def squared_errors(scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Per text. On a hundred texts, this tells two models apart where counting their mistakes cannot."""
    return ((scores - targets) ** 2).sum(axis=1)
