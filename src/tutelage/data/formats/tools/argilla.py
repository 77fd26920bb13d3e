"""Argilla: the nested and flat records of version 2, and the text classification records of version 1."""

import re
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import Any, TextIO

from tutelage.data.formats.json_values import in_text, write_values
from tutelage.data.formats.table import Cells, Layout, Outgoing, Response, Table
from tutelage.data.formats.tools.common import (
    Converted,
    Losses,
    answer_columns,
    name_of,
    text_column,
    with_answers,
    with_inner,
)
from tutelage.errors import listing
from tutelage.questions import DEFAULT_NAME, Multi, Rating

_TOOL = "Argilla"
_MODEL, _PEOPLE = "tutelage", "tutelage-answer"  # The agents of the suggestions that an export holds.
_SHARED_KEYS = {"id", "metadata", "vectors", "status"}
_NESTED_KEYS = _SHARED_KEYS | {"fields", "responses", "suggestions", "_server_id", "external_id"}
_NESTED_KEYS |= {"inserted_at", "updated_at"}
_VERSION_1_KEYS = _SHARED_KEYS | {"text", "inputs", "annotation", "annotation_agent", "prediction", "prediction_agent"}
_VERSION_1_KEYS |= {"multi_label", "explanation", "event_timestamp", "metrics", "search_keywords"}
_FLAT_QUESTION = re.compile(r"(.+)\.(responses\.users|suggestion\.agent)")
_ASKS_FOR_WORDS = re.compile(
    "comment|note|remark|feedback|explanation|rationale|correct(ed|ion)|summary", re.IGNORECASE
)
_SENTENCE = re.compile(r"(\S+ +){3}\S|\S+ .*[.!?]$")
_NOT_SUBMITTED = {
    "draft": "Some responses are drafts. Those are not read as answers.",
    "pending": "Responses in pending records may be drafts, so they are not read as answers. "
    "Argilla's to_list(flatten=True) says which were submitted.",
}
_LONGEST_LABEL, _VALUES_JUDGED = 100, 200


_Given = tuple[str, Any, Any, Any]  # A response's question, value, user, and its status or else its record's.


def recognises(table: Table) -> bool:
    columns = set(table.columns)
    if {"annotation", "annotation_agent"} <= columns <= _VERSION_1_KEYS or _flat_questions(table):
        return True
    nested = {"fields", "responses"} <= columns <= _NESTED_KEYS
    return nested and all(isinstance(row.get("fields"), dict) for row in table.sample)


def _flat_questions(table: Table) -> list[str]:
    return list(dict.fromkeys(found[1] for found in map(_FLAT_QUESTION.fullmatch, table.columns) if found))


def read(table: Table) -> Table:
    known: dict[str, dict[str, Any]] = {}
    seen: dict[str, list[Any]] = {}  # By question, the first distinct values of each record.
    unsupported: dict[str, None] = {}
    remarks: dict[str, None] = {}
    flat = _flat_questions(table)

    def convert(row: Cells) -> Converted:
        cells, given, exported = _flat(row, flat) if flat else _nested(row) if "fields" in row else _version_1(row)
        responses: list[Response] = []
        for name, value, user, status in given:
            if (status := str(status).lower()) == "discarded":
                responses.append(Response(name_of(user)))
            elif status in _NOT_SUBMITTED:
                remarks[_NOT_SUBMITTED[status]] = None
            elif not _can_be_answer(value):
                unsupported[name] = None
            elif value not in (None, ""):
                values = seen.setdefault(name, [])
                if len(values) < _VALUES_JUDGED and all((name, value) != (r.question, r.value) for r in responses):
                    values.append(value)
                responses.append(Response(name_of(user), name, value))
        reviewed = {response.question for response in responses}
        responses += [Response(None, name, value) for name, value in exported.items() if not reviewed & {name, None}]
        responses = [response for response in responses if response.question not in unsupported]
        for response in responses:
            if response.question is not None:
                known.setdefault(response.question, _recorded(response.value))
        return cells, responses

    result = with_answers(table, _TOOL, convert, known, remarks)
    unsupported |= {name: None for name, values in seen.items() if _is_ranking(values) or _is_free_text(name, values)}
    for name in unsupported.keys() & known.keys():
        del known[name]
        result.columns.remove(name)
    if unsupported:
        result.notes.append(f"Spans, rankings and free text are not supported, so {listing(unsupported)} is left out.")
    return result


