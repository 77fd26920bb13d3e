"""The model that is converted, and what each form of conversion offers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from tutelage.features.familiarity import Familiarity
from tutelage.models.interfaces import Predictor
from tutelage.models.slow.blend import BlendPredictor
from tutelage.questions import Question

PROBES = [  # A converted model must give the original's outputs for these.
    "I was charged twice for my order, and nobody answers.",
    "ok",
    "  Spacing\tand\nline ends, a cafe\u0301, 🙂 and [SEP] <s> are text too. ",
    "The app crashes when I open the settings page. " * 80,
    "What a lovely surprise this film was!",
]


@dataclass(frozen=True)
class Original:
    predictor: Predictor
    text_column: str | None
    familiarity: Familiarity | None

    @property
    def as_in_predict(self) -> Predictor:
        """A blend with the gate that `tutelage predict` uses, unless it has one of its own."""
        has_gate = isinstance(self.predictor, BlendPredictor) and self.predictor.widest_margins
        return self.predictor if has_gate else self.predictor.gated(None) or self.predictor


class Converter(Protocol):
    questions: list[Question]
    whole: bool  # Whether it gives the original's answers.
    outcome: str  # What is kept and what is lost, in words.

    def write(self, folder: Path) -> None:
        """All but the README. It raises if the folder, loaded again, gives other outputs than it should."""

    def readme(self) -> str: ...

    def answers(self, folder: Path, texts: list[str]) -> dict[str, list[Any]]:
        """By question, as a user of the folder gets them."""

    def expected_cost(self, question: Question) -> dict[str, Any]:
        """The scores that are known without a test file, as `costs.Cost` has them."""
