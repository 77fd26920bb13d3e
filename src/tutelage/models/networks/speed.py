"""How quickly this machine multiplies matrices, which is nearly all that an encoder does."""

import json
import platform
import time
from contextlib import suppress
from dataclasses import asdict, dataclass

import numpy as np
import torch

from tutelage.errors import InputError
from tutelage.features.encoders.torch_runtime import best_device
from tutelage.files import new_file, user_cache
from tutelage.models.networks.transformer_network import has_bfloat16

_LAPS = 15
_CLEARLY_FASTER = 1.3


@dataclass(frozen=True)
class Speed:
    """Operations per second."""

    exact: float
    training: float  # In half precision, where training uses that.


def present_speed() -> Speed:
    """It is lower while other programs are busy."""
    device = best_device()
    half = {"cuda": torch.float16, "cpu": torch.bfloat16 if has_bfloat16() else None}.get(device)
    exact = _operations_per_second(device, torch.float32)
    return Speed(exact, _operations_per_second(device, half) if half else exact)


def usual_speed() -> Speed:
    """Remembered, so that equal commands train equal models. A measurement that was made on a busy day gives way."""
    speed = present_speed()
    record = user_cache() / f"speed-{platform.machine()}-{best_device()}-{torch.get_num_threads()}.json"
    with suppress(OSError, ValueError, TypeError):
        if (remembered := Speed(**json.loads(record.read_bytes()))).exact * _CLEARLY_FASTER > speed.exact:
            return remembered
    with suppress(InputError), new_file(record) as stream:
        stream.write(json.dumps(asdict(speed)).encode())
    return speed


def _operations_per_second(device: str, precision: torch.dtype) -> float:
    tokens, width, inner = 1024 if device == "cpu" else 8192, 768, 3072
    vectors, weights = (torch.ones(rows, width, dtype=precision, device=device) for rows in (tokens, inner))
    laps = []
    for _ in range(_LAPS):
        began = time.perf_counter()
        torch.nn.functional.linear(vectors, weights)[0, 0].item()  # Reading a number waits for a GPU.
        laps.append(time.perf_counter() - began)
    return 2 * tokens * width * inner / float(np.median(laps))
