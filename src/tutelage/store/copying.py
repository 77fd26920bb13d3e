"""Copy a database that is in use. SQLite's own backup would hold up every answer, or start again after each."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path
from typing import Any

from tutelage.errors import StorageError
from tutelage.progress import Reporter
from tutelage.store.database import Database

_GROWING = ("texts", "rows", "actions", "answers", "guesses")  # New rows come last, so their last ids fix a moment.
# These are small, and read at that moment.
_BEFORE, _AFTER = ("settings", "sources", "questions", "labels", "guessers"), ("notes", "people")
_PAGE_SECONDS = 0.01


def copy_database(source: Database, folder: Path, reporter: Reporter) -> None:
    """Write into the folder what the source holds now."""
    with source.transaction() as db:
        small = {table: db.execute(f"SELECT * FROM {table}").fetchall() for table in (*_BEFORE, *_AFTER)}
        last = {table: db.execute(f"SELECT coalesce(max(id), 0) FROM {table}").fetchone()[0] for table in _GROWING}
    small["settings"] = [(key, value) for key, value in small["settings"] if key != "staged"]
    with closing(Database(folder, create=True)) as target, target.transaction(write=True) as copy:
        copy.execute("PRAGMA defer_foreign_keys = ON")  # A label may have been merged into a later one.
        for table in _BEFORE:
            _insert(copy, table, small[table])
        for table in _GROWING:
            done = 0
            while page := _page(source, table, done, last[table]):
                _insert(copy, table, page)
                done = page[-1][0]
                reporter.progress(f"Copying {table}", done, last[table])
                _check_same_texts(source, small["sources"])
        _check_same_texts(source, small["sources"])
        for table in _AFTER:
            _insert(copy, table, small[table])


def _page(source: Database, table: str, done: int, last: int) -> list[Any]:
    """As many rows as can be read in a moment, whatever their size."""
    query = f"SELECT * FROM main.{table} WHERE id > ? AND id <= ? ORDER BY id"
    with source.transaction() as db, closing(db.execute(query, (done, last))) as found:
        page, end = found.fetchmany(20), time.monotonic() + _PAGE_SECONDS
        while time.monotonic() < end and (more := found.fetchmany(20)):
            page += more
    return page


def _insert(copy: sqlite3.Connection, table: str, rows: list[Any]) -> None:
    if rows:
        copy.executemany(f"INSERT INTO {table} VALUES ({','.join('?' * len(rows[0]))})", rows)


def _check_same_texts(source: Database, files: list[Any]) -> None:
    """Setting a project up with another text column is the one thing that replaces texts."""
    with source.transaction() as db:
        if db.execute("SELECT * FROM sources").fetchall()[: len(files)] != files:
            raise StorageError(f"{source.path.parent} got another text column while it was copied. Try again.")
