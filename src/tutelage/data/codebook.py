"""A codebook: a table of labels and what each of them means."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from tutelage.data.formats import Table, read_table
from tutelage.errors import InputError, listing, quote
from tutelage.progress import Reporter
from tutelage.questions import DEFAULT_NAME, Choice, LabelQuestion, Question
from tutelage.questions.cells import label_key
from tutelage.texts import cell_as_text, check_prose, column_named

COLUMNS = ("question", "label", "description")
_ADVICE = "A codebook has the columns label and description, and for several questions also question."


@dataclass(frozen=True)
class Code:
    question: str  # Empty if the table does not say.
    label: str
    description: str


def read_codebook(source: Any) -> list[Code]:
    """From a file, a frame, or a dictionary of descriptions by label. None is an empty codebook."""
    if source is None:
        return []
    if isinstance(source, Mapping):
        source = [{"label": label, "description": description} for label, description in source.items()]
    table, codes = read_table(source), dict[tuple[str, str], Code]()
    columns = [_column(table, name) for name in COLUMNS]
    for record in table.scan():
        question, label, description = (cell_as_text(record.cells.get(column)).strip() for column in columns)
        if description and not label:
            raise table.problem(record.line, "there is a description, but no label. Name its label.")
        if (key := (label_key(question), label_key(label))) in codes:
            raise table.problem(record.line, f"the label {quote(label)} comes a second time. List it once.")
        if label:
            codes[key] = Code(question, label, check_prose(description))
    if not codes:
        raise InputError(f"{table.path} lists no label. {_ADVICE}")
    return list(codes.values())


def with_codebook(
    questions: Sequence[Question], codes: Sequence[Code], reporter: Reporter, *, whole: bool = True
) -> list[Question]:
    """The questions with the codebook's labels and descriptions. One that only the codebook names is a choice.

    A `whole` codebook that shares no label with its question is taken for a mistake.
    """
    by_name, codes_of = {question.name: question for question in questions}, dict[str, list[Code]]()
    for code in codes:
        codes_of.setdefault(_question_of(code, questions, list(codes_of)), []).append(code)
    for name, listed in codes_of.items():
        by_name[name] = _described(by_name.get(name) or _new_choice(name, listed), listed, reporter, whole)
    return list(by_name.values())


def _question_of(code: Code, questions: Sequence[Question], new_names: Sequence[str]) -> str:
    """The name of the question that a row speaks of. It may be none of these yet."""
    names = [*(question.name for question in questions), *new_names]
    if code.question:
        return column_named(names, code.question) or code.question
    with_labels = [question for question in questions if isinstance(question, LabelQuestion)]
    having = [question for question in with_labels if question.has_label(code.label)] or with_labels
    if len(having) > 1:
        raise InputError(
            f"The codebook's label {quote(code.label)} could belong to {listing(each.name for each in having)}. "
            "Say which in a column `question`."
        )
    return having[0].name if having else DEFAULT_NAME


def _column(table: Table, name: str) -> str:
    if not (column := column_named(table.columns, name)) and name != "question":
        raise InputError(f"{table.path} has no column {quote(name)}, only {listing(table.columns)}. {_ADVICE}")
    return column or ""


def _new_choice(name: str, codes: list[Code]) -> Choice:
    if len(codes) < Choice.fewest_labels:
        raise InputError(f"The codebook has only one label for {quote(name)}. List at least two.")
    return Choice(name, tuple(code.label for code in codes))


def _described(question: Question, codes: list[Code], reporter: Reporter, whole: bool) -> LabelQuestion:
    if not isinstance(question, LabelQuestion):
        raise InputError(f"{quote(question.name)} is a rating, which has no labels. Take it out of the codebook.")
    new = [code.label for code in codes if not question.has_label(code.label)]
    if whole and len(new) == len(codes):
        raise InputError(
            f"The codebook describes {listing(new, 4)}, but the labels of {quote(question.name)} are "
            f"{listing(question.labels, 4)}. Use the same names in both."
        )
    if new:
        reporter.warn(f"The codebook adds {listing(new)} to the labels of {quote(question.name)}.")
    question = replace(question, labels=(*question.labels, *new))
    descriptions = {question.offered(code.label): code.description for code in codes if code.description}
    return replace(question, descriptions=tuple((dict(question.descriptions) | descriptions).items()))
