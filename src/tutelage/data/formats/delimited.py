"""CSV and TSV."""

import csv
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import TextIO

from tutelage.data.formats.dialects import SEPARATORS, DoesNotFitError, SingleColumn, find_separator, readings
from tutelage.data.formats.grid import as_table
from tutelage.data.formats.header import is_prose
from tutelage.data.formats.source import File
from tutelage.data.formats.spool import Spool
from tutelage.data.formats.table import Layout, Outgoing, Table, split_lines
from tutelage.data.formats.text import Text
from tutelage.errors import InputError, counted, quote

_DECLARED = re.compile(r'"?sep=([^\w"\r\n])"?[,;\t]*(?=[\r\n])', re.IGNORECASE)
_PLAIN_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?", re.ASCII)
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def read(text: Text, file: File, expected: str, *, find: bool = True) -> Table:
    """Read a table that should have the separator `expected`, and with `find` may turn out to have another."""
    declared = _DECLARED.match(text.head)

    def lines() -> Iterator[str]:
        return chain(["\n"], islice(text.lines(), 1, None)) if declared else text.lines()

    separator: str | None
    if file.separator is not None:
        separator = expected = _given_separator(file.separator)
    else:
        separator = declared[1] if declared else find_separator(text.head, expected) if find else expected
    ways = readings(text, lines, separator) if separator else [(one := SingleColumn(lines, expected), one.note)]
    errors = []
    for rows, note in ways:
        try:
            table = as_table(text.path, rows, file.header)
        except DoesNotFitError:
            continue
        except InputError as error:
            errors.append(error)
            continue
        table.kind = "TSV" if separator == "\t" else "CSV"
        table.notes[:0] = filter(None, [note()])
        if separator and separator != expected:
            table.notes.insert(
                0, f"Its columns are separated by {(SEPARATORS | {' ': 'spaces'}).get(separator, quote(separator))}."
            )
        return table
    raise errors[0]


def has_columns(head: str) -> bool:
    """Whether a file with no telling name is a table. Sentences have commas too."""
    separator = find_separator(head, "\t")
    return separator not in (None, "\t") and not is_prose(split_lines(head.lstrip())[0].split(separator))


def _given_separator(given: str) -> str:
    separator = "\t" if given in ("tab", "\\t") else given
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"{quote(given)} cannot separate columns. Give --separator one character, or tab.")
    return separator


def write(
    stream: TextIO, layout: Layout, rows: Iterable[Outgoing], separator: str, *, excel: bool = False
) -> list[str]:
    """Write the rows and return any warnings. Only `excel` ever alters a cell."""
    formulas, example = 0, ""

    def cells_of(values: Iterable[object]) -> list[str]:
        nonlocal formulas, example
        cells = [value if isinstance(value, str) else _cell(value) for value in values]
        for at, cell in enumerate(cells):
            if cell.startswith(_FORMULA_STARTS) and not _PLAIN_NUMBER.fullmatch(cell):
                cells[at] = "'" + cell if excel else cell
                formulas, example = formulas + 1, example or cells[at]
        return cells

    table: Iterable[list[str]] = map(cells_of, chain([layout.columns], (layout.flat(row.cells) for row in rows)))
    if excel:
        stream.write("\ufeff")  # Without it, Excel assumes the system's legacy encoding.
    with Spool() as spool:
        # Quoting everything settles what a reader would have to guess: whether a lone column has some other
        # separator, and whether the quotes around a tab are stray ones.
        ambiguous = len(layout.columns) == 1
        if separator == "\t" and not ambiguous:
            for cells in table:
                spool.add(cells)
                ambiguous = ambiguous or "\t" in "".join(cells)
            table = spool
        quoting = csv.QUOTE_ALL if ambiguous else csv.QUOTE_MINIMAL
        csv.writer(stream, delimiter=separator, quoting=quoting).writerows(table)  # type: ignore[arg-type]
    if not formulas:
        return []
    count, example = counted(formulas, "cell"), quote(example)
    if excel:
        return [f"An apostrophe was put before {count} that a spreadsheet would run as a formula, such as {example}."]
    return [
        f"A spreadsheet would run {count} as a formula, such as {example}. "
        "For a file that is safe to open in one, write .xlsx, or use --format excel-csv."
    ]


def _cell(value: object) -> str:
    return "" if value is None else json.dumps(value, ensure_ascii=False)
