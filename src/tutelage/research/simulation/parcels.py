"""What a run needs beside its texts, packed for a machine that shares no disk and may reach no hub."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from tutelage.features.embeddings import open_embeddings
from tutelage.features.encoders import hub
from tutelage.features.encoders.encoder import EncoderInfo
from tutelage.files import new_file, user_cache
from tutelage.models.recipes import FAST, NEURAL
from tutelage.progress import Reporter
from tutelage.research.simulation.runs import Job


@dataclass
class GivenVectors:
    """The fast model's encoder features, made once by the sender. Encoding again elsewhere would round otherwise."""

    info: EncoderInfo
    rows: dict[str, int]
    table: np.ndarray

    def prepare(self, texts: Sequence[str]) -> None:
        pass

    def vectors(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        return self.table[[self.rows[text] for text in texts]], np.ones(len(texts), dtype=bool)


@dataclass(frozen=True)
class Parcel:
    """`files` are by path within the parcel, and `settings` the model's settings that name such a path."""

    vectors: GivenVectors | None = None
    files: dict[str, np.ndarray] = field(default_factory=dict)
    settings: dict[str, str] = field(default_factory=dict)

    @classmethod
    def pack(cls, job: Job) -> "Parcel":
        spec, given = job.run.spec, None
        if spec.name in FAST and (source := open_embeddings(spec.settings["encoder"], [], Reporter())):
            rows = {text: row for row, text in enumerate(dict.fromkeys(job.data.everything_to_encode))}
            given = GivenVectors(source.info, rows, source.vectors(list(rows))[0])
        if spec.name not in (*NEURAL, "auto"):
            return cls(given)
        if vectors := spec.settings.get("vectors"):
            return cls(None, {"vectors": np.fromfile(vectors, np.uint8)}, {"vectors": "vectors"})
        files: dict[str, np.ndarray] = {}
        settings = {}
        for setting in ("encoder", "reader"):
            if spec.settings.get(setting, "none") != "none":
                encoder = hub.fetch(spec.settings[setting], Reporter())
                settings[setting] = folder = f"{setting}/{Path(encoder.name).name}"  # The name decides the prefix.
                files |= {f"{folder}/{file}": np.fromfile(encoder.folder / file, np.uint8) for file in hub.FILES}
        return cls(given, files, settings)

    def unpack(self, job: Job) -> Job:
        """The job as it is to be carried out here."""
        spec = job.run.spec
        settings = {"encoder": "none"} if self.vectors else {}
        if self.files:
            folder = user_cache() / "received" / hashlib.sha256(job.run.files.encode()).hexdigest()[:24]
            settings = {setting: str(folder / path) for setting, path in self.settings.items()}
            write_missing(folder, self.files)
        return replace(job, run=replace(job.run, model=str(replace(spec, settings=spec.settings | settings))))


def write_missing(folder: Path, files: dict[str, np.ndarray]) -> None:
    for path, content in files.items():
        if not (folder / path).exists():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            with new_file(folder / path) as stream:
                stream.write(content.data)
