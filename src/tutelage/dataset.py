"""From a table to texts and answers: which column is which, and what its cells mean."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tutelage.errors import InputError, counted, listing, quote
from tutelage.formats import Table, read_table
from tutelage.questions import DEFAULT_NAME, Answer, Question, infer
from tutelage.questions.cells import label_key, read_number
from tutelage.reporting import Reporter
from tutelage.texts import cell_as_text, text_key

_TEXT_NAMES = {"text", "texts", "body", "message", "content", "comment", "review", "sentence", "tweet", "description"}
_ANSWER_NAMES = {"label", "labels"}


@dataclass
class Sheet:
    """A table whose text column is known."""

    table: Table
    text_column: str

    @cached_property
    def texts(self) -> list[str]:
        return [cell_as_text(row.get(self.text_column)) for row in self.table.rows]

    def cells(self, name: str) -> dict[int, object]:
        """The cells that are not blank, by row, of the column that holds the answers to a question."""
        column = column_named(self.table.columns, name)
        if column == self.text_column:
            raise InputError(
                f"{quote(column)} in {self.table.path} cannot be both the text and a question. "
                "Name another column with --text, or give the question another name."
            )
        if column is None:
            return {}
        return {index: row[column] for index, row in enumerate(self.table.rows) if cell_as_text(row.get(column))}

    def answers(self, question: Question) -> list[Answer | None]:
        answers: list[Answer | None] = [None] * len(self.table.rows)
        for index, cell in self.cells(question.name).items():
            try:
                answers[index] = question.read_cell(cell)
            except InputError as error:
                place = f"line {self.table.lines[index]}" if self.table.lines else f"row {index + 1}"
                raise InputError(f"{self.table.path}, {place}: {error}") from None
        return answers


@dataclass
class Examples:
    """Texts, and for each question one answer or None per text."""

    texts: list[str]
    questions: list[Question]
    answers: dict[str, list[Answer | None]]
    text_column: str | None = None

    def answered(self, question: Question) -> tuple[list[int], list[Answer]]:
        """The positions that have an answer to the question, and those answers."""
        given = {at: answer for at, answer in enumerate(self.answers[question.name]) if answer is not None}
        return list(given), list(given.values())


def read_sheet(
    path: Path, text: str | None, reporter: Reporter, *, usual: str | None = None, taken: Iterable[str] = ()
) -> Sheet:
    """Read a file. Its text column is `text`, or else `usual` if it has one, or else found among those not `taken`."""
    table = read_table(path)
    for note in table.notes:
        reporter.warn(note)
    if text is not None:
        column = require_column(table, text, "--text")
    else:
        column = column_named(table.columns, usual or "") or _find_text_column(table, taken, reporter)
    sheet = Sheet(table, column)
    if not any(sheet.texts):
        raise InputError(f"The column {quote(column)} of {path} is empty. Name the column of texts with --text.")
    return sheet


def column_named(columns: Sequence[str], name: str) -> str | None:
    if name in columns:
        return name
    return next((column for column in columns if label_key(column) == label_key(name)), None)


def require_column(table: Table, name: str, option: str) -> str:
    column = column_named(table.columns, name)
    if column is None:
        raise InputError(f"{table.path} has no column {quote(name)}. Give {option} one of {listing(table.columns)}.")
    return column


def _find_text_column(table: Table, taken: Iterable[str], reporter: Reporter) -> str:
    reserved = {label_key(name) for name in taken} | _ANSWER_NAMES
    free = [column for column in table.columns if label_key(column) not in reserved]
    if exact := column_named(free, "text"):
        return exact
    words = {column: _mean_words(table, column) for column in free}
    ranked = sorted((column for column in free if words[column]), key=words.__getitem__, reverse=True)
    plausible = [column for column in ranked if words[column] * 2 > words[ranked[0]]]
    named = [column for column in plausible if label_key(column) in _TEXT_NAMES]
    if len(named) == 1 or (len(plausible) == 1 and (words[plausible[0]] >= 2 or len(table.columns) == 1)):
        column = (named or plausible)[0]
        reporter.note(f"Took the texts of {table.path.name} from the column {quote(column)}; --text names another.")
        return column
    raise InputError(
        f"Cannot tell which column of {table.path} holds the texts. Give --text one of {listing(table.columns)}."
    )


def _mean_words(table: Table, column: str) -> float:
    """How much prose a column holds. Counted in letters, since some scripts have no spaces."""
    sample = table.rows[:: max(1, len(table.rows) // 500)]
    cells = [cell for row in sample if isinstance(cell := row.get(column), str) and cell.strip()]
    prose = [cell[:2000] for cell in cells if read_number(cell) is None and (" " in cell.strip() or not cell.isascii())]
    letters = sum(letter.isalpha() for cell in prose for letter in cell)
    return max(letters / 4, sum(any(map(str.isalpha, cell)) for cell in cells)) / max(1, len(cells))


def answer_columns(sheets: Sequence[Sheet]) -> list[str]:
    """The columns that hold answers without being named: `label` and `labels`."""
    return [
        column
        for sheet in sheets
        for column in sheet.table.columns
        if label_key(column) in _ANSWER_NAMES and column != sheet.text_column and sheet.cells(column)
    ]


def settle_questions(
    sheets: Sequence[Sheet], declared: Sequence[Question], targets: Sequence[str], reporter: Reporter
) -> list[Question]:
    """The declared questions, and one for each other column of answers: the targets, or `label` and `labels`."""
    for target in targets:
        if not any(column_named(sheet.table.columns, target) for sheet in sheets):
            require_column(sheets[0].table, target, "--target")
    questions = list(declared)
    answered = [question.name for question in declared if any(sheet.cells(question.name) for sheet in sheets)]
    if len(targets) == 1 and [question.name for question in declared] == [DEFAULT_NAME] and not answered:
        reporter.warn(
            f"--labels makes a question of its own, beside {quote(targets[0])}. "
            f"To give that column's labels, use --question {targets[0]}=choice:a,b,c."
        )
    for name in targets or answer_columns(sheets):
        if column_named([question.name for question in questions], name):
            continue
        cells = [cell for sheet in sheets for cell in sheet.cells(name).values()]
        try:
            questions.append(infer(name, cells))
        except InputError as error:
            raise InputError(f"Cannot make a question from the column {quote(name)}. {error}") from None
        reporter.note(f"Read the column {quote(name)} as {quote(str(questions[-1]), 150)}; --question overrides that.")
    return questions


def agree(keys: Sequence[object], answers: Sequence[Answer | None], name: str, reporter: Reporter) -> dict:
    """One answer per key. Where duplicates disagree the commonest wins, then the first."""
    given: dict[object, list[Answer]] = {}
    for key, answer in zip(keys, answers, strict=True):
        if key is not None and answer is not None:
            given.setdefault(key, []).append(answer)
    agreed, conflicts = {}, 0
    for key, options in given.items():
        votes = Counter(map(str, options))
        conflicts += len(votes) > 1
        agreed[key] = max(options, key=lambda option: votes[str(option)])
    if conflicts:
        reporter.warn(
            f"The copies of {counted(conflicts, 'repeated text')} disagree on {quote(name)}. "
            "The commonest answer counts, then the first."
        )
    return agreed


def read_examples(
    path: Path, text: str | None, declared: Sequence[Question], targets: Sequence[str], reporter: Reporter
) -> Examples:
    """The distinct texts of a labelled file, with their answers."""
    sheet = read_sheet(path, text, reporter, taken=[*targets, *(question.name for question in declared)])
    questions = settle_questions([sheet], declared, targets, reporter)
    if not questions:
        raise InputError(f"{path} has no column of answers. Give --target one of {listing(sheet.table.columns)}.")
    keys = [text_key(text) if text else None for text in sheet.texts]
    texts: dict[bytes, str] = {}
    for key, row_text in zip(keys, sheet.texts, strict=True):
        if key is not None:
            texts.setdefault(key, row_text)
    if empty := keys.count(None):
        reporter.warn(f"Left out {counted(empty, 'row')} of {path.name} with no text.")
    answers = {}
    for question in questions:
        agreed = agree(keys, sheet.answers(question), question.name, reporter)
        if not agreed:
            raise InputError(f"{path} has no answers to {quote(question.name)}. Put them in a column of that name.")
        answers[question.name] = [agreed.get(key) for key in texts]
    return Examples(list(texts.values()), questions, answers, sheet.text_column)


def examples_to_judge(sheet: Sheet, questions: Sequence[Question], reporter: Reporter) -> Examples:
    """Every row of a file that a model is judged on, with the questions that it has answers to.

    Those questions also admit the answers that the model cannot give, which count against it.
    """
    path, texts = sheet.table.path, sheet.texts
    rows = [index for index, row_text in enumerate(texts) if row_text]
    if len(rows) < len(texts):
        reporter.warn(f"Left out {counted(len(texts) - len(rows), 'row')} of {path.name} with no text.")
    answers = {}
    questions = [_widened(question, sheet, reporter) for question in questions]
    for question in questions:
        given = sheet.answers(question)
        if any(given[index] is not None for index in rows):
            answers[question.name] = [given[index] for index in rows]
    missing = [question.name for question in questions if question.name not in answers]
    if not answers:
        raise InputError(f"{path} has no answers to {listing(missing)}. Put them in a column of that name.")
    if missing:
        reporter.warn(f"{path.name} has no answers to {listing(missing)}, so that is not scored.")
    return Examples([texts[index] for index in rows], [q for q in questions if q.name in answers], answers)


def _widened(question: Question, sheet: Sheet, reporter: Reporter) -> Question:
    cells, strange = sheet.cells(question.name).values(), []
    for cell in cells:
        try:
            question.read_cell(cell)
        except InputError:
            strange.append(cell)
    # Mostly strange answers mean another coding, such as 0 and 1 for names. Reading them will say so.
    if not strange or 2 * len(strange) >= len(cells):
        return question
    reporter.warn(
        f"{sheet.table.path.name} has {counted(len(strange), 'answer')} to {quote(question.name)} that the model "
        f"cannot give, such as {quote(strange[0])}. They count against it."
    )
    return question.widened(strange)
