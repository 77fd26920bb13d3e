"""The page and its routes, behind the guard."""

import mimetypes
from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from tutelage import limits
from tutelage.live.session import Session
from tutelage.store.people import Person
from tutelage.web.explaining import explain_errors
from tutelage.web.guard import Guard, Rules, same_token
from tutelage.web.labelling.routes import labelling, quality, questions, team

_STATIC = Path(__file__).parent / "static"


def create_routes() -> FastAPI:
    app = FastAPI(openapi_url=None)
    for subject in (labelling, questions, quality, team):
        app.include_router(subject.router)

    @app.get("/", include_in_schema=False)
    def page() -> FileResponse:
        return FileResponse(_STATIC / "index.html")

    @app.get("/health")
    async def health() -> JSONResponse:
        return JSONResponse({"status": "UP"})

    mimetypes.add_type("text/javascript", ".js")  # Some Windows registries say text/plain, which browsers will not run.
    app.mount("/static", StaticFiles(directory=_STATIC))
    explain_errors(app)
    return app


def create_app(session: Session, token: str, *, loopback: bool = True) -> Guard:
    def identify(given: str) -> Person | None:
        return session.owner if same_token(given, token) else session.project.store.people.with_token(given)

    def is_open(path: str) -> bool:
        return path in ("/", "/health") or path.startswith("/static/")

    app, advice = (
        create_routes(),
        "Open the link that `tutelage label` printed, or ask the project's owner for a new one.",
    )
    app.state.session = session
    return Guard(app, Rules(identify, is_open, limits.ANSWER_REQUEST_BYTES, advice, loopback))
