"""Label Studio: its full JSON export, and the flat JSON-MIN and CSV ones."""

from collections.abc import Iterable, Iterator
from typing import Any, TextIO

from tutelage.data.formats.json_values import in_text, write_values
from tutelage.data.formats.table import Cells, Layout, Outgoing, Response, Table, take_recorded
from tutelage.data.formats.tools.common import Converted, answer_columns, name_of, text_column, with_answers
from tutelage.errors import listing
from tutelage.questions import Answer, Question, Rating
from tutelage.questions.cells import read_number
from tutelage.texts import column_named

_TOOL = "Label Studio"
_FLAT_KEYS = {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement"}
_TASK_KEYS = {"id", "data", "meta", "annotations", "completions", "predictions"}


def recognises(table: Table) -> bool:
    columns = set(table.columns)
    if {"annotator", "annotation_id"} <= columns and columns & {"lead_time", "created_at"}:
        return True
    is_task = columns <= _TASK_KEYS or bool(columns & {"annotations", "completions"})
    return is_task and all(isinstance(row.get("data"), dict) for row in table.sample)


def read(table: Table) -> Table:
    return _read_flat(table) if "annotation_id" in table.columns else _read_tasks(table)


def _read_tasks(table: Table) -> Table:
    known: dict[str, dict[str, Any]] = {}
    unsupported: dict[str, None] = {}

    def convert(task: Cells) -> Converted:
        responses, names = [], (task.get("meta") or {}).get("annotators") or []
        for at, annotation in enumerate(task.get("annotations") or task.get("completions") or ()):
            who = name_of(annotation.get("completed_by") or (names[at] if at < len(names) else None))
            if annotation.get("was_cancelled") or annotation.get("skipped"):
                responses.append(Response(who))
                continue
            for result in annotation.get("result") or ():
                name, value = str(result.get("from_name")), result.get("value") or {}
                if "start" in value or (answer := _answer(value)) is None:
                    unsupported[str(result.get("from_name") or result.get("type"))] = None
                    continue
                if name not in known:  # Names of questions that differ only in case or spacing are one name.
                    name = column_named(list(known), name) or name
                known.setdefault(name, {} if isinstance(answer, list) else {"kind": Rating.kind})
                responses.append(Response(who, name, _single(answer), annotation.get("ground_truth") is True))
        cells = dict(task["data"])
        return ({"id": task["id"]} | cells if "id" in task else cells), responses

    result = with_answers(table, _TOOL, convert, known)
    if isinstance(meta := table.sample[0].get("meta"), dict) and isinstance(recorded := meta.get("tutelage"), dict):
        result.columns += [name for name in recorded.get("questions") or () if name not in result.columns]
        take_recorded(result, recorded)
    if unsupported:
        result.notes.append(
            f"Spans and free text are not supported, so the results of {listing(unsupported)} are left out."
        )
    return result


def _answer(value: dict[str, Any]) -> Any:
    if "taxonomy" in value:
        return [" > ".join(path) for path in value["taxonomy"]]
    return next((value[key] for key in ("choices", "rating", "number") if key in value), None)


def _single(answer: Any) -> Any:
    return answer[0] if isinstance(answer, list) and len(answer) == 1 else answer


def _flat_answer(cell: object) -> Any:
    """The answer in a cell that spells out its type, or None."""
    value = _single(in_text(cell))
    return _answer(value) if isinstance(value, dict) and "start" not in value else None


def _read_flat(table: Table) -> Table:
    """These files do not tell a column of the data from one of single choices, so that is a guess."""
    others = [column for column in table.columns if column not in _FLAT_KEYS]
    typed = {
        column: {} if isinstance(answer, list) else {"kind": Rating.kind}
        for record in table.scan()
        for column in others
        if (answer := _flat_answer(record.cells.get(column))) is not None
    }
    lengths = {name: sum(len(str(row.get(name) or "")) for row in table.sample) for name in others if name not in typed}
    plain = [name for name in lengths if lengths[name] < max(lengths.values()) and _looks_like_choices(table, name)]
    named = [column for column in plain if column.lower() in ("label", "labels", "choice", "sentiment")]
    chosen = plain if len(plain) == 1 else named
    known: dict[str, dict[str, Any]] = {
        column: typed.get(column, {}) for column in others if column in (*typed, *chosen)
    }

    def convert(row: Cells) -> Converted:
        answers = {name: row.get(name) if (answer := _flat_answer(row.get(name))) is None else answer for name in known}
        who = name_of(row.get("annotator"))
        responses = [
            Response(who, name, _single(answer)) for name, answer in answers.items() if answer not in (None, "")
        ]
        return {name: cell for name, cell in row.items() if name not in known}, responses

    result = with_answers(table, _TOOL, convert, known)
    result.columns = table.columns
    if unsure := [column for column in plain if column not in chosen]:
        result.notes.append(f"The file does not say whether {listing(unsure)} are answers. If so, give --target.")
    return result


def _looks_like_choices(table: Table, column: str) -> bool:
    cells = [cell for row in table.sample if (cell := row.get(column)) not in (None, "")]
    if not cells or not all(isinstance(cell, str) and len(cell) <= 60 for cell in cells):
        return False
    few = len(set(cells)) <= max(len(cells) // 2, 3) and max(len(cell.split()) for cell in cells) <= 5
    return few and any(read_number(cell) is None for cell in cells)


def result(name: str, to_name: str, question: Question, answer: Answer, kind: str | None = None) -> dict[str, Any]:
    """One control's part of an annotation or a prediction. Its `number` holds any rating, where `rating` cannot."""
    kind = kind or ("number" if isinstance(question, Rating) else "choices")
    value: Any = answer
    if kind in ("choices", "taxonomy"):
        value = answer if isinstance(answer, list) else [answer]
        value = [label.split(" > ") for label in value] if kind == "taxonomy" else value
    return {"from_name": name, "to_name": to_name, "type": kind, "value": {kind: value}}


def write(stream: TextIO, layout: Layout, rows: Iterable[Outgoing]) -> list[str]:
    return write_values(stream, _tasks(layout, rows), as_list=True)


def _tasks(layout: Layout, rows: Iterable[Outgoing]) -> Iterator[dict[str, Any]]:
    questions = {question.name: question for question in (*layout.predicted.values(), *layout.questions.values())}
    made, text = answer_columns(layout), text_column(layout)
    for number, row in enumerate(rows):
        by_annotator: dict[str | None, list[Response]] = {}
        for response in row.responses:
            by_annotator.setdefault(response.annotator, []).append(response)
        annotations = [
            {
                "ground_truth": responses[0].final,
                "was_cancelled": all(response.question is None for response in responses),
                "result": [
                    result(response.question, "text", questions[response.question], response.value)
                    for response in responses
                    if response.question
                ],
            }
            for responses in by_annotator.values()
        ]
        # Label Studio refuses a `completed_by` that is not one of its own users.
        meta: dict[str, Any] = {"annotators": list(by_annotator)} if annotations else {}
        if not number:
            meta["tutelage"] = layout.recorded() | {"text": text}
        task = {"data": {text: row.text} | layout.cells(row, *made), "meta": meta, "annotations": annotations}
        if row.guesses:
            results = [result(name, "text", questions[name], guess) for name, (guess, _) in row.guesses.items()]
            score = min(confidence for _, confidence in row.guesses.values())
            task["predictions"] = [{"model_version": "tutelage", "score": score, "result": results}]
        yield task
