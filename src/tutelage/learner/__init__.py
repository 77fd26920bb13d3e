"""Choosing texts and learning from the answers. The page, `simulate` and the library all run this code."""

from tutelage.learner.active_learner import ActiveLearner
from tutelage.learner.proposal import Proposal

__all__ = ["ActiveLearner", "Proposal"]
