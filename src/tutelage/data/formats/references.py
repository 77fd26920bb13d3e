"""Tagged bibliographic records: RIS and its relatives. A paper's title and abstract make its text."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

from rispy import RisParser, config

from tutelage.data.formats.json_values import of_objects
from tutelage.data.formats.lines import filled_lines
from tutelage.data.formats.table import Cells, Table, bad_line
from tutelage.data.formats.text import Text
from tutelage.errors import InputError

_END = "ER  -"
_TEXT = {  # Each part of the text, and the columns that may hold it.
    "title": ("title", "primary_title", "document_title", "book_title"),
    "abstract": ("abstract", "notes_abstract", "other_abstract"),
}


@dataclass(frozen=True)
class _Style:
    name: str
    first_tag: str
    opening: str  # A pattern for the whole line that begins a record.
    tag: re.Pattern[str]  # The start of a line that has one. Other lines continue the one above.
    columns: Mapping[str, str]  # By tag. Any other tag is its column's name.
    lists: Collection[str]  # Tags whose lines are separate items.
    has_end_tag: bool = False


_STYLES = (
    _Style(
        "RIS",
        "TY",
        r"TY\s{1,2}[-–]\s+[A-Z]\w*",
        re.compile(r"([A-Z][A-Z\d])\s{1,2}[-–](?:\s|$)"),
        config.TAG_KEY_MAPPING | {"LB": "LB"},  # As `label`, it would be taken for answers.
        config.LIST_TYPE_TAGS,
        has_end_tag=True,
    ),
    _Style(
        "Web of Science",
        "PT",
        r"PT\s[A-Z]",
        re.compile(r"([A-Z][A-Z\d])(?:\s|$)"),
        config.WOK_TAG_KEY_MAPPING,
        config.WOK_LIST_TYPE_TAGS,
        has_end_tag=True,
    ),
    _Style(
        "PubMed",
        "PMID",
        r"PMID[-–]\s*\d+",
        re.compile(r"(?=.{4}[-–])([A-Z]{2,4})\s*[-–]"),
        {
            "PMID": "pmid",
            "TI": "title",
            "BTI": "book_title",
            "AB": "abstract",
            "OAB": "other_abstract",
            "AU": "authors",
        },
        ("AU", "FAU", "MH", "OT", "PT", "AID", "IS", "PHST"),
    ),
    _Style(
        "EndNote",
        "%0",
        r"%0\s\w.*",
        re.compile(r"(%\S)(?:\s|$)"),
        {"%0": "type_of_reference", "%T": "title", "%X": "abstract", "%A": "authors", "%D": "year", "%R": "doi"},
        ("%A", "%K"),
    ),
)


class _Parser(RisParser):
    """Keeps every line of a tag, where the library by default keeps only the first."""

    def __init__(self, style: _Style) -> None:
        self.START_TAG, self._style = style.first_tag, style
        super().__init__(
            mapping={**style.columns, "UK": "UK"}, list_tags=list(style.columns), delimiter_tags_mapping={}
        )
        self._lists = {style.columns.get(tag, tag) for tag in style.lists}

    def parse_line(self, line: str) -> tuple[str | None, str]:
        if tagged := self._style.tag.match(line):
            return tagged[1], line[tagged.end() :].strip()
        return ("ER", "") if line == _END else (None, line.strip())

    def cells(self, lines: list[str]) -> Cells:
        entry = self.parse_lines(iter([*lines, _END]))[0]
        entry |= entry.pop("UK", {})
        cells = {
            name or "notes": parts if isinstance(parts, str) else ("; " if name in self._lists else " ").join(parts)
            for name, parts in entry.items()
        }
        text = {part: next((cells.pop(name) for name in names if cells.get(name)), "") for part, names in _TEXT.items()}
        return text | cells | text


def _style_of(head: str, at_top: bool) -> _Style | None:
    """Databases write a few lines about the export above its first record."""
    lines = [line.rstrip() for line in head[:5000].splitlines() if line.strip()][: 2 if at_top else 20]
    for line, below in pairwise(lines):
        for style in _STYLES:
            if re.fullmatch(style.opening, line) and style.tag.match(below):
                return style
    return None


def recognises(head: str, named_as_table: bool) -> bool:
    return _style_of(head, named_as_table) is not None


def read(text: Text) -> Table:
    if (style := _style_of(text.head, False)) is None:
        raise InputError(f"Cannot read {text.path} as references: no record begins with a tag such as 'TY  - '.")
    parser = _Parser(style)

    def rows() -> Iterator[tuple[int, Cells]]:
        start, lines = 0, list[str]()
        for number, line in filled_lines(text):
            line = line.lstrip("\ufeff")  # Joined files keep their byte-order marks.
            if line.startswith(style.first_tag) and parser.parse_line(line)[0] == style.first_tag:
                if start:
                    yield start, parser.cells(lines)
                start, lines = number, []
            lines.append(line)
        if style.has_end_tag and not any(line.startswith("ER") for line in lines):
            raise bad_line(text.path, start, f"this record seems cut short. Export it again, or end it with '{_END}'.")
        yield start, parser.cells(lines)

    table = of_objects(text.path, rows, f"references from {style.name}")
    table.text = "+".join(_TEXT)
    return table
