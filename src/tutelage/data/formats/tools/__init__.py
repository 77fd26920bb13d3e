"""The exports of other labelling tools. Each module recognises, reads and writes one tool's."""

from types import ModuleType

from tutelage.data.formats.table import Table
from tutelage.data.formats.tools import argilla, doccano, label_studio, prodigy, spacy
from tutelage.data.formats.tools.common import set_spans_aside

READERS: dict[str, ModuleType] = {
    "label-studio": label_studio,
    "argilla": argilla,
    "prodigy": prodigy,
    "doccano": doccano,
    "spacy": spacy,
}


def interpret(table: Table, format: str | None) -> Table:
    """The table as its tool meant it. A `format` that names no tool keeps it plain."""
    if table.questions or format not in (None, *READERS):
        return table
    for name, tool in READERS.items():
        if name == format or (format is None and tool.recognises(table)):
            return set_spans_aside(tool.read(set_spans_aside(table) if tool is doccano else table))
    return set_spans_aside(table)
