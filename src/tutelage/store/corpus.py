"""A project's files, rows and distinct texts."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from tutelage.store.database import Database
from tutelage.texts import cell_as_text, text_key


@dataclass(frozen=True)
class Source:
    id: int
    name: str
    columns: list[str]
    text_column: str
    digest: str


@dataclass(frozen=True)
class Row:
    source: Source
    text_id: int | None
    cells: dict[str, Any]


class Corpus:
    def __init__(self, database: Database) -> None:
        self._transaction = database.transaction

    def sources(self) -> list[Source]:
        with self._transaction() as db:
            found = db.execute("SELECT id, name, columns, text_column, digest FROM sources ORDER BY id").fetchall()
        return [Source(id_, name, json.loads(columns), *rest) for id_, name, columns, *rest in found]

    def add(
        self, name: str, columns: list[str], text_column: str, digest: str, rows: Iterable[dict[str, Any]]
    ) -> list[int | None]:
        """Store a file's rows, and return the id of each one's text."""
        text_ids: list[int | None] = []
        with self._transaction(write=True) as db:
            source_id = db.execute(
                "INSERT INTO sources (name, columns, text_column, digest) VALUES (?, ?, ?, ?)",
                (name, json.dumps(columns), text_column, digest),
            ).lastrowid
            for cells in rows:
                text_id = None
                if text := cell_as_text(cells.get(text_column)):
                    key = text_key(text)
                    db.execute("INSERT OR IGNORE INTO texts (key, text) VALUES (?, ?)", (key, text))
                    text_id, stored = db.execute("SELECT id, text FROM texts WHERE key = ?", (key,)).fetchone()
                    if cells[text_column] == stored:
                        cells = {column: cell for column, cell in cells.items() if column != text_column}
                db.execute(
                    "INSERT INTO rows (source_id, text_id, cells) VALUES (?, ?, ?)",
                    (source_id, text_id, json.dumps(cells, ensure_ascii=False)),
                )
                text_ids.append(text_id)
        return text_ids

    def texts(self) -> dict[int, str]:
        with self._transaction() as db:
            return dict(db.execute("SELECT id, text FROM texts ORDER BY id"))

    def text(self, text_id: int) -> str | None:
        if not 0 < text_id < 2**63:
            return None
        with self._transaction() as db:
            found = db.execute("SELECT text FROM texts WHERE id = ?", (text_id,)).fetchone()
        return found[0] if found else None

    def rows(self) -> list[Row]:
        """Every imported row, in order and as it came."""
        with self._transaction() as db:
            sources = {source.id: source for source in self.sources()}
            found = db.execute(
                "SELECT source_id, text_id, cells, text FROM rows LEFT JOIN texts ON texts.id = text_id "
                "ORDER BY rows.id"
            ).fetchall()
        rows = [Row(sources[source_id], text_id, json.loads(cells)) for source_id, text_id, cells, _ in found]
        for row, (*_, text) in zip(rows, found, strict=True):
            if text is not None:
                row.cells.setdefault(row.source.text_column, text)
        return rows

    def context(self, text_id: int) -> tuple[dict[str, Any], int]:
        """The other cells of the first row that holds a text, and the number of rows that do."""
        with self._transaction() as db:
            first, copies = db.execute("SELECT min(id), count(*) FROM rows WHERE text_id = ?", (text_id,)).fetchone()
            cells, text_column = db.execute(
                "SELECT cells, text_column FROM rows JOIN sources ON sources.id = source_id WHERE rows.id = ?", (first,)
            ).fetchone()
        return {column: cell for column, cell in json.loads(cells).items() if column != text_column}, copies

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
