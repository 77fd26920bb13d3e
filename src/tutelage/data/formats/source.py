"""From a path to bytes that can be read more than once."""

import gzip
import hashlib
import os
import shutil
import stat
import sys
import tempfile
import weakref
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from tutelage import limits
from tutelage.errors import InputError
from tutelage.files import digest

STANDARD_INPUT = Path("-")
_CHUNK = 2**20
_CHUNKS_KEPT = 3  # Every guess about a file looks at its start.

Missing = Sequence[str | int | float] | str | int | float | None


@dataclass(frozen=True)
class File:
    """A path, with whatever Tutelage should not guess about it. It can stand wherever a file of texts is named.

    `header` is the number of the line or row that names the columns, or 0 if none does.
    `missing` are cells that mean "unanswered", besides the usual marks such as NA.
    """

    path: str | os.PathLike[str]
    _: KW_ONLY
    format: str | None = None
    sheet: str | int | None = None
    encoding: str | None = None
    separator: str | None = None
    header: int | None = None
    missing: Missing = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "missing", missing_values(self.missing) or None)

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def __str__(self) -> str:
        return os.fspath(self.path)


def as_options(file: File) -> list[str]:
    """What a command needs to read the file in the same way."""
    single = {"from": file.format} | {
        name: getattr(file, name) for name in ("sheet", "encoding", "separator", "header")
    }
    given = [*single.items(), *(("missing", value) for value in missing_values(file.missing))]
    return [f"--{name}={value}" for name, value in given if value is not None]


def missing_values(missing: Missing) -> tuple[str, ...]:
    if isinstance(missing, str | int | float):
        return (str(missing),)
    return () if missing is None else tuple(map(str, missing))


@dataclass
class Blob:
    """Bytes that can be read again and again: a file, a copy of a pipe, or a member of an archive.

    `path` is only its name in messages.
    """

    path: Path
    opener: Callable[[], AbstractContextManager[Any]]
    digest: Callable[[], str] | None = None
    most: int | None = None  # Bytes, if it is unpacked while it is read.
    is_whole_file: bool = False  # Then a pass over its chunks gives the digest too.
    _first_chunks: list[bytes] = field(default_factory=list)
    _is_hashed: bool = False

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        try:
            with self.opener() as stream:
                yield stream
        except (gzip.BadGzipFile, zipfile.BadZipFile, EOFError, zlib.error, NotImplementedError) as error:
            raise InputError(
                f"Cannot read {self.path}: its gzip or zip data is damaged or cut short. Download or compress it again."
            ) from error
        except OSError as error:
            raise unreadable(self.path, error) from error

    @cached_property
    def start(self) -> bytes:
        with self.open() as stream:
            return stream.read(4096)

    def chunks(self) -> Iterator[bytes]:
        size, hashed = 0, hashlib.sha256() if self.is_whole_file and not self._is_hashed else None
        for chunk in self._read_chunks():
            size += len(chunk)
            if self.most is not None and size > self.most:
                raise too_large_unpacked(self.path, self.most)
            if hashed:
                hashed.update(chunk)
            yield chunk
        if hashed:
            self.digest, self._is_hashed = hashed.hexdigest, True

    def _read_chunks(self) -> Iterator[bytes]:
        yield from (kept := self._first_chunks.copy())
        with self.open() as stream:
            if kept:
                stream.seek(sum(map(len, kept)))
            for number, chunk in enumerate(iter(lambda: stream.read(_CHUNK), b""), len(kept)):
                if self.is_whole_file and number == len(self._first_chunks) < _CHUNKS_KEPT:
                    self._first_chunks.append(chunk)
                yield chunk

    def on_disk(self) -> "Blob":
        """Unpacked, for a reader that jumps about."""
        if self.most is None:
            return self
        copy = _spooled(self.path, lambda target: target.writelines(self.chunks()))
        return Blob(self.path, copy.opener, self.digest)


def open_blob(path: Path) -> Blob:
    """Gzip is known by its signature, as browsers unpack without renaming."""
    try:
        if path == STANDARD_INPUT:
            if sys.stdin is None or sys.stdin.isatty():
                raise InputError("Nothing is piped to standard input. Name a file in place of -.")
            blob = _spooled(Path("standard input"), lambda target: shutil.copyfileobj(sys.stdin.buffer, target))
        elif stat.S_ISFIFO(mode := path.stat().st_mode):
            with path.open("rb") as pipe:
                blob = _spooled(path, lambda target: shutil.copyfileobj(pipe, target))
        elif not stat.S_ISREG(mode):
            raise InputError(f"Cannot read {path}: it is not an ordinary file. Name a file.")
        else:
            blob = Blob(path, _Unchanged(path), lambda: digest(path), is_whole_file=True)
    except OSError as error:
        raise unreadable(path, error) from error
    if not blob.start.startswith(b"\x1f\x8b"):
        return blob

    @contextmanager
    def unpacked() -> Iterator[Any]:
        with blob.opener() as packed, gzip.open(packed) as stream:
            yield stream

    with blob.open() as stream:
        return Blob(blob.path, unpacked, blob.digest, most_unpacked(stream.seek(0, os.SEEK_END)))


def most_unpacked(packed: int) -> int:
    return max(limits.UNPACKED_BYTES, limits.UNPACKED_RATIO * packed)


def too_large_unpacked(path: Path, most: int) -> InputError:
    return InputError(
        f"Cannot read {path}: it unpacks to over {most / 1e6:,.0f} MB. Give it as plain CSV or JSON Lines."
    )


def unreadable(path: Path, error: OSError) -> InputError:
    if isinstance(error, FileNotFoundError):
        return InputError(f"Cannot read {path}: there is no such file. Check its name and folder.")
    return InputError(f"Cannot read {path}: {error.strerror or error}. Put that right and try again.")


def bare_name(path: Path) -> str:
    """The file's name without its extension: `tickets.csv.gz` gives `tickets`."""
    return _without_gz(path).stem


def extension(path: Path) -> str:
    return _without_gz(path).suffix.lower()


def _without_gz(path: Path) -> Path:
    return Path(path.stem) if path.suffix.lower() == ".gz" else path


class _Unchanged:
    """Opens a file again and again. What one pass has checked must hold for the next."""

    def __init__(self, path: Path) -> None:
        self._path, self._first = path, _state(path.stat())

    @contextmanager
    def __call__(self) -> Iterator[IO[bytes]]:
        with self._path.open("rb") as stream:
            self._check(stream)
            yield stream
            if not stream.closed:
                self._check(stream)

    def _check(self, stream: IO[bytes]) -> None:
        if _state(os.fstat(stream.fileno())) != self._first:
            raise InputError(f"{self._path} changed while it was read. Wait until it is written, and try again.")


def _state(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_mtime_ns


def _spooled(name: Path, fill: Callable[[IO[bytes]], None]) -> Blob:
    """A copy that only its owner can read, and that lasts as long as anything reads it."""
    descriptor, location = tempfile.mkstemp(prefix="tutelage-")
    copy = Path(location)

    def opener() -> IO[bytes]:
        return copy.open("rb")

    weakref.finalize(opener, copy.unlink, missing_ok=True)
    try:
        with os.fdopen(descriptor, "wb") as target:
            fill(target)
    except OSError as error:
        raise unreadable(name, error) from error
    return Blob(name, opener, lambda: digest(copy))
