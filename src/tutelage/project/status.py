"""What `status` and `report` say about a project."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from tutelage.errors import InputError, quote
from tutelage.files import check_file_destination, printable_name
from tutelage.models.model import Model
from tutelage.progress import Reporter
from tutelage.project.assessment_cache import Summary
from tutelage.project.studying import Study
from tutelage.project.team import Team
from tutelage.questions import Answer, LabelQuestion
from tutelage.store import Store
from tutelage.store.log import Progress

if TYPE_CHECKING:
    from tutelage.project.insight import Insight

SUFFIX = ".tutelage"


class Tallies(Protocol):
    def progress(self) -> Progress: ...

    def tally(self) -> dict[str, list[Answer]]: ...


def counts(store: Store, tallies: Tallies | None = None) -> dict[str, Any]:
    """`tallies` are by default the log's."""
    tallies = tallies or store.log
    with store.transaction():
        sizes, questions = store.corpus.counts(), store.catalogue.stored()
        uid, progress, given = store.catalogue.setting("uid"), tallies.progress(), tallies.tally()
    return {
        "name": printable_name(store.folder.resolve()).removesuffix(SUFFIX),
        "uid": uid,
        **sizes,
        "answered": progress.answered,
        "skipped": progress.skipped,
        "remaining": sizes["texts"] - progress.closed,
        "questions": {
            (question := own.question).name: {
                **question.to_json(),
                "answered": len(given.get(question.name, [])),
                **question.summarise(given.get(question.name, [])),
                "order": own.id,
                "guidelines": own.guidelines,
                "only_if": own.only_if and asdict(own.only_if) | {"labels": list(own.only_if.labels)},
                **(
                    {"descriptions": own.descriptions, "retired": list(question.retired)}
                    if isinstance(question, LabelQuestion)
                    else {}
                ),
            }
            for own in questions
        },
    }


def with_summary(status: dict[str, Any], summary: Summary) -> dict[str, Any]:
    return status | {"questions": {name: own | summary.get(name, {}) for name, own in status["questions"].items()}}


def report(
    store: Store, study: Study, team: Team, path: Path | None, by: list[str], precision: float
) -> dict[str, Any]:
    if path is not None:
        if path.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"The report is a web page, so {path} must end in .html. For JSON, use --json.")
        check_file_destination(path)
    found, agreement = with_summary(counts(store), study.summary()), team.agreement()
    if not found["questions"]:
        raise InputError(f"{store.folder} has no question yet. Add one with `tutelage label`, and answer it.")
    found["encoder"] = None
    for name, own in found["questions"].items():
        own["agreement"] = agreement[name]
        if not own["audit"]["message"]:
            insight = study.insight()
            own["corpus"], own["threshold"] = insight.shares(name)[0], insight.threshold(precision, name)
            own["by_column"], found["encoder"] = (
                {column: insight.shares(name, column) for column in by},
                insight.encoder,
            )
    if path is not None:
        from tutelage.reports.quality import write_report

        write_report(path, found)
    return found


def sure_enough(insight: "Insight", precision: float, reporter: Reporter) -> tuple[Model, dict[str, float]]:
    """The audited model, and by question the confidence below which it must keep silent."""
    model, floors = insight.model(), {}
    if not model.questions:
        raise InputError("There are no answers to learn from yet. Label some texts with `tutelage label` first.")
    for name in model.questions:
        found = insight.threshold(precision, name)
        if found["confidence"] is None:
            floors[name] = float("inf")
            reporter.warn(f"No predictions of {quote(name)} have been shown to reach {precision}, so all are left out.")
            continue
        floors[name], reached = found["confidence"], found["precision"]
        reporter.note(
            f"{quote(name)} is predicted from a confidence of {floors[name]:.3f}, for about {found['covered']:.0%} "
            f"of the unanswered texts. On the audit sample, {reached['estimate']:.1%} of those are right "
            f"({reached['low']:.1%} to {reached['high']:.1%})."
        )
    return model, floors
