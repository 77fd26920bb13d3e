"""A table and the column that holds its texts."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from tutelage import limits
from tutelage.data.answer_cells import AnswerReader, cell_key, cell_of, missing_test
from tutelage.data.formats import File, Record, Table, read_table
from tutelage.data.formats.frames import is_frame, is_rows
from tutelage.data.formats.parsed_copy import keeping_copies
from tutelage.data.formats.source import Missing, missing_values
from tutelage.data.formats.table import Cells
from tutelage.errors import InputError, counted, listing, quote
from tutelage.progress import Reporter
from tutelage.questions import Answer, Question
from tutelage.questions.cells import cell_text, is_blank, label_key, read_number, split_labels, without
from tutelage.questions.inferring import recorded_labels
from tutelage.texts import check_texts, column_named, is_placeholder, says_no_text, text_columns, text_of

__all__ = ["ANSWER_NAMES", "Missing", "TextOption", "TextTable", "as_texts", "read_text_table", "require_column"]

TextOption = str | Sequence[str] | None

ANSWER_NAMES = {"label", "labels"}
_TEXT_NAMES = {"text", "texts", "body", "message", "content", "comment", "review", "sentence", "tweet", "description"}
_TITLE_NAMES = {"title", "article title", "document title", "subject", "summary"}
_SMALL_ROWS = 20_000
_BATCH_CHARACTERS = 10_000_000


@dataclass
class TextTable:
    table: Table
    text_column: str  # It may be several, joined by +.
    doubt: str | None = None  # Why the text column is only a guess.
    missing: Sequence[str] = ()  # Cells that mean "unanswered", besides the usual marks.
    reporter: Reporter = field(default_factory=Reporter)
    warns_of_placeholders: bool = False  # After the next whole scan.
    _tallies: dict[str, Counter[Any]] = field(default_factory=dict)

    @property
    def path(self) -> Path:
        return self.table.path

    @property
    def columns(self) -> list[str]:
        return self.table.columns

    @cached_property
    def text_columns(self) -> list[str]:
        return text_columns(self.columns, self.text_column)

    @cached_property
    def _lone_marks(self) -> set[str]:
        """In a small table, a word such as NULL that only one row has may well be its text."""
        records = self.table.scan() if self.table.size <= _SMALL_ROWS else ()
        counts = Counter(filter(is_placeholder, (text_of(record.cells, self.text_columns) for record in records)))
        return {text for text, count in counts.items() if count == 1 and not says_no_text(text)}

    def scan(self) -> Iterator[tuple[Record, str]]:
        """Each record with its text. A placeholder is no text, or all rows that share it would be one."""
        columns, placeholders = self.text_columns, Counter[str]()
        for record in self.table.scan():
            if len(text := text_of(record.cells, columns)) > limits.TEXT_CHARACTERS:
                problem = f"the text has over {limits.TEXT_CHARACTERS:,} characters. Shorten it, or split it up."
                raise self.table.problem(record.line, problem)
            if is_placeholder(text) and text not in self._lone_marks:
                placeholders[text] += 1
                text = ""
            yield record, text
        if placeholders and self.warns_of_placeholders:
            self.reporter.warn(
                f"{listing(placeholders, 3)} is no text, so {counted(placeholders.total(), 'row')} of "
                f"{self.path.name} will get no answer. To join another column to the texts, repeat --text."
            )
            self.warns_of_placeholders = False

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
        column = column_named(self.columns, name)
        if column in self.text_columns:
            raise InputError(
                f"{quote(column)} in {self.path} cannot be both the text and a question. "
                "Name another column with --text, or give the question another name."
            )
        return column

    def tally(self, name: str, labels: Iterable[str] = ()) -> list[tuple[Any, int]]:
        """The distinct cells that give a text an answer, with their counts. `labels` are never missing values."""
        if (column := self.answer_column(name)) is None:
            return []
        if column not in self._tallies:
            self._tallies[column] = Counter(cell_key(record.cells.get(column)) for record, text in self.scan() if text)
        known = {label_key(label) for label in (*labels, *recorded_labels(self.table.questions.get(column, {})))}
        is_missing = missing_test(self.missing, lambda text: label_key(text) in known)
        found = ((without(cell_of(key), is_missing), count) for key, count in self._tallies[column].items())
        return [(cell, count) for cell, count in found if cell is not None]

    def answers(self, question: Question) -> list[Answer | None]:
        """For each row. One without a text has none."""
        column, read = self.answer_column(question.name), AnswerReader(self.table, question, self.missing)
        rows = zip(self.table.held, self.texts, strict=True)
        answers = [read(record.line, record.cells.get(column)) if column and text else None for record, text in rows]
        read.report(self.reporter)
        return answers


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
    missing: Missing = None,
    copy: bool = True,
) -> TextTable:
    """Read a file. Its text column is `text`, or else `usual` if it has one, or else found among those not `taken`.

    With `guess`, a doubtful case takes the likeliest column, for a caller that will ask the user.
    Without `copy`, each scan parses the file again, which needs no temporary space.
    """
    taken = list(taken)
    with keeping_copies(copy):
        table = _join_repeats(read_table(source), taken)
    for note in table.notes:
        reporter.warn(note)
    doubt = None
    if (given := text_option(text)) is not None:
        columns = text_columns(table.columns, given) or [require_column(table, given, "--text")]
    else:
        columns = next(filter(None, (text_columns(table.columns, name) for name in (usual, table.text) if name)), [])
    if not columns:
        columns, doubt = _find_text_column(table, taken)
        if doubt and not (guess and columns):
            raise InputError(doubt)
        columns = _with_title(table, columns[0], taken, reporter)
    missing = missing_values(missing) + missing_values(source.missing if isinstance(source, File) else None)
    text_table = TextTable(table, "+".join(columns), doubt, missing, reporter, warns_of_placeholders=True)
    if not any(row_text for _, row_text in text_table.scan()):
        raise InputError(
            f"The column {listing(columns)} of {table.path} is empty. Name the column of texts with --text."
        )
    guessed = given is None and len(table.columns) > 1 and label_key(text_table.text_column) != "text"
    reporter.note(
        f"Read {table.path.name} as {table.kind}, with the columns {listing(table.columns)}. "
        f"The texts are in {' and '.join(map(quote, columns))}{'; --text names others' if guessed else ''}."
    )
    return text_table


def _join_repeats(table: Table, questions: Sequence[str]) -> Table:
    """Issue trackers write a row's labels in as many columns of one name as they need."""
    names = {label_key(name) for name in (*ANSWER_NAMES, *questions)}
    groups = {column: repeats for column, repeats in table.repeats.items() if label_key(column) in names}
    if not groups:
        return table

    def scan() -> Iterator[Record]:
        for record in table.scan():
            cells = dict(record.cells)
            for column, repeats in groups.items():
                given = [cells[column], *(cells.pop(repeat) for repeat in repeats)]
                labels = list(
                    dict.fromkeys(label for cell in given if not is_blank(cell) for label in split_labels(cell))
                )
                joined = ";".join(labels)
                cells[column] = joined if split_labels(joined) == labels else cell_text(labels)
            yield replace(record, cells=cells)

    gone = [repeat for repeats in groups.values() for repeat in repeats]
    notes = [note for note in table.notes if not note.endswith(tuple(f"{quote(repeat)}." for repeat in gone))] + [
        f"The {len(repeats) + 1} columns called {quote(column)} were joined into one list of labels. "
        "If they are separate questions, give each its own name and name those with --target."
        for column, repeats in groups.items()
    ]
    return replace(table, columns=[name for name in table.columns if name not in gone], scan=scan, notes=notes)


