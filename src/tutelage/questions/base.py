"""What every kind of question can do."""

import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from tutelage.errors import InputError, quote
from tutelage.questions.cells import is_blank

Answer = str | list[str] | float


@dataclass(frozen=True)
class Question(ABC):
    name: str

    kind: ClassVar[str]
    metric: ClassVar[str]

    def __post_init__(self) -> None:
        if not is_name(self.name):
            raise InputError(f"{quote(self.name)} cannot name a question. Use some text on one line.")

    @abstractmethod
    def validate(self, answer: object) -> Answer:
        """The answer in its stored form, or an InputError."""

    @abstractmethod
    def read_cell(self, cell: object) -> Answer:
        """Like `validate`, for a cell that is not blank, as people and programs write them."""

    def current(self, answer: Answer | None) -> Answer | None:
        """A stored answer as a model may learn it."""
        return answer

    def literal_answer(self, cell: object) -> Answer | None:
        """The answer, if the cell spells it out. A blank, a mark of a missing value or a former name does not."""
        try:
            return None if is_blank(cell) else self.read_cell(cell)
        except InputError:
            return None

    @property
    def hints(self) -> tuple[object, ...]:
        """What a model learns from besides the definition and the answers. Equality leaves it out."""
        return ()

    @property
    def is_choice_among_many(self) -> bool:
        """Whether it is a choice among many. Only then does the fast model gain from landmarks."""
        return False

    def has_label(self, text: str) -> bool:
        return False

    def write_cell(self, answer: Answer) -> object:
        """The answer for a format that has no lists."""
        return answer

    @abstractmethod
    def widened(self, cells: Sequence[object]) -> "Question":
        """The question with the labels, or the range, that these cells need too."""

    @abstractmethod
    def encode(self, answers: Sequence[Any]) -> np.ndarray:
        """One row of regression targets per answer, centred so that zero means "no idea"."""

    @abstractmethod
    def decode(self, outputs: np.ndarray) -> list[Any]:
        """The likeliest answer for each row of outputs."""

    @abstractmethod
    def confidence(self, outputs: np.ndarray) -> np.ndarray:
        """The probability that each decoded answer is right."""

    def right(self, truth: Sequence[Any], predicted: Sequence[Any]) -> np.ndarray:
        """Which answers are right, in the sense that a confidence speaks of."""
        return np.array([guess == answer for guess, answer in zip(predicted, truth, strict=True)], dtype=bool)

    @abstractmethod
    def score(self, truth: Sequence[Any], predicted: Sequence[Any]) -> dict[str, Any]:
        """Measures of quality, `metric` among them."""

    @abstractmethod
    def summarise(self, answers: Sequence[Any]) -> dict[str, Any]:
        """What `status` says about the answers so far."""

    @abstractmethod
    def to_json(self) -> dict[str, Any]:
        """The definition, which `from_json` reads back."""


def is_name(name: object) -> bool:
    if not isinstance(name, str) or not name.strip():
        return False
    return not any(unicodedata.category(character) in ("Cc", "Cs") for character in name)


def ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
