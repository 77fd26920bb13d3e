"""Jobs on their way to an executor. For a machine that shares no disk, the model's files travel with them."""

import hashlib
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tutelage.compute.executor import Executor
from tutelage.compute.transfer import Files, received_folder, unpack_files
from tutelage.features.encoders import hub
from tutelage.features.vectors import VectorSource, open_vectors
from tutelage.models.recipes import FAST, NEURAL
from tutelage.progress import Reporter
from tutelage.research.jobs import Dataset, Job, Run

Task = Callable[[Job, VectorSource | None], Any]  # The vectors, if any, stand in for the fast model's encoder.


class Sender:
    def __init__(self, executor: Executor) -> None:
        self.executor = executor
        self._shared: dict[tuple[str, str, str], tuple[object, object]] = {}

    def submit(self, task: Task, job: Job) -> Future[Any]:
        if not self.executor.remote:
            return self.executor.submit(task, replace(job, threads=self.executor.threads), None)
        run = job.run
        executor = self.executor.for_whole_machines() if run.takes_a_machine else self.executor
        if (key := (run.data, run.spec.name, run.files)) not in self._shared:
            # The cluster may forget earlier data sets.
            self._shared = {earlier: shared for earlier, shared in self._shared.items() if earlier[0] == run.data}
            self._shared[key] = executor.share(job.data), executor.share(_pack(job))
        return executor.submit(_receive, task, run, executor.threads, *self._shared[key])


class GivenVectors(VectorSource):
    """The fast model's encoder features, made once by the sender. Encoding again elsewhere would round otherwise."""

    def __init__(self, source: VectorSource, texts: list[str]) -> None:
        super().__init__(source.info)
        self._rows = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        self._table = source.vectors(list(self._rows))[0]

    def vectors(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        return self._table[[self._rows[text] for text in texts]], np.ones(len(texts), dtype=bool)


@dataclass(frozen=True)
class _Attachments:
    vectors: GivenVectors | None = None
    files: Files = field(default_factory=dict)
    paths: dict[str, str] = field(default_factory=dict)  # By the model's setting that names it, a path among `files`.


def _pack(job: Job) -> _Attachments:
    spec, vectors = job.run.spec, None
    if spec.name in FAST and (source := open_vectors(spec.settings["encoder"], [], Reporter())):
        vectors = GivenVectors(source, job.data.everything_to_encode)
    if spec.name not in (*NEURAL, "auto"):
        return _Attachments(vectors)
    if word_vectors := spec.settings.get("vectors"):
        return _Attachments(None, {"vectors": np.fromfile(word_vectors, np.uint8)}, {"vectors": "vectors"})
    packed = _Attachments(vectors)
    for setting in ("encoder", "reader"):
        if spec.settings.get(setting, "none") != "none":
            encoder = hub.fetch(spec.settings[setting], Reporter())
            packed.paths[setting] = folder = f"{setting}/{hub.short_name(encoder.name)}"  # The name decides the prefix.
            packed.files.update(
                {f"{folder}/{file}": np.fromfile(encoder.folder / file, np.uint8) for file in hub.FILES}
            )
    return packed


def _receive(task: Task, run: Run, threads: int, data: Dataset, attached: _Attachments) -> Any:
    settings = {"encoder": "none"} if attached.vectors else {}
    if attached.files:
        folder = received_folder() / hashlib.sha256(run.files.encode()).hexdigest()[:24]
        settings = {setting: str(folder / path) for setting, path in attached.paths.items()}
        unpack_files(attached.files, folder)
    return task(Job(replace(run, model=str(run.spec.with_settings(settings))), data, threads), attached.vectors)
