"""Former names."""

from tutelage.models.efforts import FEWEST_ANSWERS, find_effort

__all__ = ["FEWEST_ANSWERS", "find_effort"]
