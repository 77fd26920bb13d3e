"""Questions that are answered with a number."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from tutelage.errors import InputError, quote
from tutelage.questions.base import Question, ratio
from tutelage.questions.cells import read_either_way, read_number, tidy


@dataclass(frozen=True)
class Rating(Question):
    """A number between two bounds, whole or not."""

    low: float
    high: float

    kind = "rating"
    metric = "rmse"
    tolerance: ClassVar[float] = 0.1  # A prediction within this share of the scale counts as right.

    def __post_init__(self) -> None:
        super().__post_init__()
        if not -1e15 < self.low < self.high < 1e15:
            raise InputError(f"The rating {quote(self.name)} must run from a lower to a higher number, as in 0..5.")

    @property
    def middle(self) -> float:
        return (self.low + self.high) / 2

    @property
    def span(self) -> float:
        return self.high - self.low

    def validate(self, answer: object) -> float:
        number: Any = answer
        if isinstance(answer, bool) or not isinstance(answer, Real) or not self.low <= number <= self.high:
            raise InputError(
                f"{quote(answer)} is not a rating of {quote(self.name)}. Use a number from {self.low} to {self.high}."
            )
        return tidy(float(answer))

    def read_cell(self, cell: object) -> float:
        number = read_number(cell)
        fitting = [reading for reading in read_either_way(cell) or () if self.low <= reading <= self.high]
        if number is None and len(fitting) == 1:
            number = fitting[0]
        return self.validate(cell if number is None else number)

    def widened(self, cells: Sequence[object]) -> "Rating":
        numbers = [self.low, self.high, *(number for number in map(read_number, cells) if number is not None)]
        return Rating(self.name, min(numbers), max(numbers))

    def encode(self, answers: Sequence[Any]) -> np.ndarray:
        return (np.array(answers, dtype=float).reshape(-1, 1) - self.middle) / self.span

    def decode(self, outputs: np.ndarray) -> list[float]:
        digits = max(3, 3 - math.floor(math.log10(self.span)))
        return np.clip(outputs[:, 0].round(digits), self.low, self.high).tolist()

    def confidence(self, outputs: np.ndarray) -> np.ndarray:
        return outputs[:, 1]

    def right(self, truth: Sequence[Any], predicted: Sequence[Any]) -> np.ndarray:
        return np.abs(np.subtract(predicted, truth, dtype=float)) <= self.tolerance * self.span + 1e-9

    def score(self, truth: Sequence[Any], predicted: Sequence[Any]) -> dict[str, Any]:
        errors = np.subtract(predicted, truth)
        return {"rmse": float(np.sqrt(np.mean(errors**2))), "mae": float(np.mean(np.abs(errors)))}

    def summarise(self, answers: Sequence[Any]) -> dict[str, Any]:
        return {"mean": ratio(sum(answers), len(answers))}

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, "low": self.low, "high": self.high}

    def __str__(self) -> str:
        return f"{self.name}=rating:{self.low}..{self.high}"
