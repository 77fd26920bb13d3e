"""From a sheet to questions and their answers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from tutelage.data.text_table import ANSWER_NAMES, TextOption, TextTable, read_text_table, require_column
from tutelage.data.voting import commonest
from tutelage.errors import InputError, counted, listing, quote
from tutelage.progress import Reporter
from tutelage.questions import DEFAULT_NAME, Answer, LabelQuestion, Question, Rating, infer
from tutelage.questions.cells import label_key, read_number
from tutelage.texts import column_named, text_key


@dataclass
class Examples:
    """Texts, and for each question one answer or None per text."""

    texts: list[str]
    questions: list[Question]
    answers: dict[str, list[Answer | None]]
    text_column: str | None = None
    shuffled: bool = False  # The texts are distinct, and begin with a fair sample of a larger corpus.

    def answered(self, question: Question) -> tuple[list[int], list[Answer]]:
        """The positions that have an answer to the question, and those answers."""
        given = {at: answer for at, answer in enumerate(self.answers[question.name]) if answer is not None}
        return list(given), list(given.values())


def answer_columns(sheets: Sequence[TextTable], known: Sequence[str] = ()) -> list[str]:
    """The columns that hold answers without being named: those that the file says do, or `label` and `labels`."""
    return [
        column
        for sheet in sheets
        for column in sheet.table.questions or (own for own in sheet.table.columns if label_key(own) in ANSWER_NAMES)
        if column not in sheet.text_columns
        and not column_named(known, column)
        and (sheet.table.questions.get(column) or sheet.tally(column))
    ]


def settle_questions(
    sheets: Sequence[TextTable],
    declared: Sequence[Question],
    targets: Sequence[str],
    reporter: Reporter,
    *,
    unfinished: bool = False,
) -> list[Question]:
    """The declared questions, and one for each other column of answers: the targets, or by default those found.

    An `unfinished` column may have used only one label so far.
    """
    for target in targets:
        if not any(column_named(sheet.table.columns, target) for sheet in sheets):
            require_column(sheets[0].table, target, "--target")
    questions, names = list(declared), [question.name for question in declared]
    for sheet in sheets:
        for name in names:
            sheet.answer_column(name)
    other_target = len(targets) == 1 and names == [DEFAULT_NAME] and not column_named(names, targets[0])
    if other_target and not any(sheet.tally(DEFAULT_NAME) for sheet in sheets):
        reporter.warn(
            f"--labels makes a question of its own, beside {quote(targets[0])}. "
            f"To give that column's labels, use --question {targets[0]}=choice:a,b,c."
        )
    for name in targets or answer_columns(sheets):
        if not column_named([question.name for question in questions], name):
            questions.append(_inferred(sheets, name, reporter, unfinished))
    for question in (own for own in questions if isinstance(own, Rating)):
        if marks := [cell for sheet in sheets for cell, _ in sheet.tally(question.name) if question.is_blank(cell)]:
            reporter.warn(f"In {quote(question.name)}, {listing(marks)} was read as unanswered.")
    return questions


def _inferred(sheets: Sequence[TextTable], name: str, reporter: Reporter, unfinished: bool) -> Question:
    tally = [own for sheet in sheets for own in sheet.tally(name)]
    recorded = (sheet.table.questions.get(column_named(sheet.table.columns, name) or name) for sheet in sheets)
    cells, counts = [cell for cell, _ in tally], [count for _, count in tally]
    try:
        question = infer(name, cells, counts, next(filter(None, recorded), None), pad=unfinished)
    except InputError as error:
        raise InputError(f"Cannot make a question from the column {quote(name)}. {error}") from None
    reporter.note(f"Read the column {quote(name)} as {quote(str(question), 150)}; --question overrides that.")
    if isinstance(question, LabelQuestion) and question.labels[-1] == f"not {question.labels[0]}" and len(tally) < 2:
        reporter.warn(f"{quote(name)} has only one label, so {quote(question.labels[-1])} was added as its opposite.")
    for doubt in _doubts(question, tally):
        reporter.warn(doubt)
    return question


def _doubts(question: Question, tally: list[tuple[Any, int]]) -> Iterator[str]:
    if isinstance(question, LabelQuestion):
        alike: dict[str, list[str]] = {}
        for label in question.labels:
            alike.setdefault(label_key(label).strip(".,:'\" "), []).append(label)
        for labels in (own for own in alike.values() if len(own) > 1):
            yield f"{listing(labels)} were read as different labels. If they are one, spell them alike."
        return
    numbers = sorted((own, count) for cell, count in tally if (own := read_number(cell)) is not None)
    if len(numbers) > 3 and numbers[-1][1] == 1 and numbers[-1][0] > 3 * max(abs(own) for own, _ in numbers[:-1]):
        yield f"In {quote(question.name)}, {numbers[-1][0]} lies far above all others. If it is a total, remove it."


def agree(keys: Sequence[object], answers: Sequence[Answer | None], name: str, reporter: Reporter) -> dict:
    """One answer per key. Where duplicates disagree the commonest wins, then the first."""
    given: dict[object, list[Answer]] = {}
    for key, answer in zip(keys, answers, strict=True):
        if key is not None and answer is not None:
            given.setdefault(key, []).append(answer)
    warn_of_conflicts(sum(votes.count(votes[0]) < len(votes) for votes in given.values()), name, reporter)
    return {key: commonest(votes) for key, votes in given.items()}


def warn_of_conflicts(conflicts: int, name: str, reporter: Reporter) -> None:
    if conflicts:
        reporter.warn(
            f"The copies or annotators of {counted(conflicts, 'text')} disagree on {quote(name)}. "
            "The commonest answer counts, then the first."
        )


def read_examples(
    source: Any, text: TextOption, declared: Sequence[Question], targets: Sequence[str], reporter: Reporter
) -> Examples:
    """The distinct texts of a labelled file, with their answers."""
    sheet = read_text_table(source, text, reporter, taken=[*targets, *(question.name for question in declared)])
    path, keys = sheet.table.path, [text_key(text) if text else None for text in sheet.texts]
    questions = settle_questions([sheet], declared, targets, reporter)
    if not questions:
        raise InputError(f"{path} has no column of answers. Give --target one of {listing(sheet.table.columns)}.")
    texts: dict[bytes, str] = {}
    for key, row_text in zip(keys, sheet.texts, strict=True):
        if key is not None:
            texts.setdefault(key, row_text)
    if empty := keys.count(None):
        reporter.warn(f"Left out {counted(empty, 'row')} of {path.name} with no text.")
    reporter.note(f"Read {counted(len(keys), 'row')} with {counted(len(texts), 'distinct text')}.")
    answers, asked_for = {}, {*targets, *(question.name for question in declared)}
    for question in questions:
        agreed = agree(keys, sheet.answers(question), question.name, reporter)
        if agreed:
            answers[question.name] = [agreed.get(key) for key in texts]
        elif question.name in asked_for or (question is questions[-1] and not answers):
            raise InputError(f"{path} has no answers to {quote(question.name)}. Put them in a column of that name.")
    questions = [question for question in questions if question.name in answers]
    return Examples(list(texts.values()), questions, answers, sheet.text_column)


def examples_to_judge(sheet: TextTable, questions: Sequence[Question], reporter: Reporter) -> Examples:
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


def _widened(question: Question, sheet: TextTable, reporter: Reporter) -> Question:
    tally, strange = [own for own in sheet.tally(question.name) if not question.is_blank(own[0])], []
    for cell, count in tally:
        try:
            question.read_cell(cell)
        except InputError:
            strange += [cell] * count
    # Mostly strange answers mean another coding, such as 0 and 1 for names. Reading them will say so.
    if not strange or 2 * len(strange) >= sum(count for _, count in tally):
        return question
    reporter.warn(
        f"{sheet.table.path.name} has {counted(len(strange), 'answer')} to {quote(question.name)} that the model "
        f"cannot give, such as {quote(strange[0])}. They count against it."
    )
    return question.widened(strange)
