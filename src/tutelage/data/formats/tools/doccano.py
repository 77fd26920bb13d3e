"""doccano: JSON Lines, JSON or CSV, alone or in a zip archive with a file for each annotator."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TextIO

from tutelage.data.formats.json_values import in_text, of_objects, write_values
from tutelage.data.formats.table import Cells, Layout, Outgoing, Response, Table
from tutelage.data.formats.tools.common import (
    Converted,
    Losses,
    beside_text,
    free_name,
    labels_of,
    name_of,
    only_question,
    set_spans_aside,
    with_answers,
)
from tutelage.errors import quote
from tutelage.questions import DEFAULT_NAME

_TOOL = "doccano"
_SHARED = "all"


def recognises(table: Table) -> bool:
    """A spreadsheet may have a column of comments too, but not these others with it."""
    columns = set(table.columns)
    if {"text", "annotations"} <= columns and any(_numbered(row.get("annotations")) for row in table.sample):
        return True
    if not {"id", "Comments"} <= columns or not columns & {"text", "data"} or not columns & {"label", "labels"}:
        return False
    return (table.kind.startswith("CSV") and set(table.columns[-2:]) == {"label", "Comments"}) or all(
        isinstance(row.get("Comments"), list) for row in table.sample
    )


def _numbered(annotations: object) -> bool:
    """As old versions wrote them."""
    return isinstance(annotations, list) and any(
        isinstance(item, dict) and "label" in item and "user" in item for item in annotations
    )


def read(table: Table, annotator_column: str | None = None) -> Table:
    column = "labels" if "labels" in table.columns and "label" not in table.columns else "label"
    is_csv = table.kind.startswith("CSV")
    remarks: dict[str, None] = {}

    def convert(row: Cells) -> Converted:
        cells = {name: cell for name, cell in row.items() if name != column and (name, cell) != ("Comments", [])}
        if _numbered(row.get("annotations")):
            return _convert_numbered(cells, remarks)
        labels = in_text(row.get(column))
        if is_csv and isinstance(labels, str) and "#" in labels and _are_joined(labels.split("#")):
            remarks["Labels joined by # were read as several. If # is part of a name, give --from csv."] = None
            labels = labels.split("#")
        if labels == []:
            remarks[
                "An empty list of labels was read as unanswered, since doccano writes it for unseen texts too. "
                "If it means that no label applies, give --from jsonl."
            ] = None
        answer = labels[0] if isinstance(labels, list) and len(labels) == 1 else labels
        who = name_of(row.get(annotator_column or ""))
        return cells, [] if labels in (None, "", []) else [Response(who, DEFAULT_NAME, answer)]

    return with_answers(table, _TOOL, convert, {}, remarks)


def _are_joined(pieces: list[str]) -> bool:
    """doccano sorts the labels, so `C#` and `Issue #1` are names."""
    return all(piece and piece == piece.strip() for piece in pieces) and pieces == sorted(pieces)


def _convert_numbered(cells: Cells, remarks: dict[str, None]) -> Converted:
    if any("start_offset" in annotation for annotation in cells["annotations"]):
        remarks["Span labels are not supported. They stay in the column 'annotations'."] = None
        return cells, []
    remarks["This old export has only the numbers of its labels, so those are the labels."] = None
    given: dict[str | None, list[str]] = {}
    for annotation in cells.pop("annotations"):
        given.setdefault(name_of(annotation["user"]), []).append(str(annotation["label"]))
    return cells, [
        Response(who, DEFAULT_NAME, sorted(labels) if len(labels) > 1 else labels[0]) for who, labels in given.items()
    ]


def recognises_member(table: Table) -> bool:
    """In an archive, fastText's format is doccano's too."""
    return recognises(table) or table.kind.startswith("fastText")


def read_members(path: Path, tables: dict[str, Table]) -> Table:
    """A file's name is the only record of its annotator."""
    column = free_name("annotator", [name for table in tables.values() for name in table.columns])

    def rows() -> Iterator[Cells]:
        for name, table in tables.items():
            yield from (record.cells | ({} if name == _SHARED else {column: name}) for record in table.scan())

    joined = of_objects(path, lambda: enumerate(rows(), 1), next(iter(tables.values())).kind, "record")
    joined.notes = list(dict.fromkeys(note for table in tables.values() for note in table.notes))
    return read(set_spans_aside(joined), column)


def write(stream: TextIO, layout: Layout, rows: Iterable[Outgoing]) -> list[str]:
    column, question = only_question(layout, _TOOL)
    losses = Losses(_TOOL)
    losses.add_other_questions(layout, column, "are plain metadata")
    losses.add(f"a question's name ({quote(question.name)} is called 'label')", question.name != DEFAULT_NAME)
    losses.add("the labels that no answer uses")

    def objects() -> Iterator[Cells]:
        for number, row in enumerate(rows, 1):
            labels, cells = labels_of(row, question), beside_text(layout, row, column)
            losses.add("annotators and skips", row.responses)
            losses.add("'no label applies' (it looks unanswered)", labels == [])
            cells = {free_name("label_", cells) if name == "label" else name: cell for name, cell in cells.items()}
            comments = cells.pop("Comments", None)
            yield (
                {"id": number, "text": row.text}
                | cells
                | {
                    "label": sorted(labels or ()),
                    "Comments": comments if isinstance(comments, list) else [comments] if comments else [],
                }
            )

    return write_values(stream, objects(), as_list=False) + losses.warnings()
