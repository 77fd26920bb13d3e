"""The command that manages annotators."""

from typing import Annotated, Any

from typer import Option

from tutelage.cli import options
from tutelage.cli.terminal import print_json, print_line, print_table
from tutelage.errors import InputError
from tutelage.reports.wording import interval, kappa


def team(
    project: options.ProjectFolder,
    invite: Annotated[str | None, Option(metavar="NAME", help="Print a new personal token for this person.")] = None,
    role: Annotated[str, Option(metavar="annotator|owner", help="The invited person's role.")] = "annotator",
    revoke: Annotated[str | None, Option(metavar="NAME", help="End this person's link. Their answers stay.")] = None,
    overlap: Annotated[int | None, Option(metavar="N", help="How many people answer each text.")] = None,
    overlap_share: Annotated[
        float | None, Option(metavar="SHARE", help="The share of texts with an overlap; 1 by default.")
    ] = None,
    coder: options.Coders = None,
    json: options.Json = False,
) -> None:
    """Invite annotators, set their overlap, and show how far they agree."""
    from tutelage.project import Project

    if overlap_share is not None and overlap is None:
        raise InputError("--overlap-share goes with --overlap. Give both.")
    with Project(project) as opened, opened.store.transaction(write=bool(invite or revoke or overlap)):
        if revoke is not None:
            opened.team.revoke(revoke)
        if overlap is not None:
            opened.team.set_overlap(overlap, 1.0 if overlap_share is None else overlap_share)
        token = None if invite is None else opened.team.invite(invite, role)
        found: dict[str, Any] = {
            "people": opened.team.people(),
            "overlap": opened.team.overlap,
            "agreement": opened.team.agreement(coder or ()),
            "unsettled": len(opened.team.disagreements()),
        }
    if json:
        return print_json(found | ({"token": token} if token else {}))
    if token:
        return print_line(f"The link for {invite} is the server's address, followed by /#token={token}")
    rows = [
        [person["name"], "revoked" if person["revoked"] else person["role"] or "", f"{person['texts']:,}"]
        for person in found["people"]
    ]
    print_table(["person", "link", "texts"], rows, text_columns=2)
    for name, agreed in found["agreement"].items():
        print_line(f"{name}: Krippendorff's alpha {interval(agreed['alpha_interval'])} on {agreed['texts']:,} texts")
        for pair in agreed["pairs"]:
            print_line(f"  {kappa(pair)}")
    return print_line(
        f"Overlap {found['overlap']['annotators']}; {found['unsettled']:,} disagreements to settle on the Team page."
    )
