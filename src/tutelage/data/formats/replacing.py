"""Whether rows can be written back over the file that they came from, without losing anything else in it."""

import re
import zipfile
from collections.abc import Iterable
from itertools import zip_longest
from pathlib import Path

from tutelage.data.formats.reading import read_table
from tutelage.data.formats.source import File, open_blob
from tutelage.data.formats.table import Cells, Table
from tutelage.data.formats.writing import OUTPUT_FORMATS
from tutelage.errors import InputError

# Read as one of these, another tool's export shows all that it holds, and not only its texts and answers.
_READ_AS = {"csv": "csv", "excel-csv": "csv", "tsv": "tsv", "jsonl": "jsonl", "json": "json"}
_PLAIN_WORKBOOK_PART = re.compile(
    r".*/|.*\.rels|\[Content_Types]\.xml|docProps/.*|xl/(workbook|styles|sharedStrings|theme/\w+|worksheets/\w+)\.xml"
)
_FORMULA_LINK_OR_COLOUR = re.compile(rb'<(\w+:)?(f|hyperlink|dataValidation|cfRule)[ />]|patternType="solid"')
_CELL = re.compile(rb"<(\w+:)?(v|is)>")


def what_would_be_lost(path: Path, format: str, rows: Iterable[Cells] | None) -> str | None:
    """In words, if anything. `rows` are those read from the file earlier; None if it is known to hold no others."""
    if rows is not None and OUTPUT_FORMATS[format].for_tool:
        return f"whatever the format {format} has no place for"
    try:
        table = read_table(File(path, format=_READ_AS.get(format)))
    except InputError:
        return "what it holds, which is not one plain table"
    if beside := _beside_the_table(path, table):
        return beside
    for record, cells in zip_longest(table.scan(), rows) if rows is not None else ():
        if record is None:
            return "the changes to it, since rows have been removed"
        if record.cells != cells:
            return f"rows or columns that are new, changed or were not read, from {table.unit} {record.line} on"
    return None


def _beside_the_table(path: Path, table: Table) -> str | None:
    header_lines = 0 if table.columns[0] == "column1" else 1
    if next(table.scan()).line > header_lines + 1:
        return "the titles or further headers above its rows"
    start = open_blob(path).start
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return None if _is_plain_workbook(path, table) else "its other sheets or files, formulas, notes or colours"
    if start.startswith(b"PAR1"):
        return None if _is_plain_parquet(path, table) else "the types of its columns"
    if table.unit == "record" and not start.lstrip(b"\xef\xbb\xbf\xff\xfe\x00 \t\r\n").startswith(b"["):
        return "what it holds around its list of rows"
    return None


def _is_plain_workbook(path: Path, table: Table) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        if not all(map(_PLAIN_WORKBOOK_PART.fullmatch, archive.namelist())):
            return False
        parts = [archive.read(name) for name in archive.namelist() if name.startswith(("xl/worksheets", "xl/styles"))]
    sheets = 2 if table.questions else 1  # An export records its questions in a second one.
    return sum(bool(_CELL.search(part)) for part in parts) <= sheets and not any(
        map(_FORMULA_LINK_OR_COLOUR.search, parts)
    )


def _is_plain_parquet(path: Path, table: Table) -> bool:
    from pyarrow import parquet

    with open_blob(path).on_disk().open() as stream:
        types = " ".join(map(str, parquet.read_schema(stream).types))
    return not table.notes and not re.search(r"binary|decimal|struct|map|duration|time\d", types)
