"""What a user can ask of the slow model's training: how long it may take, and how quickly it learns."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from tutelage import specs
from tutelage.errors import InputError, quote
from tutelage.specs import NotNegative, Positive

FEWEST_ANSWERS = 50  # With fewer, too few could be held out to judge a slow model.
_MINUTES = {"normal": None, "high": 30}


@dataclass(frozen=True)
class Effort:
    name: str = "normal"
    minutes: Positive | None = None  # In place of the name's own. Unlike those, they are kept to by the clock.

    @property
    def seconds(self) -> float | None:
        """None for normal effort, which does the same on every machine."""
        minutes = self.minutes or _MINUTES[self.name]
        return minutes and 60 * minutes

    def __str__(self) -> str:
        return f"{self.minutes:g} min" if self.minutes else self.name


@dataclass(frozen=True)
class Rates:
    """Of the tuned encoder. They mean what they do for a `transformer`."""

    learning_rate: Positive | None = None
    layer_decay: Annotated[float, Field(gt=0, le=1)] = 0.95
    group_rates: Annotated[list[NotNegative], Field(min_length=1)] | None = None
    head_rate: Positive = 2e-3


def find_effort(name: str, minutes: float | None = None) -> Effort:
    if name not in list(_MINUTES):
        raise InputError(f"There is no effort {quote(name)}. Use normal or high.")
    return Effort(name, **specs.check_settings(Effort, {"minutes": minutes}, "training"))
