"""What every network has: a vector per text, and a linear head on it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch

from tutelage.features.encoders.tokens import batches_by_length
from tutelage.models.arrays import Arrays, nested
from tutelage.models.networks.losses import Columns

Rows = Sequence[np.ndarray]  # The token ids of each text.


class Network(torch.nn.Module):
    head: torch.nn.Linear

    @property
    def device(self) -> torch.device:
        return self.head.weight.device

    def forward(self, rows: Rows) -> torch.Tensor:
        """What the head sees of one batch."""
        raise NotImplementedError

    def portions(self, rows: Rows) -> Iterator[list[int]]:
        """Indices of as many rows at a time as the device does well on."""
        return batches_by_length(rows, 1024 if self.device.type == "cpu" else 16384)

    def in_portions(self, rows: Rows) -> Iterator[tuple[list[int], torch.Tensor]]:
        """What the head sees of any number of texts, as indices and their vectors."""
        return ((portion, self([rows[index] for index in portion])) for portion in self.portions(rows))

    def begin_epoch(self, epoch: int) -> None:
        pass

    def end_step(self) -> None:
        pass

    def start_head(self, columns: Sequence[Columns], targets: np.ndarray) -> None:
        """Labels start at their base rates, or a multi-label network would spend its first epochs finding them."""
        bias = self.head.bias.detach().zero_()
        for where in (where for kind, where in columns if kind == "multi"):
            answered = targets[~np.isnan(targets[:, where.start]), where]
            share = (answered.sum(axis=0) + 1) / (len(answered) + 2)
            bias[where] = torch.from_numpy(np.log(share / (1 - share)))

    def head_arrays(self) -> tuple[np.ndarray, np.ndarray]:
        """Its weights, with a row per output, and its bias."""
        return self.head.weight.detach().cpu().numpy().copy(), self.head.bias.detach().cpu().numpy().copy()

    def to_arrays(self) -> Arrays:
        return nested("network", {name: weights.cpu().numpy().copy() for name, weights in self.state_dict().items()})

    def restore(self, arrays: Arrays) -> None:
        self.load_state_dict({name: torch.tensor(arrays[f"network/{name}"]) for name in self.state_dict()})

    def embed(self, rows: Rows, *, dropout: bool = False) -> np.ndarray:
        vectors = np.zeros((len(rows), self.head.in_features), dtype=np.float32)
        self.train(dropout)
        with torch.no_grad():
            for indices, portion in self.in_portions(rows):
                vectors[indices] = portion.float().cpu().numpy()
        return vectors

    def mixed_precision(self) -> torch.autocast:
        """Only for training, so that a model predicts the same on any machine."""
        if self.device.type != "cuda":
            return torch.autocast("cpu", enabled=False)
        return torch.autocast("cuda", torch.float16 if needs_loss_scaling(self.device) else torch.bfloat16)


def needs_loss_scaling(device: torch.device) -> bool:
    """Older GPUs have only float16, in which small gradients vanish."""
    return device.type == "cuda" and not torch.cuda.is_bf16_supported(including_emulation=False)


@contextmanager
def seeded(rng: np.random.Generator) -> Iterator[None]:
    """Dropout draws from PyTorch's global generator, which the caller gets back as it was."""
    with torch.random.fork_rng(devices=range(torch.cuda.device_count())):
        torch.manual_seed(int(rng.integers(2**63)))
        yield
