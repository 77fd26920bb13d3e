"""Setting up a project, and changing its questions and labels."""

from itertools import islice
from typing import Annotated, Literal

from fastapi import APIRouter, Depends
from fastapi.responses import JSONResponse
from pydantic import Field

from tutelage.errors import InputError, quote
from tutelage.project import importing
from tutelage.questions import Question, declare, from_json
from tutelage.texts import cell_as_text, column_named, text_columns
from tutelage.web.labelling.routes.common import Body, Live, Words, owners_only

router = APIRouter(prefix="/api", dependencies=[Depends(owners_only)])
_PREVIEW_ROWS, _PREVIEW_CHARACTERS = 4, 110
Bound = Annotated[float, Field(allow_inf_nan=False)]


class NewQuestion(Body):
    name: Words
    kind: Literal["choice", "multi", "rating"]
    labels: list[Words] = []
    low: Bound = 0
    high: Bound = 5

    def question(self) -> Question:
        return from_json(self.name.strip(), self.model_dump() | {"labels": [own.strip() for own in self.labels]})


class Setup(Body):
    text: Annotated[list[Words], Field(min_length=1, max_length=20)]
    questions: Annotated[list[NewQuestion], Field(min_length=1)]


class Guidelines(Body):
    question: str
    guidelines: str


class OnlyIf(Body):
    question: str
    other: str | None
    labels: list[str] = []


class LabelEdit(Body):
    action: Literal["add", "rename", "merge", "retire", "describe"]
    question: str
    label: Words
    to: Words = ""


def _start_of(text: str) -> str:
    return text if len(text) <= _PREVIEW_CHARACTERS else text[:_PREVIEW_CHARACTERS] + "…"


@router.get("/preview")
def preview(session: Live) -> JSONResponse:
    store = session.project.store
    source = store.corpus.sources()[0]
    rows = [
        [_start_of(cell_as_text(row.cells.get(own))) for own in source.columns]
        for row in islice(store.corpus.rows(source), _PREVIEW_ROWS)
    ]
    return JSONResponse({"file": source.name, "columns": source.columns, "text": source.text_columns, "rows": rows})


@router.post("/setup")
def set_up(session: Live, body: Setup) -> JSONResponse:
    store, names = session.project.store, "+".join(body.text)
    store.staging.tidy()
    with store.transaction(write=True):
        if store.catalogue.questions():
            raise InputError("The project has been set up already. Reload the page.")
        first = store.corpus.sources()[0]
        if text_columns(first.columns, names) != first.text_columns:
            importing.change_text_column(store, names, session.project.reporter)
        for question in declare(None, [own.question() for own in body.questions]):
            session.project.add_question(question)
        session.check(store.catalogue.questions())
    return JSONResponse({})


@router.post("/questions")
def add_question(session: Live, body: NewQuestion) -> JSONResponse:
    question, store = body.question(), session.project.store
    store.staging.tidy()
    with store.transaction(write=True):
        if column_named(list(session.project.questions), question.name):
            raise InputError(f"There is a question {quote(question.name)} already. Choose another name.")
        session.project.add_question(question)
        session.check(store.catalogue.questions())
    return JSONResponse({})


@router.post("/guidelines")
def set_guidelines(session: Live, body: Guidelines) -> JSONResponse:
    session.project.edit.set_guidelines(body.guidelines, body.question)
    return JSONResponse({})


@router.post("/only-if")
def ask_only_if(session: Live, body: OnlyIf) -> JSONResponse:
    session.project.edit.ask_only_if(body.question, body.other, body.labels)
    return JSONResponse({})


@router.post("/labels")
def edit_label(session: Live, body: LabelEdit) -> JSONResponse:
    edit = session.project.edit
    if body.action in ("add", "retire"):
        (edit.add_label if body.action == "add" else edit.retire_label)(body.label, body.question)
    else:
        method = {"rename": edit.rename_label, "merge": edit.merge_labels, "describe": edit.describe_label}[body.action]
        method(body.label, body.to, body.question)
    return JSONResponse({})
