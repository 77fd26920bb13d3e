"""Strategies that ask where several predictions for a text disagree."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field
from scipy import special

from tutelage.features.blocks import inner, unit
from tutelage.specs import Count
from tutelage.strategies.base import LABELS, PerQuestion, decisions
from tutelage.strategies.candidates import Belief, Candidates
from tutelage.strategies.geometry import highest
from tutelage.strategies.uncertainty import entropy

Several = Annotated[int, Field(ge=2)]


def disagreement(kind: str, predictions: np.ndarray) -> np.ndarray:
    """Along the first axis: the variance of ratings, or the entropy of the mean less the mean of the entropies."""
    if kind == "rating":
        return predictions[..., 0].var(axis=0)
    distributions = decisions(kind, predictions)
    return np.maximum(entropy(distributions.mean(axis=0)) - entropy(distributions).mean(axis=0), 0).sum(axis=1)


@dataclass(frozen=True)
class Bald(PerQuestion):
    """The mutual information between the answer and the model's weights (Houlsby et al. 2011; Gal et al. 2017)."""

    samples: Several = 10

    name = "bald"
    kinds: ClassVar[tuple[str, ...]] = LABELS
    needs = ("samples",)

    def worth(self, belief: Belief, candidates: Candidates) -> np.ndarray:
        return disagreement(belief.kind, belief.samples(self.samples))


class PredictiveVariance(Bald):
    """The variance of the ratings that the model holds possible."""

    name = "variance"
    kinds = ("rating",)


@dataclass(frozen=True)
class Committee(PerQuestion):
    """Disagreement among models fitted to bootstrap samples: their mean divergence from their consensus."""

    members: Several = 5

    name = "committee"

    def worth(self, belief: Belief, candidates: Candidates) -> np.ndarray:
        return disagreement(belief.kind, belief.committee(self.members))


@dataclass(frozen=True)
class Contrastive(PerQuestion):
    """The mean KL(p_neighbour ‖ p_text) over the nearest labelled texts (Margatina et al. 2021)."""

    neighbours: Count = 10

    name = "contrastive"
    kinds = LABELS
    needs = ("embeddings",)

    def worth(self, belief: Belief, candidates: Candidates) -> np.ndarray:
        labelled = candidates.labelled
        known = next(other for other in labelled.beliefs if other.name == belief.name)
        theirs, ours = (decisions(belief.kind, side.predictions.clip(1e-9, 1 - 1e-9)) for side in (known, belief))
        nearest = highest(inner(candidates.embeddings, unit(labelled.embeddings)), self.neighbours)
        return np.mean([special.rel_entr(theirs[rows], ours).sum(axis=(1, 2)) for rows in nearest.T], axis=0)
