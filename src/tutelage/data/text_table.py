"""A table and the column that holds its texts."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from tutelage import limits
from tutelage.data.formats import Record, Table, read_table
from tutelage.data.formats.frames import is_frame
from tutelage.data.formats.table import Cells
from tutelage.errors import InputError, listing, quote
from tutelage.progress import Reporter
from tutelage.questions import Answer, Question
from tutelage.questions.cells import label_key, read_number
from tutelage.texts import cell_as_text, check_texts, column_named, text_columns, text_of

TextOption = str | Sequence[str] | None

ANSWER_NAMES = {"label", "labels"}
_TEXT_NAMES = {"text", "texts", "body", "message", "content", "comment", "review", "sentence", "tweet", "description"}
_MOST_REMEMBERED = 50_000
_BATCH_CHARACTERS = 10_000_000


@dataclass
class TextTable:
    """`text_column` may be several, joined by +."""

    table: Table
    text_column: str
    doubt: str | None = None  # Why the text column is only a guess.
    _tallies: dict[str, list[tuple[Any, int]]] = field(default_factory=dict)

    @cached_property
    def text_columns(self) -> list[str]:
        return text_columns(self.table.columns, self.text_column)

    def scan(self) -> Iterator[tuple[Record, str]]:
        """Each record with its text."""
        columns = self.text_columns
        for record in self.table.scan():
            if len(text := text_of(record.cells, columns)) > limits.TEXT_CHARACTERS:
                problem = f"the text has over {limits.TEXT_CHARACTERS:,} characters. Shorten it, or split it up."
                raise self.table.problem(record.line, problem)
            yield record, text

    def batches(self, most: int) -> Iterator[list[tuple[Record, str]]]:
        """Fewer rows at a time where texts are long."""
        batch, size = [], 0
        for row in self.scan():
            batch.append(row)
            size += len(row[1])
            if len(batch) == most or size > _BATCH_CHARACTERS:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch

    @cached_property
    def texts(self) -> list[str]:
        """From here on the whole table is in memory."""
        return [text for _, (_, text) in zip(self.table.held, self.scan(), strict=True)]

    def answer_column(self, name: str) -> str | None:
        column = column_named(self.table.columns, name)
        if column in self.text_columns:
            raise InputError(
                f"{quote(column)} in {self.table.path} cannot be both the text and a question. "
                "Name another column with --text, or give the question another name."
            )
        return column

    def tally(self, name: str) -> list[tuple[Any, int]]:
        """The distinct cells that are not blank, with their counts, in the column of a question's answers."""
        if (column := self.answer_column(name)) is None:
            return []
        if column not in self._tallies:
            cells = (record.cells.get(column) for record in self.table.scan())
            counts = Counter(cell if cell is None or isinstance(cell, str) else (json.dumps(cell),) for cell in cells)
            found = ((json.loads(key[0]) if isinstance(key, tuple) else key, count) for key, count in counts.items())
            self._tallies[column] = [(cell, count) for cell, count in found if cell_as_text(cell)]
        return self._tallies[column]

    def answer_reader(self, question: Question) -> Callable[[int, object], Answer | None]:
        """From a line and its cell to the answer."""
        known: dict[str, Answer | None] = {}

        def read(line: int, cell: object) -> Answer | None:
            if isinstance(cell, str) and cell in known:
                return known[cell]
            try:
                answer = None if question.is_blank(cell) else question.read_cell(cell)
            except InputError as error:
                raise self.table.problem(line, error) from None
            if isinstance(cell, str) and len(known) < _MOST_REMEMBERED:
                known[cell] = answer
            return answer

        return read

    def answers(self, question: Question) -> list[Answer | None]:
        column, read = self.answer_column(question.name), self.answer_reader(question)
        return [None if column is None else read(own.line, own.cells.get(column)) for own in self.table.held]


def text_option(text: TextOption) -> str | None:
    return text if isinstance(text, str) else "+".join(text) if text else None


def read_text_table(
    source: Any,
    text: TextOption,
    reporter: Reporter,
    *,
    usual: str | None = None,
    taken: Iterable[str] = (),
    guess: bool = False,
) -> TextTable:
    """Read a file. Its text column is `text`, or else `usual` if it has one, or else found among those not `taken`.

    With `guess`, a doubtful case takes the likeliest column, for a caller that will ask the user.
    """
    table = read_table(source)
    for note in table.notes:
        reporter.warn(note)
    doubt = None
    if (given := text_option(text)) is not None:
        columns = text_columns(table.columns, given) or [require_column(table, given, "--text")]
    else:
        known = (text_columns(table.columns, own) for own in (usual, table.text) if own)
        columns = next((own for own in known if own), [])
    if not columns:
        columns, doubt = _find_text_column(table, taken)
        if doubt and not (guess and columns):
            raise InputError(doubt)
    sheet = TextTable(table, "+".join(columns), doubt)
    if not any(own for _, own in sheet.scan()):
        raise InputError(
            f"The column {listing(columns)} of {table.path} is empty. Name the column of texts with --text."
        )
    guessed = given is None and len(table.columns) > 1 and label_key(sheet.text_column) != "text"
    reporter.note(
        f"Read {table.path.name} as {table.kind}, with the columns {listing(table.columns)}. "
        f"The texts are in {' and '.join(map(quote, columns))}{'; --text names others' if guessed else ''}."
    )
    return sheet


def as_texts(texts: Any, usual: str | None = None) -> list[str]:
    """A caller's texts: any sequence of strings, or a frame that has a column of them."""
    return read_text_table(texts, None, Reporter(), usual=usual).texts if is_frame(texts) else check_texts(texts)


def require_column(table: Table, name: str, option: str) -> str:
    column = column_named(table.columns, name)
    if column is None:
        raise InputError(f"{table.path} has no column {quote(name)}. Give {option} one of {listing(table.columns)}.")
    return column


def _find_text_column(table: Table, taken: Iterable[str]) -> tuple[list[str], str | None]:
    reserved = {label_key(name) for name in (*taken, *table.questions)} | ANSWER_NAMES
    free = [column for column in table.columns if label_key(column) not in reserved]
    if exact := column_named(free, "text"):
        return [exact], None
    words = {column: _mean_words(table.sample, column) for column in free}
    ranked = sorted((column for column in free if words[column]), key=words.__getitem__, reverse=True)
    plausible = [column for column in ranked if words[column] * 2 > words[ranked[0]]]
    named = [column for column in plausible if label_key(column) in _TEXT_NAMES]
    if len(named) == 1 or (len(plausible) == 1 and (words[plausible[0]] >= 2 or len(table.columns) == 1)):
        return (named or plausible)[:1], None
    return ranked[:1], (
        f"Cannot tell which column of {table.path} holds the texts. Give --text one of {listing(table.columns)}, "
        "or repeat it to join several."
    )


def _mean_words(sample: list[Cells], column: str) -> float:
    """How much prose a column holds. Counted in letters, since some scripts have no spaces."""
    cells = [cell for row in sample if isinstance(cell := row.get(column), str) and cell.strip()]
    prose = [cell[:2000] for cell in cells if read_number(cell) is None and (" " in cell.strip() or not cell.isascii())]
    letters = sum(letter.isalpha() for cell in prose for letter in cell)
    return max(letters / 4, sum(any(map(str.isalpha, cell)) for cell in cells)) / max(1, len(cells))
