"""Strategies that ask for the texts which would change the model's last layer most.

Under cross-entropy, a text with embedding h, probabilities p and answer y has the gradient (p - y) ⊗ h there.
"""

import numpy as np

from tutelage.features.blocks import squared_lengths
from tutelage.strategies.base import LABELS, PerQuestion, Rows, Strategy
from tutelage.strategies.candidates import Belief, Candidates
from tutelage.strategies.geometry import products, spread_out


class ExpectedGradientLength(PerQuestion):
    """The sum over the labels c of p_c ‖p - e_c‖ ‖h‖ (Settles and Craven 2008)."""

    name = "egl"
    kinds = ("choice",)
    needs = ("embeddings",)

    def worth(self, belief: Belief, candidates: Candidates) -> np.ndarray:
        p = belief.predictions
        errors = np.sqrt(np.maximum(squared_lengths(p)[:, None] - 2 * p + 1, 0))
        return (p * errors).sum(axis=1) * np.sqrt(squared_lengths(candidates.embeddings))


class Badge(Strategy):
    """k-means++ seeding on the gradients that the predicted answers would give, the longest first (Ash et al. 2020)."""

    name = "badge"
    kinds = LABELS
    needs = ("embeddings",)

    def select(self, candidates: Candidates, count: int) -> Rows:
        errors = np.hstack([_error(belief) * belief.open[:, None] for belief in self._served(candidates)])
        h = candidates.embeddings
        squares = squared_lengths(errors) * squared_lengths(h)

        def squared_distance_to(row: int) -> np.ndarray:
            # <a ⊗ b, c ⊗ d> = <a, c> <b, d>, so the gradients are never formed.
            return squares + squares[row] - 2 * products(errors, row) * products(h, row)

        return spread_out(int(squares.argmax()), squared_distance_to, count, candidates.rng)


def _error(belief: Belief) -> np.ndarray:
    p = belief.predictions
    return p - (p > 0.5 if belief.kind == "multi" else np.eye(p.shape[1])[p.argmax(axis=1)])
