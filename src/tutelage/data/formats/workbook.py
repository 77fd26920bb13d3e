"""Read Excel and ODS workbooks."""

import math
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tutelage import limits
from tutelage.data.formats import extents
from tutelage.data.formats.grid import as_table
from tutelage.data.formats.header import usual_names
from tutelage.data.formats.json_values import in_text
from tutelage.data.formats.source import Blob, File, too_large_unpacked
from tutelage.data.formats.table import Table, empty, take_recorded
from tutelage.data.formats.values import plain, temporal_type
from tutelage.errors import InputError, counted, listing, quote

RECORD_SHEET = "tutelage"  # Hidden. It holds the questions of an export.
_ERROR_OR_UNCOMPUTED = re.compile(rb' t="e"|</f>(?:<v ?/>|<v></v>)?</c>|calcext:value-type="error"')
_FAR_MORE_ROWS = 5


def is_workbook(archive: zipfile.ZipFile) -> bool:
    names = set(archive.namelist())
    return bool(names & {"xl/workbook.xml", "xl/workbook.bin"}) or {"mimetype", "content.xml"} <= names


def read(blob: Blob, file: File) -> Table:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    with blob.open() as stream:
        notes = _inspect(blob.path, zipfile.ZipFile(stream)) if (zipped := blob.start.startswith(b"PK")) else []
        try:
            if not zipped:
                _check_extents(blob.path, list(extents.of_xls(stream)))
            stream.seek(0)
            book = CalamineWorkbook.from_filelike(stream)
            sheets = {name: book.get_sheet_by_name(name) for name in book.sheet_names}
        except BaseException as error:  # A panic in its Rust code is no `Exception`.
            if isinstance(error, InputError | KeyboardInterrupt | SystemExit):
                raise
            raise InputError(
                f"Cannot read {blob.path}: it is no workbook, a damaged one, or one with a password "
                f"({quote(str(error), 100)}). Open it in a spreadsheet, and save it as .xlsx without a password."
            ) from error
    hidden = {own.name for own in book.sheets_metadata if own.visible != SheetVisibleEnum.Visible}
    recorded = sheets.pop(RECORD_SHEET).to_python() if RECORD_SHEET in hidden else []
    name = _choose(blob.path, sheets, hidden, file.sheet, notes)
    types: dict[int, Counter[str | None]] = {}
    rows = list(_rows(sheets[name], types))
    while rows and all(cell is None for cell in rows[-1][1]):
        rows.pop()
    table = as_table(blob.path, rows.__iter__, file.header, "row", None)
    table.kind = f"the sheet {quote(name)}"
    table.notes[:0] = notes
    table.types = _types(table, rows, types)
    if len(sheets) == 1 and blob.digest:  # Otherwise its rows tell one sheet from another.
        table.digest = blob.digest
    take_recorded(table, in_text("".join(str(row[0]) for row in recorded)))
    return table


def _rows(sheet: Any, types: dict[int, Counter[str | None]]) -> Iterator[tuple[int, list[Any]]]:
    for number, cells in enumerate(sheet.to_python(skip_empty_area=False), 1):
        for at, cell in enumerate(cells):
            if isinstance(cell, str):
                cells[at] = cell or None
            elif isinstance(cell, float) and cell.is_integer() and abs(cell) <= 2**53:
                cells[at] = int(cell)  # A workbook has only one kind of number.
            else:
                cells[at] = plain(cell)
                types.setdefault(at, Counter())[temporal_type(cell)] += 1
        yield number, cells


def _types(table: Table, rows: list[tuple[int, list[Any]]], types: dict[int, Counter[str | None]]) -> dict[str, str]:
    used = [at for at in range(len(rows[0][1])) if any(str(row[at]).strip() for _, row in rows if row[at] is not None)]
    found = ((column, types.get(at, Counter())) for column, at in zip(table.columns, used, strict=False))
    dated = {column: "datetime" if own["datetime"] else "date" for column, own in found if own.keys() - {None}}
    return dated if len(used) == len(table.columns) else {}


def _choose(path: Path, sheets: dict[str, Any], hidden: set[str], wanted: str | int | None, notes: list[str]) -> str:
    if wanted is not None:
        by_number = {str(number): name for number, name in enumerate(sheets, 1)}
        known = by_number | {name.casefold().strip(): name for name in sheets}
        if (name := known.get(str(wanted).casefold().strip())) is None:
            raise InputError(f"{path} has no sheet {quote(wanted)}. Give --sheet one of {listing(sheets)}.")
        return name
    filled = {name: sheet for name, sheet in sheets.items() if sheet.height}
    shown = {name: sheet for name, sheet in filled.items() if name not in hidden} or filled
    if not shown:
        raise empty(path)
    longest = max(sheet.height for sheet in shown.values())
    likely = [name for name, sheet in shown.items() if _FAR_MORE_ROWS * sheet.height > longest]
    if len(likely) > 1:
        likely = [name for name in likely if _has_usual_header(shown[name])]
    if len(likely) != 1:
        raise InputError(f"Cannot tell which sheet of {path} holds the texts. Give --sheet one of {listing(shown)}.")
    if others := [name for name in filled if name != likely[0]]:
        notes.append(f"Took the sheet {quote(likely[0])} and left out {listing(others)}. --sheet names another.")
    return likely[0]


def _has_usual_header(sheet: Any) -> bool:
    return sheet.height > 1 and any(usual_names(list(map(str, row))) for row in sheet.to_python(nrows=12)[:-1])


def _check_extents(path: Path, sheets: list[extents.Extent]) -> None:
    if sum(height * width for height, width in sheets) > limits.SHEET_CELLS:
        height, width = max(sheets, key=math.prod)
        raise InputError(
            f"Cannot read {path}: its sheets span over {limits.SHEET_CELLS:,} cells, and one has {height:,} rows and "
            f"{width:,} columns. Delete any stray cell far from the table, or save it as CSV."
        )


def _inspect(path: Path, archive: zipfile.ZipFile) -> list[str]:
    """The parser reads an error as an empty cell."""
    if sum(member.file_size for member in archive.infolist()) > limits.UNPACKED_BYTES:
        raise too_large_unpacked(path, limits.UNPACKED_BYTES)
    _check_extents(path, list(extents.of_archive(archive)))
    errors = 0
    for member in extents.sheet_members(archive):
        with archive.open(member) as stream:
            errors += sum(len(_ERROR_OR_UNCOMPUTED.findall(own)) for own in extents.pieces(stream, b"row>"))
    note = f"The workbook has {counted(errors, 'cell')} with an error such as #NAME? or a formula never computed."
    return [f"{note} Those read as empty."] if errors else []
