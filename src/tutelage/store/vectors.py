"""Encoder features on disk, by text. The file can be deleted at any time: it is only a cache."""

import sqlite3
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import TypeVar

import numpy as np

from tutelage.errors import StorageError

_Result = TypeVar("_Result")
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class BlobCache:
    """Each call opens the file anew, so threads and processes can share it and a deleted file simply starts again."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def has(self, keys: Sequence[bytes]) -> np.ndarray:
        return np.array([found is not None for found in self._select("1", keys)], dtype=bool)

    def read(self, keys: Sequence[bytes]) -> list[bytes | None]:
        return self._select("vector", keys)

    def write(self, blobs: Iterable[tuple[bytes, bytes]]) -> None:
        """A key that is stored already keeps its value."""
        rows = list(blobs)
        self._run(lambda db: db.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows), "BEGIN IMMEDIATE")

    def _select(self, column: str, keys: Sequence[bytes]) -> list[bytes | None]:
        def select(db: sqlite3.Connection) -> list[bytes | None]:
            found: dict[bytes, bytes] = {}
            for page in (keys[start : start + 500] for start in range(0, len(keys), 500)):
                found.update(
                    db.execute(f"SELECT key, {column} FROM vectors WHERE key IN ({','.join('?' * len(page))})", page)
                )
            return [found.get(key) for key in keys]

        return self._run(select) if keys and self.path.exists() else [None] * len(keys)

    def _run(self, work: Callable[[sqlite3.Connection], _Result], begin: str = "BEGIN") -> _Result:
        try:
            try:
                return self._attempt(work, begin)
            except sqlite3.DatabaseError as error:
                if error.sqlite_errorcode & 0xFF in _DAMAGED:
                    self.path.unlink(missing_ok=True)
                return self._attempt(work, begin)  # Also right if the file was deleted while in use.
        except (OSError, sqlite3.DatabaseError) as error:
            raise StorageError(
                f"Cannot use the cache {self.path}: {error}. Check that the disk has room and the folder is writable."
            ) from error

    def _attempt(self, work: Callable[[sqlite3.Connection], _Result], begin: str) -> _Result:
        self.path.parent.mkdir(exist_ok=True)
        with closing(sqlite3.connect(self.path, timeout=30, isolation_level=None)) as db:
            db.execute("PRAGMA synchronous = NORMAL")
            db.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB NOT NULL UNIQUE, vector BLOB NOT NULL)")
            db.execute(begin)
            result = work(db)
            db.execute("COMMIT")
            return result


class VectorCache(BlobCache):
    """Vectors of one width, in half precision."""

    def __init__(self, path: Path, width: int) -> None:
        super().__init__(path)
        self.width = width

    def get(self, keys: Sequence[bytes]) -> tuple[np.ndarray, np.ndarray]:
        """The vectors, and which of them were found. The others are zero."""
        vectors, found = np.zeros((len(keys), self.width), dtype=np.float16), np.zeros(len(keys), dtype=bool)
        for start in range(0, len(keys), 2000):  # All blobs at once would double the memory.
            for row, blob in enumerate(self.read(keys[start : start + 2000]), start):
                if blob is not None:
                    vectors[row], found[row] = np.frombuffer(blob, dtype="<f2"), True
        return vectors, found

    def put(self, keys: Sequence[bytes], vectors: np.ndarray) -> None:
        self.write((key, vector.tobytes()) for key, vector in zip(keys, vectors.astype("<f2"), strict=True))
