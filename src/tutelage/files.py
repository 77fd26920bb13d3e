"""Files and folders that appear whole or not at all: write, sync, rename."""

import hashlib
import json
import os
import secrets
import shutil
import time
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

import platformdirs

from tutelage.errors import NO_ROOM, InputError, StorageError


def check_creatable(path: Path) -> None:
    if not path.absolute().parent.is_dir():
        raise InputError(f"Cannot write {path}: the folder {path.parent} does not exist. Create it first.")
    if not os.access(path.absolute().parent, os.W_OK):
        raise InputError(f"Cannot write {path}: the folder {path.parent} is read-only. Choose another place.")


def check_replaceable(path: Path) -> None:
    if path.exists() and not path.is_file():
        raise InputError(f"Cannot write {path}: it is not an ordinary file. Name a file.")


@contextmanager
def new_file(path: Path, *, keep: bool = False) -> Iterator[BinaryIO]:
    """Yield a file that replaces `path` once the block ends without an error.

    With `keep`, one that cannot take its place is left under another name, which the error gives.
    """
    check_replaceable(path)
    path = path.resolve() if path.is_symlink() else path
    with _draft(path) as draft:
        with draft.open("xb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if path.is_file():
            shutil.copymode(path, draft)
        try:
            _replace(draft, path)
        except PermissionError:
            if not keep:
                raise
            names = (path.with_stem(f"{path.stem} ({number})") for number in count(2))
            draft.rename(kept := next(name for name in names if not name.exists()))
            raise StorageError(
                f"Cannot replace {path}, which may be open in another program. The new file is {kept}."
            ) from None


def _replace(draft: Path, path: Path) -> None:
    """Windows refuses while any program has either file open, as a virus scanner does for a moment."""
    for pause in (0.05, 0.2, 0.75):
        with suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(pause)
    draft.replace(path)


def write_json(path: Path, value: object, indent: int | None = None) -> None:
    """Any missing folders are made too."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with new_file(path) as stream:
        stream.write(json.dumps(value, indent=indent).encode())


@contextmanager
def new_folder(path: Path, *, replace: bool = False) -> Iterator[Path]:
    """Yield an empty folder that becomes `path` once the block ends without an error."""
    with _draft(path) as draft:
        draft.mkdir()
        yield draft
        for file in draft.rglob("*"):
            if file.is_dir():
                _sync_folder(file)
                continue
            with file.open("rb+" if os.name == "nt" else "rb") as stream:
                os.fsync(stream.fileno())
        _sync_folder(draft)
        if replace and path.exists():
            former = path.rename(draft.with_suffix(".old"))
            try:
                draft.rename(path)
            except BaseException:
                former.rename(path)
                raise
            shutil.rmtree(former, ignore_errors=True)
        else:
            if path.is_dir():
                path.rmdir()
            draft.rename(path)


@contextmanager
def _draft(path: Path) -> Iterator[Path]:
    check_creatable(path)
    draft = path.absolute().with_name(f".tutelage-{secrets.token_hex(6)}.tmp")
    try:
        yield draft
        _sync_folder(draft.parent)
    except OSError as error:
        way_out = "Make room on the disk," if error.errno in NO_ROOM else "Put that right"
        raise StorageError(f"Cannot write {path}: {error.strerror or error}. {way_out} and try again.") from error
    except StorageError as error:  # The draft is about to go, so its name would mean nothing.
        raise StorageError(str(error).replace(str(draft), str(path))) from error
    finally:
        if draft.is_dir():
            shutil.rmtree(draft, ignore_errors=True)
        else:
            draft.unlink(missing_ok=True)


def sweep_drafts(folder: Path) -> None:
    """Delete what killed processes left there. An hour is longer than any live one takes."""
    for draft in folder.glob(".tutelage-*.tmp"):
        with suppress(OSError):
            if time.time() - draft.stat().st_mtime > 3600:
                shutil.rmtree(draft) if draft.is_dir() else draft.unlink()


def _sync_folder(folder: Path) -> None:
    if os.name == "nt":  # Windows cannot open a folder, and its renames need no such step.
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def digest(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the name.") from error


def read_toml(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}. Check the name.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is not TOML in UTF-8: {error}. Correct it.") from None


def with_home(name: str) -> Path:
    """A path with `~` expanded. Unlike `Path.expanduser`, this takes a file that is simply called `~notes`."""
    return Path(os.path.expanduser(name))  # noqa: PTH111


def printable_name(path: Path) -> str:
    """A file's name as text that can be stored, even if its bytes are not UTF-8."""
    return os.fsencode(path.name).decode(errors="replace")


def user_cache() -> Path:
    """The folder for what is cached outside projects."""
    folder = Path(os.environ.get("TUTELAGE_CACHE") or platformdirs.user_cache_dir("tutelage"))
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise StorageError(
            f"Cannot make the cache folder {folder}: {error.strerror}. Set TUTELAGE_CACHE to a writable folder."
        ) from error
    return folder
