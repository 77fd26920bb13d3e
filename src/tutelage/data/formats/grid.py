"""From rows of cells, in a delimited file or a sheet, to a table with named columns."""

import re
from collections.abc import Callable, Iterator
from itertools import dropwhile, islice, zip_longest
from pathlib import Path
from typing import Any

from tutelage.data.formats.header import (
    count_subheaders,
    count_titles,
    has_row_names,
    is_header,
    name_columns,
    usual_names,
)
from tutelage.data.formats.parsed_copy import parsed_once
from tutelage.data.formats.table import EmptyFileError, Places, Record, Table, bad_line, check_width
from tutelage.errors import InputError, counted, listing

Row = tuple[int, list[Any]]  # The line where it starts, and its cells.
Rows = Callable[[], Iterator[Row]]

_HEAD_ROWS, _HEAD_CELLS = 2012, 1_000_000


def as_table(path: Path, rows: Rows, header_at: int | None, unit: str = "line", blank: Any = "") -> Table:
    """Go through all rows once, to check and count them. `header_at` is as for `File`."""
    notes: list[str] = []
    names, first_line = _find_header(path, rows, header_at, unit, notes)
    header = [name.strip() for name in names]
    if unit == "line":  # A sheet's rows are in memory.
        rows = parsed_once(rows)

    def body() -> Iterator[Row]:
        return dropwhile(lambda row: row[0] < first_line, rows())

    # Spreadsheets save cells that were only ever formatted as columns with no name and no content.
    unused = {at for at, name in enumerate(header) if not name}
    size, width, short, again = 0, len(header), Places(unit), Places(unit)
    for line, cells in body():
        size += 1
        if len(cells) < width:
            short.add(line)
        elif len(cells) > width and (extra := [cell for cell in cells[width:] if _as_text(cell).strip()]):
            problem = (
                f"this row has {len(cells):,} cells but the table has {counted(width, 'column')}, which leaves "
                f"{listing(extra[:3])} over. Put quotes around a text that holds the separator, or name every column."
            )
            raise bad_line(path, line, problem, unit)
        elif cells == names and any(names):
            again.add(line)
        if unused:
            unused -= {at for at in unused if at < len(cells) and _as_text(cells[at]).strip()}
    if not size:
        raise EmptyFileError(
            f"Cannot read {path}: it has a header ({listing(header)}) but no rows. Add the texts below it, "
            "or give --header 0 if those are texts."
        )
    if again:
        notes.append(f"The header comes again ({again}) and was kept as a row.")
    if short:
        notes.append(f"Some rows have too few cells ({short}). The missing cells are empty.")
    kept = {at: name for at, name in enumerate(header) if at not in unused}
    columns = name_columns(kept, notes if any(header) else [])

    def scan() -> Iterator[Record]:
        for line, cells in body():
            if unused or len(cells) < width:
                cells = [cells[at] if at < len(cells) else blank for at in kept]
            yield Record(line, dict(zip(columns, cells)))  # noqa: B905 (the keyword costs a tenth of the whole pass)

    return Table(path, columns, size, scan, notes, unit=unit, repeats=_repeats(list(kept.values()), columns))


def _repeats(header: list[str], columns: list[str]) -> dict[str, list[str]]:
    """Also where pandas has numbered them, as in `Labels.1`."""
    groups: dict[str, list[str]] = {}
    for name, column in zip(header, columns, strict=True):
        stem = re.sub(r"\.\d+$", "", name)
        groups.setdefault((stem if stem in groups else name), []).append(column)
    return {first: later for name, (first, *later) in groups.items() if name and later}


def _as_text(cell: object) -> str:
    return "" if cell is None else str(cell)


def _head(path: Path, rows: Iterator[Row]) -> Iterator[tuple[int, list[str]]]:
    """The first rows that are not blank, as text."""
    size = 0
    for line, cells in rows:
        check_width(path, len(cells))
        if any(map(str.strip, texts := [_as_text(cell)[:1000] for cell in cells])):
            yield line, texts if size else list(map(_as_text, cells))
            if (size := size + len(cells)) > _HEAD_CELLS:
                return


def _find_header(path: Path, rows: Rows, header_at: int | None, unit: str, notes: list[str]) -> tuple[list[str], int]:
    """The column names, all empty if the file gives none, and the first line that can hold a row."""
    from_header = dropwhile(lambda row: row[0] < (header_at or 0), rows())
    head = list(islice(_head(path, from_header), _HEAD_ROWS))
    if header_at and (not head or head[0][0] != header_at):
        raise InputError(f"{path} has no cells in {unit} {header_at}. Give --header another number, or 0 for none.")
    if not head:
        raise EmptyFileError(f"Cannot read {path}: all its cells are empty. Choose a file that holds texts.")
    lines, texts = [line for line, _ in head], [cells for _, cells in head]
    if header_at == 0:
        return [""] * max(map(len, texts)), lines[0]
    if has_row_names(texts[0], texts[1:]) and (header_at or usual_names(texts[0]) or len(texts[0]) > 1):
        notes.append("The header is one cell short, as R writes it, so the first column is called 'row'.")
        return ["row", *texts[0]], lines[0] + 1
    if titles := 0 if header_at else count_titles(texts[:200]):
        shown = listing((" ".join(cells).strip() for cells in texts[:titles]), 3)
        notes.append(f"Skipped {counted(titles, 'title row')} above the header: {shown}. --header overrides that.")
    line, (first, *rest) = lines[titles], texts[titles:]
    if extra := count_subheaders(first, rest, guess=not header_at):
        shown = listing(filter(None, map(str.strip, rest[0])), 3)
        way_out = "" if header_at else f" If they are data, give --header {line}."
        notes.append(f"Skipped {counted(extra, 'more header row')}, beginning {shown}.{way_out}")
        return [name.strip() or below for name, below in zip_longest(first, rest[0], fillvalue="")], lines[
            titles + extra
        ] + 1
    verdict, place = bool(header_at) or is_header(first, rest), f"{unit.capitalize()} {line}"
    if verdict is False:
        notes.append(
            f"{place} looks like data, not a header, so the columns are numbered from 'column1'. "
            f"If it is the header, give --header {line}."
        )
        return [""] * len(first), line
    if verdict is None:
        notes.append(
            f"{place} was taken as the header: {listing(map(str.strip, first), 3)}. If it is data, give --header 0."
        )
    return first, line + 1
