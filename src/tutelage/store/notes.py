"""Flags and notes: one of each per text and annotator."""

import json
from collections.abc import Sequence
from typing import Any

from tutelage.store.database import Database


class Notes:
    def __init__(self, database: Database) -> None:
        self._transaction = database.transaction

    def set(self, text_id: int, annotator: str, flagged: bool | None, note: str | None) -> None:
        """None leaves that one as it is."""
        with self._transaction(write=True) as db:
            db.execute(
                "INSERT INTO notes VALUES (?1, ?2, coalesce(?3, 0), coalesce(?4, '')) "
                "ON CONFLICT (text_id, annotator) "
                "DO UPDATE SET flagged = coalesce(?3, flagged), note = coalesce(?4, note)",
                (text_id, annotator, flagged, note),
            )
            db.execute("DELETE FROM notes WHERE text_id = ? AND NOT flagged AND note = ''", (text_id,))

    def of(self, text_ids: Sequence[int] | None = None) -> list[dict[str, Any]]:
        """Of some texts, or of all."""
        which = "1" if text_ids is None else "text_id IN (SELECT value FROM json_each(?))"
        values = () if text_ids is None else (json.dumps(list(text_ids)),)
        with self._transaction() as db:
            found = db.execute(
                f"SELECT text_id, annotator, flagged, note FROM notes WHERE {which} ORDER BY rowid", values
            )
            return [
                {"text_id": id_, "annotator": who, "flagged": bool(flag), "note": note}
                for id_, who, flag, note in found
            ]
