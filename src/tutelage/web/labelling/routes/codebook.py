"""The codebook as a file, and the answers that changes to it call into question."""

import tempfile
from pathlib import Path

from fastapi.responses import JSONResponse, Response

from tutelage.data.codebook import COLUMNS
from tutelage.data.formats import write_table
from tutelage.web.labelling.routes.common import Caller, ListLength, Live, Offset, owners_router, with_texts

router = owners_router("/api")


@router.post("/codebook")
def download_codebook(session: Live) -> Response:
    """Download the labels and their descriptions, as `--codebook` reads them."""
    with tempfile.TemporaryDirectory() as folder:
        write_table(path := Path(folder, "codebook.csv"), COLUMNS, session.project.codebook())
        headers = {"Content-Disposition": f'attachment; filename="{path.name}"', "Tutelage-Messages": "[]"}
        return Response(path.read_bytes(), 200, headers, "application/octet-stream")


@router.get("/second-looks")
def second_looks(session: Live, person: Caller, count: ListLength = 25, offset: Offset = 0) -> JSONResponse:
    """The earlier answers and skips that a new or redefined label most likely touches."""
    revised = any(stored.revised_after for stored in session.project.store.catalogue.stored())
    found = session.consult("second_looks") if revised else []
    return JSONResponse({"total": len(found), "answers": with_texts(session, person, found[offset : offset + count])})


@router.post("/second-looks/dismiss")
def dismiss_second_looks(session: Live) -> None:
    """Leave those answers as they are."""
    session.project.edit.dismiss_second_looks()
