"""JSON Lines: one object on each line."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import TextIO

from tutelage.data.formats.json_values import JsonParser, of_objects, write_values
from tutelage.data.formats.table import Cells, Layout, Outgoing, Table, bad_line
from tutelage.data.formats.text import Text
from tutelage.errors import InputError, quote

_EXAMPLE = 'Each line must be one whole object, such as {"text": "hello"}.'


def starts_with_object(head: str) -> bool:
    """Whether the first line is a whole JSON object, whatever the file is called."""
    first = re.match(r"\s*(\{[^\r\n]*)", head)
    try:
        return bool(first and json.loads(first[1]))
    except (ValueError, RecursionError):
        return False


def read(text: Text) -> Table:
    notes: list[str] = []

    def rows() -> Iterator[tuple[int, Cells]]:
        parser = JsonParser()
        for number, line in enumerate(text.lines(), 1):
            if line := line.removeprefix("\ufeff").strip():  # Joined files keep their byte-order marks.
                try:
                    yield number, _parse(parser, line, number)
                except InputError as error:
                    raise bad_line(text.path, number, error) from None
        notes[:] = parser.notes()

    table = of_objects(text.path, rows, "JSON Lines")
    table.notes += notes
    return table


def _parse(parser: JsonParser, line: str, number: int) -> Cells:
    try:
        row, end = parser.value(line, 0, number)
        if line[end:] not in ("", ","):
            raise json.JSONDecodeError("Extra data", line, end)
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at character {error.colno}"
        raise InputError(f"this is not valid JSON ({cause}). {_EXAMPLE}") from None
    if not isinstance(row, dict):
        raise InputError(f"{quote(line)} is not a JSON object. {_EXAMPLE}")
    return row


def write(stream: TextIO, layout: Layout, rows: Iterable[Outgoing]) -> list[str]:
    return write_values(stream, map(layout.cells, rows), as_list=False)
