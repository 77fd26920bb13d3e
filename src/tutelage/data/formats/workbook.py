"""Read Excel and ODS workbooks: choose a sheet, and make a table of it."""

import re
import zipfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from tutelage import limits
from tutelage.data.formats.grid import Row, as_table
from tutelage.data.formats.header import usual_names
from tutelage.data.formats.json_values import in_text
from tutelage.data.formats.sheets import Sheet, read_sheets
from tutelage.data.formats.source import Blob, File, too_large_unpacked
from tutelage.data.formats.table import Table, empty, take_recorded
from tutelage.errors import InputError, counted, listing, quote

RECORD_SHEET = "tutelage"  # Hidden. It holds the questions of an export.
_ERROR_OR_UNCOMPUTED = re.compile(rb' t="e"|</f>(?:<v ?/>|<v></v>)?</c>|calcext:value-type="error"')
_FAR_MORE_ROWS = 5
_WIDEST_GAP, _LONGEST_GAP = 100, 1000  # More empty columns or rows than these are no part of a table.
_CHUNK_BYTES = 2**22


def is_workbook(archive: zipfile.ZipFile) -> bool:
    names = set(archive.namelist())
    return bool(names & {"xl/workbook.xml", "xl/workbook.bin"}) or {"mimetype", "content.xml"} <= names


def read(blob: Blob, file: File) -> Table:
    with blob.open() as stream:
        size, suffix, notes = stream.seek(0, 2), "", []
        if blob.start.startswith(b"PK"):
            archive = zipfile.ZipFile(stream)
            size, suffix = _unpacked_size(blob.path, archive), ".ods" if "content.xml" in archive.namelist() else ""
            notes += _error_notes(archive)
    sheets = read_sheets(blob, size, suffix)
    recorded = sheets.pop(RECORD_SHEET).rows if RECORD_SHEET in sheets and sheets[RECORD_SHEET].hidden else {}
    name = _choose(blob.path, sheets, file.sheet, notes)
    sheet = sheets[name]
    used = sorted({at for cells in sheet.rows.values() for at in cells})
    rows = list(_rows(sheet, used, notes))
    table = as_table(blob.path, rows.__iter__, file.header, "row", None)
    table.kind = f"the sheet {quote(name)}"
    table.notes[:0] = notes
    if len(used) == len(table.columns):
        columns = dict(zip(used, table.columns, strict=True))
        table.types = {columns[at]: kind for at, kind in sorted(sheet.dates)}  # "datetime" sorts last, and so wins.
    if len(sheets) == 1 and blob.digest:  # Otherwise its rows tell one sheet from another.
        table.digest = blob.digest
    take_recorded(table, in_text("".join(str(cells.get(0)) for cells in recorded.values())))
    return table


def _rows(sheet: Sheet, used: list[int], notes: list[str]) -> Iterator[Row]:
    """With their empty cells, except for the gap before a stray cell."""
    columns, last = list(_with_gaps(used, 0, _WIDEST_GAP)), 0
    for number in _with_gaps(list(sheet.rows), 1, _LONGEST_GAP):
        if number > last + 1:
            notes.append(f"Left out the empty rows {last + 1:,} to {number - 1:,}. Row {number:,} may be a stray one.")
        yield (last := number), list(map(sheet.rows.get(number, {}).get, columns))


def _with_gaps(numbers: list[int], start: int, longest: int) -> Iterator[int]:
    """The rising numbers, and those between them wherever no more than `longest` are missing."""
    for number in numbers:
        yield from range(start if number - start <= longest else number, number + 1)
        start = number + 1


def _choose(path: Path, sheets: dict[str, Sheet], wanted: str | int | None, notes: list[str]) -> str:
    if wanted is not None:
        by_number = {str(number): name for number, name in enumerate(sheets, 1)}
        known = by_number | {name.casefold().strip(): name for name in sheets}
        if (name := known.get(str(wanted).casefold().strip())) is None:
            raise InputError(f"{path} has no sheet {quote(wanted)}. Give --sheet one of {listing(sheets)}.")
        return name
    filled = {name: sheet for name, sheet in sheets.items() if sheet.rows}
    shown = {name: sheet for name, sheet in filled.items() if not sheet.hidden} or filled
    if not shown:
        raise empty(path)
    longest = max(len(sheet.rows) for sheet in shown.values())
    likely = [name for name, sheet in shown.items() if _FAR_MORE_ROWS * len(sheet.rows) > longest]
    if len(likely) > 1:
        likely = [name for name in likely if _has_usual_header(shown[name])]
    if len(likely) != 1:
        raise InputError(f"Cannot tell which sheet of {path} holds the texts. Give --sheet one of {listing(shown)}.")
    if others := [name for name in filled if name != likely[0]]:
        notes.append(f"Took the sheet {quote(likely[0])} and left out {listing(others)}. --sheet names another.")
    return likely[0]


def _has_usual_header(sheet: Sheet) -> bool:
    top = list(islice(sheet.rows.values(), 12))[:-1]
    return any(usual_names(list(map(str, cells.values()))) for cells in top)


def _unpacked_size(path: Path, archive: zipfile.ZipFile) -> int:
    if (size := sum(member.file_size for member in archive.infolist())) > limits.UNPACKED_BYTES:
        raise too_large_unpacked(path, limits.UNPACKED_BYTES)
    return size


def _error_notes(archive: zipfile.ZipFile) -> list[str]:
    """The parser reads an error as an empty cell."""
    errors = 0
    for member in archive.namelist():
        if member.startswith("xl/worksheets/") or member == "content.xml":
            with archive.open(member) as stream:
                rest = b""
                while chunk := stream.read(_CHUNK_BYTES):
                    rows, _, rest = (rest[-_CHUNK_BYTES:] + chunk).rpartition(b"row>")
                    errors += len(_ERROR_OR_UNCOMPUTED.findall(rows))
    note = f"The workbook has {counted(errors, 'cell')} with an error such as #NAME? or a formula never computed."
    return [f"{note} Those read as empty."] if errors else []
