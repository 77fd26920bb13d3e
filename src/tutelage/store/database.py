"""A durable connection to `project.db`, shared safely between threads."""

import os
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path

from tutelage.errors import InputError, StorageError
from tutelage.store import schema

FILE_NAME = "project.db"
_LOCK_WAIT_SECONDS = 30
_CACHE_KIB = 128_000  # An import writes all over the index of the texts' keys.


class Database:
    """It uses the rollback journal: many SQLite releases can corrupt a write-ahead log that two connections write."""

    def __init__(self, folder: Path, *, create: bool = False) -> None:
        self.path = folder.absolute() / FILE_NAME
        if not create and not self.path.is_file():
            problem = "is not a Tutelage project" if folder.exists() else "does not exist"
            raise InputError(f"{folder} {problem}. Name a project folder, or make one with `tutelage label FILE`.")
        self._lock = threading.RLock()
        with self._plain_errors():
            self._connection = sqlite3.connect(
                self.path, timeout=_LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False
            )
            try:
                self._prepare(create)
            except BaseException:
                self.close()
                raise

    def _prepare(self, create: bool) -> None:
        # EXTRA also syncs the journal's removal, which is the moment of commit. macOS syncs only with fullfsync.
        for pragma in ("synchronous = EXTRA", "fullfsync = ON", "foreign_keys = ON", "trusted_schema = OFF"):
            self._connection.execute(f"PRAGMA {pragma}")
        self._connection.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
        if create:
            self._connection.executescript(schema.CREATE)
        if self._connection.execute("PRAGMA application_id").fetchone()[0] != schema.APPLICATION_ID:
            raise InputError(f"{self.path} is not a Tutelage database. Name a project folder.")
        version = self._connection.execute("PRAGMA user_version").fetchone()[0]
        if version > schema.FORMAT_VERSION:
            raise InputError(
                f"{self.path.parent} has format {version}, and this Tutelage reads up to {schema.FORMAT_VERSION}. "
                "Upgrade Tutelage to open it."
            )
        if version < schema.FORMAT_VERSION:
            self._upgrade()

    def _upgrade(self) -> None:
        """In one transaction. A project that cannot be written is upgraded in memory, for reading."""
        if read_only := not (os.access(self.path, os.W_OK) and os.access(self.path.parent, os.W_OK)):
            copy = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
            with closing(self._connection):
                self._connection.backup(copy)
            self._connection = copy
        with self.transaction(write=True) as db:
            for version in range(db.execute("PRAGMA user_version").fetchone()[0], schema.FORMAT_VERSION):
                for statement in (*schema.MIGRATIONS[version], f"PRAGMA user_version = {version + 1}"):
                    db.execute(statement)
        self._connection.execute(f"PRAGMA query_only = {int(read_only)}")

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        """All or nothing, and on disk when the outermost block ends. An inner block joins the outer one."""
        with self._lock, self._plain_errors():
            if self._connection.in_transaction:
                yield self._connection
                return
            self._connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            try:
                yield self._connection
                self._connection.execute("COMMIT")
            finally:
                if self._connection.in_transaction:
                    self._connection.execute("ROLLBACK")

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise StorageError(
                f"Cannot use {self.path}: {error}. Check that the disk has room, that the folder is still there and "
                "writable, and that no other program holds it."
            ) from error
        except sqlite3.DatabaseError as error:
            if type(error) is not sqlite3.DatabaseError:  # Its other subclasses mean a fault of ours.
                raise
            raise StorageError(f"{self.path} is damaged: {error}. Restore it from a copy.") from error

    def close(self) -> None:
        with self._lock:
            self._connection.close()


def insert_many(db: sqlite3.Connection, start: str, rows: Sequence[Sequence[object]], end: str = "") -> int:
    """One statement for all rows takes half the time of one for each. Returns how many were inserted."""
    if not rows:
        return 0
    values = ",".join([f"({','.join('?' * len(rows[0]))})"] * len(rows))
    return db.execute(f"{start} VALUES {values} {end}", list(chain.from_iterable(rows))).rowcount
