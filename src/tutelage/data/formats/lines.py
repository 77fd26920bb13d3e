"""Plain text: one text on each line."""

import re
from collections.abc import Iterator
from itertools import islice

from tutelage.data.formats import delimited
from tutelage.data.formats.dialects import separator_of_r_table
from tutelage.data.formats.header import usual_names
from tutelage.data.formats.json_values import of_objects
from tutelage.data.formats.source import File
from tutelage.data.formats.table import Table, empty
from tutelage.data.formats.text import Text
from tutelage.errors import quote

_LINES_JUDGED = 10_000


def filled_lines(text: Text) -> Iterator[tuple[int, str]]:
    return ((number, line.rstrip("\r\n")) for number, line in enumerate(text.lines(), 1) if line.strip())


def read(text: Text) -> Table:
    return of_objects(text.path, lambda: ((at, {"text": line}) for at, line in filled_lines(text)), "plain lines")


def read_lines_or_table(text: Text, file: File) -> Table:
    """Spreadsheets and people save tables as .txt too."""
    first = next((line for _, line in filled_lines(text)), None)
    if first is None:
        raise empty(text.path)
    if file.separator is None and (separator := separator_of_r_table(text.head)):
        return delimited.read(text, file, separator, find=False)
    if file.separator is None and _has_tabs(text, first):
        table = delimited.read(text, file, "\t", find=False)
        table.notes.insert(0, "Its lines are divided by tabs, so it was read as a table. --from lines overrides that.")
        return table
    cells = re.split("[,;|]", first[:2000].replace('"', ""))
    named = 2 * usual_names(cells) > len(cells)
    if file.separator is not None or file.header or (named and len(cells) > 1):
        return delimited.read(text, file, ",")
    table = read(text)
    if named and file.header is None:
        table.notes.append(f"The first line, {quote(first)}, was read as a text. If it is a header, give --from csv.")
    return table


def _has_tabs(text: Text, first: str) -> bool:
    """Tabs that only indent or trail divide nothing."""
    if "\t" not in first:
        return False
    if usual_names(first.replace('"', "").split("\t")):
        return True
    tabs, inner = first.count("\t"), False
    for _, line in islice(filled_lines(text), _LINES_JUDGED):
        if line.count("\t") != tabs:
            return False
        inner = inner or "\t" in line.strip()
    return inner
