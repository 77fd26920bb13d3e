"""Where the project stands, and taking the results away."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi.responses import FileResponse, JSONResponse
from pydantic import Field
from starlette.background import BackgroundTask

from tutelage.data.formats.writing import OUTPUT_FORMATS
from tutelage.errors import InputError, listing, quote
from tutelage.web.labelling.routes.common import (
    Body,
    Caller,
    ListLength,
    Live,
    Offset,
    Words,
    owners_router,
    with_texts,
)

router = owners_router("/api")
Precision = Annotated[float, Field(gt=0, lt=1)]


class Audits(Body):
    count: Annotated[int, Field(ge=0, le=2000)]


class Hunted(Body):
    label: str | None
    question: str | None = None


class NewGoal(Body):
    goal: Words | None
    question: str | None = None


class Export(Body):
    format: str = "csv"
    predictions: bool = False
    model: Literal["auto", "fast"] = "auto"
    precision: Precision | None = None
    provenance: bool = False


class Report(Body):
    by: list[Words] = []
    precision: Precision | dict[Words, Precision] = 0.95


@router.post("/audit")
def ask_for_audits(session: Live, body: Audits) -> None:
    """Make the next `count` questions audit questions."""
    session.ask_for_audits(body.count)


@router.post("/hunt")
def hunt(session: Live, body: Hunted) -> None:
    """Ask everyone about the texts that are likeliest to have a label. A null label ends the hunt."""
    session.hunt(body.label, body.question)


@router.post("/goal")
def set_goal(session: Live, body: NewGoal) -> None:
    """Set a question's goal, written as for `--goal`. With null, clear it."""
    session.set_goal(body.goal, body.question)


@router.get("/forecast")
def forecast(session: Live, goal: str) -> JSONResponse:
    """About how many more answers a goal would take if it were set now. Null if that cannot be told yet."""
    return JSONResponse({"answers_left": session.consult("forecast", goal)})


@router.get("/shares")
def shares(session: Live, question: str | None = None, by: str | None = None) -> JSONResponse:
    """Estimate how common each label is, in all rows or for each value of the column `by`."""
    return JSONResponse({"groups": session.consult("shares", question, by)})


@router.get("/threshold")
def threshold(session: Live, precision: float, question: str | None = None) -> JSONResponse:
    """Find the confidence from which predictions reach a precision."""
    return JSONResponse(session.consult("threshold", precision, question))


@router.get("/review")
def review(session: Live, person: Caller, count: ListLength = 25, offset: Offset = 0) -> JSONResponse:
    """The answers that are likeliest to be slips."""
    found = session.consult("review")
    return JSONResponse({"total": len(found), "answers": with_texts(session, person, found[offset : offset + count])})


@router.post("/export")
def export(session: Live, body: Export) -> FileResponse:
    """Download every row with its answers, and if asked with predictions."""
    if body.format not in OUTPUT_FORMATS:
        raise InputError(f"There is no format {quote(body.format)}. Choose one of {listing(OUTPUT_FORMATS)}.")
    options = body.model_dump() | {"cascade": None}  # For a large project, as the command does.
    return download(session, "export", f"labelled{OUTPUT_FORMATS[body.format].extension}", options)


@router.post("/export/cancel")
def cancel_export(session: Live) -> None:
    """End the export or report that is being made."""
    session.downloads.cancel()


@router.post("/report")
def report(session: Live, body: Report) -> FileResponse:
    """Download the report on accuracy and the labels' shares."""
    return download(session, "report", "report.html", body.model_dump())


def download(session: Live, method: str, name: str, options: dict[str, Any]) -> FileResponse:
    folder, messages = session.downloads.make(method, name, **options)
    headers = {"Tutelage-Messages": json.dumps([message[:600] for message in messages[:8]]).replace("\x7f", " ")}
    path, kind = Path(folder.name, name), "application/octet-stream"
    return FileResponse(path, 200, headers, kind, BackgroundTask(folder.cleanup), name)
