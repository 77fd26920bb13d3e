"""People, their overlap and their disagreements."""

from fastapi.responses import JSONResponse

from tutelage.store.people import ANNOTATOR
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

router = owners_router("/api/team")


class Named(Body):
    name: Words


class Invitation(Named):
    role: str = ANNOTATOR


class Overlap(Body):
    annotators: int
    share: float = 1.0


@router.get("")
def describe(session: Live, person: Caller, count: ListLength = 25, offset: Offset = 0) -> JSONResponse:
    """The people, how far they agree, and the disagreements that are left to settle."""
    team = session.project.team
    found = team.disagreements()
    return JSONResponse(
        {
            "people": team.people(),
            "overlap": team.overlap,
            "agreement": team.agreement(),
            "address": session.address,
            "unsettled": len(found),
            "disagreements": with_texts(session, person, found[offset : offset + count]),
        }
    )


@router.post("/invite")
def invite(session: Live, body: Invitation) -> JSONResponse:
    """Make a personal token, in place of any that this person had."""
    return JSONResponse({"token": session.project.team.invite(body.name, body.role)})


@router.post("/revoke")
def revoke(session: Live, body: Named) -> None:
    """End a person's token. Their answers stay."""
    session.project.team.revoke(body.name)
    session.release(body.name)


@router.post("/overlap")
def set_overlap(session: Live, body: Overlap) -> None:
    """Set how many people answer a text, and the share of the texts that this holds for."""
    session.project.team.set_overlap(body.annotators, body.share)
