"""Encoder features on disk, by text. The file can be deleted at any time: it is only a cache."""

import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import TypeVar

import numpy as np

from tutelage.errors import StorageError

_Result = TypeVar("_Result")
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class VectorCache:
    """Each call opens the file anew, so threads and processes can share it and a deleted file simply starts again."""

    def __init__(self, path: Path, width: int) -> None:
        self.path = path
        self.width = width

    def has(self, keys: Sequence[bytes]) -> np.ndarray:
        def look(db: sqlite3.Connection) -> list[bool]:
            return [db.execute("SELECT 1 FROM vectors WHERE key = ?", (key,)).fetchone() is not None for key in keys]

        return np.array(self._run(look), dtype=bool)

    def get(self, keys: Sequence[bytes]) -> tuple[np.ndarray, np.ndarray]:
        """The vectors, and which of them were found. The others are zero."""

        def read(db: sqlite3.Connection) -> tuple[np.ndarray, np.ndarray]:
            vectors, found = np.zeros((len(keys), self.width), dtype=np.float16), np.zeros(len(keys), dtype=bool)
            for row, key in enumerate(keys):
                stored = db.execute("SELECT vector FROM vectors WHERE key = ?", (key,)).fetchone()
                if stored:
                    vectors[row], found[row] = np.frombuffer(stored[0], dtype="<f2"), True
            return vectors, found

        return self._run(read)

    def put(self, keys: Sequence[bytes], vectors: np.ndarray) -> None:
        blobs = [(key, vector.tobytes()) for key, vector in zip(keys, vectors.astype("<f2"), strict=True)]
        self._run(lambda db: db.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", blobs), "BEGIN IMMEDIATE")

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
