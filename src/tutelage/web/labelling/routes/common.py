"""What all routes share: who is asking, and the shapes of their arguments."""

from typing import Annotated

from fastapi import Depends, Request
from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from starlette.exceptions import HTTPException

from tutelage.live.session import Session
from tutelage.store.people import OWNER, Person
from tutelage.texts import check_texts


async def _session(request: Request) -> Session:
    session: Session = request.app.state.session
    return session


async def _caller(request: Request) -> Person:
    person: Person = request.scope["caller"]
    return person


Live = Annotated[Session, Depends(_session)]
Caller = Annotated[Person, Depends(_caller)]


async def owners_only(person: Caller) -> None:
    require_owner(person)


def require_owner(person: Person) -> None:
    if person.role != OWNER:
        raise HTTPException(403, "Only an owner of the project can do that. Ask one.")


TextId = Annotated[int, Field(strict=True)]
Words = Annotated[str, AfterValidator(lambda own: check_texts([own])[0])]
Short = Annotated[Words, Field(min_length=1, max_length=100)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")  # A misspelt key must not pass for a saved change.


class Change(Body):
    request_id: Short | None = None
