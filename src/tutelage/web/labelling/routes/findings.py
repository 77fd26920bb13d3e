"""What is in the texts, and what is new in those that were added."""

from dataclasses import asdict
from itertools import islice
from typing import Literal

from fastapi.responses import FileResponse, JSONResponse

from tutelage.project import additions
from tutelage.project.searching import column_values
from tutelage.quality.findings.dates import holds_dates
from tutelage.texts import cell_as_text
from tutelage.web.labelling.routes.common import Body, Caller, Live, Words, listed, owners_router
from tutelage.web.labelling.routes.quality import download

router = owners_router("/api")
_SAMPLED_ROWS = 200


class Findings(Body):
    format: Literal["html", "xlsx"] = "html"
    by: list[Words] = []
    over: Words | None = None
    day_first: bool | None = None
    model: Literal["auto", "fast"] = "auto"


@router.get("/findings")
def columns_for_findings(session: Live) -> JSONResponse:
    """The columns that findings can compare `by`, and those of dates that they can follow `over` time."""
    store = session.project.store
    values, rows = column_values(store), list(islice(store.corpus.rows(), _SAMPLED_ROWS))
    dates = [name for name in values if holds_dates([cell_as_text(row.cells.get(name)) for row in rows])]
    return JSONResponse({"by": [name for name in values if values[name] and name not in dates], "over": dates})


@router.post("/findings")
def findings(session: Live, body: Findings) -> FileResponse:
    """Download the findings, as a page or a workbook."""
    return download(session, "findings", f"findings.{body.format}", body.model_dump(exclude={"format"}))


@router.get("/added")
def added(session: Live, person: Caller) -> JSONResponse:
    """What was last added to the project, if anything, and how its texts differ from the earlier ones."""
    if (addition := additions.latest(session.project.store)) is None:
        return JSONResponse({"added": None})
    found = session.consult("novelty", addition.earlier_texts)
    if unlike := found["unlike"]:
        unlike["examples"] = [listed(session, person, text_id) for text_id in unlike["examples"]]
    return JSONResponse({"added": asdict(addition) | found})
