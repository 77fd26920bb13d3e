"""Columns that hold a machine's answers: what `--guess` names, and how their cells are read."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from tutelage.data.answer_cells import CellKey, cell_key, cell_of, missing_test
from tutelage.data.text_table import TextTable, require_column
from tutelage.errors import InputError, counted, listing, quote
from tutelage.progress import Reporter
from tutelage.questions import DEFAULT_NAME, Answer, Question, infer
from tutelage.questions.cells import cell_text, is_blank, read_number, without
from tutelage.texts import column_named

GuessOption = str | Iterable[str] | None

_MOST_REMEMBERED = 50_000


@dataclass(frozen=True)
class GuessColumn:
    question: str | None  # None stands for the only one.
    column: str

    def of(self, questions: Sequence[str]) -> str:
        """The name of its question, among these."""
        if name := column_named(questions, self.question) if self.question else len(questions) == 1 and questions[0]:
            return name
        problem = f"There is no question {quote(self.question)}" if self.question else "There are several questions"
        raise InputError(
            f"{problem}. Write --guess QUESTION={self.column}, where QUESTION is one of {listing(questions)}."
        )


def guess_specs(guess: GuessOption) -> list[str]:
    return [guess] if isinstance(guess, str) else list(guess or ())


def columns_named(guess: GuessOption) -> list[str]:
    """All that the option might mean, before any file is read."""
    return [column for spec in guess_specs(guess) for column in (spec, spec.partition("=")[2]) if column]


def confidence_column(columns: Sequence[str], column: str) -> str | None:
    return column_named(columns, f"{column}_confidence")


def find_guess_columns(guess: GuessOption, tables: Sequence[TextTable]) -> list[GuessColumn]:
    """From `COL` or `QUESTION=COL`. A column's own name may hold an equals sign."""
    columns, found = [column for table in tables for column in table.columns], []
    for spec in guess_specs(guess):
        question, _, name = ("", "", spec) if column_named(columns, spec) or "=" not in spec else spec.partition("=")
        column = column_named(columns, name) or require_column(tables[0].table, name, "--guess")
        if any(column in table.text_columns for table in tables):
            raise InputError(f"{quote(column)} holds the texts. Give --guess the column with a machine's answers.")
        found.append(GuessColumn(question.strip() or None, column))
    return list(dict.fromkeys(found))


def questions_for(
    found: Sequence[GuessColumn], asked: Sequence[Question], tables: Sequence[TextTable], reporter: Reporter
) -> list[Question]:
    """The questions that have to be made from the guesses, since nothing else describes them."""
    made: list[Question] = []
    for guessed in found:
        name, names = guessed.question or DEFAULT_NAME, [question.name for question in (*asked, *made)]
        if not asked and not column_named(names, name):
            tally = [entry for table in tables for entry in table.tally(guessed.column)]
            try:
                made.append(infer(name, [cell for cell, _ in tally], [count for _, count in tally], None, pad=True))
            except InputError as error:
                raise InputError(f"Cannot make a question from the column {quote(guessed.column)}. {error}") from None
            reporter.note(f"The guesses suggest {quote(str(made[-1]), 150)}; --question overrides that.")
        if column_named([question.name for question in (*asked, *made)], guessed.column):
            raise InputError(
                f"The column {quote(guessed.column)} is named like a question, so it would count as people's answers. "
                f"Give the question another name, as in --guess topic={guessed.column}, or rename the column."
            )
    return made


