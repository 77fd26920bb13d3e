"""Encoding and prediction on a Ray cluster. A worker is sent the saved model once, and then chunks of texts."""

import os
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

import numpy as np

from tutelage.files import user_cache
from tutelage.models.cascade.distilling import cost_of
from tutelage.models.fast.predictor import FastPredictor
from tutelage.models.model import Model, Predictor
from tutelage.models.saving import saved, saved_encoders
from tutelage.models.workers import Result, Workers
from tutelage.progress import Reporter
from tutelage.research.simulation import ray_executor
from tutelage.research.simulation.parcels import write_missing
from tutelage.research.simulation.ray_cluster import connected, environment

_LOST = "The cluster lost some texts for good ({}). Run the command again."
_loaded: dict[str, Predictor] = {}  # In a worker: the latest model, by its version.


@dataclass(frozen=True)
class _ModelParcel:
    version: str
    files: dict[str, np.ndarray]
    encoders: dict[str, np.ndarray]
    runtime: str | None  # The sender's, so that every node rounds as it would.

    @classmethod
    def pack(cls, model: Model, same_runtime: bool) -> Self:
        with tempfile.TemporaryDirectory() as temporary:
            saved.save(model, folder := Path(temporary, "model"))
            files, encoders = (
                {own.relative_to(folder).as_posix(): np.fromfile(own, np.uint8) for own in paths if own.is_file()}
                for paths in (folder.iterdir(), folder.glob(f"{saved_encoders.FOLDER}/*/*"))
            )
            fast = getattr(model.predictor, "fast", model.predictor)
            source = fast.featuriser.source if isinstance(fast, FastPredictor) and same_runtime else None
            return cls(saved.version_of(folder), files, encoders, source.info.runtime if source else None)

    def unpack(self) -> Predictor:
        """Only the encoders stay on the node's disk. They are public, and the same for most models."""
        write_missing(home := user_cache() / "received", self.encoders)
        runtime = {"TUTELAGE_RUNTIME": self.runtime} if self.runtime and "TUTELAGE_RUNTIME" not in os.environ else {}
        with tempfile.TemporaryDirectory() as folder, environment(runtime):
            write_missing(Path(folder), self.files)
            return saved.read(Path(folder), Reporter(), remember=False, encoders_in=home).predictor


class _RayWorkers(Workers):
    def __init__(self, ray: Any, model: Model, at_once: int | None) -> None:
        super().__init__(model.predictor)
        self._ray, self._at_once = ray, at_once
        # An encoder keeps all cores busy, and one copy of it per node is enough.
        self._needs = ray_executor.machine_needs(ray.nodes()) if cost_of(self.predictor) else {"num_cpus": 1}
        self._parcel = ray.put(_ModelParcel.pack(model, same_runtime="num_gpus" not in self._needs))
        self._remote = ray.remote(max_retries=ray_executor.RETRIES)(_chunk_task).options(**self._needs)

    def map(self, task: Callable[[Predictor, list[str]], Result], chunks: Iterable[list[str]]) -> Iterator[Result]:
        ray, running = self._ray, deque[Any]()
        sent = ray.put(task)
        try:
            for chunk in chunks:
                running.append(self._remote.remote(sent, self._parcel, chunk, version("tutelage")))
                while len(running) >= (self._at_once or ray_executor.room(ray)):
                    yield ray_executor.fetch(ray, running.popleft(), _LOST)
            while running:
                yield ray_executor.fetch(ray, running.popleft(), _LOST)
        finally:
            for unfinished in running:
                ray.cancel(unfinished, force=True)


@contextmanager
def ray_workers(model: Model, address: str | None, at_once: int | None, reporter: Reporter) -> Iterator[Workers]:
    with connected(address, at_once, reporter) as ray:
        yield _RayWorkers(ray, model, at_once)


def _chunk_task(
    task: Callable[[Predictor, list[str]], Result], parcel: _ModelParcel, texts: list[str], senders_version: str
) -> Result:
    ray_executor.check_version(senders_version)
    if (key := f"{parcel.version} {parcel.runtime}") not in _loaded:
        _loaded.clear()
        _loaded[key] = parcel.unpack()
    return task(_loaded[key], texts)
