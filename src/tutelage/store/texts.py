"""A project's texts by position, read when they are needed."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tutelage.store import Store
from tutelage.store.positions import position_of, text_id_at

_PAGE = 200  # A reader holds up every answer for as long as its transaction lasts.
_WANTED = "FROM texts WHERE id IN (SELECT value FROM json_each(?))"


class StoredTexts(Sequence[str]):
    """Those that the project has when this is made."""

    def __init__(self, store: Store) -> None:
        self._transaction, self._size = store.transaction, store.corpus.size()

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, position: Any) -> Any:
        found = range(self._size)[position]
        return self.take([found])[0] if isinstance(found, int) else self.take(found)

    def __iter__(self) -> Iterator[str]:
        for start in range(0, self._size, _PAGE):
            yield from self[start : start + _PAGE]

    def take(self, positions: Sequence[int] | np.ndarray) -> list[str]:
        texts: list[str] = []
        for page in _pages(positions):
            found = self._one(f"SELECT json_group_object(CAST(id AS TEXT), text) {_WANTED}", page)
            # Choosing another text column can leave fewer texts. Whoever holds these is then about to start anew.
            texts += [found.get(str(text_id), "") for text_id in page]
        return texts

    def longer_than(self, characters: int, positions: np.ndarray) -> list[int]:
        query = f"SELECT json_group_array(id) {_WANTED} AND length(text) > ?"
        return [position_of(id_) for page in _pages(positions) for id_ in self._one(query, page, characters)]

    def _one(self, query: str, page: list[int], *values: object) -> Any:
        """One row, since with each further one a busy thread could keep this one, and so the database, waiting."""
        with self._transaction() as db:
            found = db.execute(query, (json.dumps(page), *values)).fetchone()[0]
        return json.loads(found)


def _pages(positions: Sequence[int] | np.ndarray) -> Iterator[list[int]]:
    """Of the texts' ids."""
    text_ids = text_id_at(np.asarray(positions, dtype=np.int64))
    return (text_ids[start : start + _PAGE].tolist() for start in range(0, len(text_ids), _PAGE))
