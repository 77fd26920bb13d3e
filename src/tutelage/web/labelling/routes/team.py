"""People, their overlap and their disagreements."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query
from fastapi.responses import JSONResponse

from tutelage.store.people import ANNOTATOR
from tutelage.web.labelling.routes.common import Body, Caller, Live, Words, owners_only
from tutelage.web.labelling.routes.labelling import shortened

router = APIRouter(prefix="/api/team", dependencies=[Depends(owners_only)])


class Named(Body):
    name: Words


class Invitation(Named):
    role: str = ANNOTATOR


class Overlap(Body):
    annotators: int
    share: float = 1.0


@router.get("")
def describe(session: Live, person: Caller, count: Annotated[int, Query(ge=1, le=200)] = 25) -> JSONResponse:
    team = session.project.team
    found = team.disagreements()
    listed = [own | {"text": shortened(session.view(own["text_id"], person, standing=True))} for own in found[:count]]
    about = {
        "people": team.people(),
        "overlap": team.overlap,
        "agreement": team.agreement(),
        "address": session.address,
    }
    return JSONResponse(about | {"unsettled": len(found), "disagreements": listed})


@router.post("/invite")
def invite(session: Live, body: Invitation) -> JSONResponse:
    return JSONResponse({"token": session.project.team.invite(body.name, body.role)})


@router.post("/revoke")
def revoke(session: Live, body: Named) -> JSONResponse:
    session.project.team.revoke(body.name)
    return JSONResponse({})


@router.post("/overlap")
def set_overlap(session: Live, body: Overlap) -> JSONResponse:
    session.project.team.set_overlap(body.annotators, body.share)
    return JSONResponse({})
