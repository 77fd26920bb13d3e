"""What every annotator does: answer, skip, undo, flag and search."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from fastapi.responses import JSONResponse
from pydantic import Field

from tutelage.errors import InputError, quote
from tutelage.project import searching
from tutelage.project.annotator import StaleAnswerError, Submission
from tutelage.project.groups import load_groups
from tutelage.store.entries import CONDITION, FINAL, IMPORT
from tutelage.store.positions import text_id_at
from tutelage.web.guard import error_response
from tutelage.web.labelling.routes.common import Body, Caller, ListLength, Live, Offset, Words, listed, require_owner

router = APIRouter(prefix="/api")
TextId = Annotated[int, Field(strict=True)]
Short = Annotated[Words, Field(min_length=1, max_length=100)]


class Change(Body):
    request_id: Short | None = None


class Redo(Change):
    of_request: Short | None = None


class Undo(Redo):
    text_id: TextId | None = None


class Skip(Change):
    text_id: TextId
    reason: Short | None = None


class Answers(Skip):
    answers: dict[str, Any] = {}
    not_applicable: list[str] = []
    clear: list[str] = []
    was: dict[str, Any] = {}


class ManyAnswers(Change):
    text_ids: Annotated[list[TextId], Field(max_length=1000)]
    answers: dict[str, Any]
    mode: Literal["replace", "add", "remove"] = "replace"


class Mark(Change):
    text_id: TextId
    flagged: bool | None = None
    note: str | None = None
    annotator: Words | None = None


class Search(Body):
    words: Annotated[Words, Field(max_length=1000)] | None = None
    meaning: Annotated[Words, Field(max_length=5000)] | None = None
    like: TextId | None = None
    where: dict[Words, Words] = {}
    state: str | None = None
    label: str | None = None
    predicted: str | None = None
    group: int | None = None
    question: str | None = None
    offset: Offset = 0
    count: ListLength = 50


@router.get("/next")
def next_texts(
    session: Live, person: Caller, count: Annotated[int, Query(ge=0, le=1000)] = 1, showing: int | None = None
) -> JSONResponse:
    """The best texts to ask now. They are held for the caller; a count of 0 gives up the caller's holds."""
    reply: dict[str, Any] = {"texts": session.next(count, person, showing)}
    if len(reply["texts"]) < count and (held := session.held_by_others(person)):
        reply["held"] = held
    if showing is not None and 0 < showing <= session.project.store.corpus.size():
        reply["showing"] = session.view(showing, person)
    return JSONResponse(reply)


@router.post("/answers")
def answer(session: Live, person: Caller, body: Answers) -> JSONResponse:
    """Store answers to one text, or take back those named in `clear`."""
    given: dict[str, Any] = dict(body) | {"reason": _reason(session, person, body)}
    try:
        counts = session.answer(Submission([given.pop("text_id")], **given), person)
    except StaleAnswerError as error:
        return error_response(409, str(error), text=session.view(body.text_id, person))
    left_out = {"left_out": counts["left_out"]} if "left_out" in counts else {}
    return JSONResponse({"text": session.view(body.text_id, person)} | left_out)


@router.post("/answers/many")
def answer_many(session: Live, person: Caller, body: ManyAnswers) -> JSONResponse:
    """Give several texts the same answers. One undo takes them all back."""
    return JSONResponse(session.answer(Submission(**dict(body), reason="list"), person))


@router.post("/skip")
def skip(session: Live, person: Caller, body: Skip) -> JSONResponse:
    """Mark a text's open questions as skipped."""
    session.skip(body.text_id, _reason(session, person, body), body.request_id, person)
    return JSONResponse({"text": session.view(body.text_id, person)})


@router.post("/undo")
def undo(session: Live, person: Caller, body: Undo) -> JSONResponse:
    """Take back the caller's latest action, the latest on one text, or the one sent as `of_request`."""
    text_ids = session.undo(body.text_id, body.request_id, person, body.of_request)
    return _changed(session, person, text_ids, body.text_id)


@router.post("/redo")
def redo(session: Live, person: Caller, body: Redo) -> JSONResponse:
    """Give again what the caller's last undo took back, or what the undo sent as `of_request` did."""
    return _changed(session, person, session.redo(body.request_id, person, body.of_request))


@router.post("/mark")
def mark(session: Live, person: Caller, body: Mark) -> JSONResponse:
    """Flag a text or write a note on it. An owner may name an `annotator` to clear theirs."""
    if (annotator := body.annotator or person.name) != person.name:
        require_owner(person)
        if body.flagged or body.note:
            raise InputError("Someone else's flag or note can only be cleared. Leave out `annotator` to set your own.")
    session.project.as_annotator(annotator).mark(body.text_id, flagged=body.flagged, note=body.note)
    return JSONResponse({"text": session.view(body.text_id, person)})


@router.get("/recent")
def recent(session: Live, person: Caller, count: Annotated[int, Query(ge=1, le=1000)] = 20) -> JSONResponse:
    """The texts that the caller last answered or skipped, newest first."""
    return JSONResponse({"texts": session.views(session.project.store.log.recent_texts(person.name, count), person)})


@router.get("/status")
def status(session: Live, person: Caller) -> JSONResponse:
    """The counts, the model's accuracy, and the state of the background work."""
    return JSONResponse(session.status(person))


@router.get("/texts/{text_id}")
def one_text(session: Live, person: Caller, text_id: int) -> JSONResponse:
    """One text, with the answers that stand."""
    return JSONResponse({"text": session.view(text_id, person, standing=True)})


@router.post("/search")
def search(session: Live, person: Caller, body: Search) -> JSONResponse:
    """Find texts by words, meaning, likeness to a text, column values, state, label, predicted label or group."""
    conditions = body.model_dump(exclude={"predicted", "group", "offset", "count"})
    found = session.search(searching.Query(**conditions, among=_among(session, body)), person)
    page = found[body.offset : body.offset + body.count].tolist()
    return JSONResponse({"total": len(found), "texts": [listed(session, person, text_id) for text_id in page]})


@router.get("/columns")
def columns(session: Live) -> JSONResponse:
    """The common values of each column, for filtering a search."""
    return JSONResponse({"columns": searching.column_values(session.project.store)})


def _among(session: Live, body: Search) -> list[int] | None:
    text_ids = None if body.predicted is None else session.consult("predicted", body.question, body.predicted)
    if body.group is None:
        return text_ids
    members = list(map(text_id_at, load_groups(session.project.store).find(body.group).members))
    return members if text_ids is None else list(filter(set(members).__contains__, text_ids))


def _reason(session: Live, person: Caller, body: Skip) -> str:
    """Figures and votes rest on the reasons, so a caller cannot give those that are not theirs."""
    if body.reason in (IMPORT, CONDITION):
        raise InputError(f"Only Tutelage itself gives the reason {quote(body.reason)}. Leave the reason out.")
    if body.reason in FINAL:
        require_owner(person)
    return body.reason or session.reason_dealt(body.text_id, person)


def _changed(session: Live, person: Caller, text_ids: list[int], named: int | None = None) -> JSONResponse:
    text = session.view(named or text_ids[0], person) if text_ids else None
    return JSONResponse({"text": text, "count": len(text_ids), "text_ids": text_ids})
