"""Imported columns that each hold one coder's answers."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from tutelage.data.answer_cells import missing_test
from tutelage.errors import InputError, listing, quote
from tutelage.questions import DEFAULT_NAME, Answer, Question, find, infer
from tutelage.questions.cells import cell_text, without
from tutelage.store import Store
from tutelage.texts import column_named

Units = list[dict[str, Answer]]  # For each row, by coder.


def read_coders(store: Store, specs: Iterable[str]) -> list[tuple[Question, Units]]:
    """Each spec is `[QUESTION=]COLUMN`. In a project with no question, the cells show what was asked."""
    with store.transaction():
        questions, columns = store.catalogue.questions(), store.corpus.columns()
    named = defaultdict[Question | None, dict[str, None]](dict)
    for spec in specs:
        name, _, column = ("", "", spec) if column_named(columns, spec) else spec.rpartition("=")
        if (found := column_named(columns, column)) is None:
            raise InputError(f"The project has no column {quote(column)}. Name one of {listing(columns)}.")
        if not name and len(questions) > 1:
            raise InputError(f"There are several questions. Name the column's, as in {questions[0].name}={found}.")
        named[find(questions, name or None) if questions or name else None][found] = None
    return [_read(store, question, list(coders)) for question, coders in named.items()]


def _read(store: Store, question: Question | None, coders: list[str]) -> tuple[Question, Units]:
    if len(coders) < 2:
        raise InputError(f"Agreement takes two coders or more. Name another column beside {quote(coders[0])}.")
    is_label = question.has_label if question else lambda _: False
    is_missing = missing_test(store.catalogue.setting("missing") or (), is_label)

    def given(cell: Any) -> Any:
        return cell if cell is None or is_label(cell_text(cell)) else without(cell, is_missing)

    rows = [
        {coder: cell for coder in coders if (cell := given(row.cells.get(coder))) is not None}
        for row in store.corpus.rows()
    ]
    if all(len(cells) < 2 for cells in rows):
        raise InputError(f"No row has an answer in two of {listing(coders)}. Name columns that share some rows.")
    question = question or infer(DEFAULT_NAME, [cell for cells in rows for cell in cells.values()])
    for number, cells in enumerate(rows, 1):
        for coder, cell in cells.items():
            try:
                cells[coder] = question.read_cell(cell)
            except InputError as error:
                place = f"Row {number:,} of the column {quote(coder)} holds no answer to {quote(question.name)}"
                raise InputError(f"{place}. {error}") from None
    return question, rows
