"""What every kind of trained model offers to the code that applies, saves or speeds it up."""

from typing import Any, Literal, Protocol, Self

import numpy as np

from tutelage.features.encoders.hub import EncoderFiles
from tutelage.models.arrays import Arrays
from tutelage.questions import Question

Kind = Literal["choice", "multi", "rating"]
State = tuple[dict[str, Any], Arrays]
"""All that a model has learnt: a description that JSON can hold, and named arrays."""


class Predictor(Protocol):
    """Turns texts into outputs for its questions. A subclass inherits the members that suit a model with no encoder."""

    @property
    def questions(self) -> list[Question]: ...

    def outputs(self, texts: list[str]) -> list[np.ndarray]:
        """Per question, a row per text, in the form that `Question.decode` reads."""

    def state(self) -> State:
        """What a saved model holds. The description names the `model`, and has an entry per question in `heads`."""

    def gated(self, disagreement: float | None = None) -> Self | None:
        """A quicker model whose answers differ for about that share of the texts at most, if there is one.

        Without a share, it is the one that `predict` and `export` use by default.
        """
        return None

    @property
    def encoders(self) -> list[EncoderFiles]:
        """The pretrained encoders that it needs beside its state."""
        return []

    @property
    def absorbed_encoders(self) -> list[str]:
        """The names of the pretrained encoders whose weights have become part of its state."""
        return []

    @property
    def runtime(self) -> str | None:
        """What runs the fast model's encoder. A copy elsewhere must use the same to round in the same way."""
        return None

    def prepare(self, texts: list[str]) -> None:
        """Encode and cache these texts in one go, which is quicker than in the chunks that `outputs` is given."""
        return

    @property
    def uses_guesses(self) -> bool:
        """Whether it looks up a machine's guesses for the texts that it is given."""
        return False

    def without_guesses(self) -> Self:
        """The model that the same answers give for texts alone. Only that is ever saved."""
        return self

    def storing_nothing(self) -> Self:
        """The same model, which reads its cache but adds nothing to it. A million texts would take gigabytes."""
        return self
