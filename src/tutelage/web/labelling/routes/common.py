"""What all routes share: who is asking, and the shapes of their arguments."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request
from fastapi.responses import JSONResponse
from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from starlette.exceptions import HTTPException

from tutelage.live.session import Session, View
from tutelage.store.people import OWNER, Person
from tutelage.texts import check_texts

_LISTED_CHARACTERS = 2000


async def _session(request: Request) -> Session:
    session: Session = request.app.state.session
    return session


async def _caller(request: Request) -> Person:
    person: Person = request.scope["caller"]
    return person


Live = Annotated[Session, Depends(_session)]
Caller = Annotated[Person, Depends(_caller)]


class _Reply(JSONResponse):
    def render(self, content: Any) -> bytes:
        return super().render({} if content is None else content)


def owners_router(prefix: str) -> APIRouter:
    """For routes that only an owner may call. One that returns nothing replies `{}`."""
    return APIRouter(prefix=prefix, dependencies=[Depends(require_owner)], default_response_class=_Reply)


def require_owner(person: Caller) -> None:
    if person.role != OWNER:
        raise HTTPException(403, "Only an owner of the project can do that. Ask one.")


Words = Annotated[str, AfterValidator(lambda words: check_texts([words])[0])]
Offset = Annotated[int, Field(ge=0, le=2**31)]
ListLength = Annotated[int, Field(ge=1, le=200)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")  # A misspelt key must not pass for a saved change.


def listed(session: Session, person: Person, text_id: int) -> View:
    """A text as lists show it."""
    view = session.view(text_id, person, standing=True)
    return view | {"text": view["text"][:_LISTED_CHARACTERS], "cut": len(view["text"]) > _LISTED_CHARACTERS}


def with_texts(session: Session, person: Person, entries: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [entry | {"text": listed(session, person, entry["text_id"])} for entry in entries]
