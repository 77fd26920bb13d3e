"""`transformer`: a fine-tuned Hugging Face encoder, the mean of its token vectors, and a linear layer."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import Field

from tutelage.errors import InputError, counted
from tutelage.features.encoders import hub
from tutelage.features.encoders.encoder import fetch_encoder, require_encoder
from tutelage.features.encoders.tokens import Tokens, loading
from tutelage.models.arrays import Arrays, pack, unpack
from tutelage.models.estimators.base import TextClassifier, TextRegressor, TrainingSet
from tutelage.models.estimators.neural import NeuralEstimator
from tutelage.models.memo import Memo
from tutelage.models.networks.learning_rates import layer_rates, usual_rate
from tutelage.questions import Question
from tutelage.specs import Count, NotNegative, Part, Positive, Share, Whole

if TYPE_CHECKING:
    from tutelage.models.networks.standalone import Standalone

_COVERED = 0.95


@dataclass(eq=False, repr=False)
class _Transformer(NeuralEstimator):
    encoder: str | Path = "auto"
    learning_rate: Positive | None = None
    layer_decay: Annotated[float, Field(gt=0, le=1)] = 0.95
    group_rates: Annotated[list[NotNegative], Field(min_length=1)] | None = None
    head_rate: Positive = 1e-3
    weight_decay: NotNegative = 0.01
    warm_up: Share = 0.1
    epochs: Count = 6
    batch_size: Count = 16
    unfreeze: Whole = 0
    frozen_layers: Whole = 0
    train_words: bool = False
    validation: Part = 0.1
    patience: Count = 5
    stop_accuracy: Share = 0.98
    max_tokens: Count | None = None
    warm_start: bool = False
    random_state: Whole | None = 0

    _clip = 1.0

    def check(self) -> None:
        super().check()
        require_encoder(str(self.encoder))

    def _start(self, data: TrainingSet) -> None:
        from tutelage.features.encoders.torch_runtime import load_encoder
        from tutelage.models.networks.transformer_network import TransformerNetwork

        files = fetch_encoder(str(self.encoder), data.corpus, data.reporter)
        self.encoder_ = files.name
        check_depth(self, files)
        with loading(files.name):
            self._use(files.read(hub.TOKENIZER), json.loads(files.read(hub.CONFIG)), files.prefix)
            self.network_ = TransformerNetwork(load_encoder(files.folder), data.targets.shape[1])
            self.network_.embed([self._tokens.framed(ids[:1]) for ids in self._ids(data.texts[:1])])
        lengths = np.array([len(ids) for ids in self._ids(data.corpus[:: 1 + len(data.corpus) // 20_000])])
        wanted = self.max_tokens or max(1, int(np.quantile(lengths, _COVERED, method="inverted_cdf")))
        self.max_tokens_ = min(wanted, self._tokens.room)
        self._report_cut(data, lengths, self.max_tokens_)

    def _use(self, tokenizer: str, config: dict[str, Any], prefix: str) -> None:
        self._definition = tokenizer, config, prefix
        self._tokens = Tokens(tokenizer, config, prefix)
        self._ids = Memo(self._tokens.ids)

    def _rows(self, texts: list[str]) -> list[np.ndarray]:
        return [self._tokens.framed(ids[: self.max_tokens_]) for ids in self._ids(texts)]

    def _optimiser(self, rows: list[np.ndarray]) -> Any:
        network = self.network_
        top = self.learning_rate or usual_rate(network.head.in_features)
        rates = layer_rates(len(network.layers), top, self.layer_decay, self.group_rates)
        network.freeze(self.frozen_layers, self.unfreeze, self.train_words)
        embedding_rate = top if self.group_rates is None else rates[0]
        return network.optimiser(embedding_rate, rates, self.head_rate, self.weight_decay)

    def standalone(self, question: Question) -> "Standalone":
        """The fitted network in the form that is converted for other programs."""
        from tutelage.models.networks.standalone import Standalone

        tokenizer = self._definition[0]
        return Standalone(question, self.network_, self.coef_, self.intercept_, tokenizer, self.max_tokens_, self._rows)

    def _state(self) -> Arrays:
        return {"definition": pack([*self._definition, self.max_tokens_]), **self.network_.to_arrays()}

    def _restore(self, arrays: Arrays) -> None:
        from tutelage.models.networks.transformer_network import TransformerNetwork

        tokenizer, config, prefix, self.max_tokens_ = unpack(arrays["definition"])
        self._use(tokenizer, config, prefix)
        self.network_ = TransformerNetwork.from_arrays(config, arrays)


class TransformerClassifier(_Transformer, TextClassifier):
    """A fine-tuned encoder for a choice or multi-label. The manual's page on models explains the settings."""


class TransformerRegressor(_Transformer, TextRegressor):
    """A fine-tuned encoder for a rating. The manual's page on models explains the settings."""


def check_depth(estimator: _Transformer, files: hub.EncoderFiles) -> None:
    """Refuse settings that the encoder has too few layers for, without loading it."""
    with loading(files.name):
        layers = files.layers
    layer_rates(layers, 1, 1, estimator.group_rates)
    if estimator.frozen_layers > layers:
        raise InputError(f"{files.name} has only {counted(layers, 'layer')}. Lower frozen_layers.")
