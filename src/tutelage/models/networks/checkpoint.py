"""A fit's weights and optimiser in the cache, so that an interruption costs little."""

import time
from pathlib import Path

import safetensors.torch
import torch
from safetensors import SafetensorError

from tutelage.files import new_file
from tutelage.store.caches import claim

_EVERY_SECONDS = 30
_USUAL_WEIGHTS = 11_000_000  # Larger fits are kept less often, in proportion, to spare the disk.
_MOMENTS = ("step", "exp_avg", "exp_avg_sq")


class Checkpoint:
    def __init__(self, cache: Path, key: str, seed: int) -> None:
        """`key` stands for all that decides the fit. `seed` is for its dropout."""
        self.seed = seed
        self._file = cache / f"fine-tuning-{key}.safetensors"
        self._kept_at = time.monotonic()
        claim(self, [self._file])

    def restore(self, optimiser: torch.optim.Optimizer) -> int:
        """The steps that were done: none without a checkpoint, or with a damaged one."""
        try:
            stored = safetensors.torch.load(self._file.read_bytes())
        except (OSError, SafetensorError):
            return 0
        state = {}
        for index, weights in enumerate(weights_of(optimiser)):
            weights.detach().copy_(stored[f"{index}/weights"])
            if f"{index}/step" in stored:
                state[index] = {name: stored[f"{index}/{name}"] for name in _MOMENTS}
        optimiser.load_state_dict({"state": state, "param_groups": optimiser.state_dict()["param_groups"]})
        return int(stored["done"])

    def keep_now_and_then(self, optimiser: torch.optim.Optimizer, done: int) -> None:
        size = sum(weights.numel() for weights in weights_of(optimiser))
        if time.monotonic() - self._kept_at < _EVERY_SECONDS * max(1, size / _USUAL_WEIGHTS):
            return
        stored = {"done": torch.tensor(done)}
        for index, weights in enumerate(weights_of(optimiser)):
            stored |= {
                f"{index}/{name}": values for name, values in {"weights": weights, **optimiser.state[weights]}.items()
            }
        with new_file(self._file) as stream:
            stream.write(
                safetensors.torch.save({name: values.detach().cpu().contiguous() for name, values in stored.items()})
            )
        self._kept_at = time.monotonic()

    def discard(self) -> None:
        self._file.unlink(missing_ok=True)


def weights_of(optimiser: torch.optim.Optimizer) -> list[torch.Tensor]:
    return [weights for group in optimiser.param_groups for weights in group["params"]]
