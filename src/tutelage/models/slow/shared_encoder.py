"""One encoder that was fine-tuned on all questions at once. It runs as any other does, so mostly without PyTorch."""

from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy import special

from tutelage.features.encoders import hub, runtimes
from tutelage.features.encoders.encoder import Encoder
from tutelage.features.encoders.tokens import loading
from tutelage.models.arrays import Arrays
from tutelage.models.interfaces import Kind
from tutelage.progress import Reporter
from tutelage.questions import Question, Rating

if TYPE_CHECKING:
    from tutelage.models.networks.standalone import Standalone
    from tutelage.models.networks.transformer_network import TransformerNetwork


@dataclass(frozen=True)
class Part:
    """One question's columns of the head. They give `centre + spread * output`, as `Question.encode` would."""

    kind: Kind
    width: int
    centre: float = 0.0
    spread: float = 1.0

    @classmethod
    def of(cls, kind: Kind, encoded: np.ndarray) -> Self:
        if kind == "rating":
            return cls(kind, 1, float(np.nanmean(encoded)), float(np.nanstd(encoded)) or 1.0)
        return cls(kind, encoded.shape[1], -1 / encoded.shape[1] if kind == "choice" else -0.5)

    def scores(self, outputs: np.ndarray) -> np.ndarray:
        if self.kind != "rating":
            outputs = special.softmax(outputs, axis=1) if self.kind == "choice" else special.expit(outputs)
        return self.centre + self.spread * outputs


class SharedEncoder(Encoder):
    may_use_int8 = False

    def __init__(
        self, files: hub.EncoderFiles, parts: list[Part], frozen: int, max_tokens: int, learnt: Arrays
    ) -> None:
        """`learnt` are the weights that fine-tuning has changed, by their names in a `TransformerNetwork`."""
        super().__init__(files, Reporter())
        self.parts, self.frozen, self.max_tokens, self.learnt = parts, frozen, max_tokens, learnt
        edges = np.cumsum([0, *(part.width for part in parts)]).tolist()
        self.columns = [slice(start, end) for start, end in pairwise(edges)]

    @property
    def tuned(self) -> Arrays:
        """The learnt weights of the encoder, by their names in it."""
        of_encoder = (name for name in self.learnt if name.startswith("encoder."))
        return {name.removeprefix("encoder."): self.learnt[name] for name in of_encoder}

    @cached_property
    def _runtime(self) -> runtimes.Runtime:
        return runtimes.start(self.info.runtime, self._config, self.files.folder, self.tuned)

    def rows(self, texts: list[str]) -> list[np.ndarray]:
        return [self._tokens.framed(ids[: self.max_tokens]) for ids in self._tokens.ids(texts)]

    def scores(self, texts: list[str]) -> list[np.ndarray]:
        """Per question, on the scale of `Question.encode`."""
        rows, means = self.rows(texts), np.zeros((len(texts), self.info.layer_width))
        for index, sums in self._in_batches(rows):
            means[index] = sums[-self.info.layer_width :] / len(rows[index])
        outputs = means @ self.learnt["head.weight"].T + self.learnt["head.bias"]
        return [part.scores(outputs[:, where]) for part, where in zip(self.parts, self.columns, strict=True)]

    def network(self) -> "TransformerNetwork":
        """A copy in PyTorch, which can learn."""
        from tutelage.features.encoders.torch_runtime import load_encoder, load_weights
        from tutelage.models.networks.transformer_network import TransformerNetwork

        with loading(self.files.name):
            network = TransformerNetwork(load_encoder(self.files.folder), self.columns[-1].stop)
        load_weights(network, self.learnt)
        return network

    def standalone(self, index: int, question: Question) -> "Standalone":
        """The part for one question. A rating comes out on its own scale."""
        from tutelage.models.networks.standalone import Standalone

        network, part = self.network(), self.parts[index]
        weights, bias = (values[self.columns[index]] for values in network.head_arrays())
        if isinstance(question, Rating):
            weights = weights * part.spread * question.span
            bias = (bias * part.spread + part.centre) * question.span + question.middle
        return Standalone(question, network, weights, bias, self.files.read(hub.TOKENIZER), self.max_tokens, self.rows)

    def describe(self) -> dict[str, Any]:
        return {
            "encoder": self.files.description,
            "parts": [asdict(part) for part in self.parts],
            "frozen_layers": self.frozen,
            "max_tokens": self.max_tokens,
        }

    def to_arrays(self) -> Arrays:
        return self.learnt

    @classmethod
    def restore(cls, files: hub.EncoderFiles, description: dict[str, Any], arrays: Arrays) -> Self:
        parts = [Part(**part) for part in description["parts"]]
        return cls(files, parts, description["frozen_layers"], description["max_tokens"], arrays)
