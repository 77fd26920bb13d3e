"""What the neural estimators share. PyTorch is imported only once there is work for it."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from tutelage.errors import InputError
from tutelage.models.estimators.base import Task, TextEstimator
from tutelage.texts import check_texts

if TYPE_CHECKING:
    from tutelage.models.networks.descent import Plan


class NeuralEstimator(TextEstimator):
    """After `fit`, `history_` has each epoch's loss, accuracy and validation loss."""

    warm_start: bool
    random_state: int | None
    network_: Any

    @available_if(lambda self: getattr(self, "dropout", True))
    def sample_predictions(self, X: Iterable[str], count: int = 10, random_state: Any = None) -> np.ndarray:
        """`count` times what `predict_proba`, or a regressor's `predict`, gives with dropout left on."""
        from tutelage.models.networks.descent import seeded

        check_is_fitted(self, "coef_")
        rows = self._rows(check_texts(X))
        with seeded(np.random.default_rng(random_state)):
            return np.array([self.predict_embedded(self.network_.embed(rows, dropout=True)) for _ in range(count)])

    @abstractmethod
    def _start(self, task: Task) -> None:
        """Make `network_` anew."""

    @abstractmethod
    def _rows(self, texts: list[str]) -> list[np.ndarray]:
        """The token ids that the network reads."""

    @abstractmethod
    def _prepare(self, rows: list[np.ndarray]) -> tuple[Any, "Plan"]:
        """The optimiser and the plan for one fit."""

    def _learn(self, task: Task) -> None:
        from tutelage.models.networks.descent import descend, seeded

        # The number of texts goes into the seed, so that each round of active learning draws its own split.
        rng = np.random.default_rng(None if self.random_state is None else [self.random_state, len(task.texts)])
        with seeded(rng):
            if not (self.warm_start and hasattr(self, "coef_")):
                self._start(task)
            elif task.targets.shape[1] != len(self.coef_):
                raise InputError("warm_start needs the same classes in every fit. Give `fit` all of them as `classes`.")
            rows = self._rows(task.texts)
            optimiser, plan = self._prepare(rows)
            self.history_ = descend(self.network_, optimiser, rows, task, plan, rng)
        head = self.network_.head
        self.coef_, self.intercept_ = (weights.detach().cpu().numpy().copy() for weights in (head.weight, head.bias))
        if task.kind == "rating" and "validation_loss" in self.history_[0]:
            self.held_out_error_ = min(epoch["validation_loss"] for epoch in self.history_) ** 0.5

    def _embed(self, texts: list[str]) -> np.ndarray:
        return self.network_.embed(self._rows(texts))

    @staticmethod
    def _report_cut(task: Task, lengths: np.ndarray, limit: int) -> None:
        if share := float((lengths > limit).mean()):
            task.reporter.note(
                f"The model reads only the first {limit:,} tokens of a text; {share:.1%} of the texts are longer. "
                "Its setting max_tokens changes that."
            )
