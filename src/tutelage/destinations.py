"""Where a user may have something written: never over an input, and never into a project's own files.

Every path that a user names for a result is checked here, before any long work.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from tutelage.errors import InputError
from tutelage.files import check_creatable, check_replaceable

_DATABASE = "project.db"
_PROJECT_PARTS = re.compile(r"project\.db.*|.*\.lock|models|cache", re.IGNORECASE)
# Neither a model nor a folder of texts is read from such files, so results can lie among theirs.
_RESULT_SUFFIXES = {".csv", ".tsv", ".jsonl", ".xlsx", ".parquet", ".html"}


def check_place(path: Path) -> None:
    """For any file or folder: it can be created, and is no part of a project."""
    check_creatable(path)
    for place in (Path(os.path.realpath(path.parent), path.name), Path(os.path.realpath(path))):
        if place.name.lower() == _DATABASE:
            raise InputError(f"{path} is where a project keeps its answers. Choose another name.")
        for part in (place, *place.parents):
            if _PROJECT_PARTS.fullmatch(part.name) and _is_project(part.parent):
                raise InputError(f"{path} is among the files of the project {part.parent}. Choose another place.")


def check_file(path: Path, inputs: Iterable[object] = ()) -> None:
    """For a file that replaces any earlier one. `inputs` are the files and folders that it is made from."""
    check_place(path)
    check_replaceable(path)
    for source in inputs:
        if is_input(path, source):
            raise InputError(f"Writing {path} would destroy what is read from {source}. Choose another name.")


def check_report(path: Path, inputs: Iterable[object]) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report is a web page, so {path} must end in .html. For JSON, use --json.")
    check_file(path, inputs)


def check_new_folder(folder: Path) -> None:
    """For a folder that must not exist yet, or be empty."""
    if folder.is_symlink() or (
        folder.exists() and (not folder.is_dir() or any(folder.iterdir()) or folder.samefile("."))
    ):
        raise InputError(f"{folder} already exists. Choose a new folder.")
    check_place(folder)


def check_results_folder(folder: Path, names: Iterable[str], inputs: Iterable[object]) -> None:
    """For a folder that may hold earlier results. `names` are the files that will be written in it."""
    if not folder.exists():
        check_place(folder)
    elif not folder.is_dir():
        raise InputError(f"{folder} is a file. Give -o a folder for the results.")
    elif _is_project(folder):
        raise InputError(f"{folder} is a project. Give -o another folder for the results.")
    else:
        inputs = list(inputs)
        for name in names:
            check_file(folder / name, inputs)


def is_input(path: Path, source: object) -> bool:
    """Whether `path` is the file `source`, or one that is read from that folder, by whatever name or link."""
    if not isinstance(source, str | os.PathLike):  # A frame, or a model in memory.
        return False
    with suppress(OSError):
        if not Path(source).is_dir():
            return path.samefile(source)
        if path.stat().st_nlink > 1 or path.resolve().is_relative_to(Path(source).resolve()):
            return any(file.is_file() and path.samefile(file) for file in _read_from(Path(source)))
    return False


def _read_from(folder: Path) -> Iterator[Path]:
    if _is_project(folder):
        return (file for file in folder.rglob("*") if _PROJECT_PARTS.fullmatch(file.relative_to(folder).parts[0]))
    return (file for file in folder.rglob("*") if file.suffix.lower() not in _RESULT_SUFFIXES)


def _is_project(folder: Path) -> bool:
    return (folder / _DATABASE).is_file()
