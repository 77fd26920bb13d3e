"""Plain text: one text on each line."""

import re
from pathlib import Path

from tutelage.errors import quote
from tutelage.formats import delimited
from tutelage.formats.header import usual_names
from tutelage.formats.table import Table, split_lines


def read(path: Path, text: str) -> Table:
    numbered = {number: line for number, line in enumerate(split_lines(text), 1) if line.strip()}
    texts = list(numbered.values())
    if _is_table(texts):
        table = delimited.read(path, text, "\t", find=False)
        table.notes.insert(0, "Its lines are divided by tabs, so it was read as a table.")
        return table
    notes = []
    cells = re.split("[,;|]", texts[0].replace('"', ""))
    if 2 * usual_names(cells) > len(cells):
        notes.append(f"The first line, {quote(texts[0])}, was read as a text. If it is a header, rename the file .csv.")
    return Table(path, ["text"], [{"text": line} for line in texts], list(numbered), notes)


def _is_table(lines: list[str]) -> bool:
    """Spreadsheets save tab-separated tables as .txt. Tabs that only indent or trail divide nothing."""
    if "\t" in lines[0] and usual_names(lines[0].replace('"', "").split("\t")):
        return True
    return len({line.count("\t") for line in lines}) == 1 and any("\t" in line.strip() for line in lines)
