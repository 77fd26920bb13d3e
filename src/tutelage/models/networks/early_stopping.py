"""Train a network for one question, judge each epoch on held-out texts, and keep the best."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from tutelage.models.interfaces import Kind
from tutelage.models.networks.checkpoint import weights_of
from tutelage.models.networks.losses import check_finite, mean_loss
from tutelage.models.networks.network import Network, Rows
from tutelage.models.networks.training_loop import Schedule, train_epochs
from tutelage.progress import Reporter

_FEWEST_TO_VALIDATE = 10
_EXCEPTIONS_MISSED = 0.2


@dataclass(frozen=True)
class EarlyStopping:
    validation: float  # The share of the texts that is held out.
    patience: int  # Epochs without a better validation loss.
    stop_accuracy: float  # On the training texts.

    def train(
        self,
        network: Network,
        optimiser: torch.optim.Optimizer,
        rows: Rows,
        kind: Kind,
        targets: np.ndarray,
        schedule: Schedule,
        rng: np.random.Generator,
        reporter: Reporter,
    ) -> list[dict[str, Any]]:
        """Leaves the network as it was after its best epoch. Gives each epoch's figures."""
        training, held_out = validation_split(kind, targets, self.validation, rng)
        training_rows, columns = [rows[row] for row in training], [(kind, slice(0, None))]
        epochs = train_epochs(network, optimiser, training_rows, columns, targets[training], schedule, rng, reporter)
        wanted = torch.tensor(targets, dtype=torch.float32, device=network.device)
        history: list[dict[str, Any]] = []
        best_loss, best_epoch, best_weights = np.inf, 0, None
        for epoch, (loss, outputs) in enumerate(epochs):
            history.append(figures := {"loss": loss, "accuracy": _accuracy(kind, outputs, wanted[training])})
            if len(held_out):
                outputs = _outputs(network, [rows[row] for row in held_out])
                figures["validation_loss"] = mean_loss(kind, outputs, wanted[held_out]).item()
                figures["validation_accuracy"] = _accuracy(kind, outputs, wanted[held_out])
                figures["validation_texts"] = len(held_out)
                if figures["validation_loss"] < best_loss:
                    best_loss, best_epoch = figures["validation_loss"], epoch
                    best_weights = [weights.detach().clone() for weights in weights_of(optimiser)]
                reporter.epoch(epoch + 1, schedule.epochs, check_finite(best_loss))
            stalled = best_weights and epoch - best_epoch >= self.patience
            if stalled or self._has_learnt(figures["accuracy"], targets[training]):
                reporter.progress(schedule.title, steps := schedule.steps(len(training)), steps)
                break
        for weights, best in zip(weights_of(optimiser), best_weights or (), strict=False):
            weights.detach().copy_(best)
        check_finite(_outputs(network, rows[:4]).sum().item())
        return history

    def _has_learnt(self, accuracy: float, targets: np.ndarray) -> bool:
        """Where one answer is nearly always right, high accuracy means nothing until most exceptions are known too."""
        commonest = np.unique(targets, axis=0, return_counts=True)[1].max() / len(targets)
        return bool(accuracy > self.stop_accuracy and 1 - accuracy <= _EXCEPTIONS_MISSED * (1 - commonest))


def validation_split(
    kind: Kind, targets: np.ndarray, share: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Rows to train on and rows to validate on. The first example of each class stays in training."""
    order = rng.permutation(len(targets))
    present = targets[order] == 1
    firsts = [] if kind == "rating" else order[present.argmax(axis=0)[present.any(axis=0)]]
    size = max(1, int(share * len(order))) if share and len(order) >= _FEWEST_TO_VALIDATE else 0
    held_out = order[~np.isin(order, firsts)][:size]
    return np.setdiff1d(order, held_out), held_out


def _outputs(network: Network, rows: Rows) -> torch.Tensor:
    return network.head(torch.from_numpy(network.embed(rows)).to(network.device)).detach()


def _accuracy(kind: Kind, outputs: torch.Tensor, targets: torch.Tensor) -> float:
    if kind == "choice":
        return int((outputs.argmax(dim=1) == targets.argmax(dim=1)).sum()) / len(targets)
    return int(((outputs > 0) == (targets > 0)).all(dim=1).sum()) / len(targets) if kind == "multi" else 0.0
