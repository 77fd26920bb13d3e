"""`kimcnn`: convolutions over word vectors, the strongest response of each filter, and a linear layer (Kim 2014)."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from tutelage.errors import InputError
from tutelage.features.encoders.encoder import fetch_encoder, require_encoder
from tutelage.models.arrays import Arrays
from tutelage.models.estimators.base import TextClassifier, TextRegressor, TrainingSet
from tutelage.models.estimators.neural import NeuralEstimator
from tutelage.models.networks import word_vectors
from tutelage.specs import Count, Part, Positive, Share, Whole


@dataclass(eq=False, repr=False)
class _KimCNN(NeuralEstimator):
    vectors: str | Path | None = None
    encoder: str | Path = "auto"
    widths: Annotated[tuple[Count, ...], Field(min_length=1)] = (3, 4, 5)
    filters: Count = 50
    dropout: Part = 0.5
    learning_rate: Positive = 1e-3
    epochs: Count = 10
    batch_size: Count = 25
    train_words: bool = True
    validation: Part = 0.1
    patience: Count = 5
    stop_accuracy: Share = 0.98
    max_tokens: Count = 1000
    warm_start: bool = False
    random_state: Whole | None = 0

    _clip = 3.0

    def check(self) -> None:
        super().check()
        if self.vectors is None:
            require_encoder(str(self.encoder))
        elif not Path(self.vectors).is_file():
            raise InputError(f"The word vectors {self.vectors} are not a file. Name a word2vec or GloVe file.")

    def _start(self, data: TrainingSet) -> None:
        if self.vectors is None:
            self._words = word_vectors.of_encoder(fetch_encoder(str(self.encoder), data.corpus, data.reporter))
        else:
            self._words = word_vectors.of_file(Path(self.vectors), data.corpus, data.reporter)
        self._build(data.targets.shape[1])
        self._report_cut(data, np.array([len(ids) for ids in self._words.ids(data.corpus)]), self.max_tokens)

    def _build(self, outputs: int) -> None:
        from tutelage.models.networks.kimcnn_network import KimNetwork

        self.network_ = KimNetwork(self._words, tuple(self.widths), self.filters, self.dropout, outputs)

    def _rows(self, texts: list[str]) -> list[np.ndarray]:
        return [ids[: self.max_tokens] for ids in self._words.ids(texts)]

    def _optimiser(self, rows: list[np.ndarray]) -> Any:
        return self.network_.optimiser(rows if self.train_words else [], self.learning_rate)

    def _state(self) -> Arrays:
        return self._words.to_arrays() | self.network_.to_arrays()

    def _restore(self, arrays: Arrays) -> None:
        self._words = word_vectors.WordVectors.from_arrays(arrays)
        self._build(len(self.coef_))
        self.network_.restore(arrays)


class KimCNNClassifier(_KimCNN, TextClassifier):
    """A convolutional network for a choice or multi-label. The manual's page on models explains the settings."""


class KimCNNRegressor(_KimCNN, TextRegressor):
    """A convolutional network for a rating. The manual's page on models explains the settings."""
