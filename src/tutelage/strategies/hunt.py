"""The texts that are likeliest to have one label.

The fast model is made to tell common labels apart, and a few finds among many other answers move it little. So its
ranking is mixed with that of a second fit, in which the rest cannot outweigh the finds and wording counts most.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit

from tutelage.errors import InputError, quote
from tutelage.features.groups import CHARACTERS, UPPER, WORDS
from tutelage.models.fast.predictor import FastTrainer
from tutelage.models.fast.ridge import Ridge
from tutelage.questions import LabelQuestion, Question
from tutelage.strategies.base import Strategy
from tutelage.strategies.candidates import Candidates

_WEIGHTS = {WORDS: 0.5, CHARACTERS: 0.2, UPPER: 0.3}
_MODEL_SHARE = 0.3
_MOST_OF_A_SIDE = 1000  # The latest finds, and the latest other answers. It bounds the cost of the fit.


@dataclass
class Hunt(Strategy):
    question: str
    column: int

    name = "hunt"

    @classmethod
    def of(cls, question: Question, label: str) -> Self:
        if not isinstance(question, LabelQuestion):
            raise InputError(f"{quote(question.name)} is a rating. Name a question with labels.")
        return cls(question.name, question.labels.index(question.offered(label)))

    def score(self, candidates: Candidates) -> np.ndarray:
        belief = next(belief for belief in candidates.beliefs if belief.name == self.question)
        chances, trainer = belief.predictions[:, self.column], candidates.state.trainer
        # The second fit knows nothing of guesses, and would only dilute a slow model.
        if not isinstance(trainer, FastTrainer) or trainer.pool.guesses:
            return belief.open * chances
        answered, answers = belief.answered()
        is_find = answers[:, self.column] > 0
        if is_find.all() or not is_find.any():
            return belief.open * chances
        by_model = _standardised(logit(np.clip(chances.astype(float), 1e-9, 1 - 1e-9)))
        by_finds = _standardised(_balanced_scores(answered, is_find, candidates))
        return belief.open * expit(_MODEL_SHARE * by_model + (1 - _MODEL_SHARE) * by_finds)


def _balanced_scores(answered: Candidates, is_find: np.ndarray, candidates: Candidates) -> np.ndarray:
    finds, others = (np.flatnonzero(side)[-_MOST_OF_A_SIDE:] for side in (is_find, ~is_find))
    features, sizes = answered.features[np.append(finds, others)], [len(finds), len(others)]
    ridge = Ridge({name: weight for name, weight in _WEIGHTS.items() if name in features.groups}, noise=1.0)
    targets, counts = np.repeat([1.0, -1.0], sizes), np.repeat([1, min(1, len(finds) / len(others))], sizes)
    duals = ridge.iterate(features, targets[:, None], counts=counts)
    return ridge.expand(features, duals)(candidates.features)[:, 0]


def _standardised(scores: np.ndarray) -> np.ndarray:
    return (scores - scores.mean()) / (scores.std() + 1e-9)
