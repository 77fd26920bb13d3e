"""JSON: a list of rows, read one at a time, or any usual shape of table inside one object."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, TextIO

from tutelage import limits
from tutelage.data.formats.grid import as_table
from tutelage.data.formats.json_values import JsonParser, of_objects, write_values
from tutelage.data.formats.source import File
from tutelage.data.formats.table import Layout, Outgoing, Table, bad_line, empty
from tutelage.data.formats.text import Text
from tutelage.errors import InputError, listing, quote

_SPACE = re.compile(r"[\s\ufeff\x1a]*")
_LONGEST_TOKEN = 12  # An error this near the end of what has been read may only mean that more must be.
_EXAMPLE = 'Give a list of objects, as in [{"text": "hello"}].'


def read(text: Text, file: File) -> Table:
    notes: list[str] = []

    def values() -> Iterator[Any]:
        scanner = _Scanner(text)
        yield from scanner.values()
        notes[:] = scanner.parser.notes()

    first = list(islice(values(), 2))
    if not first:
        raise empty(text.path)
    if len(first) == 1 and isinstance(first[0], dict) and text.head.lstrip().startswith("{"):
        rows, how = _unwrapped(text, first[0], file)
        table = _as_table(text, file, rows.__iter__)
        table.notes[:0] = filter(None, [how])
    else:
        table = _as_table(text, file, values)
    table.kind = "JSON"
    table.notes += notes
    return table


def _as_table(text: Text, file: File, values: Callable[[], Iterator[Any]]) -> Table:
    shape, unit = type(next(values())), "record"

    def checked() -> Iterator[tuple[int, Any]]:
        for number, value in enumerate(values(), 1):
            if type(value) is not shape and not (shape is str and value is None):
                raise bad_line(text.path, number, f"{quote(value)} is unlike the first one. {_EXAMPLE}", unit)
            yield number, {"text": value} if shape is str else value

    if shape is list:
        return as_table(text.path, checked, file.header, unit, None)
    if shape not in (dict, str):
        raise InputError(f"Cannot read {text.path}: it holds no texts or objects. {_EXAMPLE}")
    return of_objects(text.path, checked, "JSON", unit)


def _unwrapped(text: Text, whole: dict[str, Any], file: File) -> tuple[list[Any], str | None]:
    """The rows in an object, and a note. pandas writes six shapes, and web services wrap a list."""
    values = list(whole.values())
    if whole.keys() - {"index"} == {"columns", "data"} and all(isinstance(value, list) for value in values):
        names = list(map(str, whole["columns"]))
        rows = whole["data"]
        if len(set(names)) == len(names) and _all(rows, list) and set(map(len, rows)) == {len(names)}:
            return [dict(zip(names, row, strict=True)) for row in rows], None
    lists = _lists_of_rows(whole)
    if file.sheet is not None or len(lists) > 1:
        if str(file.sheet) not in lists:
            raise InputError(
                f"Cannot tell which list of {text.path} holds the rows. Give --sheet one of {listing(lists)}."
            )
        lists = {str(file.sheet): lists[str(file.sheet)]}
    for name, rows in lists.items():
        return rows, f"Took the rows from {quote(name)}, and left out what surrounds them."
    if _all(values, list) and len(set(map(len, values))) == 1 and values[0]:
        return [dict(zip(whole, row, strict=True)) for row in zip(*values, strict=True)], None
    if _all(values, dict) and all(values):
        inner = dict.fromkeys(key for value in values for key in value)
        if all(key.isdigit() for key in inner):
            return [{name: column.get(key) for name, column in whole.items()} for key in inner], None
        name = next((word for word in ("id", "key") if word not in inner), "_key")
        return [{name: key} | row for key, row in whole.items()], f"The rows' keys are in the column {quote(name)}."
    if _all(values, str) and len(values) > 1 and all(re.search(r"\d", key) for key in whole):
        return [{"id": key, "text": value} for key, value in whole.items()], "The texts' keys are in the column 'id'."
    texts = {name: value for name, value in whole.items() if isinstance(value, list) and _all(value, str)}
    if len(texts) == 1 and not any(isinstance(value, str) and " " in value for value in values) and "text" not in whole:
        return next(iter(texts.values())), f"Took the texts from {listing(texts)}, and left out what surrounds them."
    return [whole], None


def _lists_of_rows(whole: dict[str, Any], path: str = "") -> dict[str, list[Any]]:
    """By dotted path. An object that has a text of its own is a row, whatever lists it has."""
    lists: dict[str, list[Any]] = {}
    for key, value in {} if isinstance(whole.get("text"), str) else whole.items():
        if isinstance(value, list) and _all(value, dict):
            lists[path + key] = value
        elif isinstance(value, dict) and key != "schema":
            lists |= _lists_of_rows(value, f"{path}{key}.")
    return lists


def _all(values: list[Any], kind: type) -> bool:
    return bool(values) and all(isinstance(value, kind) for value in values)


class _Scanner:
    """The values of a list, or those that simply follow one another, without holding more than one.

    ijson would refuse NaN, which Python writes, and silently lose a repeated key or half of a character.
    """

    def __init__(self, text: Text) -> None:
        self._path, self._chunks, self.parser = text.path, text.chunks(), JsonParser()
        self._buffer, self._at, self._line = "", 0, 1

    def values(self) -> Iterator[Any]:
        while first := self._peek():
            if first != "[":
                yield self._value()
                self._take(",")
                continue
            self._take("[")
            while not self._take("]"):
                yield self._value()
                if not self._take(",") and self._peek() != "]":
                    raise self._invalid("a comma or ] is missing", self._at)

    def _value(self) -> Any:
        self._peek()
        while True:
            try:
                value, end = self.parser.value(self._buffer, self._at, self._line)
                if end < len(self._buffer) - _LONGEST_TOKEN or not self._more():
                    self._advance(end)
                    return value
            except json.JSONDecodeError as error:
                cut = error.pos >= len(self._buffer) - _LONGEST_TOKEN or error.msg.startswith("Unterminated")
                if not (cut and self._more()):
                    raise self._invalid(error.msg.removesuffix(" at"), error.pos) from None
            except InputError as error:
                raise bad_line(self._path, self._line, error) from None

    def _peek(self) -> str:
        while True:
            self._advance(_SPACE.match(self._buffer, self._at).end())  # type: ignore[union-attr]
            if self._at < len(self._buffer) or not self._more():
                return self._buffer[self._at : self._at + 1]

    def _take(self, mark: str) -> bool:
        found = self._peek() == mark
        self._at += found
        return found

    def _advance(self, end: int) -> None:
        self._line, self._at = self._line + self._buffer.count("\n", self._at, end), end

    def _more(self) -> bool:
        """At least doubles what is at hand, so that a large value is not parsed again and again."""
        parts = [self._buffer[self._at :]]
        if len(parts[0]) > limits.JSON_VALUE_CHARACTERS:
            raise InputError(
                f"{self._path} has one value of over {limits.JSON_VALUE_CHARACTERS:,} characters. {_EXAMPLE}"
            )
        for chunk in self._chunks:
            parts.append(chunk)
            if sum(map(len, parts)) >= min(2 * len(parts[0]), limits.JSON_VALUE_CHARACTERS):
                break
        if len(parts) > 1:
            self._buffer, self._at = "".join(parts), 0
        return len(parts) > 1

    def _invalid(self, cause: str, position: int) -> InputError:
        line = self._line + self._buffer.count("\n", self._at, position)
        near = self._buffer[position : position + 30]
        where = f"near {quote(near)}" if near else "at its end, so it may be cut short"
        return bad_line(self._path, line, f"this is not valid JSON ({cause} {where}). Correct it.")


def write(stream: TextIO, layout: Layout, rows: Iterable[Outgoing]) -> list[str]:
    return write_values(stream, map(layout.cells, rows), as_list=True)
