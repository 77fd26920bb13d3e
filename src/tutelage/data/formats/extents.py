"""How far each sheet of a workbook reaches, found without parsing it: the parser holds a sheet as a dense grid."""

import re
import struct
import zipfile
from collections.abc import Iterator
from typing import IO

Extent = tuple[int, int]  # Rows and columns.

_CHUNK_BYTES = 2**22
_XLSX_CELL = re.compile(rb'<(?:\w+:)?c\b[^<>]*?\br="([A-Z]+)(\d+)"[^<>]*(?<!/)>(?!</)')
_ODS_TAG = re.compile(rb"<table:(table|table-row|(?:covered-)?table-cell)(?![\w-])([^<]*)")
_ODS_REPEATS = re.compile(rb"""number-(?:rows|columns)-repeated\s*=\s*["']\+?0*(\d{1,18})""")
_ODS_FILLED = re.compile(rb"office:(?:\w+-)?value|table:formula")
# Records that hold a value: Formula, RK (two kinds), MulRk, RString, LabelSst, Number, Label and BoolErr.
_XLS_CELLS = {0x0006, 0x027E, 0x007E, 0x00BD, 0x00D6, 0x00FD, 0x0203, 0x0204, 0x0205}
_XLS_START, _XLS_SEVERAL = 0x0809, 0x00BD
_XLSB_ROW, _XLSB_CELLS = 0, range(2, 12)


def sheet_members(archive: zipfile.ZipFile) -> list[str]:
    return [name for name in archive.namelist() if name.startswith("xl/worksheets/") or name == "content.xml"]


def of_archive(archive: zipfile.ZipFile) -> Iterator[Extent]:
    for member in sheet_members(archive):
        with archive.open(member) as stream:
            yield from (_ods if member == "content.xml" else _xlsb if member.endswith(".bin") else _xlsx)(stream)


def of_xls(file: IO[bytes]) -> Iterator[Extent]:
    import olefile

    with olefile.OleFileIO(file) as container:
        name = next((own for own in ("Workbook", "Book") if container.exists(own)), None)
        records = container.openstream(name).read() if name else b""
    at = height = width = 0
    while at + 4 <= len(records):
        kind, size = struct.unpack_from("<HH", records, at)
        if kind == _XLS_START and records[at + 6 : at + 8] == b"\x10\x00":  # Of a sheet, not of a chart in it.
            yield height, width
            height = width = 0
        elif kind in _XLS_CELLS and at + 8 <= len(records):
            row, column = struct.unpack_from("<HH", records, at + 4)
            height, width = max(height, row + 1), max(width, column + ((size - 6) // 6 if kind == _XLS_SEVERAL else 1))
        at += 4 + size
    yield height, width


def pieces(stream: IO[bytes], after: bytes) -> Iterator[bytes]:
    """A long XML file, cut only where `after` ends."""
    rest = b""
    while chunk := stream.read(_CHUNK_BYTES):
        whole, end, rest = (rest[-_CHUNK_BYTES:] + chunk).rpartition(after)
        yield whole + end
    yield rest


def _xlsx(stream: IO[bytes]) -> Iterator[Extent]:
    height = width = 0
    for piece in pieces(stream, b"row>"):
        if cells := _XLSX_CELL.findall(piece):
            height = max(height, *(int(row[:12]) for row in {row for _, row in cells}))
            width = max(width, *map(_column_number, {column for column, _ in cells}))
    yield height, width


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters[:8])))


def _ods(stream: IO[bytes]) -> Iterator[Extent]:
    """Most files end with a million repeated empty rows, which cost nothing."""
    height = width = rows = columns = 0
    for piece in pieces(stream, b"-cell>"):
        for tag, attributes in _ODS_TAG.findall(piece):
            repeats = int(found[1]) if (found := _ODS_REPEATS.search(attributes)) else 1
            if tag == b"table":
                yield height, width
                height = width = rows = 0
            elif tag == b"table-row":
                rows, columns = rows + repeats, 0
            else:
                columns += repeats
                if _ODS_FILLED.search(attributes):
                    height, width = rows, max(width, columns)
    yield height, width


def _xlsb(stream: IO[bytes]) -> Iterator[Extent]:
    height = width = row = 0
    while (kind := _varint(stream)) is not None:
        number = int.from_bytes(stream.read(_varint(stream) or 0)[:4], "little") + 1
        if kind == _XLSB_ROW:
            row = number
        elif kind in _XLSB_CELLS:
            height, width = max(height, row), max(width, number)
    yield height, width


def _varint(stream: IO[bytes]) -> int | None:
    value = 0
    for shift in (0, 7, 14, 21):
        if not (byte := stream.read(1)):
            return None
        value |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80:
            break
    return value
