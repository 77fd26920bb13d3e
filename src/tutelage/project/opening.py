"""From the arguments of `tutelage label` to a project: a new one, or the same one again."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tutelage.data.examples import settle_questions
from tutelage.data.formats import File, bare_name
from tutelage.data.formats.source import STANDARD_INPUT
from tutelage.data.text_table import text_option
from tutelage.errors import InputError, quote
from tutelage.features.encoders.hub import check_name
from tutelage.goals.goal import parse_goals
from tutelage.models.recipes import find_model
from tutelage.progress import Reporter
from tutelage.project import importing
from tutelage.project.blinding import hide_columns
from tutelage.project.codebook import import_codebook
from tutelage.project.creating import Options, create
from tutelage.project.goals import StoredGoals
from tutelage.project.guesses import take_columns
from tutelage.project.project import Project, is_project
from tutelage.project.status import SUFFIX
from tutelage.questions import Question, declare
from tutelage.store import Store
from tutelage.strategies.catalogue import find_strategy
from tutelage.texts import column_named, text_columns


def check_strategy(strategy: str, questions: Sequence[Question]) -> None:
    """Refuse questions that it cannot serve. Until there is one, any kind may come."""
    questions = questions or declare(None, ["a=choice:a,b", "b=multi:a,b", "c=rating:0..1"])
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


def open_for_labelling(
    source: File, options: Options, strategy: str, reporter: Reporter, goals: Sequence[str] = ()
) -> Project:
    def check(questions: list[Question]) -> None:
        check_strategy(strategy, questions)
        parse_goals(goals, questions)

    folder = project_folder(Path(source))
    if not is_project(source) and not folder.exists():
        create(folder, [source], options, reporter, check)
        project = Project(folder, _reporter=reporter)
        StoredGoals(project.store).set(goals)
        return project
    project = Project(folder, _reporter=reporter)
    store = project.store
    try:
        with store.transaction(write=True):
            _match_columns(store, text_option(options.text), options.id, reporter)
            _declare_again(store, options, reporter)
            import_codebook(store, options.codebook, reporter)
            if is_project(source):
                importing.name_missing_later(store, source.missing, reporter)
            else:
                importing.catch_up(store, source, reporter)
            _declare_targets(store, options, reporter)  # The file may just have gained their columns.
            if options.encoder is not None:
                store.catalogue.set("encoder", check_name(options.encoder))
            take_columns(store, options.guess, reporter)
            hide_columns(store, options.hide)
            check_strategy(strategy, store.catalogue.questions())
            StoredGoals(store).set(goals)
    except BaseException:
        project.close()
        raise
    return project


def _match_columns(store: Store, text: str | None, id: str | None, reporter: Reporter) -> None:
    if text and not store.catalogue.questions():  # The page would have asked; the option answers.
        importing.change_text_column(store, text, reporter)
    same_text = any(text_columns(file.columns, text or "") == file.text_columns for file in store.corpus.sources())
    same_id = column_named([store.catalogue.setting("id_column") or ""], id or "")
    for option, given, same in (("--text", text, same_text), ("--id", id, same_id)):
        if given is not None and not same:
            raise InputError(
                f"{store.folder} was not made with {option} {quote(given)}. Leave that out to resume, "
                "or make another project with `tutelage init`."
            )


def _declare_again(store: Store, options: Options, reporter: Reporter) -> None:
    """The command that began a project must go on resuming it, whatever has become of its questions."""
    former = {name: stored for stored in store.catalogue.stored(removed=True) for name in stored.former_names}
    current = [question.name for question in store.catalogue.questions()]
    for question in options.questions:
        stored = None if question.name in current else former.get(question.name)
        if stored and stored.removed:
            reporter.note(f"The question {quote(question.name)} has been removed. The page can add it anew.")
        else:
            question = replace(question, name=stored.question.name) if stored else question
            importing.declare_question(store, question, reporter)


def _declare_targets(store: Store, options: Options, reporter: Reporter) -> None:
    former = [name for stored in store.catalogue.stored(removed=True) for name in stored.former_names]
    known = [*former, *(question.name for question in store.catalogue.questions())]
    if new := [target for target in options.targets if not column_named(known, target)]:
        tables = list(importing.stored_tables(store).values())
        for question in settle_questions(tables, [], new, reporter, unfinished=True):
            importing.declare_question(store, question, reporter)
