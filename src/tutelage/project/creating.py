"""Make a project from files, and give it its questions."""

import secrets
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tutelage.data.codebook import Code
from tutelage.data.examples import settle_questions
from tutelage.data.formats.source import Missing
from tutelage.data.guess_columns import GuessOption, columns_named
from tutelage.data.text_table import TextOption, read_text_table
from tutelage.destinations import check_new_folder
from tutelage.errors import InputError, quote
from tutelage.features.encoders.hub import check_name
from tutelage.files import new_folder
from tutelage.progress import Reporter
from tutelage.project import importing
from tutelage.project.blinding import hide_columns
from tutelage.project.codebook import import_codebook
from tutelage.project.guesses import take_columns
from tutelage.questions import Question
from tutelage.store import Store
from tutelage.texts import column_named, text_columns

Check = Callable[[list[Question]], None]  # Refuses questions that its caller cannot serve.


class ColumnTakenError(InputError):
    """A new question is named like a column, and nobody has said that the column holds its answers."""

    def __init__(self, question: str, column: str) -> None:
        super().__init__(
            f"The file has a column {quote(column)}. Take its values as the answers to {quote(question)}, "
            "or give the question another name."
        )
        self.question, self.column = question, column


@dataclass(frozen=True)
class Options:
    """How files are to be read, as `tutelage init` and `tutelage label` are told."""

    text: TextOption
    id: str | None
    questions: list[Question]
    targets: list[str]
    encoder: str | None
    missing: Missing = None
    guess: GuessOption = None
    hide: Sequence[str] | None = None
    codebook: Sequence[Code] = ()


def create(folder: Path, files: list[Any], options: Options, reporter: Reporter, check: Check | None = None) -> None:
    """An error leaves nothing behind. Only `label` has a `check`, and its page can ask for a doubtful text column."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir()) or folder.samefile(".")):
        raise InputError(f"{folder} already exists. Choose a new folder, or use `tutelage add` on a project.")
    encoder, named = check_name(str(options.encoder or "auto")), [question.name for question in options.questions]
    taken, guess = (
        [*options.targets, *named, options.id or "", *columns_named(options.guess)],
        bool(check) and not (named or options.targets or options.text or options.guess),
    )
    tables = [
        read_text_table(file, options.text, reporter, taken=taken, guess=guess, missing=options.missing)
        for file in files
    ]
    check_new_folder(folder)
    settled = settle_questions(
        tables,
        options.questions,
        options.targets,
        reporter,
        unfinished=True,
        guess=options.guess,
        codebook=options.codebook,
    )
    if settled and (doubts := [table.doubt for table in tables if table.doubt]):  # The page will not ask.
        raise InputError(doubts[0])
    if check:
        check(settled)
    with new_folder(folder) as draft, closing(Store(draft, create=True)) as store, store.transaction(write=True):
        for key, value in {"uid": secrets.token_hex(8), "id_column": options.id, "encoder": encoder}.items():
            store.catalogue.set(key, value)
        for question in settled:
            store.catalogue.save(question)
        import_codebook(store, options.codebook, reporter)
        importing.add_tables(store, tables, reporter)
        take_columns(store, options.guess, reporter)
        hide_columns(store, options.hide)


def set_up(store: Store, text: Sequence[str], reporter: Reporter) -> None:
    """Choose the text columns of a project that has no question yet."""
    if store.catalogue.questions():
        raise InputError("The project has been set up already. Reload the page.")
    first, names = store.corpus.sources()[0], "+".join(text)
    if text_columns(first.columns, names) != first.text_columns:
        importing.change_text_column(store, names, reporter)


def add_new_question(store: Store, question: Question, reporter: Reporter, *, use_column: bool) -> None:
    """A column of the question's name gives its answers, but only with `use_column`."""
    name = question.name
    if column_named([other.name for other in store.catalogue.questions()], name):
        raise InputError(f"There is a question {quote(name)} already. Choose another name.")
    if column_named([column for source in store.corpus.sources() for column in source.text_columns], name):
        raise InputError(f"The column {quote(name)} holds the texts. Give the question another name.")
    column = column_named(store.corpus.columns(), name)
    if column and not use_column and any(cell for _, cell in store.corpus.column(column)):
        raise ColumnTakenError(name, column)
    importing.declare_question(store, question, reporter)
