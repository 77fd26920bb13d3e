"""Commands about how good a project's labels are, and who gives them."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from tutelage.cli import options
from tutelage.cli.terminal import print_json, print_line, print_table, terminal
from tutelage.errors import InputError
from tutelage.reports.cells import figure


def interval(own: dict[str, Any]) -> str:
    return figure(own["estimate"]) + ("" if own["low"] is None else f" ({own['low']:.3f} to {own['high']:.3f})")


def print_standing(question: dict[str, Any]) -> None:
    if message := question["audit"]["message"]:
        return print_line(f"  {message}")
    titles = {
        "rmse": "RMSE",
        "micro_f1": "micro-F1",
        "accuracy": "within a tenth of the scale" if "rmse" in question else "accuracy",
    }
    scores = ", ".join(f"{title} {interval(question[key])}" for key, title in titles.items() if key in question)
    print_line(f"  On {question['audit']['answers']:,} random audit answers, with 95% intervals: {scores}")
    return print_line(f"  {question['advice']['message']}") if question["advice"] else None


def report(
    project: options.ProjectFolder,
    output: Annotated[Path | None, Option("--output", "-o", metavar="OUT.html", help="Write it as a page.")] = None,
    by: Annotated[
        list[str] | None, Option(metavar="COL", help="Also give the shares by this column. Repeatable.")
    ] = None,
    precision: Annotated[float, Option(metavar="P", help="Find the confidence that reaches it.")] = 0.95,
    json: options.Json = False,
) -> None:
    """Say how good the model is, how common each label is, and whether to go on."""
    from tutelage.project import Project

    with Project(project, _reporter=terminal) as opened:
        found = opened.report(output, by=by or (), precision=precision)
    if output:
        terminal.note(f"The report is {output}.")
    if json:
        return print_json(found)
    for name, own in found["questions"].items():
        print_line(f"{name}:")
        print_standing(own)
        if "corpus" in own:
            _print_shares(own)
    return None


def _print_shares(question: dict[str, Any]) -> None:
    sure = question["threshold"]
    if sure["confidence"] is not None:
        print_line(
            f"  From a confidence of {sure['confidence']:.3f}, precision is {interval(sure['precision'])}, "
            f"for {sure['covered']:.0%} of the unanswered texts."
        )
    groups = [("all rows", question["corpus"])]
    groups += [(f"{column}: {own['group']}", own) for column, found in question["by_column"].items() for own in found]
    rows = [
        [title, label, interval(share)]
        for title, own in groups
        for label, share in (own["shares"] if "shares" in own else {"mean": own["mean"]}).items()
    ]
    print_table(["of", "label", "share of the corpus"], rows, text_columns=2)


def team(
    project: options.ProjectFolder,
    invite: Annotated[str | None, Option(metavar="NAME", help="Print a new personal token for this person.")] = None,
    role: Annotated[str, Option(metavar="annotator|owner", help="Of the person who is invited.")] = "annotator",
    revoke: Annotated[str | None, Option(metavar="NAME", help="End this person's link. Their answers stay.")] = None,
    overlap: Annotated[int | None, Option(metavar="N", help="How many people answer each text.")] = None,
    overlap_share: Annotated[
        float | None, Option(metavar="SHARE", help="Of the texts that get them; 1 by default.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Invite annotators, set their overlap, and show how far they agree."""
    from tutelage.project import Project

    if overlap_share is not None and overlap is None:
        raise InputError("--overlap-share goes with --overlap. Give both.")
    with Project(project) as opened, opened._store.transaction(write=bool(invite or revoke or overlap)):
        own = opened.team
        if revoke is not None:
            own.revoke(revoke)
        if overlap is not None:
            own.set_overlap(overlap, 1.0 if overlap_share is None else overlap_share)
        token = None if invite is None else own.invite(invite, role)
        found: dict[str, Any] = {
            "people": own.people(),
            "overlap": own.overlap,
            "agreement": own.agreement(),
            "unsettled": len(own.disagreements()),
        }
    if json:
        return print_json(found | ({"token": token} if token else {}))
    if token:
        return print_line(f"The link for {invite} is the server's address, followed by /#token={token}")
    rows = [
        [own["name"], "revoked" if own["revoked"] else own["role"] or "", f"{own['texts']:,}"]
        for own in found["people"]
    ]
    print_table(["person", "link", "texts"], rows, text_columns=2)
    for name, agreed in found["agreement"].items():
        print_line(f"{name}: Krippendorff's alpha {figure(agreed['alpha'])} on {agreed['texts']:,} texts")
    return print_line(
        f"Overlap {found['overlap']['annotators']}; {found['unsettled']:,} disagreements to settle on the Team page."
    )
