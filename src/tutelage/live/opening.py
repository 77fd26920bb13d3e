"""From the arguments of `tutelage label` to a project: a new one, or the same one again."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tutelage.dataset import column_named, settle_questions
from tutelage.errors import InputError, quote
from tutelage.features.hub import check_name
from tutelage.formats import bare_name
from tutelage.models.catalogue import find_model
from tutelage.project import Project, importing
from tutelage.project.project import SUFFIX
from tutelage.questions import Question
from tutelage.reporting import Reporter
from tutelage.strategies.catalogue import find_strategy


@dataclass(frozen=True)
class Request:
    source: Path
    questions: list[Question]
    text: str | None
    id: str | None
    targets: list[str]
    encoder: str | None
    strategy: str

    def check(self, questions: Sequence[Question]) -> None:
        if not questions:
            raise InputError("There is nothing to ask yet. Name the labels, as in --labels billing,bug,other.")
        find_strategy(self.strategy, questions, find_model("auto", questions))


def project_folder(source: Path) -> Path:
    return source if source.is_dir() or source.suffix == SUFFIX else source.with_name(bare_name(source) + SUFFIX)


def open_for_labelling(request: Request, reporter: Reporter) -> Project:
    folder = project_folder(request.source)
    if folder != request.source and not folder.exists():
        return Project.create(
            folder,
            request.source,
            text=request.text,
            id=request.id,
            questions=request.questions,
            targets=request.targets,
            encoder=request.encoder or "auto",
            _reporter=reporter,
            _check=request.check,
        )
    project = Project(folder, _reporter=reporter)
    try:
        _resume(project, request, reporter)
    except BaseException:
        project.close()
        raise
    return project


def _resume(project: Project, request: Request, reporter: Reporter) -> None:
    store = project._store
    with store.transaction(write=True):
        text_columns = [source.text_column for source in store.corpus.sources()]
        for option, given, stored in (
            ("--text", request.text, text_columns),
            ("--id", request.id, [store.catalogue.setting("id_column") or ""]),
        ):
            if given is not None and not column_named(stored, given):
                raise InputError(
                    f"{project.path} was not made with {option} {quote(given)}. Leave that out to resume, "
                    "or make another project with `tutelage init`."
                )
        for question in request.questions:
            importing.declare_question(store, question, reporter)
        if new := [target for target in request.targets if not column_named(list(project.questions), target)]:
            for question in settle_questions([sheet for sheet, _ in importing.stored_sheets(store)], [], new, reporter):
                importing.declare_question(store, question, reporter)
        if request.source != project.path:
            importing.catch_up(store, request.source, reporter)
        if request.encoder is not None:
            store.catalogue.set("encoder", check_name(request.encoder))
        request.check(store.catalogue.questions())
