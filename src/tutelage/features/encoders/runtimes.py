"""Choose the fastest way to run an encoder on this machine."""

import json
import os
import platform
import shutil
import time
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from tutelage.errors import InputError, listing, quote
from tutelage.features.encoders import onnx_runtime
from tutelage.features.encoders.hub import EncoderFiles
from tutelage.files import new_file, user_cache
from tutelage.machine import cores, release_memory

RUNTIMES = ("onnx-int8", "onnx", "torch")
_INT8_MUST_GAIN = 1.15
_INT8_MUST_AGREE = 0.95


class Runtime(Protocol):
    batch_tokens: int
    lanes: int  # How many batches may run at once.

    def layer_sums(self, ids: np.ndarray, mask: np.ndarray, pools: np.ndarray) -> np.ndarray:
        """By row of `ids` and by pool, a weighting of its tokens: every layer's weighted sum, side by side."""


def start(name: str, config: dict[str, Any], folder: Path, tuned: dict[str, np.ndarray] | None = None) -> Runtime:
    """`tuned` weights, by their names in Transformers, take the place of the folder's."""
    if name == "torch":
        from tutelage.features.encoders.torch_runtime import TorchRuntime

        return TorchRuntime(folder, tuned or {})
    runtime = onnx_runtime.OnnxRuntime(config, folder, int8=name == "onnx-int8", lanes=cores(), tuned=tuned)
    release_memory()
    return runtime


def choose(config: dict[str, Any], files: EncoderFiles, probe: list[np.ndarray] | None) -> str:
    """`TUTELAGE_RUNTIME` if set; PyTorch on a CUDA GPU; otherwise ONNX Runtime, in int8 if that wins on `probe`.

    Without a probe it is never int8.
    """
    usable = RUNTIMES if onnx_runtime.supports(config, files.folder) else ("torch",)
    if (wanted := os.environ.get("TUTELAGE_RUNTIME")) and (probe or wanted in usable[1:]):
        if wanted not in usable:
            raise InputError(f"TUTELAGE_RUNTIME is {quote(wanted)}, but {files.name} runs on {listing(usable)}.")
        return wanted
    if len(usable) == 1 or _has_accelerator():
        return "torch"
    if not probe:
        return "onnx"
    # Remembered, so that a close race cannot flip between commands and strand the cached features.
    record = user_cache() / f"runtime-{files.revision}-{platform.machine()}.json"
    with suppress(OSError, ValueError, KeyError, TypeError):
        if (remembered := json.loads(record.read_text())["runtime"]) in usable:
            return str(remembered)
    winner = "onnx-int8" if _int8_wins(config, files.folder, probe) else "onnx"
    with suppress(InputError), new_file(record) as stream:
        stream.write(json.dumps({"runtime": winner}).encode())
    return winner


def _has_accelerator() -> bool:
    """Importing PyTorch takes seconds, so it is asked only where a GPU is plausible."""
    if version("torch").endswith("+cpu") or not (shutil.which("nvidia-smi") or shutil.which("rocm-smi")):
        return False
    from tutelage.features.encoders.torch_runtime import best_device

    return best_device() == "cuda"


def _int8_wins(config: dict[str, Any], folder: Path, probe: list[np.ndarray]) -> bool:
    ids = np.array([row[: min(map(len, probe))] for row in probe])
    exact, quantised = start("onnx", config, folder), start("onnx-int8", config, folder)
    races = [(_timed(exact, [ids]), _timed(quantised, np.split(ids, len(ids)))) for _ in range(4)]
    exact_seconds, int8_seconds = (min(seconds for seconds, _ in laps) for laps in zip(*races, strict=True))
    # Models see how texts differ from one another, so that is what must survive the rounding.
    before, after = ((sums - sums.mean(axis=0)).ravel() for _, sums in races[0])
    agreement = before @ after / (np.linalg.norm(before) * np.linalg.norm(after) + 1e-12)
    return bool(exact_seconds > _INT8_MUST_GAIN * int8_seconds and agreement > _INT8_MUST_AGREE)


def _timed(runtime: Runtime, batches: list[np.ndarray]) -> tuple[float, np.ndarray]:
    began = time.thread_time()  # Not the wall clock: the server is starting at the same moment.
    sums = [runtime.layer_sums(ids, np.ones_like(ids), np.ones_like(ids, np.float32)[:, None]) for ids in batches]
    return time.thread_time() - began, np.concatenate(sums)
