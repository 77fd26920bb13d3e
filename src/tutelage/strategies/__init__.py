"""Ways to choose the next texts. These three classes are what a strategy of your own is written against."""

from tutelage.strategies.base import Strategy
from tutelage.strategies.candidates import Belief, Candidates

__all__ = ["Belief", "Candidates", "Strategy"]
