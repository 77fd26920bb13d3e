"""One encoder, fine-tuned on all questions at once. A missing answer adds nothing to the loss."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from scipy import special

from tutelage.features.encoders import hub
from tutelage.features.encoders.tokens import loading, tokens_of
from tutelage.features.encoders.torch_runtime import load_encoder
from tutelage.models.estimators.base import Arrays, Kind
from tutelage.models.estimators.transformer import layer_rates, usual_rate
from tutelage.models.networks import descent
from tutelage.models.networks.checkpoint import Checkpoint
from tutelage.models.networks.standalone import Standalone
from tutelage.models.networks.transformer_network import TransformerNetwork
from tutelage.models.slow.efforts import Effort
from tutelage.progress import Reporter
from tutelage.questions import Question, Rating

_BATCH_SIZE, _WARM_UP, _LAYER_DECAY, _HEAD_RATE, _WEIGHT_DECAY = 16, 0.1, 0.95, 2e-3, 0.01
_COVERED = 0.98


@dataclass(frozen=True)
class Part:
    """One question's columns of the head. They give `centre + spread * output`, as `Question.encode` would."""

    kind: Kind
    width: int
    centre: float = 0.0
    spread: float = 1.0


class SharedEncoder:
    def __init__(self, files: hub.EncoderFiles, parts: list[Part], frozen: int, max_tokens: int) -> None:
        self.files, self._parts, self._max_tokens = files, parts, max_tokens
        self._edges = np.cumsum([0, *(part.width for part in parts)]).tolist()
        with loading(files.name):
            self._tokens = tokens_of(files)
            self._network = TransformerNetwork(load_encoder(files.folder), self._edges[-1])
        self._frozen = min(frozen, len(self._network.layers) - 1)
        self._network.freeze(self._frozen, 0, False)
        self._learning = {name: own for name, own in self._network.named_parameters() if own.requires_grad}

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
        parts = [_part(kind, own) for kind, own in targets]
        frozen, max_tokens = (
            int(effort.frozen_share * files.layers),
            max(1, min(covering, effort.max_tokens, tokens.room)),
        )
        with descent.seeded(np.random.default_rng(seed)):
            tuned = cls(files, parts, frozen, max_tokens)
        wanted = np.hstack([_wanted(part, own) for part, (_, own) in zip(parts, targets, strict=True)])
        identity = json.dumps([tuned.describe(), asdict(effort), seed, texts]).encode() + wanted.tobytes()
        checkpoint = Checkpoint(cache, hashlib.sha256(identity).hexdigest()[:24])
        tuned._descend(tuned._rows(texts), wanted, effort, seed, checkpoint, reporter)
        return tuned

    def scores(self, texts: list[str]) -> list[np.ndarray]:
        """Per question, on the scale of `Question.encode`."""
        head = self._network.head
        weights, bias = (own.detach().cpu().numpy() for own in (head.weight, head.bias))
        outputs = (self._network.embed(self._rows(texts)) @ weights.T + bias).astype(float)
        return [_scores(part, outputs[:, start:end]) for part, start, end in self._columns()]

    def alone(self, index: int, question: Question) -> Standalone:
        """The part for one question. A rating comes out on its own scale."""
        part, start, end = self._columns()[index]
        weights, bias = (
            own.detach().cpu().numpy()[start:end] for own in (self._network.head.weight, self._network.head.bias)
        )
        if isinstance(question, Rating):
            weights = weights * part.spread * question.span
            bias = (bias * part.spread + part.centre) * question.span + question.middle
        tokenizer = self.files.read(hub.TOKENIZER)
        return Standalone(question, self._network, weights, bias, tokenizer, self._max_tokens, self._rows)

    def describe(self) -> dict[str, Any]:
        return {
            "encoder": {"name": self.files.name, "revision": self.files.revision},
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
        tuned._take(arrays)
        return tuned

    def _take(self, arrays: Arrays) -> None:
        for name, weights in self._learning.items():
            weights.detach().copy_(torch.tensor(arrays[name]).reshape(weights.shape))

    def _rows(self, texts: list[str]) -> list[np.ndarray]:
        return [self._tokens.framed(ids[: self._max_tokens]) for ids in self._tokens.ids(texts)]

    def _columns(self) -> list[tuple[Part, int, int]]:
        return [(part, start, end) for part, (start, end) in zip(self._parts, pairwise(self._edges), strict=True)]

    def _descend(
        self,
        rows: list[np.ndarray],
        wanted: np.ndarray,
        effort: Effort,
        seed: int,
        checkpoint: Checkpoint,
        reporter: Reporter,
    ) -> None:
        network, lengths, rng = self._network, np.array([len(row) for row in rows]), np.random.default_rng(seed)
        epochs = effort.epochs(int(lengths.sum()))
        batches = [batch for _ in range(epochs) for batch in descent.bucketed(lengths, _BATCH_SIZE, rng)]
        top = effort.rate_factor * usual_rate(network.head.in_features)
        rates = layer_rates(len(network.layers), top, _LAYER_DECAY, None)
        optimiser = network.optimiser(top, rates, _HEAD_RATE, _WEIGHT_DECAY)
        self._start_head(wanted)
        stepper = descent.Stepper(network, optimiser, len(batches), _WARM_UP, 1.0)
        stepper.done = checkpoint.restore(optimiser)
        if stepper.done:
            reporter.note("Fine-tuning goes on from where it was interrupted.")
        targets = torch.tensor(wanted, dtype=torch.float32, device=network.device)
        if epochs == 1:
            network.meet_texts_once()
        network.train()
        for batch in batches[stepper.done :]:
            reporter.progress("Fine-tuning", stepper.done, len(batches))
            # Dropout is seeded step by step, so that an interruption changes nothing but rounding.
            with descent.seeded(np.random.default_rng([seed, stepper.done])):
                stepper.step(self._losses([rows[row] for row in batch], targets[batch]))
            checkpoint.keep_now_and_then(optimiser, stepper.done)
        checkpoint.discard()
        reporter.progress("Fine-tuning", len(batches), len(batches))
        network.zero_grad()
        network.forget_texts()
        self._take(self.to_arrays())  # Rounded as it is saved, so that a saved model predicts just the same.

    def _losses(self, rows: list[np.ndarray], targets: torch.Tensor) -> Iterator[torch.Tensor]:
        """A batch's loss in portions, so that long texts take no more memory than short ones."""
        network = self._network
        for portion in network.portions(rows):
            with network.mixed_precision():
                outputs = network.head(network([rows[row] for row in portion])).float()
            loss = masked_loss(self._columns(), outputs, targets[portion]) * len(portion) / len(rows)
            descent.check_finite(loss.item())
            yield loss

    def _start_head(self, wanted: np.ndarray) -> None:
        for part, start, end in self._columns():
            answered = wanted[~np.isnan(wanted[:, start]), start:end]
            self._network.head.bias.detach()[start:end] = torch.from_numpy(descent.first_bias(part.kind, answered))


def masked_loss(columns: Sequence[tuple[Part, int, int]], outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """The mean over the texts of the summed losses of the answers that they have."""
    total = outputs.new_zeros(())
    for part, start, end in columns:
        answered = ~targets[:, start].isnan()
        if count := int(answered.sum()):
            total = total + count * descent.loss_of(
                part.kind, outputs[answered, start:end], targets[answered, start:end]
            )
    return total / len(targets)


def _part(kind: Kind, encoded: np.ndarray) -> Part:
    if kind == "rating":
        return Part(kind, 1, float(np.nanmean(encoded)), float(np.nanstd(encoded)) or 1.0)
    return Part(kind, encoded.shape[1], -1 / encoded.shape[1] if kind == "choice" else -0.5)


def _wanted(part: Part, encoded: np.ndarray) -> np.ndarray:
    return (encoded - part.centre) / part.spread


def _scores(part: Part, outputs: np.ndarray) -> np.ndarray:
    if part.kind != "rating":
        outputs = special.softmax(outputs, axis=1) if part.kind == "choice" else special.expit(outputs)
    return part.centre + part.spread * outputs
