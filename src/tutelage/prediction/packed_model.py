"""A model as it is sent to a machine that shares no disk with this one, and may reach no hub."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path
from typing import Self

import numpy as np

from tutelage.compute.executor import Executor
from tutelage.compute.ray_cluster import environment
from tutelage.compute.transfer import Files, pack_files, received_folder, unpack_files
from tutelage.models import encoder_folder
from tutelage.models.model import Model, read_model
from tutelage.models.saving.folder import version_of
from tutelage.progress import Reporter

OfChunk = Callable[[Model, list[str]], list[np.ndarray]]
_latest: dict[tuple[str, str | None], Model] = {}  # In a worker: the model that it unpacked last.


def remote_outputs(
    model: Model, of_chunk: OfChunk, executor: Executor, chunks: Iterable[list[str]]
) -> Iterator[list[np.ndarray]]:
    """In the order of the chunks, of which only a few are read ahead."""
    # An encoder keeps all cores busy, and one copy of it per node is enough.
    if model.predictor.encoders or model.predictor.absorbed_encoders:
        executor = executor.for_whole_machines()
    packed = _PackedModel.pack(model, same_runtime=not executor.gpus)
    return executor.map(_outputs, repeat(executor.share(packed.unpack)), repeat(of_chunk), chunks)


def _outputs(load: Callable[[], Model], of_chunk: OfChunk, texts: list[str]) -> list[np.ndarray]:
    return of_chunk(load(), texts)


@dataclass(frozen=True)
class _PackedModel:
    version: str
    files: Files
    encoders: Files
    runtime: str | None  # The sender's, so that every node rounds as it would.

    @classmethod
    def pack(cls, model: Model, same_runtime: bool) -> Self:
        with tempfile.TemporaryDirectory() as temporary:
            model.save(folder := Path(temporary, "model"))
            files, encoders = pack_files(folder, "*"), pack_files(folder, f"{encoder_folder.FOLDER}/*/*")
            return cls(version_of(folder), files, encoders, model.predictor.runtime if same_runtime else None)

    def unpack(self) -> Model:
        """Only the encoders stay on the node's disk. They are public, and the same for most models."""
        if (key := (self.version, self.runtime)) not in _latest:
            _latest.clear()
            unpack_files(self.encoders, home := received_folder())
            runtime = os.environ.get("TUTELAGE_RUNTIME", self.runtime)
            with tempfile.TemporaryDirectory() as folder, environment({"TUTELAGE_RUNTIME": runtime} if runtime else {}):
                unpack_files(self.files, Path(folder))
                _latest[key] = read_model(Path(folder), Reporter(), remember=False, encoders_in=home)
        return _latest[key]
