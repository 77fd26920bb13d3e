"""How much each model counts for one question, judged on answers that none of them has seen."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize

from tutelage.models.calibration import Calibration
from tutelage.questions import Choice, Question

FAST, TUNED, READER = "fast", "tuned", "reader"
Scores = dict[str, np.ndarray]  # By model, on the scale of `Question.encode`.

_USUAL_WEIGHTS = {FAST: 0.7, TUNED: 1.0, READER: 0.7}
_SPREAD = 0.2  # How far a weight is expected to lie from its usual share.
_FOLDS = 5


@dataclass(frozen=True)
class Mix:
    """The scores are `centre` plus the weighted sum of how far each model's lie from it."""

    centre: list[float]
    weights: dict[str, float]
    calibration: Calibration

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

    def scores(self, scores: Scores) -> np.ndarray:
        return self.centre + np.sum(
            [weight * (scores[name] - self.centre) for name, weight in self.weights.items()], axis=0
        )

    def calibrated(self, question: Question, scores: Scores, targets: np.ndarray, of_fast: Calibration) -> "Mix":
        """For a choice, the fast model's own slope rests on all answers and allows for their being the hard texts.
        The held-out ones then only tell how much surer the blend can be."""
        mixed = self.scores(scores)
        calibration = Calibration.fit(question, mixed, targets, mixed)
        if isinstance(question, Choice):
            alone = Calibration.fit(question, scores[FAST], targets, scores[FAST])
            calibration = Calibration(of_fast.slope * calibration.slope / alone.slope)
        return replace(self, calibration=calibration)


def cross_fitted(scores: Scores, targets: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Each text's mixed scores, under weights that it played no part in."""
    mixed, folds = np.zeros_like(targets), np.arange(len(targets)) % _FOLDS
    for rows in (folds == fold for fold in np.unique(folds)):
        mix = Mix.fit({name: found[~rows] for name, found in scores.items()}, targets[~rows], centre)
        mixed[rows] = mix.scores({name: found[rows] for name, found in scores.items()})
    return mixed


def best_scaled(scores: np.ndarray, targets: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """What a blend must beat, or it could win just by making the fast model more or less sure of itself."""
    return centre + (scores - centre) * optimize.nnls((scores - centre).reshape(-1, 1), (targets - centre).ravel())[0]


def squared_errors(scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Per text. On a hundred texts, this tells two models apart where counting their mistakes cannot."""
    return ((scores - targets) ** 2).sum(axis=1)
