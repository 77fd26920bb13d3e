"""From a table to questions and their answers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from tutelage.data.codebook import Code, with_codebook
from tutelage.data.guess_columns import (
    GuessedRows,
    GuessOption,
    columns_named,
    find_guess_columns,
    questions_for,
    read_guesses,
)
from tutelage.data.text_table import ANSWER_NAMES, Missing, TextOption, TextTable, read_text_table, require_column
from tutelage.data.voting import commonest
from tutelage.errors import InputError, counted, listing, quote
from tutelage.progress import Reporter
from tutelage.questions import DEFAULT_NAME, Answer, LabelQuestion, Question, infer
from tutelage.questions.cells import cell_text, label_key, may_mark_missing
from tutelage.questions.inferring import doubts
from tutelage.texts import column_named, text_key


@dataclass
class Examples:
    """Texts, and for each question one answer or None per text."""

    texts: list[str]
    questions: list[Question]
    answers: dict[str, list[Answer | None]]
    text_column: str | None = None
    shuffled: bool = False  # The texts are distinct, and begin with a fair sample of a larger corpus.
    guesses: list[GuessedRows] = field(default_factory=list)

    def answered(self, question: Question) -> tuple[list[int], list[Answer]]:
        """The positions that have an answer to the question, and those answers."""
        given = {at: answer for at, answer in enumerate(self.answers[question.name]) if answer is not None}
        return list(given), list(given.values())


def answer_columns(tables: Sequence[TextTable], known: Sequence[str] = ()) -> list[str]:
    """The columns that hold answers without being named: those that the file says do, or `label` and `labels`."""
    found = []
    for table in tables:
        recorded = table.table.questions
        for column in recorded or (name for name in table.columns if label_key(name) in ANSWER_NAMES):
            is_free = column not in table.text_columns and not column_named(known, column)
            if is_free and (recorded.get(column) or table.tally(column)):
                found.append(column)
    return found


def settle_questions(
    tables: Sequence[TextTable],
    declared: Sequence[Question],
    targets: Sequence[str],
    reporter: Reporter,
    *,
    unfinished: bool = False,
    guess: GuessOption = None,
    codebook: Sequence[Code] = (),
) -> list[Question]:
    """The declared questions, and one for each other column of answers: the targets, or by default those found.

    An `unfinished` column may have used only one label so far.
    """
    for target in targets:
        if not any(column_named(table.columns, target) for table in tables):
            require_column(tables[0].table, target, "--target")
    questions, names = list(declared), [question.name for question in declared]
    for table in tables:
        for name in names:
            table.answer_column(name)
    other_target = len(targets) == 1 and names == [DEFAULT_NAME] and not column_named(names, targets[0])
    if other_target and not any(table.tally(DEFAULT_NAME) for table in tables):
        reporter.warn(
            f"--labels makes a question of its own, beside {quote(targets[0])}. "
            f"To give that column's labels, use --question {targets[0]}=choice:a,b,c."
        )
    guessed = find_guess_columns(guess, tables)
    for name in targets or answer_columns(tables, [each.column for each in guessed]):
        if not column_named([question.name for question in questions], name):
            questions.append(_inferred(tables, name, reporter, unfinished))
    questions = with_codebook(questions, codebook, reporter)
    return questions + questions_for(guessed, questions, tables, reporter)


def _inferred(tables: Sequence[TextTable], name: str, reporter: Reporter, unfinished: bool) -> Question:
    tally = [entry for table in tables for entry in table.tally(name)]
    recorded = (table.table.questions.get(column_named(table.columns, name) or name) for table in tables)
    cells, counts = [cell for cell, _ in tally], [count for _, count in tally]
    try:
        question = infer(name, cells, counts, next(filter(None, recorded), None), pad=unfinished)
    except InputError as error:
        raise InputError(f"Cannot make a question from the column {quote(name)}. {error}") from None
    reporter.note(f"Read the column {quote(name)} as {quote(str(question), 150)}; --question overrides that.")
    if isinstance(question, LabelQuestion) and question.labels[-1] == f"not {question.labels[0]}" and len(tally) < 2:
        reporter.warn(f"{quote(name)} has only one label, so {quote(question.labels[-1])} was added as its opposite.")
    for doubt in doubts(question, cells, counts):
        reporter.warn(doubt)
    for columns in (table.columns for table in tables):
        if numbered := [column for column in columns if re.fullmatch(rf"(?i){re.escape(name)}[ _.]*\d+", column)]:
            reporter.warn(
                f"{listing(numbered)} is not part of {quote(name)}. To join such columns into one list of labels, give "
                "them all the same name. To make each a question, name it with --target."
            )
    return question


def warn_of_conflicts(conflicts: int, name: str, reporter: Reporter) -> None:
    if conflicts:
        reporter.warn(
            f"The copies or annotators of {counted(conflicts, 'text')} disagree on {quote(name)}. "
            "The commonest answer counts, then the first."
        )


def read_examples(
    source: Any,
    text: TextOption,
    declared: Sequence[Question],
    targets: Sequence[str],
    reporter: Reporter,
    missing: Missing = None,
    guess: GuessOption = None,
) -> Examples:
    """The distinct texts of a labelled file, with their answers."""
    asked_for = [*targets, *(question.name for question in declared)]
    table = read_text_table(source, text, reporter, taken=[*asked_for, *columns_named(guess)], missing=missing)
    questions = settle_questions([table], declared, targets, reporter, guess=guess)
    if not questions:
        raise InputError(f"{table.path} has no column of answers. Give --target one of {listing(table.columns)}.")
    copies: dict[bytes, list[int]] = {}
    for row in _rows_with_text(table, reporter):
        copies.setdefault(text_key(table.texts[row]), []).append(row)
    reporter.note(f"Read {counted(len(table.texts), 'row')} with {counted(len(copies), 'distinct text')}.")
    answers = {}
    for question in questions:
        given = table.answers(question)
        votes = [[given[row] for row in rows if given[row] is not None] for rows in copies.values()]
        warn_of_conflicts(sum(any(vote != cast[0] for vote in cast) for cast in votes), question.name, reporter)
        if any(votes):
            answers[question.name] = [commonest(cast) if cast else None for cast in votes]
        elif question.name in asked_for or (question is questions[-1] and not answers):
            raise _no_answers(table, [question.name])
    texts = [table.texts[rows[0]] for rows in copies.values()]
    guesses = read_guesses([table], guess, questions, reporter)
    questions = [asked for asked in questions if asked.name in answers]
    return Examples(texts, questions, answers, table.text_column, guesses=guesses)


def _rows_with_text(table: TextTable, reporter: Reporter) -> list[int]:
    rows = [row for row, text in enumerate(table.texts) if text]
    if empty := len(table.texts) - len(rows):
        reporter.warn(f"Left out {counted(empty, 'row')} of {table.path.name} with no text.")
    return rows


def _no_answers(table: TextTable, names: list[str]) -> InputError:
    return InputError(f"{table.path} has no answers to {listing(names)}. Put them in a column of that name.")


def examples_to_judge(table: TextTable, questions: Sequence[Question], reporter: Reporter) -> Examples:
    """Every row of a file that a model is judged on, with the questions that it has answers to.

    Those questions also admit the answers that the model cannot give, which count against it.
    """
    rows, answers = _rows_with_text(table, reporter), {}
    questions = [_widened(question, table, reporter) for question in questions]
    for question in questions:
        given = table.answers(question)
        if any(given[index] is not None for index in rows):
            answers[question.name] = [given[index] for index in rows]
    unanswered = [question.name for question in questions if question.name not in answers]
    if not answers:
        raise _no_answers(table, unanswered)
    if unanswered:
        reporter.warn(f"{table.path.name} has no answers to {listing(unanswered)}, so that is not scored.")
    texts = [table.texts[row] for row in rows]
    return Examples(texts, [asked for asked in questions if asked.name in answers], answers)


def _widened(question: Question, table: TextTable, reporter: Reporter) -> Question:
    tally, strange = table.tally(question.name, question.labels if isinstance(question, LabelQuestion) else ()), []
    for cell, count in tally:
        try:
            question.read_cell(cell)
        except InputError:
            strange += [] if may_mark_missing(cell_text(cell)) else [cell] * count
    # Mostly strange answers mean another coding, such as 0 and 1 for names. Reading them will say so.
    if not strange or 2 * len(strange) >= sum(count for _, count in tally):
        return question
    reporter.warn(
        f"{table.path.name} has {counted(len(strange), 'answer')} to {quote(question.name)} that the model "
        f"cannot give, such as {quote(strange[0])}. They count against it."
    )
    return question.widened(strange)
