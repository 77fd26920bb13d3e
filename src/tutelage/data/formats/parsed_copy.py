"""Parse a file only once, however often its rows are gone through."""

import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import chain, islice
from typing import Any

from pydantic_core import from_json, to_json

Rows = Callable[[], Iterator[Any]]

_wanted = ContextVar("parsed_copy", default=False)
_BATCH_ROWS, _BYTES_IN_MEMORY = 100, 2**21


@contextmanager
def keeping_copies(wanted: bool) -> Iterator[None]:
    """Whether the files read in this block are copied. A copy takes about as much temporary space as its file."""
    token = _wanted.set(wanted)
    try:
        yield
    finally:
        _wanted.reset(token)


def parsed_once(rows: Rows) -> Rows:
    """The same rows, which must be JSON values. After one whole pass they come from a copy, where that is wanted."""
    return _Copy(rows) if _wanted.get() else rows


class _Copy:
    def __init__(self, rows: Rows) -> None:
        self._rows, self._lock = rows, threading.Lock()
        self._file = tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115 (it lasts as long as the table)
        weakref.finalize(self, self._file.close)
        self._batches: list[tuple[int, int]] | None = None  # Where each starts, and its size.

    def __call__(self) -> Iterator[Any]:
        return chain.from_iterable(self._write() if self._batches is None else map(self._read, self._batches))

    def _write(self) -> Iterator[list[Any]]:
        rows, batches = self._rows(), []
        while batch := list(islice(rows, _BATCH_ROWS)):
            with self._lock:
                batches.append((self._file.seek(0, 2), self._file.write(to_json(batch))))
            yield batch
        self._batches = batches

    def _read(self, batch: tuple[int, int]) -> Any:
        with self._lock:
            self._file.seek(batch[0])
            return from_json(self._file.read(batch[1]), cache_strings="keys")