class GuessReader:
    """Machines write all sorts of things, so a cell that is no answer is counted and left out, not refused."""

    def __init__(self, question: Question, column: str, missing: Sequence[str]) -> None:
        self._question, self._column = question, column
        self._is_missing = missing_test(missing, question.has_label)
        self._read_once = lru_cache(_MOST_REMEMBERED)(self._read)
        self.taken = self._with_confidence = 0
        self._strange, self._strange_confidences = Counter[str](), Counter[str]()

    def columns_in(self, columns: Sequence[str]) -> tuple[str | None, str | None]:
        """Its column and that of the confidences, as a file spells them."""
        return column_named(columns, self._column), confidence_column(columns, self._column)

    def __call__(
        self, cells: Mapping[str, object], column: str | None, of_confidence: str | None
    ) -> tuple[Answer | None, float | None]:
        if column is None or is_blank(cell := cells.get(column)):
            return None, None
        answer, is_strange = self._read_once(cell_key(cell))
        if answer is None:
            self._strange.update([cell_text(cell)] * is_strange)
            return None, None
        self.taken += 1
        return answer, self._confidence(cells.get(of_confidence) if of_confidence else None)

    def _read(self, key: CellKey) -> tuple[Answer | None, bool]:
        cell = cell_of(key)
        if not self._question.has_label(cell_text(cell)) and (cell := without(cell, self._is_missing)) is None:
            return None, False
        for spelling in (cell, cell_text(cell).strip(" !\"'*`").rstrip(".") or cell):  # As chat models write.
            with suppress(InputError):
                return self._question.read_cell(spelling), False
        return None, True

    def _confidence(self, cell: object) -> float | None:
        if is_blank(cell) or self._is_missing(text := cell_text(cell)):
            return None
        if (number := read_number(text.removesuffix("%").strip())) is None:
            self._strange_confidences[text] += 1
            return None
        self._with_confidence += 1
        return number / 100 if text.endswith("%") else number

    def check(self) -> None:
        """Mostly strange cells mean another column, or another coding, such as 0 and 1 for names."""
        if self._strange.total() > self.taken:
            raise InputError(
                f"Most of the column {quote(self._column)}, such as {self._commonest(self._strange)}, does not answer "
                f"{quote(str(self._question), 150)}. Name another column with --guess, or change the question."
            )

    def report(self, reporter: Reporter) -> None:
        column, name = quote(self._column), quote(self._question.name)
        sure = f", {self._with_confidence:,} with a confidence" if self._with_confidence else ""
        guesses = f"{self.taken:,} guess{'' if self.taken == 1 else 'es'}"
        (reporter.note if self.taken else reporter.warn)(f"Read {guesses} at {name} from {column}{sure}.")
        if self._strange:
            reporter.warn(
                f"Left out {counted(self._strange.total(), 'cell')} of {column} with no answer to {name}, such as "
                f"{self._commonest(self._strange)}."
            )
        if self._strange_confidences:
            reporter.warn(
                f"Left out {counted(self._strange_confidences.total(), 'confidence')} of {column}, such as "
                f"{self._commonest(self._strange_confidences)}. A confidence must be a number."
            )

    @staticmethod
    def _commonest(cells: Counter[str]) -> str:
        return listing(cell for cell, _ in cells.most_common(3))


@dataclass(frozen=True)
class GuessedRows:
    """The texts that have a guess in one column, each with that and its confidence."""

    question: str
    column: str
    rows: list[tuple[str, Answer, float | None]]


def read_guesses(
    tables: Sequence[TextTable], guess: GuessOption, questions: Sequence[Question], reporter: Reporter
) -> list[GuessedRows]:
    by_name, found = {question.name: question for question in questions}, []
    for guessed in find_guess_columns(guess, tables):
        question = by_name[guessed.of(list(by_name))]
        read, rows = GuessReader(question, guessed.column, tables[0].missing), []
        for table in tables:
            columns = read.columns_in(table.columns)
            cells = ((text, *read(record.cells, *columns)) for record, text in table.scan() if text)
            rows += [(text, answer, sure) for text, answer, sure in cells if answer is not None]
        read.check()
        read.report(reporter)
        found.append(GuessedRows(question.name, guessed.column, rows))
    return found


def check_guesses(tables: Sequence[TextTable], guess: GuessOption, asked: Sequence[Question]) -> None:
    """Refuse now what would be refused once the files are stored."""
    made = questions_for(find_guess_columns(guess, tables), asked, tables, silent := _Silent())
    read_guesses(tables, guess, [*asked, *made], silent)


class _Silent(Reporter):
    def note(self, message: str) -> None: ...

    def warn(self, message: str) -> None: ...
