"""From the arguments of `tutelage label` to a project: a new one, or the same one again."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tutelage.data.examples import settle_questions
from tutelage.data.formats import File, bare_name
from tutelage.data.formats.source import STANDARD_INPUT
from tutelage.errors import InputError, quote
from tutelage.features.encoders.hub import check_name
from tutelage.models.recipes import find_model
from tutelage.progress import Reporter
from tutelage.project import Project, importing
from tutelage.project.project import SUFFIX, is_project
from tutelage.questions import Question, declare
from tutelage.strategies.catalogue import find_strategy
from tutelage.texts import column_named, text_columns


@dataclass(frozen=True)
class Request:
    source: File
    questions: list[Question]
    text: str | None
    id: str | None
    targets: list[str]
    encoder: str | None
    strategy: str

    def check(self, questions: Sequence[Question]) -> None:
        """Without a question, the page will ask for one. Until then, any kind may come."""
        check_strategy(self.strategy, questions or declare(None, ["a=choice:a,b", "b=multi:a,b", "c=rating:0..1"]))


def check_strategy(strategy: str, questions: Sequence[Question]) -> None:
    """Refuse questions that it cannot serve."""
    find_strategy(strategy, questions, find_model("auto", questions))


def project_folder(source: Path) -> Path:
    if source == STANDARD_INPUT:
        raise InputError("Standard input has no name to give a project. Make one with `tutelage init PROJECT -` first.")
    if is_project(source):
        return source
    if source.is_dir():
        source = source if source.name not in ("", "..") else source.resolve()
        return source.parent / (source.name + SUFFIX)
    return source.with_name(bare_name(source) + SUFFIX)


def open_for_labelling(request: Request, reporter: Reporter) -> Project:
    folder = project_folder(Path(request.source))
    if not is_project(request.source) and not folder.exists():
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
            _guess=not (request.questions or request.targets or request.text),
        )
    project = Project(folder, _reporter=reporter)
    try:
        _resume(project, request, reporter)
    except BaseException:
        project.close()
        raise
    return project


def _resume(project: Project, request: Request, reporter: Reporter) -> None:
    store = project.store
    with store.transaction(write=True):
        if request.text and not store.catalogue.questions():  # The page would have asked; the option answers.
            importing.change_text_column(store, request.text, reporter)
        sources, id_column = store.corpus.sources(), store.catalogue.setting("id_column") or ""
        for option, given, same in (
            (
                "--text",
                request.text,
                any(text_columns(s.columns, request.text or "") == s.text_columns for s in sources),
            ),
            ("--id", request.id, column_named([id_column], request.id or "")),
        ):
            if given is not None and not same:
                raise InputError(
                    f"{project.path} was not made with {option} {quote(given)}. Leave that out to resume, "
                    "or make another project with `tutelage init`."
                )
        for question in request.questions:
            importing.declare_question(store, question, reporter)
        if new := [target for target in request.targets if not column_named(list(project.questions), target)]:
            sheets = list(importing.stored_sheets(store).values())
            for question in settle_questions(sheets, [], new, reporter, unfinished=True):
                importing.declare_question(store, question, reporter)
        if not is_project(request.source):
            importing.catch_up(store, request.source, reporter)
        if request.encoder is not None:
            store.catalogue.set("encoder", check_name(request.encoder))
        request.check(store.catalogue.questions())
