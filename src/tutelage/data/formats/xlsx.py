"""Write an Excel workbook. Every string is stored as a string, so none is ever run as a formula."""

import datetime
import io
import json
import math
import re
import tempfile
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import IO, Any

from tutelage.data.formats.table import Layout, Outgoing
from tutelage.data.formats.values import as_temporal
from tutelage.data.formats.workbook import RECORD_SHEET
from tutelage.errors import InputError, counted, quote

_MOST_ROWS, _MOST_COLUMNS, _MOST_CHARACTERS = 1_048_576, 16_384, 32_767
_EXACT_DIGITS = 15
_NUMBER_FORMATS = {"share": "0.0%", "decimal": "0.00"}  # By the type of a column.
_ESCAPED = r"_x[0-9A-Fa-f]{4}_|[\x00-\x08\x0b-\x1f\ufffe\uffff]"
_OVERLAPPING_ESCAPES = re.compile(f"_x[0-9A-Fa-f]{{4}}({_ESCAPED})")
_ANOTHER = "Write .csv, .jsonl or .parquet."


class _Detachable:
    """A stream that can be taken back. After an error the library's archive would write to it when it is collected."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


def write(stream: IO[bytes], layout: Layout, rows: Iterable[Outgoing]) -> list[str]:
    return write_sheets(stream, {"texts": (layout, rows)})


def write_sheets(stream: IO[bytes], sheets: Mapping[str, tuple[Layout, Iterable[Outgoing]]]) -> list[str]:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    if any(len(layout.columns) > _MOST_COLUMNS for layout, _ in sheets.values()):
        raise InputError(f"Excel holds {_MOST_COLUMNS:,} columns at most. {_ANOTHER}")
    with tempfile.TemporaryDirectory(prefix="tutelage-", ignore_cleanup_errors=True) as folder:
        book = Workbook(
            detachable := _Detachable(stream), {"constant_memory": True, "tmpdir": folder, "use_zip64": True}
        )
        try:
            nested = sum(_fill(book, name, *sheet) for name, sheet in sheets.items())
        finally:  # Only closing lets go of its temporary files.
            try:
                book.close()
            except FileCreateError as error:
                detachable.stream = io.BytesIO()
                raise error.args[0] from None
    return [f"Excel has no lists or objects, so {counted(nested, 'cell')} hold them as JSON text."] if nested else []


def _fill(book: Any, name: str, layout: Layout, rows: Iterable[Outgoing]) -> int:
    sheet, nested = book.add_worksheet(name), 0
    bold, day, moment = (
        book.add_format(style)
        for style in ({"bold": True}, {"num_format": "yyyy-mm-dd"}, {"num_format": "yyyy-mm-dd hh:mm:ss"})
    )
    sheet.freeze_panes(1, 0)
    for at, column in enumerate(layout.columns):
        shown = _NUMBER_FORMATS.get(layout.types.get(column, ""))
        width = 80 if column == layout.text else min(max(len(column) + 2, 12), 40)
        sheet.set_column(at, at, width, shown and book.add_format({"num_format": shown}))
    dated = {at for at, column in enumerate(layout.columns) if column in layout.types}
    for number, cells in enumerate(chain([list(layout.columns)], (layout.flat(row.cells) for row in rows))):
        if number == _MOST_ROWS:
            raise InputError(f"Excel holds {_MOST_ROWS - 1:,} rows at most. {_ANOTHER}")
        for at, cell in enumerate(cells):
            if isinstance(cell, bool):
                sheet.write_boolean(number, at, cell)
            elif isinstance(cell, int | float) and _is_exact(cell):
                sheet.write_number(number, at, cell)
            elif at in dated and (when := _as_excel_date(cell)):
                sheet.write_datetime(number, at, when, moment if isinstance(when, datetime.datetime) else day)
            elif cell is not None and cell != "":
                nested += isinstance(cell, list | dict)
                text = cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False)
                _write_text(sheet, number, at, text, None if number else bold)
    if layout.questions:
        record, text = book.add_worksheet(RECORD_SHEET), json.dumps(layout.recorded())
        record.hide()
        for number, start in enumerate(range(0, len(text), 30_000)):
            _write_text(record, number, 0, text[start : start + 30_000], None)
    return nested


def _write_text(sheet: Any, row: int, column: int, text: str, style: Any) -> None:
    if len(text.encode("utf-16-le")) > 2 * _MOST_CHARACTERS:
        raise InputError(
            f"Excel holds {_MOST_CHARACTERS:,} characters in a cell, and {quote(text)} has more. {_ANOTHER}"
        )
    like_markup = text.startswith("<r>") and text.endswith("</r>")  # The library would pass it on as its own.
    if _OVERLAPPING_ESCAPES.search(text) or (like_markup and re.search(_ESCAPED, text)):
        raise InputError(f"{quote(text)} looks like Excel's own escape codes, and would be changed. {_ANOTHER}")
    if like_markup:
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, column, text, style)


def _is_exact(number: float) -> bool:
    """A longer whole number, such as an id, would lose its last digits."""
    return abs(number) < 10**_EXACT_DIGITS if isinstance(number, int) else math.isfinite(number)


def _as_excel_date(cell: object) -> datetime.date | None:
    when = as_temporal(cell)
    return when if when and when.year > 1900 and not getattr(when, "tzinfo", None) else None
