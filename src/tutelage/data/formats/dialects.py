"""From delimited text to rows of cells: which separator it uses, and what its quotes mean."""

import csv
import io
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from tutelage import limits
from tutelage.data.formats.grid import Row, Rows
from tutelage.data.formats.header import count_titles, is_prose, usual_names
from tutelage.data.formats.table import Places, bad_line, split_lines
from tutelage.data.formats.text import Text
from tutelage.errors import InputError

Lines = Callable[[], Iterator[str]]

SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "vertical bars", ",": "commas"}
_QUOTED = re.compile(r'"((?:[^"]++|"")*+)"')
_INSIDE_QUOTES = re.compile(r'(?:[^"]++|"")*+')
_R_TABLE = re.compile(r'"[\w.]+"(?:([ \t])"[^"\r\n]+"(?:\1"[^"\r\n]+")*\r?\n|\r?\n"1"([ \t])")')
_LINE_END = "\r\n"


class DoesNotFitError(InputError):
    """A reading is ruled out, with nothing to tell the user: the next one has the better message."""


def _reader(lines: Iterable[str], separator: str, **dialect: Any) -> Any:
    csv.field_size_limit(max(csv.field_size_limit(), limits.TEXT_CHARACTERS))  # Only settable for the whole process.
    return csv.reader(lines, delimiter=separator, **dialect)


def _first_rows(head: str, separator: str, **dialect: Any) -> list[list[str]]:
    """From the header on, read leniently."""
    reader = _reader(io.StringIO(head, newline=""), separator, **dialect)
    rows = list(islice((row for row in reader if "".join(row).strip()), 200))
    return rows[count_titles(rows) :]


def separator_of_r_table(head: str) -> str | None:
    """R puts every name in quotes, leaves the column of row names without one, and by default separates by spaces."""
    found = _R_TABLE.match(head)
    return found[1] or found[2] if found else None


def find_separator(head: str, expected: str) -> str | None:
    """The separator that gives the most convincing table, or None for a single column."""
    if found := separator_of_r_table(head):
        return found
    scores = {}
    for separator in SEPARATORS:
        rows = _first_rows(head, separator)
        if not rows or len(rows[0]) < 2:
            continue
        named, prose = usual_names(rows[0]) > 0, is_prose(rows[0])
        even = sum(len(row) == len(rows[0]) for row in rows) / len(rows)
        if prose and separator != "\t":
            plausible = even == 1 and len(rows) > 1
        else:
            plausible = named or separator in (expected, "\t") or even > 0.8
        if plausible:
            scores[separator] = (named, even, not prose, named and separator == expected)
    # Commas lose ties, because texts and decimals hold them more often than any other separator.
    return max(scores, key=scores.__getitem__, default=None)


def readings(text: Text, lines: Lines, separator: str) -> Iterator[tuple[Rows, Callable[[], str | None]]]:
    """Ways to read it, the likeliest first, each with its note. One that does not fit raises at some row."""
    strict, unquoted = partial(_parse, text.path, separator=separator), _UnquotedTabs(lines)
    # A quote that the head does not show may be a stray one, and would swallow the rows up to the next.
    if unquoted_first := separator == "\t" and ('"' not in text.head or unquoted.has_stray_quotes(text.head)):
        yield unquoted, unquoted.note
    if _is_spaced(text.head, separator):
        yield lambda: strict(lines(), skipinitialspace=True), lambda: "The spaces after its separators were left out."
    yield lambda: strict(lines()), lambda: None
    if separator == "\t" and not unquoted_first:
        yield unquoted, unquoted.note
    doubled = partial(re.compile(r'\\(["\\])').sub, lambda escape: escape[1].replace('"', '""'))
    yield lambda: strict(map(doubled, lines())), lambda: '\\" was read as a quotation mark, and \\\\ as a backslash.'
    if first := _first_rows(text.head, separator):
        lenient = _StrayQuotes(text.path, lines, separator, len(first[0]))
        yield lenient, lambda: f"Stray quotation marks ({lenient.places}) were kept as part of the texts."


def _is_spaced(head: str, separator: str) -> bool:
    """Whether a space stands between each separator and the quote that opens the next cell."""
    if f'{separator} "' not in head or f"{separator} " not in split_lines(head.lstrip())[0]:
        return False
    names, *rows = _first_rows(head, separator, skipinitialspace=True) or [[]]
    return usual_names(names) > 0 and all(len(row) == len(names) for row in rows)


def _parse(path: Path, lines: Iterable[str], separator: str, **dialect: Any) -> Iterator[Row]:
    """Every row but blank lines."""
    reader, line = _reader(lines, separator, strict=True, **dialect), 1
    try:
        for cells in reader:
            if len(cells) > 1 or (cells and cells[0].strip()):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            problem = f"a cell has over {limits.TEXT_CHARACTERS:,} characters. Shorten it, or close its quotation mark."
            raise bad_line(path, line, problem) from None
        if "end of data" in str(error):
            cause = "a quotation mark opens a cell and never closes, which would swallow the rest of the file"
        else:
            where = "" if reader.line_num == line else f" on line {reader.line_num}"
            cause = f"a cell opens with a quotation mark but goes on after the closing one{where}"
        raise bad_line(path, line, f'{cause}. Put the whole cell in quotes, and write each " inside as "".') from None


