"""The training loop that all networks share: length buckets, a validation split and early stopping."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from tutelage.errors import InputError
from tutelage.models.estimators.base import Arrays, Kind, Task

Rows = Sequence[np.ndarray]  # The token ids of each text.

_BATCHES_PER_BUCKET = 8
_FEWEST_TO_VALIDATE = 10
_EXCEPTIONS_MISSED = 0.2


class Network(torch.nn.Module):
    head: torch.nn.Linear

    @property
    def device(self) -> torch.device:
        return self.head.weight.device

    def forward(self, rows: Rows) -> torch.Tensor:
        """What the head sees of one batch."""
        raise NotImplementedError

    def batches(self, rows: Rows) -> Iterator[tuple[list[int], torch.Tensor]]:
        """The same for any number of texts, as indices and their vectors."""
        raise NotImplementedError

    def begin_epoch(self, epoch: int) -> None:
        pass

    def end_step(self) -> None:
        pass

    def start_head(self, task: Task) -> None:
        self.head.bias.detach().copy_(torch.from_numpy(first_bias(task.kind, task.targets)))

    def to_arrays(self) -> Arrays:
        return {f"network/{name}": weights.cpu().numpy().copy() for name, weights in self.state_dict().items()}

    def restore(self, arrays: Arrays) -> None:
        self.load_state_dict({name: torch.tensor(arrays[f"network/{name}"]) for name in self.state_dict()})

    def embed(self, rows: Rows, *, dropout: bool = False) -> np.ndarray:
        vectors = np.zeros((len(rows), self.head.in_features), dtype=np.float32)
        self.train(dropout)
        with torch.no_grad():
            for indices, batch in self.batches(rows):
                vectors[indices] = batch.float().cpu().numpy()
        return vectors

    def mixed_precision(self) -> torch.autocast:
        """Only for training, so that a model predicts the same on any machine."""
        if self.device.type != "cuda":
            return torch.autocast("cpu", enabled=False)
        return torch.autocast("cuda", torch.float16 if _needs_loss_scaling(self.device) else torch.bfloat16)


@dataclass(frozen=True)
class Plan:
    epochs: int
    batch_size: int
    validation: float
    patience: int
    stop_accuracy: float
    clip: float
    warm_up: float | None  # None keeps the rates constant.


def first_bias(kind: Kind, targets: np.ndarray) -> np.ndarray:
    """Labels start at their base rates, or a multi-label network would spend its first epochs finding them."""
    share = (targets.sum(axis=0) + 1) / (len(targets) + 2)
    return np.log(share / (1 - share)) if kind == "multi" else np.zeros_like(share)


def slanted_triangle(step: int, steps: int, warm_up: float) -> float:
    """The share of the full rate: straight up over the first `warm_up` of the steps, then straight down to zero."""
    peak = max(1, round(warm_up * steps))
    return (step + 1) / peak if step < peak else (steps - step) / (steps - peak + 1)


def split(task: Task, share: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Rows to train on and rows to validate on. The first example of each class stays in training."""
    order = rng.permutation(len(task.texts))
    present = task.targets[order] == 1
    firsts = [] if task.kind == "rating" else order[present.argmax(axis=0)[present.any(axis=0)]]
    size = max(1, int(share * len(order))) if share and len(order) >= _FEWEST_TO_VALIDATE else 0
    held_out = order[~np.isin(order, firsts)][:size]
    return np.setdiff1d(order, held_out), held_out


