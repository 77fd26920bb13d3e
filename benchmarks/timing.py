"""Clocks and a reader for benchmarks, which also work in the peers' environment, without Tutelage."""

import csv
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil


def read(path: Path) -> tuple[list[str], np.ndarray]:
    with path.open(encoding="utf-8", newline="") as stream:
        rows = list(csv.DictReader(stream))
    return [row["text"] for row in rows], np.array([row["label"] for row in rows])


def own_cpu() -> float:
    """The processor seconds of this process and of all below it, running or waited for."""
    total, root = 0.0, psutil.Process()
    for process in (root, *root.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def _readings() -> np.ndarray:
    machine, ours = psutil.cpu_times(), own_cpu()
    return np.array([time.perf_counter(), ours, machine.user + machine.nice + machine.system - ours])


@contextmanager
def timed(result: dict, name: str) -> Iterator[None]:
    """Note the seconds by the clock, those of the processor, and those that it gave to other work meanwhile."""
    before = _readings()
    yield
    result[name] = dict(zip(("wall", "cpu", "others"), (_readings() - before).tolist(), strict=True))


def since_launch() -> dict[str, float]:
    return {"wall": time.time() - psutil.Process().create_time(), "cpu": own_cpu()}
