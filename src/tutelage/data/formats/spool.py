"""Rows kept on disk, for a writer that must see them all before it writes the first."""

import json
import tempfile
from collections.abc import Iterator
from typing import Any, Self


class Spool:
    """Add all rows, and then iterate over them."""

    def __enter__(self) -> Self:
        self._file = tempfile.TemporaryFile("w+", encoding="ascii")
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def add(self, row: list[Any]) -> None:
        self._file.write(json.dumps(row) + "\n")

    def __iter__(self) -> Iterator[list[Any]]:
        self._file.seek(0)
        return map(json.loads, self._file)
