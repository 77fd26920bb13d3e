"""JSON Lines: one object on each line."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TextIO

from tutelage.errors import InputError, counted, quote
from tutelage.formats.table import Table, bad_line, on_lines, split_lines, unsupported

_MAX_DEPTH = 100  # Far below Python's own limit, so that whatever is read can be stored and written again.
_TOO_DEEP = f"its values are nested more than {_MAX_DEPTH} deep. Flatten or remove them."
_EXAMPLE = 'Each line must be one whole object, such as {"text": "hello"}.'
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_LINE_BREAKS = re.compile("[\x85\u2028\u2029]")


def starts_with_object(text: str) -> bool:
    """Whether the first line is a whole JSON object, whatever the file is called."""
    first = re.match(r"\s*(\{[^\r\n]*)", text)
    try:
        return bool(first and json.loads(first[1]))
    except (ValueError, RecursionError):
        return False


def read(path: Path, text: str) -> Table:
    if re.match(r"\s*(\[\s*\{|\{[ \t]*[\r\n])", text):
        raise unsupported(path, "one JSON document, not one object on each line")
    rows, lines = [], []
    not_finite: dict[int, None] = {}
    number = 0
    decoder = json.JSONDecoder(
        strict=False, object_pairs_hook=_object, parse_constant=lambda _: not_finite.setdefault(number)
    )
    for number, line in enumerate(split_lines(text), 1):
        line = line.removeprefix("\ufeff")  # Joined files keep their byte-order marks.
        if line.strip():
            try:
                rows.append(_parse(decoder, line))
            except InputError as error:
                raise bad_line(path, number, str(error)) from None
            lines.append(number)
    columns = list(dict.fromkeys(key for row in rows for key in row))
    if not columns:
        raise InputError(f"Cannot read {path}: it holds no values. {_EXAMPLE}")
    notes = [f"NaN and Infinity ({on_lines(list(not_finite))}) were read as null."] if not_finite else []
    return Table(path, columns, rows, lines, notes)


def _parse(decoder: json.JSONDecoder, line: str) -> dict[str, Any]:
    try:
        row = decoder.decode(line)
    except InputError:
        raise
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at character {error.colno}"
        raise InputError(f"this is not valid JSON ({cause}). {_EXAMPLE}") from None
    except ValueError:
        raise InputError("a number has too many digits. Put it in quotes.") from None
    except RecursionError:
        raise InputError(_TOO_DEEP) from None
    if not isinstance(row, dict):
        raise InputError(f"{quote(line.strip())} is not a JSON object. {_EXAMPLE}")
    if line.count("[") + line.count("{") > _MAX_DEPTH and _too_deep(row):
        raise InputError(_TOO_DEEP)
    if _SURROGATE_ESCAPE.search(line) and (half := re.search("[\ud800-\udfff]", json.dumps(row, ensure_ascii=False))):
        raise InputError(f"\\u{ord(half[0]):x} is half of a character, perhaps an emoji cut short. Remove it.")
    return row


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    row = dict(pairs)
    if len(row) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise InputError(f"the key {quote(key)} comes twice, so one value would be lost. Rename or remove one.")
    return row


def _too_deep(row: dict[str, Any]) -> bool:
    level: list[Any] = [row]
    for _ in range(_MAX_DEPTH):
        children = (child for item in level for child in (item.values() if isinstance(item, dict) else item))
        level = [child for child in children if isinstance(child, dict | list)]
    return bool(level)


def write(stream: TextIO, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> list[str]:
    """Write the rows and return any warnings."""
    encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode
    not_finite = 0
    for row in rows:
        values = {column: row[column] for column in columns if column in row}
        try:
            line = encode(values)
        except ValueError:
            not_finite += 1
            line = encode(json.loads(json.dumps(values), parse_constant=lambda _: None))
        # JSON allows these bare, but some readers would end the line at them.
        stream.write(_LINE_BREAKS.sub(lambda match: f"\\u{ord(match[0]):04x}", line) + "\n")
    if not_finite:
        return [f"JSON has no NaN or Infinity, so null stands for them in {counted(not_finite, 'row')}."]
    return []
