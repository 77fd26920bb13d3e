"""One encoder, fine-tuned on all questions at once. A missing answer adds nothing to the loss."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy import special

from tutelage.features.encoders import hub
from tutelage.features.encoders.tokens import loading, tokens_of
from tutelage.features.encoders.torch_runtime import load_encoder
from tutelage.models.arrays import Arrays
from tutelage.models.efforts import Effort
from tutelage.models.interfaces import Kind
from tutelage.models.networks.checkpoint import Checkpoint
from tutelage.models.networks.learning_rates import layer_rates, usual_rate
from tutelage.models.networks.network import seeded
from tutelage.models.networks.standalone import Standalone
from tutelage.models.networks.training_loop import Schedule, train_epochs
from tutelage.models.networks.transformer_network import TransformerNetwork
from tutelage.progress import Reporter
from tutelage.questions import Question, Rating

_BATCH_SIZE, _WARM_UP, _LAYER_DECAY, _HEAD_RATE, _WEIGHT_DECAY = 16, 0.1, 0.95, 2e-3, 0.01
_COVERED = 0.98  # The share of the texts that are read to their end.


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


class SharedEncoder:
    def __init__(self, files: hub.EncoderFiles, parts: list[Part], frozen: int, max_tokens: int) -> None:
        self.files, self._parts, self._max_tokens = files, parts, max_tokens
        edges = np.cumsum([0, *(part.width for part in parts)]).tolist()
        self._columns = [slice(start, end) for start, end in pairwise(edges)]
        with loading(files.name):
            self._tokens = tokens_of(files)
            self._network = TransformerNetwork(load_encoder(files.folder), edges[-1])
        self._frozen = min(frozen, len(self._network.layers) - 1)
        self._network.freeze(self._frozen, 0, False)
        self._learning = {name: weights for name, weights in self._network.named_parameters() if weights.requires_grad}

    @classmethod
    def train(
        cls,
        files: hub.EncoderFiles,
        texts: list[str],
        targets: Sequence[tuple[Kind, np.ndarray]],
        effort: Effort,
        seed: int,
        cache: Path,
        reporter: Reporter,
    ) -> Self:
        """`targets` are per question, from `Question.encode`, with a row of NaN for a missing answer."""
        with loading(files.name):
            tokens = tokens_of(files)
        covering = int(np.quantile([len(ids) for ids in tokens.ids(texts)], _COVERED, method="inverted_cdf"))
        parts = [Part.of(kind, encoded) for kind, encoded in targets]
        max_tokens = max(1, min(covering, effort.max_tokens, tokens.room))
        with seeded(np.random.default_rng(seed)):
            tuned = cls(files, parts, int(effort.frozen_share * files.layers), max_tokens)
        wanted = np.hstack(
            [(known - part.centre) / part.spread for part, (_, known) in zip(parts, targets, strict=True)]
        )
        identity = json.dumps([tuned.describe(), asdict(effort), seed, texts]).encode() + wanted.tobytes()
        tuned.fit(texts, wanted, effort, Checkpoint(cache, hashlib.sha256(identity).hexdigest()[:24], seed), reporter)
        return tuned

    def fit(
        self, texts: list[str], wanted: np.ndarray, effort: Effort, checkpoint: Checkpoint, reporter: Reporter
    ) -> None:
        network, rows, rng = self._network, self._rows(texts), np.random.default_rng(checkpoint.seed)
        columns = [(part.kind, where) for part, where in zip(self._parts, self._columns, strict=True)]
        schedule = Schedule(
            "Fine-tuning", effort.epochs(sum(map(len, rows))), _BATCH_SIZE, 1.0, _WARM_UP, in_portions=True
        )
        top = effort.rate_factor * usual_rate(network.head.in_features)
        optimiser = network.optimiser(
            top, layer_rates(len(network.layers), top, _LAYER_DECAY, None), _HEAD_RATE, _WEIGHT_DECAY
        )
        network.start_head(columns, wanted)
        if schedule.epochs == 1:
            network.cache_nothing()
        for _ in train_epochs(network, optimiser, rows, columns, wanted, schedule, rng, reporter, checkpoint):
            pass
        network.drop_cache()
        self.take(self.to_arrays())  # Rounded as it is saved, so that a saved model predicts just the same.

    def scores(self, texts: list[str]) -> list[np.ndarray]:
        """Per question, on the scale of `Question.encode`."""
        weights, bias = self._network.head_arrays()
        outputs = (self._network.embed(self._rows(texts)) @ weights.T + bias).astype(float)
        return [part.scores(outputs[:, where]) for part, where in zip(self._parts, self._columns, strict=True)]

    def prepare(self, texts: list[str]) -> None:
        """Nothing: it has no cache."""

    def storing_nothing(self) -> Self:
        return self

    def standalone(self, index: int, question: Question) -> Standalone:
        """The part for one question. A rating comes out on its own scale."""
        part = self._parts[index]
        weights, bias = (values[self._columns[index]] for values in self._network.head_arrays())
        if isinstance(question, Rating):
            weights = weights * part.spread * question.span
            bias = (bias * part.spread + part.centre) * question.span + question.middle
        tokenizer = self.files.read(hub.TOKENIZER)
        return Standalone(question, self._network, weights, bias, tokenizer, self._max_tokens, self._rows)

    def describe(self) -> dict[str, Any]:
        return {
            "encoder": self.files.description,
            "parts": [asdict(part) for part in self._parts],
            "frozen_layers": self._frozen,
            "max_tokens": self._max_tokens,
        }

    def to_arrays(self) -> Arrays:
        """The weights that have learnt. The others are the encoder's own."""
        return {name: weights.detach().cpu().numpy().astype(np.float16) for name, weights in self._learning.items()}

    @classmethod
    def restore(cls, files: hub.EncoderFiles, description: dict[str, Any], arrays: Arrays) -> Self:
        parts = [Part(**part) for part in description["parts"]]
        tuned = cls(files, parts, description["frozen_layers"], description["max_tokens"])
        tuned.take(arrays)
        return tuned

    def take(self, arrays: Arrays) -> None:
        for name, weights in self._learning.items():
            weights.detach().copy_(weights.new_tensor(arrays[name]).reshape(weights.shape))

    def _rows(self, texts: list[str]) -> list[np.ndarray]:
        return [self._tokens.framed(ids[: self._max_tokens]) for ids in self._tokens.ids(texts)]