def bucketed(lengths: np.ndarray, size: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Batches of texts of like length, which need little padding. Sorting only within buckets keeps them random."""
    order, bucket = rng.permutation(len(lengths)), size * _BATCHES_PER_BUCKET
    order = order[np.lexsort((lengths[order], np.arange(len(order)) // bucket))]
    batches = np.split(order, range(size, len(order), size))
    return [batches[index] for index in rng.permutation(len(batches))]


@contextmanager
def seeded(rng: np.random.Generator) -> Iterator[None]:
    """Dropout draws from PyTorch's global generator, which the caller gets back as it was."""
    with torch.random.fork_rng(devices=range(torch.cuda.device_count())):
        torch.manual_seed(int(rng.integers(2**63)))
        yield


def descend(
    network: Network, optimiser: torch.optim.Optimizer, rows: Rows, task: Task, plan: Plan, rng: np.random.Generator
) -> list[dict[str, Any]]:
    """Train, and leave the network as it was after its best epoch. Gives each epoch's figures."""
    training, held_out = split(task, plan.validation, rng)
    targets = torch.tensor(task.targets, dtype=torch.float32, device=network.device)
    lengths = np.array([len(rows[row]) for row in training])
    steps = plan.epochs * -(-len(training) // plan.batch_size)
    stepper = Stepper(network, optimiser, steps, plan.warm_up, plan.clip)
    history: list[dict[str, Any]] = []
    best_loss, best_epoch, best_weights = np.inf, 0, None
    for epoch in range(plan.epochs):
        network.begin_epoch(epoch)
        network.train()
        loss_sum = right = 0.0
        for batch in (training[indices] for indices in bucketed(lengths, plan.batch_size, rng)):
            with network.mixed_precision():
                scores = network.head(network([rows[row] for row in batch])).float()
            loss = loss_of(task.kind, scores, targets[batch])
            stepper.step([loss])
            loss_sum += loss.item() * len(batch)
            right += _right(task.kind, scores.detach(), targets[batch])
            task.reporter.progress("Training, at most", stepper.done, steps)
        check_finite(loss_sum)
        figures: dict[str, Any] = {"loss": loss_sum / len(training), "accuracy": right / len(training)}
        history.append(figures)
        if len(held_out):
            vectors = torch.from_numpy(network.embed([rows[row] for row in held_out])).to(network.device)
            scores = network.head(vectors).detach()
            figures["validation_loss"] = loss_of(task.kind, scores, targets[held_out]).item()
            figures["validation_accuracy"] = _right(task.kind, scores, targets[held_out]) / len(held_out)
            figures["validation_texts"] = len(held_out)
            if figures["validation_loss"] < best_loss:
                best_loss, best_epoch = figures["validation_loss"], epoch
                best_weights = [weights.detach().clone() for weights in stepper.weights]
            check_finite(best_loss)
            task.reporter.epoch(epoch + 1, plan.epochs, best_loss)
        if _learnt(figures["accuracy"], task.targets[training], plan) or (
            best_weights and epoch - best_epoch >= plan.patience
        ):
            break
    task.reporter.progress("Training, at most", steps, steps)
    for weights, best in zip(stepper.weights, best_weights or (), strict=False):
        weights.detach().copy_(best)
    network.zero_grad()
    check_finite(network.head(torch.from_numpy(network.embed(rows[:4])).to(network.device)).sum().item())
    return history


def _learnt(accuracy: float, targets: np.ndarray, plan: Plan) -> bool:
    """Where one answer is nearly always right, high accuracy means nothing until most exceptions are known too."""
    commonest = np.unique(targets, axis=0, return_counts=True)[1].max() / len(targets)
    return bool(accuracy > plan.stop_accuracy and 1 - accuracy <= _EXCEPTIONS_MISSED * (1 - commonest))


def check_finite(figure: float) -> None:
    if not np.isfinite(figure):
        raise InputError("Training diverged: its outputs are no longer numbers. Lower the learning rates.")


class Stepper:
    def __init__(
        self, network: Network, optimiser: torch.optim.Optimizer, steps: int, warm_up: float | None, clip: float
    ) -> None:
        self.weights = [weights for group in optimiser.param_groups for weights in group["params"]]
        self.done = 0
        self._network, self._optimiser, self._steps = network, optimiser, steps
        self._warm_up, self._clip = warm_up, clip
        self._rates = [group["lr"] for group in optimiser.param_groups]
        self._scaler = torch.amp.GradScaler("cuda", enabled=_needs_loss_scaling(network.device))

    def step(self, losses: Iterable[torch.Tensor]) -> None:
        """One step on the sum. A generator of losses holds the memory of only one at a time."""
        if self._warm_up is not None:
            for group, rate in zip(self._optimiser.param_groups, self._rates, strict=True):
                group["lr"] = rate * slanted_triangle(self.done, self._steps, self._warm_up)
        self._optimiser.zero_grad()
        for loss in losses:
            self._scaler.scale(loss).backward()
        self._scaler.unscale_(self._optimiser)
        torch.nn.utils.clip_grad_norm_(self.weights, self._clip)
        self._scaler.step(self._optimiser)
        self._scaler.update()
        self._network.end_step()
        self.done += 1


def _needs_loss_scaling(device: torch.device) -> bool:
    """Older GPUs have only float16, in which small gradients vanish."""
    return device.type == "cuda" and not torch.cuda.is_bf16_supported(including_emulation=False)


def loss_of(kind: Kind, scores: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    if kind == "choice":
        return functional.cross_entropy(scores, targets)
    if kind == "multi":
        return functional.binary_cross_entropy_with_logits(scores, targets, reduction="sum") / len(targets)
    return functional.mse_loss(scores, targets)


def _right(kind: Kind, scores: torch.Tensor, targets: torch.Tensor) -> int:
    if kind == "choice":
        return int((scores.argmax(dim=1) == targets.argmax(dim=1)).sum())
    return int(((scores > 0) == (targets > 0)).all(dim=1).sum()) if kind == "multi" else 0
