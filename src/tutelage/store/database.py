"""A durable connection to `project.db`, shared safely between threads."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any

from tutelage.errors import InputError, StorageError
from tutelage.store import schema

FILE_NAME = "project.db"
_LOCK_WAIT_SECONDS = 30
_POLL_SECONDS = 0.002  # SQLite's own waiting backs off to 100 ms, and would miss the pauses of an import.
_CACHE_KIB = 128_000  # An import writes all over the index of the texts' keys.
_IS_STAGED = "SELECT EXISTS (SELECT 1 FROM settings WHERE key = 'staged'), EXISTS (SELECT 1 FROM temp.sqlite_master)"


class Database:
    """It uses the rollback journal: many SQLite releases can corrupt a write-ahead log that two connections write."""

    def __init__(self, folder: Path, *, create: bool = False, foreign_keys: bool = True) -> None:
        self.path = folder.absolute() / FILE_NAME
        self.import_lock = self.path.with_name("import.lock")
        if not create and not self.path.is_file():
            problem = "is not a Tutelage project" if folder.exists() else "does not exist"
            raise InputError(f"{folder} {problem}. Name a project folder, or make one with `tutelage label FILE`.")
        self._lock, self.transactions = threading.RLock(), 0
        with self._plain_errors():
            self._connection = sqlite3.connect(self.path, timeout=0, isolation_level=None, check_same_thread=False)
            try:
                self._prepare(create, foreign_keys)
            except BaseException:
                self.close()
                raise

    def _prepare(self, create: bool, foreign_keys: bool) -> None:
        # EXTRA also syncs the journal's removal, which is the moment of commit. macOS syncs only with fullfsync.
        for pragma in ("synchronous = EXTRA", "fullfsync = ON", "trusted_schema = OFF", f"cache_size = -{_CACHE_KIB}"):
            self._patiently(f"PRAGMA {pragma}")
        self._patiently(f"PRAGMA foreign_keys = {int(foreign_keys)}")
        if create:
            self._connection.executescript(schema.CREATE)
        self._check_whole()
        if self._patiently("PRAGMA application_id")[0][0] != schema.APPLICATION_ID:
            raise InputError(f"{self.path} is not a Tutelage database. Name a project folder.")
        version = self._patiently("PRAGMA user_version")[0][0]
        if version > schema.FORMAT_VERSION:
            raise InputError(
                f"{self.path.parent} has format {version}, and this Tutelage reads up to {schema.FORMAT_VERSION}. "
                "Upgrade Tutelage to open it."
            )
        if version < schema.FORMAT_VERSION:
            self._upgrade()

    def _check_whole(self) -> None:
        """SQLite takes an empty file for a new one, and fills a last page that is cut short with zeros."""
        self._connection.execute("BEGIN")  # So that nobody writes between the count and the measuring.
        [(pages,)], [(page_size,)] = self._patiently("PRAGMA page_count"), self._patiently("PRAGMA page_size")
        size = self.path.stat().st_size
        self._connection.execute("COMMIT")
        if size < max(1, pages) * page_size:
            raise sqlite3.DatabaseError("its end is missing")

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
    def transaction(self, *, write: bool = False, staging: bool = False) -> Iterator[sqlite3.Connection]:
        """All or nothing, and on disk when the outermost block ends. An inner block joins the outer one.

        Only with `staging` does it see what an unfinished import has written.
        """
        while not self._lock.acquire(timeout=0.1):
            self._knock()
        try:
            with self._plain_errors():
                if self._connection.in_transaction:
                    yield self._connection
                    return
                self._patiently("BEGIN IMMEDIATE" if write else "BEGIN")
                self.transactions += 1
                try:
                    [(staged, hidden)] = self._patiently(_IS_STAGED)
                    if staged and not staging:
                        self._knock()
                    if (staged and not staging) != hidden:
                        for name, view in schema.HIDING_VIEWS.items():
                            self._connection.execute(f"DROP VIEW temp.{name}" if hidden else view)
                    yield self._connection
                    self._patiently("COMMIT")
                finally:
                    if self._connection.in_transaction:
                        self._connection.execute("ROLLBACK")
        finally:
            self._lock.release()

    def _patiently(self, statement: str) -> list[Any]:
        """For the statements that take a lock on the file."""
        deadline = time.monotonic() + _LOCK_WAIT_SECONDS
        while True:
            try:
                return self._connection.execute(statement).fetchall()
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
            self._knock()
            time.sleep(_POLL_SECONDS)

    def _knock(self) -> None:
        """Tell any import, in any process, that someone else wants the database."""
        with suppress(OSError):
            os.utime(self.import_lock)

    @property
    def in_transaction(self) -> bool:
        """Whether this thread is."""
        with self._lock:
            return self._connection.in_transaction

    def last_knock(self) -> int:
        with suppress(OSError):
            return self.import_lock.stat().st_mtime_ns
        return 0

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            if "is a view" in str(error) or "UPSERT a view" in str(error):
                raise StorageError(
                    f"Texts are being added to {self.path.parent}, and its files and questions cannot change "
                    "meanwhile. Try again when `tutelage add` has ended."
                ) from error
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
