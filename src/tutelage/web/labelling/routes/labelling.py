"""What every annotator does: answer, skip, undo, flag and search."""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from fastapi.responses import JSONResponse
from pydantic import Field

from tutelage.project import answering, searching
from tutelage.store.log import FINAL
from tutelage.web.labelling.routes.common import Body, Caller, Change, Live, Short, TextId, Words, require_owner

router = APIRouter(prefix="/api")
Count = Annotated[int, Query(ge=1, le=1000)]
_LISTED_CHARACTERS = 2000


class Undo(Change):
    text_id: TextId | None = None
    of_request: Short | None = None


class Skip(Change):
    text_id: TextId
    reason: Short | None = None


class Answers(Skip):
    answers: dict[str, Any] = {}
    not_applicable: list[str] = []


class ManyAnswers(Change):
    text_ids: Annotated[list[TextId], Field(max_length=1000)]
    answers: dict[str, Any]


class Mark(Change):
    text_id: TextId
    flagged: bool | None = None
    note: str | None = None


class Search(Body):
    words: Annotated[Words, Field(max_length=1000)] | None = None
    meaning: Annotated[Words, Field(max_length=5000)] | None = None
    like: TextId | None = None
    where: dict[Words, Words] = {}
    state: str | None = None
    label: str | None = None
    question: str | None = None
    offset: Annotated[int, Field(ge=0, le=2**31)] = 0
    count: Annotated[int, Field(ge=1, le=200)] = 50


def shortened(text: dict[str, Any]) -> dict[str, Any]:
    return text | {"text": text["text"][:_LISTED_CHARACTERS], "cut": len(text["text"]) > _LISTED_CHARACTERS}


@router.get("/next")
def next_texts(session: Live, person: Caller, count: Count = 1, showing: int | None = None) -> JSONResponse:
    texts = session.next(count, person, showing)
    held = session.held_by_others(person) if len(texts) < count else 0
    return JSONResponse({"texts": texts} | ({"held": held} if held else {}))


@router.post("/answers")
def answer(session: Live, person: Caller, body: Answers) -> JSONResponse:
    if body.reason in FINAL:
        require_owner(person)
    text = session.answer(body.text_id, body.answers, body.not_applicable, body.reason, body.request_id, person)
    return JSONResponse({"text": text})


@router.post("/answers/many")
def answer_many(session: Live, person: Caller, body: ManyAnswers) -> JSONResponse:
    session.answer_many(body.text_ids, body.answers, body.request_id, person)
    overruled = answering.overruled(session.project.store, body.text_ids, body.answers)
    return JSONResponse({"answered": len(set(body.text_ids))} | ({"overruled": overruled} if overruled else {}))


@router.post("/skip")
def skip(session: Live, person: Caller, body: Skip) -> JSONResponse:
    return JSONResponse({"text": session.skip(body.text_id, body.reason, body.request_id, person)})


@router.post("/undo")
def undo(session: Live, person: Caller, body: Undo) -> JSONResponse:
    return JSONResponse({"text": session.undo(body.text_id, body.request_id, person, body.of_request)})


@router.post("/mark")
def mark(session: Live, person: Caller, body: Mark) -> JSONResponse:
    session.project.as_annotator(person.name).mark(body.text_id, flagged=body.flagged, note=body.note)
    return JSONResponse({"text": session.view(body.text_id, person)})


@router.get("/recent")
def recent(session: Live, person: Caller, count: Count = 20) -> JSONResponse:
    return JSONResponse({"texts": session.recent(count, person)})


@router.get("/status")
def status(session: Live, person: Caller) -> JSONResponse:
    return JSONResponse(session.status(person))


@router.get("/texts/{text_id}")
def one_text(session: Live, person: Caller, text_id: int) -> JSONResponse:
    return JSONResponse({"text": session.view(text_id, person, standing=True)})


@router.post("/search")
def search(session: Live, person: Caller, body: Search) -> JSONResponse:
    if body.like is not None:
        session.project.known_id(body.like)
    found = session.search(searching.Query(**body.model_dump(exclude={"offset", "count"})), person)
    page = found[body.offset : body.offset + body.count].tolist()
    return JSONResponse(
        {"total": len(found), "texts": [shortened(session.view(own, person, standing=True)) for own in page]}
    )


@router.get("/columns")
def columns(session: Live) -> JSONResponse:
    return JSONResponse({"columns": searching.column_values(session.project.store)})
