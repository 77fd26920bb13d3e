"""Prodigy's JSON Lines: a choice among options, or yes or no to one label."""

from collections.abc import Iterable, Iterator
from typing import Any, TextIO

from tutelage.data.formats.json_values import write_values
from tutelage.data.formats.table import Cells, Layout, Outgoing, Response, Table
from tutelage.data.formats.tools.common import (
    Converted,
    Losses,
    beside_text,
    labels_of,
    name_of,
    only_question,
    with_answers,
    with_inner,
)
from tutelage.questions import DEFAULT_NAME, Choice, Multi

_TOOL = "Prodigy"
_ANSWERS = ("accept", "reject", "ignore", None)
_BOOKKEEPING = {"answer", "accept", "options", "config", "label", "meta", "tutelage_question"}


def recognises(table: Table) -> bool:
    columns = set(table.columns)
    marked = columns & {"_input_hash", "_task_hash", "_view_id"} or {"answer", "accept", "options"} <= columns
    binary = {"label", "answer"} <= columns and any(row.get("answer") == "reject" for row in table.sample)
    return (
        table.kind.startswith("JSON")
        and "text" in columns
        and bool(marked or binary)
        and all(row.get("answer") in _ANSWERS for row in table.sample)
    )


def read(table: Table) -> Table:
    known: dict[str, dict[str, Any]] = {}
    remarks: dict[str, None] = {}

    def convert(task: Cells) -> Converted:
        who, answer = name_of(task.get("_annotator_id") or task.get("_session_id")), task.get("answer")
        if answer not in _ANSWERS:
            raise ValueError(answer)
        outer = {name: cell for name, cell in task.items() if name not in _BOOKKEEPING and not name.startswith("_")}
        cells = with_inner(outer, task.get("meta"), "meta")
        if "options" in task or "accept" in task:
            name, value = _choice(task, known)
            if answer == "reject":
                remarks["A choice that was rejected counts as skipped."] = None
            answer = "ignore" if answer == "reject" or (answer and value is None) else answer
        elif task.get("label") is not None and not task.get("spans"):
            name, value = str(task["label"]), "yes" if answer == "accept" else "no"
            known.setdefault(name, {"kind": Choice.kind, "labels": ["no", "yes"]})
        else:
            if task.get("spans"):
                remarks["Span labels are not supported. They stay in the column 'spans'."] = None
            return cells | ({"answer": answer} if answer else {}), [Response(who)] * (answer == "ignore")
        return cells, [] if answer is None else [Response(who) if answer == "ignore" else Response(who, name, value)]

    return with_answers(table, _TOOL, convert, known, remarks)


def _choice(task: Cells, known: dict[str, dict[str, Any]]) -> tuple[str, Any]:
    name, accepted = str(task.get("tutelage_question", DEFAULT_NAME)), list(map(str, task.get("accept") or ()))
    style, question = (task.get("config") or {}).get("choice_style"), known.setdefault(name, {"labels": []})
    options = [str(option["id"]) for option in task.get("options") or ()]
    if options != question["labels"]:
        question["labels"] = list(dict.fromkeys(question["labels"] + options))
    if style == "multiple":
        question["kind"] = Multi.kind
        return name, accepted
    return name, accepted[0] if len(accepted) == 1 else None if style == "single" and not accepted else accepted


def write(stream: TextIO, layout: Layout, rows: Iterable[Outgoing]) -> list[str]:
    column, question = only_question(layout, _TOOL)
    losses = Losses(_TOOL)
    losses.add_other_questions(layout, column, "are plain metadata")
    asked = {
        "options": [{"id": label, "text": label} for label in question.labels],
        "config": {"choice_style": "multiple" if isinstance(question, Multi) else "single"},
        "_view_id": "choice",
        **({} if question.name == DEFAULT_NAME else {"tutelage_question": question.name}),
    }

    def tasks() -> Iterator[Cells]:
        for row in rows:
            task: Cells = {"text": row.text, "meta": beside_text(layout, row, column), **asked}
            given = [response for response in row.responses if response.question == question.name]
            skips = [response for response in row.responses if response.question is None]
            losses.add("several annotators' answers to one text (the one that stands is kept)", len(given) > 1)
            if (labels := labels_of(row, question)) is not None:
                task["accept"] = labels  # With no `answer`, Prodigy shows it as a suggestion.
            if given or skips:
                task["answer"] = "accept" if given else "ignore"
                task["_annotator_id"] = task["_session_id"] = (given or skips)[-1].annotator
            yield task

    return write_values(stream, tasks(), as_list=False) + losses.warnings()
