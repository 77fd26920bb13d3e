"""Argilla: the nested and flat records of version 2, and the text classification records of version 1."""

import uuid
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import Any, TextIO

from tutelage.data.formats import json_document
from tutelage.data.formats.json_values import in_text
from tutelage.data.formats.table import Cells, Layout, Outgoing, Response, Table
from tutelage.data.formats.tools.common import (
    Converted,
    Losses,
    answer_columns,
    name_of,
    own_cells,
    rebuilt,
    text_column,
    with_inner,
)
from tutelage.errors import listing
from tutelage.questions import DEFAULT_NAME, Multi, Rating

_TOOL = "Argilla"
_LONGEST_LABEL = 100
_SHARED_KEYS = {"id", "metadata", "vectors", "status"}
_NESTED_KEYS = _SHARED_KEYS | {
    "fields",
    "responses",
    "suggestions",
    "_server_id",
    "external_id",
    "inserted_at",
    "updated_at",
}
_VERSION_1_KEYS = _SHARED_KEYS | {"text", "inputs", "annotation", "annotation_agent", "prediction", "prediction_agent"}
_VERSION_1_KEYS |= {"multi_label", "explanation", "event_timestamp", "metrics", "search_keywords"}


def recognises(table: Table) -> bool:
    columns = set(table.columns)
    if {"annotation", "annotation_agent"} <= columns <= _VERSION_1_KEYS or _flat_questions(table):
        return True
    nested = {"fields", "responses"} <= columns <= _NESTED_KEYS
    return nested and all(isinstance(row.get("fields"), dict) for row in table.sample)


def _flat_questions(table: Table) -> list[str]:
    columns = [own for own in table.columns if own.endswith(".responses") and f"{own}.users" in table.columns]
    return [own.removesuffix(".responses") for own in columns]


def read(table: Table) -> Table:
    known: dict[str, dict[str, Any]] = {}
    unsupported: dict[str, None] = {}
    drafts: dict[str, None] = {}
    flat = _flat_questions(table)

    def parts(row: Cells) -> tuple[Cells, list[tuple[Any, ...]]]:
        """The user's cells, and each response's question, value, user and status."""
        if flat:
            given = [
                (name, *response)
                for name in flat
                for response in zip_longest(
                    *(_listed(row.get(f"{name}.responses{part}")) for part in ("", ".users", ".status"))
                )
            ]
            its_own = ("_server_id", *(f"{name}.{part}" for name in flat for part in ("responses", "suggestion")))
            return {name: cell for name, cell in row.items() if not name.startswith(its_own)}, given
        if "fields" in row:
            given = [
                (name, own.get("value"), own.get("user_id"), own.get("status"))
                for name, responses in (row.get("responses") or {}).items()
                for own in responses or ()
            ]
            return with_inner(_id(row) | row["fields"], row.get("metadata"), "metadata"), given
        cells = {"text": row["text"]} if row.get("text") is not None else dict(row["inputs"])
        given = [(DEFAULT_NAME, row.get("annotation"), row.get("annotation_agent"), row.get("status"))]
        return with_inner(_id(row) | cells, in_text(row.get("metadata")), "metadata"), given

    def convert(row: Cells) -> Converted:
        (cells, given), responses = parts(row), []
        for name, value, user, status in given:
            if str(status).lower() == "discarded":
                responses.append(Response(name_of(user)))
            elif str(status).lower() == "draft":
                drafts[name] = None
            elif not _is_answer(value):
                unsupported[name] = None
            elif value not in (None, ""):
                kind = Multi.kind if isinstance(value, list) else None if isinstance(value, str | bool) else Rating.kind
                known.setdefault(name, {"kind": kind} if kind else {})
                responses.append(Response(name_of(user), name, value))
        return cells, [own for own in responses if own.question not in unsupported]

    result = rebuilt(table, _TOOL, convert, known)
    for name in unsupported.keys() & known.keys():
        del known[name]
        result.columns.remove(name)
    if unsupported:
        result.notes.append(f"Spans, rankings and free text are not supported, so {listing(unsupported)} is left out.")
    if drafts:
        result.notes.append(f"Some responses to {listing(drafts)} are drafts. Those are not read as answers.")
    return result


def _listed(cell: object) -> list[Any]:
    """A CSV file holds a list as Python or JSON writes it."""
    value = in_text(cell) or []
    if isinstance(value, str) and value.startswith("['"):
        value = in_text(value.replace("'", '"'))
    if not isinstance(value, list):
        raise TypeError(value)
    return value


def _id(row: Cells) -> Cells:
    return {} if row.get("id") is None else {"id": row["id"]}


def _is_answer(value: object) -> bool:
    if isinstance(value, list):
        return all(isinstance(own, str) for own in value)
    return not isinstance(value, dict) and len(str(value)) <= _LONGEST_LABEL and "\n" not in str(value)


def write(stream: TextIO, layout: Layout, rows: Iterable[Outgoing]) -> list[str]:
    losses = Losses(_TOOL)
    losses.add("the labels that no answer uses")
    made, text = answer_columns(layout), text_column(layout)

    def records() -> Iterator[Cells]:
        for row in rows:
            responses: dict[str, list[Cells]] = {}
            final = [own for own in row.responses if own.final]
            losses.add("which of differing answers stands (only that one is written)", final)
            for own in final or row.responses:
                losses.add("skips" if own.question is None else "annotators' names (each has a UUID made from it)")
                if own.question is not None:
                    user = str(uuid.uuid5(uuid.NAMESPACE_OID, own.annotator or ""))
                    responses.setdefault(own.question, []).append({"value": own.value, "user_id": user})
            yield {
                "fields": {text: row.text},
                "metadata": own_cells(layout, row, text, *made),
                "vectors": {},
                "responses": responses,
                "suggestions": {
                    name: {"value": guess, "score": None if isinstance(guess, list) else score, "agent": "tutelage"}
                    for name, (guess, score) in row.guesses.items()
                },
            }

    return json_document.write_values(stream, records()) + losses.warnings()
