"""The rows that findings are about, as `export` or `predict` wrote them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tutelage.data.examples import settle_questions
from tutelage.data.formats import Table
from tutelage.data.text_table import TextTable, require_column
from tutelage.errors import InputError, listing
from tutelage.progress import Reporter
from tutelage.quality.audit.evidence import amounts
from tutelage.questions import Answer, LabelQuestion, Question
from tutelage.questions.cells import label_key, read_number
from tutelage.texts import cell_as_text, column_named

PREDICTED, CONFIDENCE = "_predicted", "_confidence"


@dataclass(frozen=True)
class Labelled:
    """One question's labels or ratings, in the rows that have a text and one of those."""

    question: Question
    column: str
    rows: np.ndarray  # Their places in the table.
    answers: list[Answer]
    confidence: np.ndarray
    from_people: np.ndarray  # As far as is known.

    @classmethod
    def of(cls, question: Question, column: str, answers: Sequence[Answer | None], table: Table) -> "Labelled":
        rows = np.array([at for at, answer in enumerate(answers) if answer is not None], dtype=int)
        sure = column_named(table.columns, question.name + CONFIDENCE) or ""
        confidence = np.array([read_number(table.held[at].cells.get(sure)) or 0 for at in rows], dtype=float)
        given = [answer for answer in answers if answer is not None]
        return cls(question, column, rows, given, confidence, np.zeros(len(rows), dtype=bool))

    @property
    def labels(self) -> Sequence[str]:
        return self.question.labels if isinstance(self.question, LabelQuestion) else ()

    @cached_property
    def amounts(self) -> np.ndarray:
        return amounts(self.question, self.answers)


@dataclass(frozen=True)
class LabelledRows:
    table: Table
    texts: list[str]  # "" for a row that has none.
    text_column: str
    labelled: list[Labelled]

    def cells(self, name: str, option: str) -> tuple[str, list[str]]:
        """A column's name and its cells as text. A question's name stands for its labels, predicted ones too."""
        for each in self.labelled:
            if column_named([each.question.name, each.column], name):
                spelt = dict(zip(each.rows.tolist(), map(each.question.write_cell, each.answers), strict=True))
                return each.question.name, [cell_as_text(spelt.get(at)) for at in range(len(self.texts))]
        column = require_column(self.table, name, option)
        return column, [cell_as_text(record.cells.get(column)).strip() for record in self.table.held]


def rows_of_file(
    source: TextTable, declared: Sequence[Question], targets: Sequence[str], reporter: Reporter
) -> LabelledRows:
    """By default with every column of predictions, or else those of answers. A question's predictions go first."""

    def column_of(name: str) -> str:
        return column_named(source.columns, name + PREDICTED) or column_named(source.columns, name) or name

    predicted = [name for name in source.columns if label_key(name).endswith(PREDICTED) and source.tally(name)]
    named = [column_of(name) for name in (*targets, *(question.name for question in declared))]
    for column in (name for name in source.columns if name in predicted):  # An export records the question's own.
        if recorded := source.table.questions.get(column.removesuffix(PREDICTED)):
            source.table.questions[column] = recorded
    declared = [replace(question, name=column_of(question.name)) for question in declared]
    labelled = []
    for asked in settle_questions([source], declared, named or predicted, reporter, unfinished=True):
        question = replace(asked, name=asked.name.removesuffix(PREDICTED) or asked.name)
        labelled.append(Labelled.of(question, asked.name, source.answers(asked), source.table))
    if not (labelled := [each for each in labelled if len(each.rows)]):
        raise InputError(
            f"{source.path} has no labels. Name a project or a file that `tutelage predict` wrote, or give --target "
            f"one of {listing(source.columns)}."
        )
    return LabelledRows(source.table, source.texts, source.text_column, labelled)