def _flat(row: Cells, questions: list[str]) -> tuple[Cells, list[_Given], dict[str, Any]]:
    """The user's cells, the responses, and by question the answers that `write` put among the suggestions."""
    given = [
        (name, value, user, status or row.get("status"))
        for name in questions
        for value, user, status in zip_longest(
            *(_listed(row.get(f"{name}.responses{part}")) for part in ("", ".users", ".status"))
        )
    ]
    exported = {name: row[f"{name}.suggestion"] for name in questions if row.get(f"{name}.suggestion.agent") == _PEOPLE}
    bookkeeping = ("_server_id", *(f"{name}.{part}" for name in questions for part in ("responses", "suggestion")))
    return {name: cell for name, cell in row.items() if not name.startswith(bookkeeping)}, given, exported


def _nested(row: Cells) -> tuple[Cells, list[_Given], dict[str, Any]]:
    given = [
        (name, response.get("value"), response.get("user_id"), response.get("status") or row.get("status"))
        for name, responses in (row.get("responses") or {}).items()
        for response in responses or ()
    ]
    suggestions = (row.get("suggestions") or {}).items()
    exported = {name: found["value"] for name, found in suggestions if found and found.get("agent") == _PEOPLE}
    return with_inner(_id(row) | row["fields"], row.get("metadata"), "metadata"), given, exported


def _version_1(row: Cells) -> tuple[Cells, list[_Given], dict[str, Any]]:
    cells = {"text": row["text"]} if row.get("text") is not None else dict(row["inputs"])
    given = (DEFAULT_NAME, row.get("annotation"), row.get("annotation_agent"), row.get("status"))
    return with_inner(_id(row) | cells, in_text(row.get("metadata")), "metadata"), [given], {}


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


def _recorded(answer: object) -> dict[str, Any]:
    if isinstance(answer, str | bool):
        return {}
    return {"kind": Multi.kind if isinstance(answer, list) else Rating.kind}


def _can_be_answer(value: object) -> bool:
    if isinstance(value, list):
        return all(isinstance(label, str) for label in value)
    return not isinstance(value, dict) and len(str(value)) <= _LONGEST_LABEL and "\n" not in str(value)


def _is_ranking(values: list[Any]) -> bool:
    """The file does not give a question's type. A ranking lists the same several options every time."""
    several = all(isinstance(value, list) and len(value) > 1 for value in values)
    return several and len(values) > 1 and len(set(map(frozenset, values))) == 1


def _is_free_text(name: str, values: list[Any]) -> bool:
    """Unlike labels, it hardly ever repeats."""
    if not all(isinstance(value, str) for value in values) or len(set(values)) <= 0.8 * len(values):
        return False
    return bool(_ASKS_FOR_WORDS.search(name)) or 2 * sum(bool(_SENTENCE.match(value)) for value in values) >= len(
        values
    )


def write(stream: TextIO, layout: Layout, rows: Iterable[Outgoing]) -> list[str]:
    """Answers are suggestions, because the server takes a response only under the id of one of its own users."""
    losses = Losses(_TOOL)
    losses.add("the labels that no answer uses")
    made, text = answer_columns(layout), text_column(layout)

    def suggestion(value: Any, score: float | None, agent: str) -> Cells:
        if isinstance(value, int | float):
            value = value if agent == _PEOPLE and value % 1 else round(value)
            losses.add("ratings other than the whole numbers 0 to 10 (use a text question)", value not in range(11))
        kind = "human" if agent == _PEOPLE else "model"
        return {"value": value, "score": None if isinstance(value, list) else score, "agent": agent, "type": kind}

    def records() -> Iterator[Cells]:
        for row in rows:
            losses.add("annotators and skips (the answer that stands is a suggestion)", row.responses)
            guesses = {name: suggestion(*guess, _MODEL) for name, guess in row.guesses.items()}
            answers = {said.question: suggestion(said.value, None, _PEOPLE) for said in row.responses if said.question}
            metadata = {name: cell for name, cell in layout.cells(row, text, *made).items() if cell is not None}
            yield {
                "fields": {text: row.text},
                "metadata": metadata,
                "vectors": {},
                "responses": {},
                "suggestions": guesses | answers,
            }

    # Argilla opens the file in the system's encoding, which on Windows is not UTF-8.
    warnings = write_values(stream, records(), as_list=True, ascii_only=True) + losses.warnings()
    if set(layout.columns) - {text, *made}:
        warnings.append("The other columns are metadata, so Argilla's data set needs allow_extra_metadata=True.")
    return warnings
