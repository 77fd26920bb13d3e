"""Setting up a project, and changing its questions and labels."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Annotated, Literal

from fastapi.responses import JSONResponse
from pydantic import Field

from tutelage.errors import InputError
from tutelage.project import creating
from tutelage.project.editing import Editor
from tutelage.project.groups import make_labels
from tutelage.project.opening import check_strategy
from tutelage.questions import Question, from_json
from tutelage.store import Store
from tutelage.texts import cell_as_text
from tutelage.web.labelling.routes.common import Body, Live, Words, owners_router

router = owners_router("/api")
_PREVIEW_ROWS, _PREVIEW_CHARACTERS = 4, 110
_ADVICE_WITH_AN_OPTION = re.compile(r"(?<=\.) (?:(?!\. ).)*[ `]--[a-z]")  # From the start of its sentence.
Bound = Annotated[float, Field(allow_inf_nan=False)]


class NewQuestion(Body):
    name: Words
    kind: Literal["choice", "multi", "rating"]
    labels: list[Words] = []
    low: Bound = 0
    high: Bound = 5
    use_column: bool = False
    descriptions: dict[Words, Words] = {}
    groups: list[int] = []  # Ids. Each gives the label of its name a start.

    def question(self) -> Question:
        return from_json(self.name.strip(), self.model_dump() | {"labels": [label.strip() for label in self.labels]})


class Setup(Body):
    text: Annotated[list[Words], Field(min_length=1, max_length=20)]
    questions: Annotated[list[NewQuestion], Field(min_length=1)]


class NamedQuestion(Body):
    question: str


class NewName(NamedQuestion):
    to: Words


class Guidelines(NamedQuestion):
    guidelines: str


class OnlyIf(NamedQuestion):
    other: str | None
    labels: list[str] = []


class LabelEdit(NamedQuestion):
    action: Literal["add", "rename", "merge", "retire", "describe"]
    label: Words
    to: Words = ""


def _start_of(text: str) -> str:
    return text if len(text) <= _PREVIEW_CHARACTERS else text[:_PREVIEW_CHARACTERS] + "…"


@contextmanager
def _adding_questions(session: Live) -> Iterator[Store]:
    """All or nothing. Where an error's way out is a command-line option, it gets one that the page offers."""
    store = session.project.store
    store.staging.tidy()
    try:
        with store.transaction(write=True):
            yield store
            check_strategy(session.strategy, store.catalogue.questions())
    except InputError as error:
        if type(error) is InputError and (advice := _ADVICE_WITH_AN_OPTION.search(str(error))):
            raise InputError(f"{str(error)[: advice.start()]} Change that in the form, and try again.") from error
        raise


def _add(session: Live, new: NewQuestion) -> None:
    project, question = session.project, new.question()
    creating.add_new_question(project.store, question, project.reporter, use_column=new.use_column)
    for label, description in new.descriptions.items():
        Editor(project.store).describe_label(label, description, question.name)
    if new.groups:
        make_labels(project.store, new.groups, question.name)
    Editor(project.store).dismiss_second_looks(question.name)  # Answers from a column were given under these labels.


@router.get("/preview")
def preview(session: Live) -> JSONResponse:
    """The columns and first rows of the project's first file."""
    store = session.project.store
    source = store.corpus.sources()[0]
    rows = [
        [_start_of(cell_as_text(row.cells.get(column))) for column in source.columns]
        for row in islice(store.corpus.rows(source), _PREVIEW_ROWS)
    ]
    return JSONResponse({"file": source.name, "columns": source.columns, "text": source.text_columns, "rows": rows})


@router.post("/setup")
def set_up(session: Live, body: Setup) -> None:
    """Choose the text columns and the questions of a project that has no question yet."""
    with _adding_questions(session) as store:
        creating.set_up(store, body.text, session.project.reporter)
        for new in body.questions:
            _add(session, new)


@router.post("/questions")
def add_question(session: Live, body: NewQuestion) -> None:
    """Add a question. `use_column` takes a column of the same name as its answers."""
    with _adding_questions(session):
        _add(session, body)


@router.post("/questions/rename")
def rename_question(session: Live, body: NewName) -> None:
    """Rename a question. Its former name goes on working."""
    session.project.edit.rename_question(body.question, body.to)


@router.post("/questions/remove")
def remove_question(session: Live, body: NamedQuestion) -> None:
    """Remove a question for good. Its answers stay in the log."""
    session.project.edit.remove_question(body.question)


@router.post("/guidelines")
def set_guidelines(session: Live, body: Guidelines) -> None:
    """Set the guidelines that are shown with a question."""
    session.project.edit.set_guidelines(body.guidelines, body.question)


@router.post("/only-if")
def ask_only_if(session: Live, body: OnlyIf) -> None:
    """Ask a question only where the question `other` has one of `labels`; with null, ask it everywhere."""
    session.project.edit.ask_only_if(body.question, body.other, body.labels)


@router.post("/labels")
def edit_label(session: Live, body: LabelEdit) -> None:
    """Change a label. `to` is its new name, the label to merge it into, or its description."""
    edit = session.project.edit
    if body.action in ("add", "retire"):
        (edit.add_label if body.action == "add" else edit.retire_label)(body.label, body.question)
    else:
        method = {"rename": edit.rename_label, "merge": edit.merge_labels, "describe": edit.describe_label}[body.action]
        method(body.label, body.to, body.question)
