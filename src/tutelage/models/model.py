"""A trained model: it answers its questions for any text.

The labelling server imports this module, so all that needs SciPy or PyTorch is imported only where it is used.
"""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tutelage.data.text_table import TextOption, as_texts
from tutelage.errors import InputError, quote
from tutelage.models.interfaces import Predictor
from tutelage.progress import Reporter
from tutelage.questions import LabelQuestion, find

if TYPE_CHECKING:
    from tutelage.features.familiarity import Familiarity

CANNOT_TELL = (
    "This model cannot tell which texts are unfamiliar: an earlier Tutelage saved it, or it was trained on under 50 "
    "texts. One that is trained again, on more than that, can."
)
_STEP = 256


class Model:
    """Comes from `tutelage.load`, `Project.train` or `ActiveLearner.model`.

    Where a method takes `question`, it can be left out if the model has only one. `texts` may be a frame, whose
    column `text` names.
    """

    def __init__(
        self,
        predictor: Predictor,
        text_column: str | None = None,
        audit: dict[str, Any] | None = None,
        familiarity: "Familiarity | Callable[[], Familiarity | None] | None" = None,
    ) -> None:
        """Most models are never asked what is unfamiliar, so `familiarity` may be a function that fits it then."""
        self.predictor, self.text_column, self.audit, self._familiarity = predictor, text_column, audit, familiarity

    @property
    def familiarity(self) -> "Familiarity | None":
        if callable(self._familiarity):
            self._familiarity = self._familiarity()
        return self._familiarity

    def __getstate__(self) -> dict[str, Any]:
        """The training texts stay out of a copy."""
        return vars(self) | {"_familiarity": self.familiarity}

    @property
    def questions(self) -> dict[str, dict[str, Any]]:
        """By name: the `kind`, and the `labels` or the `low` and `high` of the scale."""
        return {question.name: question.to_json() for question in self.predictor.questions}

    def predict(self, texts: Iterable[str], question: str | None = None, *, text: TextOption = None) -> list[Any]:
        """One answer per text. With several questions and none named, one dictionary of answers per text."""
        wanted = self.predictor.questions if question is None else [find(self.predictor.questions, question)]
        outputs = self.outputs(as_texts(texts, self.text_column, text))
        answers = {asked.name: asked.decode(outputs[asked.name]) for asked in wanted}
        if len(wanted) == 1:
            return answers[wanted[0].name]
        return [dict(zip(answers, row, strict=True)) for row in zip(*answers.values(), strict=True)]

    def predict_proba(
        self, texts: Iterable[str], question: str | None = None, *, text: TextOption = None
    ) -> np.ndarray:
        """A row per text and a column per label."""
        asked = find(self.predictor.questions, question)
        if not isinstance(asked, LabelQuestion):
            raise InputError(f"{quote(asked.name)} is a rating, which has no label probabilities. Use predict.")
        return asked.probabilities(self.outputs(as_texts(texts, self.text_column, text))[asked.name])

    def confidence(self, texts: Iterable[str], question: str | None = None, *, text: TextOption = None) -> np.ndarray:
        """For each text, the probability that `predict` is right."""
        asked = find(self.predictor.questions, question)
        return asked.confidence(self.outputs(as_texts(texts, self.text_column, text))[asked.name])

    def unfamiliar(self, texts: Iterable[str], *, text: TextOption = None) -> np.ndarray:
        """Which texts are unlike the training texts. The model may be wrong on those, however confident it is."""
        return self.unfamiliarity(texts, text=text) > 1

    def unfamiliarity(self, texts: Iterable[str], *, text: TextOption = None) -> np.ndarray:
        """A score per text, to sort by. It is about 0 for a usual text, and above 1 for an unfamiliar one."""
        if not self.familiarity:
            raise InputError(CANNOT_TELL)
        return self.familiarity.unfamiliarity(as_texts(texts, self.text_column, text))

    def cascade(self, texts: Iterable[str], disagreement: float = 0.01) -> "Model":
        """A quicker model, whose answers differ from this one's for at most about that share of the texts.

        Its slow part reads only the texts that the fast one is unsure of. That holds for any texts, so `texts` is only
        checked. A model that is not a blend gives a warning, and itself.
        """
        from tutelage.models.slow.gate import NO_GATE, check_disagreement

        check_disagreement(disagreement)
        as_texts(texts, self.text_column)
        if quick := self.predictor.gated(disagreement):
            return Model(quick, self.text_column, familiarity=self._familiarity)
        Reporter().warn(NO_GATE)
        return self

    def save(self, folder: str | Path) -> None:
        """Write the model to a folder that `tutelage.load` reads. An earlier model there is replaced."""
        from tutelage.models.saving.folder import check_model_destination, write

        check_model_destination(Path(folder))
        notes = {"text_column": self.text_column} | ({"audit": self.audit} if self.audit else {})
        write(self.predictor, Path(folder), notes, with_encoders=True, familiarity=self.familiarity)

    def convert(
        self,
        folder: str | Path,
        to: str,
        question: str | None = None,
        *,
        test: Any = None,
        text: TextOption = None,
        _reporter: Reporter | None = None,
    ) -> dict[str, dict[str, Any]]:
        """Write it for use without Tutelage, and say by question what that cost, on the file `test` if there is one.

        `to` is "standalone" for the whole model, or "transformers" or "onnx" for its fine-tuned transformer.
        """
        from tutelage.models.convert.conversion import convert
        from tutelage.models.convert.original import Original

        original = Original(self.predictor, self.text_column, self.familiarity if to == "standalone" else None)
        return convert(original, Path(folder), to, question, test, text, _reporter or Reporter())

    def outputs(self, texts: list[str], reporter: Reporter | None = None) -> dict[str, np.ndarray]:
        parts: dict[str, list[np.ndarray]] = {question.name: [] for question in self.predictor.questions}
        self.predictor.prepare(texts)
        for start in range(0, max(1, len(texts)), _STEP):
            for part, outputs in zip(parts.values(), self.predictor.outputs(texts[start : start + _STEP]), strict=True):
                part.append(outputs)
            if reporter and len(texts) > _STEP:
                reporter.progress("Predicting", min(start + _STEP, len(texts)), len(texts))
        return {name: np.concatenate(outputs) for name, outputs in parts.items()}


def load(model: str | os.PathLike[str]) -> Model:
    """Open the model that `tutelage train` or `Model.save` wrote to a folder."""
    return read_model(Path(model), Reporter())


def read_model(folder: Path, reporter: Reporter, *, remember: bool = True, encoders_in: Path | None = None) -> Model:
    """Without `remember`, the features of the texts that it is given are not cached.

    `encoders_in` holds the folder of encoders, if the model's own folder does not.
    """
    from tutelage.models.encoder_folder import EncoderFolder
    from tutelage.models.saving.folder import read

    return Model(*read(folder, EncoderFolder(encoders_in or folder, None, reporter, remember)))
