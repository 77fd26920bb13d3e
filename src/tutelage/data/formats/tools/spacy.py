"""spaCy's training data for text categories: each text has `cats`, an object that marks each label with 1 or 0."""

from typing import Any

from tutelage.data.formats.table import Cells, Response, Table
from tutelage.data.formats.tools.common import Converted, with_answers
from tutelage.questions import DEFAULT_NAME
from tutelage.questions.cells import read_number


def recognises(table: Table) -> bool:
    if "cats" not in table.columns or DEFAULT_NAME in table.columns:
        return False
    given = [cats for row in table.sample if (cats := row.get("cats"))]
    are_objects = all(isinstance(cats, dict) for cats in given)
    return are_objects and any(None not in map(_number, cats.values()) for cats in given)


def _number(mark: object) -> float | None:
    return float(mark) if isinstance(mark, bool) else read_number(mark)


def read(table: Table) -> Table:
    question: dict[str, Any] = {"labels": []}
    remarks: dict[str, None] = {}

    def convert(row: Cells) -> Converted:
        cells, cats = {name: cell for name, cell in row.items() if name != "cats"}, row.get("cats") or {}
        question["labels"] += [label for label in cats if label not in question["labels"]]
        marks = {label: _number(mark) for label, mark in cats.items()}
        if not set(marks.values()) <= {0, 1}:
            remarks[
                "Where 'cats' holds anything but 1 and 0, such as a model's scores, it is not read as an answer."
            ] = None
            return row, []
        chosen = [label for label, mark in marks.items() if mark]
        return cells, [Response(None, DEFAULT_NAME, chosen[0] if len(chosen) == 1 else chosen)] if marks else []

    return with_answers(table, "spaCy", convert, {DEFAULT_NAME: question}, remarks)
