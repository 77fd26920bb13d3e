"""The texts in groups: finding the labels, and what the labels do not cover yet."""

from typing import Annotated

from fastapi.responses import JSONResponse
from pydantic import Field

from tutelage.discovery.group import MOST_GROUPS
from tutelage.project import creating
from tutelage.project.groups import make_labels
from tutelage.web.labelling.routes.common import Body, Live, Words, owners_router

router = owners_router("/api/groups")


class ForQuestion(Body):
    question: str | None = None


class Showing(ForQuestion):
    refresh: bool = False


class Count(ForQuestion):
    count: Annotated[int, Field(ge=1, le=MOST_GROUPS)]


class OneGroup(ForQuestion):
    group: int


class Merging(OneGroup):
    into: int


class SomeGroups(ForQuestion):
    groups: Annotated[list[int], Field(min_length=1, max_length=MOST_GROUPS)]


class GroupEdit(SomeGroups):
    name: Annotated[Words, Field(max_length=200)] | None = None
    description: Words | None = None
    chosen: bool | None = None


class TextColumns(Body):
    text: Annotated[list[Words], Field(min_length=1, max_length=20)]


def _after(session: Live, body: ForQuestion, action: str, *arguments: object) -> JSONResponse:
    return JSONResponse(session.consult("groups", body.question, action, arguments))


@router.post("")
def show(session: Live, body: Showing) -> JSONResponse:
    """The groups; none until some texts are encoded. With `refresh`, unedited groups are found among more texts."""
    return _after(session, body, "refresh" if body.refresh else "show")


@router.post("/find")
def find(session: Live, body: Count) -> JSONResponse:
    """Find so many groups. The chosen ones stay, and count."""
    return _after(session, body, "find", body.count)


@router.post("/split")
def split(session: Live, body: OneGroup) -> JSONResponse:
    """Split a group in two."""
    return _after(session, body, "split", body.group)


@router.post("/merge")
def merge(session: Live, body: Merging) -> JSONResponse:
    """Merge a group into another."""
    return _after(session, body, "merge", body.group, body.into)


@router.post("/edit")
def edit(session: Live, body: GroupEdit) -> JSONResponse:
    """Name or describe groups, or choose them to become labels."""
    return _after(
        session, body, "edit", body.groups, body.model_dump(exclude={"question", "groups"}, exclude_none=True)
    )


@router.post("/undo")
def undo(session: Live, body: ForQuestion) -> JSONResponse:
    """Take back the last change to the groups."""
    return _after(session, body, "undo")


@router.post("/labels")
def to_labels(session: Live, body: SomeGroups) -> None:
    """Make each group the label of its name, with its description. No text gets an answer."""
    make_labels(session.project.store, body.groups, body.question)


@router.post("/text")
def choose_text(session: Live, body: TextColumns) -> None:
    """Choose the text columns of a project that has no question yet."""
    with session.project.store.transaction(write=True):
        creating.set_up(session.project.store, body.text, session.project.reporter)
