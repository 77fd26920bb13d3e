"""The one loop that trains every network."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
import torch

from tutelage.models.networks.checkpoint import Checkpoint, weights_of
from tutelage.models.networks.losses import Columns, check_finite, masked_loss
from tutelage.models.networks.network import Network, Rows, needs_loss_scaling, seeded
from tutelage.progress import Reporter

_LEAST_BATCHES_PER_BUCKET, _MOST_BUCKETS = 8, 16


@dataclass(frozen=True)
class Schedule:
    title: str  # Shown with the progress.
    epochs: int
    batch_size: int
    clip: float  # The greatest length of a gradient.
    warm_up: float | None  # The share of the steps in which the rates rise. None keeps them constant.
    in_portions: bool = False  # Split each batch, so that long texts take no more memory than short ones.
    seconds: float = math.inf  # A fit that falls behind lets its rates follow the clock, and ends on time.

    def steps(self, texts: int) -> int:
        return self.epochs * -(-texts // self.batch_size)


def train_epochs(
    network: Network,
    optimiser: torch.optim.Optimizer,
    rows: Rows,
    columns: Sequence[Columns],
    targets: np.ndarray,
    schedule: Schedule,
    rng: np.random.Generator,
    reporter: Reporter,
    checkpoint: Checkpoint | None = None,
) -> Iterator[tuple[float, torch.Tensor]]:
    """After each epoch, its mean loss and the outputs that each text had in it. The caller may stop there.

    With a `checkpoint`, the steps that an interrupted fit has done are passed over.
    """
    wanted = torch.tensor(targets, dtype=torch.float32, device=network.device)
    lengths, steps = np.array([len(row) for row in rows]), schedule.steps(len(rows))
    rates = [group["lr"] for group in optimiser.param_groups]
    scaler = torch.amp.GradScaler("cuda", enabled=needs_loss_scaling(network.device))
    if done := checkpoint.restore(optimiser) if checkpoint else 0:
        reporter.note(f"{schedule.title} goes on from where it was interrupted.")
    began, reached = time.monotonic(), 0
    for epoch in range(schedule.epochs):
        network.begin_epoch(epoch)
        network.train()
        total_loss, outputs = 0.0, torch.zeros_like(wanted)
        batches = bucketed(lengths, schedule.batch_size, rng)
        for step, batch in enumerate(batches, epoch * len(batches)):
            if step < done:
                continue
            reached = max(step, done + int((steps - done) * (time.monotonic() - began) / schedule.seconds))
            if reached >= steps:
                reporter.note(f"{schedule.title} ends after {step / steps:.0%} of its steps, as the time is up.")
                break
            reporter.progress(schedule.title, reached, steps)
            for group, rate in zip(optimiser.param_groups, rates, strict=True):
                group["lr"] = rate * rate_share(reached, steps, schedule.warm_up)
            optimiser.zero_grad()
            portions = network.portions([rows[row] for row in batch]) if schedule.in_portions else [slice(None)]
            # Dropout is seeded step by step in a fit that can be resumed, so that an interruption changes nothing.
            with seeded(np.random.default_rng([checkpoint.seed, step])) if checkpoint else nullcontext():
                for portion in (batch[indices] for indices in portions):
                    with network.mixed_precision():
                        found = network.head(network([rows[row] for row in portion])).float()
                    loss = masked_loss(columns, found, wanted[portion], len(batch))
                    scaler.scale(loss).backward()
                    total_loss += check_finite(loss.item()) * len(batch)
                    outputs[portion] = found.detach()
            scaler.unscale_(optimiser)
            torch.nn.utils.clip_grad_norm_(weights_of(optimiser), schedule.clip)
            scaler.step(optimiser)
            scaler.update()
            network.end_step()
            if checkpoint:
                checkpoint.keep_now_and_then(optimiser, step + 1)
        network.zero_grad()
        yield total_loss / len(rows), outputs
        if reached >= steps:
            break
    if checkpoint:
        checkpoint.discard()
    reporter.progress(schedule.title, steps, steps)


def rate_share(step: int, steps: int, warm_up: float | None) -> float:
    """The share of the full rate: straight up over the first `warm_up` of the steps, then straight down to zero."""
    if warm_up is None:
        return 1.0
    peak = max(1, round(warm_up * steps))
    return (step + 1) / peak if step < peak else (steps - step) / (steps - peak + 1)


def bucketed(lengths: np.ndarray, size: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Batches of texts of like length, which need little padding. Sorting only within buckets keeps them random."""
    order = rng.permutation(len(lengths))
    bucket = size * max(_LEAST_BATCHES_PER_BUCKET, math.ceil(len(order) / size / _MOST_BUCKETS))
    order = order[np.lexsort((lengths[order], np.arange(len(order)) // bucket))]
    batches = np.split(order, range(size, len(order), size))
    return [batches[index] for index in rng.permutation(len(batches))]
