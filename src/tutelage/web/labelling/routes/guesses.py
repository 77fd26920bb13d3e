"""How good the guesses are, and which columns are hidden while people judge."""

from typing import Annotated

from fastapi.responses import JSONResponse
from pydantic import Field

from tutelage.project import blinding
from tutelage.web.labelling.routes.common import Body, Caller, Live, Words, listed, owners_router

router = owners_router("/api")


class HiddenColumns(Body):
    columns: Annotated[list[Words], Field(max_length=1000)]


@router.get("/guesses")
def guesses(session: Live, person: Caller) -> JSONResponse:
    """By question, how well each guesser agrees with the audit answers, and its commonest mistakes."""
    found = session.project.guesses.quality()
    for mistake in (mistake for guessers in found.values() for guesser in guessers for mistake in guesser["mistakes"]):
        mistake["examples"] = [listed(session, person, text_id) for text_id in mistake["examples"]]
    return JSONResponse({"questions": found})


@router.get("/hidden-columns")
def hidden_columns(session: Live) -> JSONResponse:
    """The columns that audits, checks and second opinions leave out: `chosen` ones, and those of `guesses`."""
    store = session.project.store
    return JSONResponse({"chosen": blinding.chosen_columns(store), "guesses": blinding.guess_columns(store)})


@router.post("/hidden-columns")
def hide_columns(session: Live, body: HiddenColumns) -> None:
    """Choose the hidden columns anew."""
    session.project.hide_columns(body.columns)
