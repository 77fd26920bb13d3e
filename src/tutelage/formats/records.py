"""From delimited text to records: which separator it uses, and what its quotes mean."""

import csv
import io
import re
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from tutelage.errors import InputError
from tutelage.formats.header import count_titles, is_prose, usual_names
from tutelage.formats.table import bad_line, on_lines, split_lines

Record = tuple[int, list[str]]  # The line where it starts, and its cells.

SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "vertical bars", ",": "commas"}
_QUOTED = re.compile(r'"((?:[^"]++|"")*+)"')
_WHOLE_LINE = re.compile(rf"(?:{_QUOTED.pattern}|([^\r\n]*))(?:\r\n|\r|\n|\Z)")


def _reader(text: str, separator: str, **dialect: Any) -> Any:
    csv.field_size_limit(2**31 - 1)  # Only settable for the whole process. This is the most that Windows takes.
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, **dialect)


def find_separator(text: str, expected: str) -> str | None:
    """The separator that gives the most convincing table, or None for a single column."""
    scores = {}
    for separator in SEPARATORS:
        reader = _reader(text[:1_000_000], separator)
        rows = list(islice((row for row in reader if "".join(row).strip()), 200))
        rows = rows[count_titles(rows) :]
        if not rows or len(rows[0]) < 2:
            continue
        named, prose = usual_names(rows[0]) > 0, is_prose(rows[0])
        even = sum(len(row) == len(rows[0]) for row in rows) / len(rows)
        if prose and separator != "\t":
            plausible = even == 1 and len(rows) > 1
        else:
            plausible = named or separator in (expected, "\t") or even > 0.8
        if plausible:
            scores[separator] = (named, even, not prose, named and separator == expected)
    # Commas lose ties, because texts and decimals hold them more often than any other separator.
    return max(scores, key=scores.__getitem__, default=None)


def split(path: Path, text: str, separator: str, notes: list[str]) -> list[Record]:
    """Every record but blank lines."""
    if separator == "\t" and '"' in text and (records := _with_stray_quotes(text)):
        notes.append("Its quotation marks do not enclose cells, so they were kept as part of the texts.")
        return records
    if f'{separator} "' in text and f"{separator} " in split_lines(text.lstrip())[0]:
        with suppress(InputError):
            spaced = _parse(path, text, separator, skipinitialspace=True)
            if len({len(cells) for _, cells in spaced}) == 1 and usual_names([c.strip('"') for c in spaced[0][1]]):
                notes.append("The spaces after its separators were left out.")
                return spaced
    try:
        return _parse(path, text, separator)
    except InputError:
        if '\\"' in text:
            with suppress(InputError):
                doubled = re.sub(r'\\(["\\])', lambda escape: escape[1].replace('"', '""'), text)
                records = _parse(path, doubled, separator)
                notes.append('\\" was read as a quotation mark, and \\\\ as a backslash.')
                return records
        raise


def _parse(path: Path, text: str, separator: str, **dialect: Any) -> list[Record]:
    reader = _reader(text, separator, strict=True, **dialect)
    records, line = [], 1
    try:
        for cells in reader:
            if len(cells) > 1 or (cells and cells[0].strip()):
                records.append((line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        if "end of data" in str(error):
            cause = "a quotation mark opens a cell and never closes, which would swallow the rest of the file"
        else:
            where = "" if reader.line_num == line else f" on line {reader.line_num}"
            cause = f"a cell opens with a quotation mark but goes on after the closing one{where}"
        raise bad_line(path, line, f'{cause}. Put the whole cell in quotes, and write each " inside as "".') from None
    return records


def _with_stray_quotes(text: str) -> list[Record] | None:
    """Much TSV is written with no quoting at all: every line is one whole row, and quotes fall anywhere."""
    records = [(number, line.split("\t")) for number, line in enumerate(split_lines(text), 1) if line.strip(" ")]
    table = [cells for _, cells in records]
    if all(map(_QUOTED.fullmatch, table[0])):
        return None
    table = table[count_titles(table) :]
    if len({len(cells) for cells in table}) > 1:
        return None
    stray = any('"' in cell and not _QUOTED.fullmatch(cell) for cells in table for cell in cells)
    return records if stray else None


def single_column(text: str, separator: str, notes: list[str]) -> list[Record]:
    """A record is either wholly in quotes or one line as it stands, so unquoted commas stay in their texts."""
    records, unquoted, line = [], [], 1
    for match in _WHOLE_LINE.finditer(text):
        quoted, plain = match.groups()
        if quoted is not None:
            records.append((line, [quoted.replace('""', '"')]))
            line += len(split_lines(quoted)) - 1
        elif plain.strip():
            records.append((line, [plain]))
            if separator in plain:
                unquoted.append(line)
        line += 1
    if unquoted:
        notes.append(f"Read as one column, with the {SEPARATORS[separator]} ({on_lines(unquoted)}) kept in the texts.")
    return records
