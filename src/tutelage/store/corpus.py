"""A project's files, rows and distinct texts."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

from pydantic_core import to_json

from tutelage.errors import InputError, listing, quote
from tutelage.store.database import Database, insert_many
from tutelage.texts import column_named, text_columns, text_of

NewRow = tuple[dict[str, Any], str, bytes]  # Its cells, its text and that text's key.

_PAGE_IDS = 2000
# `main` skips the view that hides an unfinished import: its bound on the id would make each page scan to the end.
_COLUMN = """
SELECT text_id, coalesce((
    SELECT CASE WHEN type IN ('true', 'false') THEN type ELSE trim(value) END FROM json_each(cells) WHERE key = ?
), '') FROM main.rows WHERE text_id IS NOT NULL AND id > ? AND id <= ? ORDER BY id
"""
_COPIES = """
SELECT text_id, count(*) FROM rows WHERE +id <= ? AND text_id > ? AND text_id <= ? GROUP BY 1 HAVING count(*) > 1
"""
_CONTEXT = """
SELECT texts.id, text, cells, source_id, (SELECT count(*) FROM rows WHERE text_id = texts.id)
FROM texts CROSS JOIN rows ON rows.id = (SELECT min(id) FROM rows WHERE text_id = texts.id)
WHERE texts.id IN (SELECT value FROM json_each(?))
"""
_PAGE = """
SELECT rows.id, source_id, text_id, cells, text FROM rows LEFT JOIN texts ON texts.id = text_id
WHERE rows.id > :done AND rows.id <= :last AND (:source IS NULL OR source_id = :source) ORDER BY rows.id LIMIT 2000
"""


@dataclass(frozen=True)
class Source:
    id: int
    name: str
    columns: list[str]
    text_column: str
    digest: str

    @cached_property
    def text_columns(self) -> list[str]:
        return text_columns(self.columns, self.text_column)


@dataclass(slots=True)
class Row:
    source: Source
    text_id: int | None
    cells: dict[str, Any]

    @property
    def text(self) -> str:
        return text_of(self.cells, self.source.text_columns)


class Corpus:
    def __init__(self, database: Database) -> None:
        self._transaction = database.transaction

    def sources(self) -> list[Source]:
        with self._transaction() as db:
            found = db.execute("SELECT id, name, columns, text_column, digest FROM sources ORDER BY id").fetchall()
        return [Source(id_, name, json.loads(columns), *rest) for id_, name, columns, *rest in found]

    def add_source(self, name: str, columns: list[str], text_column: str, digest: str) -> Source:
        with self._transaction(write=True) as db:
            added = db.execute(
                "INSERT INTO sources (name, columns, text_column, digest) VALUES (?, ?, ?, ?)",
                (name, json.dumps(columns), text_column, digest),
            )
        return Source(added.lastrowid or 0, name, columns, text_column, digest)

    def add_rows(self, source: Source, rows: Sequence[NewRow]) -> list[int | None]:
        """Store some rows, and return their texts' ids."""
        keyed = [(key, text) for _, text, key in rows if text]
        with self._transaction(write=True) as db:
            first = self.size() + 1
            all_new = insert_many(db, "INSERT OR IGNORE INTO texts (key, text)", keyed) == len(keyed)
            stored = (
                (first + at, text)
                if all_new
                else db.execute("SELECT id, text FROM texts WHERE key = ?", (key,)).fetchone()
                for at, (key, text) in enumerate(keyed)
            )
            values, column = [], source.text_column
            for cells, text, _ in rows:
                text_id, kept = next(stored) if text else (None, None)
                if text and cells.get(column) == kept:
                    cells = cells.copy()
                    del cells[column]
                values.append((source.id, text_id, to_json(cells).decode()))
            insert_many(db, "INSERT OR FAIL INTO rows (source_id, text_id, cells)", values)
        return [text_id for _, text_id, _ in values]

    def row_ids(self, source: Source) -> list[tuple[int, int]]:
        """For each of its rows, the id and that of its text or 0."""
        query = "SELECT id, coalesce(text_id, 0) FROM main.rows WHERE source_id = ? AND id > ? AND id <= ? ORDER BY id"
        return list(self._paged(query, self.counts()["rows"], source.id))

    def add_columns(
        self, sources: Sequence[Source], columns: Sequence[str], rows: Iterable[tuple[int, dict[str, Any]]]
    ) -> None:
        """Give the sources those columns that they lack, and their rows, by id, the cells in them."""
        lacking = {source.id: [name for name in columns if name not in source.columns] for source in sources}
        with self._transaction(write=True) as db:
            for source in sources:
                widened = json.dumps(list(dict.fromkeys([*columns, *source.columns])))
                db.execute("UPDATE sources SET columns = ? WHERE id = ?", (widened, source.id))
            for row_id, cells in rows:
                source_id, stored = db.execute("SELECT source_id, cells FROM rows WHERE id = ?", (row_id,)).fetchone()
                gained = {name: cells[name] for name in lacking[source_id] if name in cells}
                db.execute(
                    "UPDATE rows SET cells = ? WHERE id = ?", (to_json(json.loads(stored) | gained).decode(), row_id)
                )

    def texts(self) -> dict[int, str]:
        return dict(self._paged("SELECT id, text FROM main.texts WHERE id > ? AND id <= ? ORDER BY id", self.size()))

    def text(self, text_id: int) -> str | None:
        if not 0 < text_id < 2**63:
            return None
        with self._transaction() as db:
            found = db.execute("SELECT text FROM texts WHERE id = ?", (text_id,)).fetchone()
        return found[0] if found else None

    def rows(self, source: Source | None = None, last: int | None = None) -> Iterator[Row]:
        """Imported rows in order and as they came, up to the `last`. The database is free between pages of them."""
        with self._transaction():
            sources, done, last = {file.id: file for file in self.sources()}, 0, last or self.counts()["rows"]
        while True:
            with self._transaction() as db:
                page = db.execute(_PAGE, {"done": done, "last": last, "source": source and source.id}).fetchall()
            if not page:
                return
            done = page[-1][0]
            for _, source_id, text_id, cells, text in page:
                row = Row(sources[source_id], text_id, json.loads(cells))
                if text is not None and len(row.source.text_columns) == 1:
                    row.cells.setdefault(row.source.text_column, text)
                yield row

    def in_audit_order(self, count: int, texts: int | None = None) -> list[int]:
        """The first ids in the order of the texts' hashes, of all texts or of the first so many.

        That order is random, and added texts leave it as it is.
        """
        with self._transaction() as db:
            query = "SELECT id FROM texts WHERE +id <= ? ORDER BY key LIMIT ?"
            return [id_ for (id_,) in db.execute(query, (self.size() if texts is None else texts, count))]

    def growth(self) -> list[tuple[int, int]]:
        """How many rows and distinct texts there were after each file."""
        with self._transaction() as db:
            if len(self.sources()) < 2:
                return [(self.counts()["rows"], self.size())]
            query = "SELECT max(id), coalesce(max(text_id), 0) FROM rows GROUP BY source_id ORDER BY 1"
            rows, texts = zip(*db.execute(query), strict=True)
        return list(zip(rows, accumulate(texts, max), strict=True))

    def columns(self) -> list[str]:
        """Of all files, in order."""
        return list(dict.fromkeys(column for source in self.sources() for column in source.columns))

    def column(self, name: str, last_row: int | None = None) -> list[tuple[int, str]]:
        """For each row with a text, that text's id and the row's cell as text. A missing cell is empty."""
        with self._transaction():
            if (column := column_named(columns := self.columns(), name)) is None:
                raise InputError(f"The project has no column {quote(name)}. Name one of {listing(columns)}.")
            last = last_row or self.counts()["rows"]
        return list(self._paged(_COLUMN, last, column))

    def copies(self, last_row: int | None = None) -> dict[int, int]:
        """How many rows hold each text that several do."""
        return dict(self._paged(_COPIES, self.size(), last_row or self.counts()["rows"]))

    def _paged(self, query: str, last: int, *values: object) -> Iterator[Any]:
        """Over ranges of ids, with a transaction for each: no answer can be stored during one."""
        for done in range(0, last, _PAGE_IDS):
            with self._transaction() as db:
                page = db.execute(query, (*values, done, min(done + _PAGE_IDS, last))).fetchall()
            yield from page

    def clear(self) -> None:
        """Only while no answer or note refers to a text."""
        with self._transaction(write=True) as db:
            for table in ("guesses", "rows", "texts", "sources"):
                db.execute(f"DELETE FROM {table}")

    def row_counts(self) -> dict[int, int]:
        """By source."""
        with self._transaction() as db:
            return dict(db.execute("SELECT source_id, count(*) FROM rows GROUP BY 1"))

    def in_context(self, text_ids: Sequence[int]) -> dict[int, tuple[str, dict[str, Any], int]]:
        """Each text, the other cells of the first row that holds it, and the number of rows that do."""
        with self._transaction() as db:
            shown = {source.id: source.text_columns for source in self.sources()}
            found = db.execute(_CONTEXT, (json.dumps(list(text_ids)),)).fetchall()
        return {
            id_: (text, {name: cell for name, cell in json.loads(cells).items() if name not in shown[source]}, copies)
            for id_, text, cells, source, copies in found
        }

    def size(self) -> int:
        """The number of distinct texts. Their ids run from 1 without gaps, since none is ever removed."""
        with self._transaction() as db:
            return int(db.execute("SELECT coalesce(max(id), 0) FROM texts").fetchone()[0])

    def counts(self) -> dict[str, int]:
        with self._transaction() as db:
            rows = db.execute("SELECT coalesce(max(id), 0) FROM rows").fetchone()[0]
            empty = db.execute("SELECT count(*) FROM rows WHERE text_id IS NULL").fetchone()[0]
            texts = self.size()
        return {"rows": rows, "texts": texts, "duplicates": rows - empty - texts, "empty": empty}
