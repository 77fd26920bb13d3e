"""How far a head's outputs lie from the answers to one question or several."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from tutelage.errors import InputError
from tutelage.models.interfaces import Kind

Columns = tuple[Kind, slice]  # A question's kind, and its outputs among those of the head.


def masked_loss(columns: Sequence[Columns], outputs: torch.Tensor, targets: torch.Tensor, texts: int) -> torch.Tensor:
    """The summed loss of all answers, divided by `texts`. A missing answer is NaN, and adds nothing."""
    total = outputs.new_zeros(())
    for kind, where in columns:
        answered = ~targets[:, where.start].isnan()
        if count := int(answered.sum()):
            rows = answered if count < len(targets) else slice(None)  # Picking rows would slow a small network.
            total = total + count / texts * mean_loss(kind, outputs[rows, where], targets[rows, where])
    return total


def mean_loss(kind: Kind, outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    if kind == "choice":
        return functional.cross_entropy(outputs, targets)
    if kind == "multi":
        return functional.binary_cross_entropy_with_logits(outputs, targets, reduction="sum") / len(targets)
    return functional.mse_loss(outputs, targets)


def check_finite(figure: float) -> float:
    if not np.isfinite(figure):
        raise InputError("Training diverged: its outputs are no longer numbers. Lower the learning rates.")
    return figure