def _with_title(table: Table, column: str, taken: Sequence[str], reporter: Reporter) -> list[str]:
    """Where a placeholder stands for an abstract or a message, the title still tells the rows apart."""
    free = _TITLE_NAMES - {label_key(name) for name in (column, *taken, *table.questions)}
    title = next((name for name in table.columns if label_key(name) in free), None)
    found = next(filter(is_placeholder, (text_of(row, [column]) for row in table.sample)), None) if title else None
    if not title or not found:
        return [column]
    reporter.warn(f"{quote(column)} has placeholders such as {quote(found)}, so {quote(title)} was joined to it.")
    return [title, column]


def as_texts(texts: Any, usual: str | None = None, text: TextOption = None) -> list[str]:
    """A caller's texts: any sequence of strings, or a frame. Its column is found as by `read_text_table`."""
    if not is_frame(texts) and not is_rows(texts):
        if text is not None:
            raise InputError("--text names a column, but these texts have none. Give a frame, or leave it out.")
        return check_texts(texts)
    frame = read_text_table(texts, text, Reporter(), usual=usual)
    return [text_of(record.cells, frame.text_columns) for record, _ in frame.scan()]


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
        "or give several to join them."
    )


def _mean_words(sample: list[Cells], column: str) -> float:
    """How much prose a column holds. Counted in letters, since some scripts have no spaces."""
    cells = [cell for row in sample if isinstance(cell := row.get(column), str) and cell.strip()]
    prose = [cell[:2000] for cell in cells if read_number(cell) is None and (" " in cell.strip() or not cell.isascii())]
    letters = sum(letter.isalpha() for cell in prose for letter in cell)
    return max(letters / 4, sum(any(map(str.isalpha, cell)) for cell in cells)) / max(1, len(cells))
