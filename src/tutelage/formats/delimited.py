"""CSV and TSV."""

import csv
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TextIO

from tutelage.errors import InputError, counted, listing, quote
from tutelage.formats.header import count_titles, is_header, name_columns
from tutelage.formats.records import SEPARATORS, Record, find_separator, single_column, split
from tutelage.formats.table import Table, bad_line, on_lines

_DECLARED = re.compile(r'"?sep=([^\w"\r\n])"?[,;\t]*(?=[\r\n])', re.IGNORECASE)
_PLAIN_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?", re.ASCII)


def read(path: Path, text: str, expected: str, *, find: bool = True) -> Table:
    """Read a table that should have the separator `expected`, and with `find` may turn out to have another."""
    notes: list[str] = []
    separator: str | None = expected
    if declared := _DECLARED.match(text):
        separator, text = declared[1], text[declared.end() :]  # The line end stays, so that line numbers hold.
    elif find:
        separator = find_separator(text, expected)
    if separator and separator != expected:
        notes.append(f"Its columns are separated by {SEPARATORS.get(separator, quote(separator))}.")
    records = split(path, text, separator, notes) if separator else single_column(text, expected, notes)
    header, records = _take_header(path, records, notes)
    _even_out(path, records, len(header), notes)
    # Spreadsheets save cells that were only ever formatted as columns with no name and no content.
    kept = {at: name for at, name in enumerate(header) if name or any(cells[at].strip() for _, cells in records)}
    columns = name_columns(kept, notes if any(header) else [])
    if len(kept) < len(header):
        records = [(line, [cells[at] for at in kept]) for line, cells in records]
    rows = [dict(zip(columns, cells, strict=False)) for _, cells in records]
    return Table(path, columns, rows, [line for line, _ in records], notes)


def _take_header(path: Path, records: list[Record], notes: list[str]) -> tuple[list[str], list[Record]]:
    """The column names, all empty if the file gives none, and the records below them."""
    filled = [at for at, (_, cells) in enumerate(records) if any(map(str.strip, cells))]
    if not filled:
        raise InputError(f"Cannot read {path}: all its cells are empty. Choose a file that holds texts.")
    if titles := count_titles([records[at][1] for at in filled[:200]]):
        shown = listing((" ".join(records[at][1]).strip() for at in filled[:titles]), 3)
        notes.append(f"Skipped {counted(titles, 'title row')} above the header: {shown}.")
    (line, first), *rest = records[filled[titles] :]
    verdict = is_header(first, [cells for _, cells in rest])
    if verdict is False:
        notes.append(f"Line {line} looks like data, not a header, so the columns are numbered from 'column1'.")
        return [""] * len(first), [(line, first), *rest]
    header = [cell.strip() for cell in first]
    if not rest:
        raise InputError(
            f"Cannot read {path}: it has a header ({listing(header)}) but no rows. Add the texts below it."
        )
    if verdict is None:
        notes.append(
            f"Line {line} was taken as the header: {listing(header, 3)}. If it is data, add a header above it."
        )
    if repeats := [number for number, cells in rest if cells == first]:
        notes.append(f"The header comes again ({on_lines(repeats)}) and was kept as a row.")
    return header, rest


def _even_out(path: Path, records: list[Record], width: int, notes: list[str]) -> None:
    short = []
    for line, cells in records:
        if len(cells) < width:
            short.append(line)
            cells.extend([""] * (width - len(cells)))
        elif len(cells) > width and (extra := [cell for cell in cells[width:] if cell.strip()]):
            raise bad_line(
                path,
                line,
                f"this row has {len(cells)} cells but the table has {counted(width, 'column')}, which leaves "
                f"{listing(extra, 3)} over. Put quotes around a text that holds the separator, or name every column.",
            )
    if short:
        notes.append(f"Some rows have too few cells ({on_lines(short)}). The missing cells are empty.")


def write(
    stream: TextIO, columns: Sequence[str], rows: Iterable[Mapping[str, Any]], separator: str, *, excel: bool = False
) -> list[str]:
    """Write the rows and return any warnings. Only `excel` ever alters a cell."""
    table = [list(columns), *([_cell(row.get(column)) for column in columns] for row in rows)]
    formulas = [(cells, at) for cells in table for at, cell in enumerate(cells) if _is_formula(cell)]
    if excel:
        stream.write("\ufeff")  # Without it, Excel assumes the system's legacy encoding.
        for cells, at in formulas:
            cells[at] = "'" + cells[at]
    # Quoting everything settles what a reader would have to guess: whether a lone column has some other
    # separator, and whether the quotes around a tab are stray ones.
    ambiguous = len(columns) == 1 or (separator == "\t" and any("\t" in cell for cells in table for cell in cells))
    csv.writer(stream, delimiter=separator, quoting=csv.QUOTE_ALL if ambiguous else csv.QUOTE_MINIMAL).writerows(table)
    if not formulas:
        return []
    cells, at = formulas[0]
    count, example = counted(len(formulas), "cell"), quote(cells[at])
    if excel:
        return [f"An apostrophe was put before {count} that a spreadsheet would run as a formula, such as {example}."]
    return [
        f"A spreadsheet would run {count} as a formula, such as {example}. "
        "For a file that is safe to open in one, use --format excel-csv."
    ]


def _cell(value: object) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _is_formula(cell: str) -> bool:
    return cell.startswith(("=", "+", "-", "@", "\t", "\r")) and not _PLAIN_NUMBER.fullmatch(cell)
