"""What the tools' formats share: records that hold a user's own cells beside several people's responses."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from tutelage import limits
from tutelage.data.formats.json_values import in_text
from tutelage.data.formats.table import Cells, Layout, Outgoing, Record, Response, Table, check_width
from tutelage.data.voting import commonest
from tutelage.errors import InputError, listing, quote
from tutelage.questions import LabelQuestion

Converted = tuple[Cells, Sequence[Response]]


def with_answers(
    table: Table,
    tool: str,
    convert: Callable[[Cells], Converted],
    known: dict[str, dict[str, Any]],
    remarks: Iterable[str] = (),
) -> Table:
    """A column per question, with each row's commonest answer.

    `convert` splits a record into the user's cells and the responses. It may add to `known`, which holds what the
    file says of each question, and to `remarks`, which become notes.
    """

    def converted() -> Iterator[tuple[int, Cells, Sequence[Response]]]:
        for record in table.scan():
            try:
                yield record.line, *convert(record.cells)
            except (LookupError, TypeError, AttributeError, ValueError):
                plain = "jsonl" if table.kind.startswith("JSON") else "csv"
                problem = f"this is not shaped like a record of {tool}. Correct it, or give --from {plain}."
                raise table.problem(record.line, problem) from None

    user_columns: Cells = {}
    for _, cells, responses in converted():
        user_columns |= cells
        for response in responses:
            if response.question is not None:
                known.setdefault(response.question, {})
        check_width(table.path, len(user_columns))
        if len(known) > limits.QUESTIONS:
            raise InputError(f"{table.path} has over {limits.QUESTIONS} questions. Export fewer of them at a time.")
    if not user_columns:
        raise InputError(f"Cannot read {table.path}: its {tool} records hold no texts. Export them with their data.")
    renamed = {name: free_name(f"{name}_original", user_columns) for name in known if name in user_columns}
    notes = [
        f"The column {quote(old)} is called {quote(new)}, since a question has its name."
        for old, new in renamed.items()
    ]

    def scan() -> Iterator[Record]:
        for line, cells, responses in converted():
            cells = {renamed.get(name, name): cell for name, cell in cells.items()}
            yield Record(line, cells | {name: _standing(responses, name) for name in known}, responses)

    columns = [*(renamed.get(name, name) for name in user_columns), *known]
    kind = f"an export of {tool} ({table.kind})"
    return replace(
        table, columns=columns, scan=scan, notes=[*table.notes, *notes, *remarks], kind=kind, questions=known
    )


def free_name(name: str, taken: Cells | Sequence[str]) -> str:
    while name in taken:
        name += "_"
    return name


def _standing(responses: Sequence[Response], question: str) -> Any:
    given = [response for response in responses if response.question == question]
    final = [response for response in given if response.final]
    return commonest([response.value for response in final or given]) if given else None


def with_inner(outer: Cells, inner: Any, prefix: str) -> Cells:
    """Metadata as columns."""
    return outer | {f"{prefix}.{key}" if key in outer else key: cell for key, cell in (inner or {}).items()}


def name_of(annotator: object) -> str | None:
    if isinstance(annotator, dict):
        annotator = annotator.get("email") or annotator.get("id")
    return None if annotator in (None, "") else str(annotator)


def set_spans_aside(table: Table) -> Table:
    """Under its own name, a column of spans would be taken for answers."""
    for column in {"label", "labels"} & set(table.columns):
        if any(_holds_spans(in_text(row.get(column))) for row in table.sample):
            table = _renamed(table, column, name := free_name(f"{column}_spans", table.columns))
            table.questions.pop(column, None)
            table.notes.append(
                f"{quote(column)} holds span labels, which are not supported: Tutelage labels whole texts. "
                f"They are not read as answers, and stay in the column {quote(name)}."
            )
    return table


def _holds_spans(cell: object) -> bool:
    return isinstance(cell, list) and any(isinstance(part, list | dict) for part in cell)


def _renamed(table: Table, old: str, new: str) -> Table:
    def scan() -> Iterator[Record]:
        for record in table.scan():
            yield Record(record.line, {new if name == old else name: cell for name, cell in record.cells.items()})

    return replace(table, columns=[new if name == old else name for name in table.columns], scan=scan)


def answer_columns(layout: Layout) -> list[str]:
    return [
        *layout.questions,
        *layout.predicted,
        *(f"{question.name}_confidence" for question in layout.predicted.values()),
    ]


def text_column(layout: Layout) -> str:
    if layout.text is not None and layout.text in layout.columns:
        return layout.text
    return free_name("text", layout.columns)


def beside_text(layout: Layout, row: Outgoing, *without: str | None) -> Cells:
    """The other cells, for a format that always calls the text `text`."""
    cells = layout.cells(row, layout.text, *without)
    return {free_name("text_", cells) if name == "text" else name: cell for name, cell in cells.items()}


def only_question(layout: Layout, tool: str) -> tuple[str, LabelQuestion]:
    """For a tool that asks one question with labels: the first, and its column. With no answers, the predictions'."""
    for column, question in {**layout.questions, **layout.predicted}.items():
        if isinstance(question, LabelQuestion):
            return column, question
    raise InputError(f"{tool} needs a question with labels, and there is none. Choose another format.")


def labels_of(row: Outgoing, question: LabelQuestion) -> list[str] | None:
    """The answer that stands, or else the prediction."""
    given = [response.value for response in row.responses if response.question == question.name]
    answer = given[-1] if given else row.guesses.get(question.name, (None,))[0]
    return [answer] if isinstance(answer, str) else answer


class Losses:
    """What a format could not hold, for one warning."""

    def __init__(self, tool: str) -> None:
        self._tool = tool
        self._lost: dict[str, None] = {}

    def add(self, what: str, lost: object = True) -> None:
        if lost:
            self._lost[what] = None

    def add_other_questions(self, layout: Layout, kept: str, fate: str) -> None:
        others = [column for column in layout.questions if column != kept]
        self.add(f"more than one question ({listing(others)} {fate})", others)

    def warnings(self) -> list[str]:
        return [f"{self._tool}'s format has no place for {'; '.join(self._lost)}."] if self._lost else []
