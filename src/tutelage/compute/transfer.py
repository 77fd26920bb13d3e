"""Files for a machine that shares no disk with this one. They travel as arrays, which Ray does not copy."""

from functools import cache
from pathlib import Path

import numpy as np

from tutelage.files import new_file, user_cache
from tutelage.store.caches import claim

Files = dict[str, np.ndarray]  # By relative path.


def pack_files(folder: Path, pattern: str) -> Files:
    found = (file for file in folder.glob(pattern) if file.is_file())
    return {file.relative_to(folder).as_posix(): np.fromfile(file, np.uint8) for file in found}


def unpack_files(files: Files, folder: Path) -> None:
    """Those that are there already stay as they are."""
    for path, content in files.items():
        if not (folder / path).exists():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            with new_file(folder / path) as stream:
                stream.write(content.data)


def received_folder() -> Path:
    """Where a node keeps files for later tasks."""
    return _claimed(user_cache() / "received")


@cache
def _claimed(folder: Path) -> Path:
    claim(_claimed, [folder], may_start_again=True)  # Nothing clears it away while this process lives.
    return folder
