"""From the arguments of `tutelage label` to a project: a new one, or the same one again."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tutelage.data.examples import settle_questions
from tutelage.data.formats import File, bare_name
from tutelage.data.formats.source import STANDARD_INPUT
from tutelage.errors import InputError, quote
from tutelage.features.encoders.hub import check_name
from tutelage.models.recipes import find_model
from tutelage.progress import Reporter
from tutelage.project import creating, importing
from tutelage.project.project import Project, is_project
from tutelage.project.status import SUFFIX
from tutelage.questions import Question, declare
from tutelage.questions.cells import label_key
from tutelage.store import Store
from tutelage.store.catalogue import StoredQuestion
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
        creating.create(
            folder,
            [request.source],
            reporter,
            text=request.text,
            id=request.id,
            questions=request.questions,
            targets=request.targets,
            encoder=request.encoder or "auto",
            check=request.check,
            guess=not (request.questions or request.targets or request.text),
        )
        return Project(folder, _reporter=reporter)
    project = Project(folder, _reporter=reporter)
    try:
        _resume(project, request, reporter)
    except BaseException:
        project.close()
        raise
    return project


def _by_any_name(store: Store) -> dict[str, StoredQuestion]:
    questions = store.catalogue.stored(removed=True)
    former = {label_key(name): stored for stored in questions for name in stored.former_names}
    return former | {label_key(stored.question.name): stored for stored in questions}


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
        # The command that began a project must go on resuming it, whatever has become of its questions.
        by_name = _by_any_name(store)
        for question in request.questions:
            if (stored := by_name.get(label_key(question.name))) and stored.removed:
                reporter.note(f"The question {quote(question.name)} has been removed. The page can add it anew.")
            else:
                renamed = stored and question.name in stored.former_names
                name = stored.question.name if stored and renamed else question.name
                importing.declare_question(store, replace(question, name=name), reporter)
        known = _by_any_name(store)
        if new := [target for target in request.targets if label_key(target) not in known]:
            sheets = list(importing.stored_sheets(store).values())
            for question in settle_questions(sheets, [], new, reporter, unfinished=True):
                importing.declare_question(store, question, reporter)
        if not is_project(request.source):
            importing.catch_up(store, request.source, reporter)
        if request.encoder is not None:
            store.catalogue.set("encoder", check_name(request.encoder))
        request.check(store.catalogue.questions())
