"""spaCy's training data for text categories: each text has `cats`, an object that marks each label with 1 or 0."""

from typing import Any

from tutelage.data.formats.table import Cells, Response, Table
from tutelage.data.formats.tools.common import Converted, with_answers
from tutelage.questions import DEFAULT_NAME


def recognises(table: Table) -> bool:
    if "cats" not in table.columns or DEFAULT_NAME in table.columns:
        return False
    given = [cats for row in table.sample if (cats := row.get("cats"))]
    return bool(given) and all(
        isinstance(cats, dict) and all(isinstance(mark, int | float | None) for mark in cats.values()) for cats in given
    )


def read(table: Table) -> Table:
    question: dict[str, Any] = {"labels": []}
    remarks: dict[str, None] = {}

    def convert(row: Cells) -> Converted:
        cells, cats = {name: cell for name, cell in row.items() if name != "cats"}, row.get("cats") or {}
        marks = {label: mark for label, mark in cats.items() if mark is not None}
        question["labels"] += [label for label in cats if label not in question["labels"]]
        if not set(marks.values()) <= {0, 1}:
            remarks["Where 'cats' holds scores between 0 and 1, those are predictions and not read as answers."] = None
            return row, []
        chosen = [label for label, mark in marks.items() if mark]
        return cells, [Response(None, DEFAULT_NAME, chosen[0] if len(chosen) == 1 else chosen)] if marks else []

    return with_answers(table, "spaCy", convert, {DEFAULT_NAME: question}, remarks)
