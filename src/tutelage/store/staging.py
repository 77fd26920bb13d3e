"""Long imports: written in short turns while others use the project, and hidden from them until one last commit."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from time import monotonic, sleep

import filelock

from tutelage.errors import StorageError
from tutelage.store import schema
from tutelage.store.database import Database

TURN_ROWS = 500  # Each dirties a page of the index of the texts' keys, and the commit writes them all twice.
_CROWDED_SECONDS = 15  # After someone else last wanted the database.
_QUIET_SECONDS, _LONGEST_PAUSE_SECONDS = 0.012, 0.15
_ENTRY_GAP = 100_000_000  # Room in the log for the answers that people give meanwhile. The import's come after them.


class Turns:
    """One transaction, with places where it could let others in."""

    def __init__(self, visible_texts: int = 0) -> None:
        self.visible_texts = visible_texts  # Others can answer these meanwhile, so they must wait for the last turn.
        self.first_entry = 0

    @property
    def crowded(self) -> bool:
        return False

    @contextmanager
    def aside(self) -> Iterator[None]:
        """For work that needs no database."""
        yield

    def split(self, count: int, most: int = 5000) -> Iterator[slice]:
        """Parts of so many items, a turn for each."""
        done = 0
        while done < count:
            with self.aside():
                step = TURN_ROWS if self.crowded else most
            yield slice(done, done := done + step)


class _SharedTurns(Turns):
    """While nobody waits, it stays one transaction, which is several times faster."""

    def __init__(self, database: Database, held: ExitStack) -> None:
        super().__init__()
        self._database, self._held = database, held
        self._knock, self._crowded_until = database.last_knock(), 0.0
        self._begin()

    @property
    def crowded(self) -> bool:
        if (knock := self._database.last_knock()) != self._knock:
            self._knock, self._crowded_until = knock, monotonic() + _CROWDED_SECONDS
        return monotonic() < self._crowded_until

    @contextmanager
    def aside(self) -> Iterator[None]:
        if not self.crowded:
            yield
            return
        self._held.close()
        ended = monotonic()
        yield
        self._await_quiet(ended + _LONGEST_PAUSE_SECONDS)
        self._begin()

    def _await_quiet(self, deadline: float) -> None:
        """A request is many transactions, and should not wait for a turn before each."""
        while True:
            knock = self._database.last_knock()
            sleep(_QUIET_SECONDS)
            if knock == self._database.last_knock() or monotonic() > deadline:
                return

    def _begin(self) -> None:
        self.db = self._held.enter_context(self._database.transaction(write=True, staging=True))


class Staging:
    def __init__(self, database: Database) -> None:
        self._database = database

    @contextmanager
    def sole_importer(self) -> Iterator[None]:
        """Wait for any other import to end. The system frees the lock however a process ends."""
        lock = filelock.FileLock(self._database.import_lock)
        try:
            lock.acquire()
        except OSError as error:
            raise StorageError(
                f"Cannot write in {self._database.path.parent}: {error.strerror}. Make it writable, or copy it."
            ) from error
        try:
            self._discard()
            try:
                yield
            except BaseException:
                with suppress(StorageError):  # What is left stays hidden, and goes when there is room to delete it.
                    self._discard()
                raise
        finally:
            lock.release()

    @contextmanager
    def turns(self, rows: int) -> Iterator[Turns]:
        """For the sole importer. Others see all that the block adds, once it has ended, or nothing."""
        if rows <= TURN_ROWS:
            with self._database.transaction(write=True):
                yield Turns()
            return
        with ExitStack() as held:
            turns = _SharedTurns(self._database, held)
            last = {table: _last_id(turns, table) for table in schema.STAGED_TABLES}
            last["answers"] += _ENTRY_GAP
            turns.visible_texts, turns.first_entry = last["texts"], last["answers"] + 1
            turns.db.execute("INSERT INTO settings VALUES ('staged', ?)", (json.dumps(last),))
            yield turns
            turns.db.execute("DELETE FROM settings WHERE key = 'staged'")

    def tidy(self) -> None:
        """Delete what a killed import has left, if there is any and that can be done now."""
        with suppress(OSError, StorageError):  # A lock that is taken is an OSError too.
            if not self._database.in_transaction and self._staged():
                with filelock.FileLock(self._database.import_lock, timeout=0):
                    self._discard()

    def _staged(self) -> dict[str, int] | None:
        with self._database.transaction() as db:
            found = db.execute("SELECT value FROM settings WHERE key = 'staged'").fetchone()
        return json.loads(found[0]) if found else None

    def _discard(self) -> None:
        if not (last := self._staged()):
            return
        # With foreign keys on, deleting an entry would search the whole log for those that replace it.
        with closing(Database(self._database.path.parent, foreign_keys=False)) as database, ExitStack() as held:
            turns = _SharedTurns(database, held)
            for table in schema.STAGED_TABLES:
                top = _last_id(turns, table)
                for part in turns.split(top - last[table]):
                    if table == "answers":  # These never were part of the log.
                        turns.db.execute("DROP TRIGGER answers_no_delete")
                    turns.db.execute(f"DELETE FROM {table} WHERE id > ?", (max(last[table], top - part.stop),))
                    if table == "answers":
                        turns.db.execute(schema.append_only("answers", "delete"))
            turns.db.execute("DELETE FROM settings WHERE key = 'staged'")


def _last_id(turns: _SharedTurns, table: str) -> int:
    return int(turns.db.execute(f"SELECT coalesce(max(id), 0) FROM {table}").fetchone()[0])
