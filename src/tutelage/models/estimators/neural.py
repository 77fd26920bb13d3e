"""What the neural estimators share. PyTorch is imported only once there is work for it."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from tutelage.errors import InputError
from tutelage.models.estimators.base import TextEstimator, TrainingSet
from tutelage.texts import check_texts


class NeuralEstimator(TextEstimator):
    """After `fit`, `history_` has each epoch's loss, accuracy and validation loss."""

    epochs: int
    batch_size: int
    validation: float
    patience: int
    stop_accuracy: float
    warm_start: bool
    random_state: int | None
    network_: Any
    _clip: ClassVar[float]  # The greatest length of a gradient.

    @available_if(lambda self: getattr(self, "dropout", True))
    def sample_predictions(self, X: Iterable[str], count: int = 10, random_state: Any = None) -> np.ndarray:
        """`count` times what `predict_proba`, or a regressor's `predict`, gives with dropout left on."""
        from tutelage.models.networks.network import seeded

        check_is_fitted(self, "coef_")
        rows = self._rows(check_texts(X))
        with seeded(np.random.default_rng(random_state)):
            return np.array([self.predict_embedded(self.network_.embed(rows, dropout=True)) for _ in range(count)])

    @abstractmethod
    def _start(self, data: TrainingSet) -> None:
        """Make `network_` anew."""

    @abstractmethod
    def _rows(self, texts: list[str]) -> list[np.ndarray]:
        """The token ids that the network reads."""

    @abstractmethod
    def _optimiser(self, rows: list[np.ndarray]) -> Any:
        """A new one, for a fit to these texts."""

    def _learn(self, data: TrainingSet) -> None:
        from tutelage.models.networks.early_stopping import EarlyStopping
        from tutelage.models.networks.network import seeded
        from tutelage.models.networks.training_loop import Schedule

        schedule = Schedule(
            "Training, at most", self.epochs, self.batch_size, self._clip, getattr(self, "warm_up", None)
        )
        stopping = EarlyStopping(self.validation, self.patience, self.stop_accuracy)
        # The number of texts goes into the seed, so that each round of active learning draws its own split.
        rng = np.random.default_rng(None if self.random_state is None else [self.random_state, len(data.texts)])
        with seeded(rng):
            if not (self.warm_start and hasattr(self, "coef_")):
                self._start(data)
                self.network_.start_head([(data.kind, slice(0, None))], data.targets)
            elif data.targets.shape[1] != len(self.coef_):
                raise InputError("warm_start needs the same classes in every fit. Give `fit` all of them as `classes`.")
            rows = self._rows(data.texts)
            self.history_ = stopping.train(
                self.network_, self._optimiser(rows), rows, data.kind, data.targets, schedule, rng, data.reporter
            )
        self.coef_, self.intercept_ = self.network_.head_arrays()
        if data.kind == "rating" and "validation_loss" in self.history_[0]:
            self.held_out_error_ = min(epoch["validation_loss"] for epoch in self.history_) ** 0.5

    def _embed(self, texts: list[str]) -> np.ndarray:
        return self.network_.embed(self._rows(texts))

    @staticmethod
    def _report_cut(data: TrainingSet, lengths: np.ndarray, limit: int) -> None:
        if share := float((lengths > limit).mean()):
            data.reporter.note(
                f"The model reads only the first {limit:,} tokens of a text; {share:.1%} of the texts are longer. "
                "Its setting max_tokens changes that."
            )
