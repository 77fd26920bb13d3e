"""The page and its routes, behind the guard."""

import mimetypes
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from tutelage import limits
from tutelage.live.session import Session
from tutelage.project.creating import ColumnTakenError
from tutelage.store.people import Person
from tutelage.web.explaining import explain_errors
from tutelage.web.guard import Guard, Rules, TokenError, error_response, same_token
from tutelage.web.labelling.routes import codebook, findings, groups, guesses, labelling, quality, questions, team

_STATIC = Path(__file__).parent / "static"


def create_routes() -> FastAPI:
    app = FastAPI(openapi_url=None)
    for subject in (labelling, questions, groups, codebook, quality, findings, guesses, team):
        app.include_router(subject.router)

    @app.get("/", include_in_schema=False)
    def page() -> FileResponse:
        return FileResponse(_STATIC / "index.html")

    @app.get("/health")
    async def health() -> JSONResponse:
        """Say that the server is up. Needs no token."""
        return JSONResponse({"status": "UP"})

    # Some Windows registries give these other types, which browsers refuse.
    for suffix, kind in {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}.items():
        mimetypes.add_type(kind, suffix)
    app.mount("/static", StaticFiles(directory=_STATIC))
    explain_errors(app)

    @app.exception_handler(ColumnTakenError)
    def ask_about_column(_: Request, error: ColumnTakenError) -> JSONResponse:
        return error_response(409, str(error), question=error.question, column=error.column)

    return app


def create_app(session: Session, token: str, *, loopback: bool = True, public_url: str | None = None) -> Guard:
    def identify(given: str) -> Person | None:
        people = session.project.store.people
        person = session.owner if same_token(given, token) else people.with_token(given)
        if person is None and (ended := people.why_ended(given)):
            raise TokenError(f"This link has been {ended}. Ask the project's owner for a new one.", **{ended: True})
        return person

    def is_open(path: str) -> bool:
        return path in ("/", "/health") or path.startswith("/static/")

    advice = "Open the link that `tutelage label` printed, or ask the project's owner for a new one."
    app = create_routes()
    app.state.session = session
    return Guard(app, Rules(identify, is_open, limits.ANSWER_REQUEST_BYTES, advice, loopback, public_url))
