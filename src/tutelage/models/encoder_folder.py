"""The pretrained encoders inside a saved model, so that it needs no download."""

import os
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tutelage.features.encoders import hub
from tutelage.features.encoders.encoder import Encoder
from tutelage.features.vectors import VectorSource
from tutelage.progress import Reporter

FOLDER = "encoders"


def copy(encoders: list[hub.EncoderFiles], model: Path) -> None:
    for files in encoders:
        (folder := model / FOLDER / files.revision).mkdir(parents=True)
        for name in hub.FILES:
            # Downloaded weights never change, so they can be shared at no cost in disk. A user's own might.
            if name == hub.WEIGHTS and not Path(files.name).is_absolute() and os.name != "nt":
                with suppress(OSError):
                    (folder / name).hardlink_to((files.folder / name).resolve())
                    continue
            shutil.copyfile(files.folder / name, folder / name)


def are_ours(model: Path) -> bool:
    inside = (path.relative_to(model / FOLDER) for path in (model / FOLDER).rglob("*") if not path.is_dir())
    return all(path.name == ".DS_Store" or (len(path.parts) == 2 and path.name in hub.FILES) for path in inside)


@dataclass(frozen=True)
class EncoderFolder:
    """Finds the encoders that a saved model names: inside it, or else where it was trained from."""

    model: Path
    cache: Path | None
    reporter: Reporter
    remember: bool

    def files(self, stored: dict[str, Any]) -> hub.EncoderFiles:
        name, revision = stored["name"], stored["revision"]
        if not re.fullmatch(r"\w+", revision, re.ASCII):
            raise ValueError("an encoder's revision is not a hash")
        folder = self.model.absolute() / FOLDER / revision
        prefix = stored.get("prefix", hub.prefix_for(Path(name).name))  # Not all stored models record it.
        if all((folder / file).is_file() for file in hub.FILES):
            return hub.EncoderFiles(name, revision, folder, prefix)
        fetched = hub.fetch(name, self.reporter, revision, way_out="This copy of the model does not hold it.")
        return replace(fetched, prefix=prefix)

    def embeddings(self, kind: type[Encoder], stored: dict[str, Any]) -> VectorSource:
        encoder = kind(self.files(stored), self.reporter)
        return VectorSource(encoder, self.cache if self.remember else None, self.reporter, may_store=self.remember)
