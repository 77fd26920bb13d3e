"""JSON values that can be stored and written again, and tables of them."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import starmap
from pathlib import Path
from typing import Any, TextIO

from tutelage import limits
from tutelage.data.formats.parsed_copy import parsed_once
from tutelage.data.formats.table import Cells, Places, Record, Table, check_width
from tutelage.errors import InputError, quote

TOO_DEEP = f"its values are nested more than {limits.JSON_DEPTH} deep. Flatten or remove them."
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_LINE_BREAKS = re.compile("[\x85\u2028\u2029]")


class JsonParser:
    """Parses the values of one pass over a file, and refuses those that could not be stored and written again."""

    def __init__(self) -> None:
        self.not_finite, self._seen = Places(), False
        self._decode = json.JSONDecoder(strict=False, object_pairs_hook=_object, parse_constant=self._null).raw_decode

    def value(self, text: str, start: int, line: int) -> tuple[Any, int]:
        """The value and where it ends. Faults of syntax are a `JSONDecodeError`, others an `InputError`."""
        self._seen = False
        try:
            value, end = self._decode(text, start)
        except (InputError, json.JSONDecodeError):
            raise
        except ValueError:
            raise InputError("a number has too many digits. Put it in quotes.") from None
        except RecursionError:
            raise InputError(TOO_DEEP) from None
        if text.count("[", start, end) + text.count("{", start, end) > limits.JSON_DEPTH and too_deep(value):
            raise InputError(TOO_DEEP)
        if _SURROGATE_ESCAPE.search(text, start, end):
            check_characters(json.dumps(value, ensure_ascii=False))
        if self._seen:
            self.not_finite.add(line)
        return value, end

    def notes(self) -> list[str]:
        return [f"NaN and Infinity ({self.not_finite}) were read as null."] if self.not_finite else []

    def _null(self, _: str) -> None:
        self._seen = True


def check_characters(text: str) -> None:
    if half := re.search("[\ud800-\udfff]", text):
        raise InputError(f"\\u{ord(half[0]):x} is half of a character, perhaps an emoji cut short. Remove it.")


def too_deep(value: Any) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(limits.JSON_DEPTH):
        children = (child for item in level for child in (item.values() if isinstance(item, dict) else item))
        level = [child for child in children if isinstance(child, dict | list)]
    return bool(level)


def in_text(cell: object) -> Any:
    """The list or object that a cell spells out in JSON, or else the cell."""
    if isinstance(cell, str) and cell.startswith(("[", "{")):
        try:
            value, end = JsonParser().value(cell, 0, 0)
        except ValueError:
            return cell
        return value if end == len(cell) else cell
    return cell


def of_objects(path: Path, rows: Callable[[], Iterator[tuple[int, Cells]]], kind: str, unit: str = "line") -> Table:
    """A table of rows that each name their columns. Each comes with the line where it starts."""
    columns: Cells = {}
    size, rows = 0, parsed_once(rows)
    for _, cells in rows():
        columns |= cells
        size += 1
        check_width(path, len(columns))
    if not columns:
        raise InputError(f'Cannot read {path}: it holds no values. Each row needs a text, as in {{"text": "hello"}}.')
    return Table(path, list(columns), size, lambda: starmap(Record, rows()), kind=kind, unit=unit)


def write_values(stream: TextIO, values: Iterable[Any], *, as_list: bool, ascii_only: bool = False) -> list[str]:
    """Write one value on each line, as JSON Lines or as the items of a list, and return any warnings."""
    encode, not_finite = json.JSONEncoder(ensure_ascii=ascii_only, allow_nan=False).encode, 0
    stream.write("[" if as_list else "")
    for at, value in enumerate(values):
        try:
            line = encode(value)
        except ValueError:
            not_finite += 1
            line = encode(json.loads(json.dumps(value), parse_constant=lambda _: None))
        # JSON allows these bare, but some readers would end the line at them.
        line = _LINE_BREAKS.sub(lambda match: f"\\u{ord(match[0]):04x}", line)
        stream.write(f"{',' if at else ''}\n{line}" if as_list else f"{line}\n")
    stream.write("\n]\n" if as_list else "")
    warning = f"JSON has no NaN or Infinity, so null stands for them in {not_finite:,} of the rows."
    return [warning] if not_finite else []


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    row = dict(pairs)
    if len(row) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise InputError(f"the key {quote(key)} comes twice, so one value would be lost. Rename or remove one.")
    return row
