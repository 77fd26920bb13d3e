"""The routes. `docs/http.md` describes them."""

import mimetypes
from pathlib import Path
from typing import Annotated, Any

from fastapi import FastAPI, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, ConfigDict, Field
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from tutelage.errors import InputError, StorageError, UnknownTextError, quote
from tutelage.live.session import Session
from tutelage.web.guard import Guard, error_response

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
    for kind in (InputError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _explain)
    return Guard(app, token)


def _explain(_: Request, error: Exception) -> JSONResponse:
    if isinstance(error, InputError):
        status = 503 if isinstance(error, StorageError) else 404 if isinstance(error, UnknownTextError) else 422
        return error_response(status, str(error))
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        if len(first["loc"]) < 2 or first["type"] == "json_invalid":
            return error_response(422, "Send a JSON object, with Content-Type: application/json.")
        return error_response(422, f"{quote(first['loc'][1])} is wrong: {first['msg']}.")
    if isinstance(error, HTTPException):
        return error_response(error.status_code, error.detail)
    return error_response(500, "The server failed; its terminal has the details. Try again.")
