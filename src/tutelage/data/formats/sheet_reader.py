"""A script that prints a workbook as JSON Lines. Its arguments are the workbook and the bytes of memory allowed.

The parser holds each sheet as a dense grid of separate strings, so a tiny file can ask for gigabytes, and it aborts
its process when they are refused. Hence a process of its own, which imports nothing of Tutelage and starts at once.

Each line is a part of a sheet: its name, whether it is hidden, its next rows, and the columns that hold dates.
"""

import datetime
import json
import math
import sys
from contextlib import suppress
from itertools import islice
from typing import Any

from python_calamine import CalamineSheet, CalamineWorkbook, SheetVisibleEnum

_DATES = {datetime.datetime: "datetime", datetime.date: "date"}
_ROWS_PER_LINE = 200


def _print_sheet(sheet: CalamineSheet, hidden: bool) -> None:
    dates: set[tuple[int, str]] = set()

    def plain(column: int, cell: Any) -> Any:
        if isinstance(cell, float):
            if cell.is_integer() and abs(cell) <= 2**53:  # A workbook has only one kind of number.
                return int(cell)
            return cell if math.isfinite(cell) else None
        if type(cell) in _DATES:
            dates.add((column, _DATES[type(cell)]))
        return cell if isinstance(cell, int) else str(cell)

    margin = sheet.start[1] if sheet.start else 0  # The parser's rows begin at the top, but not at the left edge.
    rows = (
        (
            number,
            {at: cell if type(cell) is str else plain(at, cell) for at, cell in enumerate(row, margin) if cell != ""},
        )
        for number, row in enumerate(sheet.iter_rows() if sheet.start else (), 1)
        if row.count("") < len(row)
    )
    while True:
        part = [(number, list(cells), list(cells.values())) for number, cells in islice(rows, _ROWS_PER_LINE)]
        print(json.dumps([sheet.name, hidden, part, list(dates)], check_circular=False))
        if not part:
            return


def _main(path: str, most_bytes: int) -> None:
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(ValueError, OSError):  # macOS may refuse it, and does not enforce it.
            resource.setrlimit(resource.RLIMIT_AS, (most_bytes, most_bytes))
    book = CalamineWorkbook.from_path(path)
    for sheet in book.sheets_metadata:
        _print_sheet(book.get_sheet_by_name(sheet.name), sheet.visible != SheetVisibleEnum.Visible)


if __name__ == "__main__":
    _main(sys.argv[1], int(sys.argv[2]))
