"""The routes. `docs/http.md` describes them."""

import mimetypes
from pathlib import Path
from typing import Annotated, Any

from fastapi import FastAPI, Query
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, ConfigDict, Field
from starlette.types import ASGIApp

from tutelage import limits
from tutelage.live.session import Session
from tutelage.web.explaining import explain_errors
from tutelage.web.guard import Guard, Rules, same_token

_STATIC = Path(__file__).parent / "static"

Count = Annotated[int, Query(ge=1, le=1000)]
TextId = Annotated[int, Field(strict=True)]
Short = Annotated[str, Field(min_length=1, max_length=100)]


class _Change(BaseModel):
    model_config = ConfigDict(extra="forbid")  # A misspelt key must not pass for a saved answer.
    request_id: Short | None = None


class Undo(_Change):
    text_id: TextId | None = None


class Skip(_Change):
    text_id: TextId
    reason: Short | None = None


class Answers(Skip):
    answers: dict[str, Any] = {}
    not_applicable: list[str] = []


def create_app(session: Session, token: str) -> ASGIApp:
    app = FastAPI(openapi_url=None)

    @app.get("/api/next")
    def next_texts(count: Count = 1) -> JSONResponse:
        return JSONResponse({"texts": session.next(count)})

    @app.post("/api/answers")
    def answer(body: Answers) -> JSONResponse:
        text = session.answer(body.text_id, body.answers, body.not_applicable, body.reason, body.request_id)
        return JSONResponse({"text": text})

    @app.post("/api/skip")
    def skip(body: Skip) -> JSONResponse:
        return JSONResponse({"text": session.skip(body.text_id, body.reason, body.request_id)})

    @app.post("/api/undo")
    def undo(body: Undo) -> JSONResponse:
        return JSONResponse({"text": session.undo(body.text_id, body.request_id)})

    @app.get("/api/recent")
    def recent(count: Count = 20) -> JSONResponse:
        return JSONResponse({"texts": session.recent(count)})

    @app.get("/api/status")
    def status() -> JSONResponse:
        return JSONResponse(session.status())

    @app.get("/")
    def page() -> FileResponse:
        return FileResponse(_STATIC / "index.html")

    mimetypes.add_type("text/javascript", ".js")  # Some Windows registries say text/plain, which browsers will not run.
    app.mount("/static", StaticFiles(directory=_STATIC))
    explain_errors(app)
    return Guard(
        app,
        Rules(
            lambda given: same_token(given, token) or None,
            lambda path: path == "/" or path.startswith("/static/"),
            limits.ANSWER_REQUEST_BYTES,
            "Open the link that `tutelage label` printed.",
        ),
    )