class _UnquotedTabs:
    """Much TSV is written with no quoting at all: every line is one whole row, and quotes fall anywhere."""

    def __init__(self, lines: Lines) -> None:
        self._lines, self._stray = lines, False

    def __call__(self) -> Iterator[Row]:
        top = [cells for _, cells in islice(self._split(self._lines()), 220)]
        titles, quotes = count_titles(top), False
        for at, (line, cells) in enumerate(self._split(self._lines())):
            if at >= titles and len(cells) != len(top[titles]):
                raise DoesNotFitError
            if not self._stray and '"' in "".join(cells):
                quotes, self._stray = True, self.has_stray_quotes("\t".join(cells))
            yield line, cells
        if quotes and (not self._stray or all(map(_QUOTED.fullmatch, top[0]))):
            raise DoesNotFitError

    @staticmethod
    def _split(lines: Iterator[str]) -> Iterator[Row]:
        numbered = enumerate((line.rstrip(_LINE_END) for line in lines), 1)
        return ((number, line.split("\t")) for number, line in numbered if line.strip(" "))

    @staticmethod
    def has_stray_quotes(text: str) -> bool:
        return any('"' in cell and not _QUOTED.fullmatch(cell) for cell in re.split("[\t\r\n]", text))

    def note(self) -> str | None:
        return (
            "Its quotation marks do not enclose cells, so they were kept as part of the texts." if self._stray else None
        )


class _Rereadable:
    """Lines that can be put back. `taken` holds those of the row that is being read."""

    def __init__(self, lines: Iterator[str]) -> None:
        self._lines = lines
        self._again: deque[str] = deque()
        self.taken: list[str] = []

    def __iter__(self) -> Iterator[str]:
        return self

    def __next__(self) -> str:
        self.taken.append(self._again.popleft() if self._again else next(self._lines))
        return self.taken[-1]

    def keep_only_the_first(self) -> str:
        self._again.extendleft(reversed(self.taken[1:]))
        del self.taken[1:]
        return self.taken[0]

    def done(self) -> int:
        count, self.taken = len(self.taken), []
        return count


class _StrayQuotes:
    """Where quotes break a row, its line is read alone. That holds only if every row then has the header's width."""

    def __init__(self, path: Path, lines: Lines, separator: str, width: int) -> None:
        self._path, self._lines, self._separator, self._width = path, lines, separator, width
        self.places = Places()

    def __call__(self) -> Iterator[Row]:
        source, line, self.places, begun = _Rereadable(self._lines()), 1, Places(), False
        reader = _reader(source, self._separator, strict=True)
        while True:
            try:
                cells = next(reader, None)
                broken = cells is not None and len(source.taken) > 1 and len(cells) != self._width
            except csv.Error:
                broken = True
            if broken:
                cells = self._alone(source.keep_only_the_first())
                self.places.add(line)
            if cells is None:
                return
            if broken or len(cells) > 1 or (cells and cells[0].strip()):
                if (broken or begun) and len(cells) != self._width:
                    raise bad_line(self._path, line, "its quotes fit no reading.")
                begun = len(cells) == self._width
                yield line, cells
            line += source.done()

    def _alone(self, line: str) -> list[str]:
        """A cell is in quotes only if it ends with one too."""
        if line.count('"') % 2 and not line.endswith(tuple(_LINE_END)):  # More likely a file that was cut short.
            return []
        pieces, cells = deque(line.rstrip(_LINE_END).split(self._separator)), []
        last_closing = max((at for at, piece in enumerate(pieces) if piece.endswith('"')), default=-1)
        total = len(pieces)
        while pieces:
            at, parts = total - len(pieces), [pieces.popleft()]
            closed = len(parts[0]) > 1 and parts[0].endswith('"')
            if parts[0].startswith('"') and (closed or at < last_closing):
                while not closed:
                    parts.append(pieces.popleft())
                    closed = parts[-1].endswith('"')
                cells.append(self._separator.join(parts)[1:-1].replace('""', '"'))
            else:
                cells.append(parts[0])
        return cells


class SingleColumn:
    """A row is either wholly in quotes or one line as it stands, so unquoted commas stay in their texts."""

    def __init__(self, lines: Lines, separator: str) -> None:
        self._lines, self._separator, self._unquoted = lines, separator, Places()

    def __call__(self) -> Iterator[Row]:
        source, number, self._unquoted = _Rereadable(self._lines()), 1, Places()
        for line in source:
            if line.startswith('"') and self._closes(line[1:], source):
                yield number, ["".join(source.taken).rstrip(_LINE_END)[1:-1].replace('""', '"')]
            elif source.keep_only_the_first().strip():
                yield number, [line.rstrip(_LINE_END)]
                if self._separator in line:
                    self._unquoted.add(number)
            number += source.done()

    @staticmethod
    def _closes(first: str, rest: Iterator[str]) -> bool:
        size = 0
        for line in chain([first], rest):
            if (size := size + len(line)) > limits.LINE_BYTES:
                break
            if after := _INSIDE_QUOTES.sub("", line, count=1):
                return after.rstrip(_LINE_END) == '"'
        return False

    def note(self) -> str | None:
        if not self._unquoted:
            return None
        return (
            f"Read as one column, with the {SEPARATORS[self._separator]} ({self._unquoted}) kept in the texts. "
            "--separator overrides that."
        )
