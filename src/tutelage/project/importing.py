"""Bring files and questions into a project, all or nothing."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from tutelage.dataset import Sheet, agree, column_named, read_sheet, require_column
from tutelage.errors import InputError, counted, listing, quote
from tutelage.files import digest, printable_name
from tutelage.formats import Table
from tutelage.questions import LabelQuestion, Question
from tutelage.questions.cells import cell_text, label_key
from tutelage.reporting import Reporter
from tutelage.store import Store
from tutelage.store.log import Change, State


def add_sheet(store: Store, sheet: Sheet, reporter: Reporter) -> None:
    """Store a file's rows, and the answers in the columns that are named like a question."""
    table, before = sheet.table, store.corpus.counts()
    file_digest = digest(table.path)
    if any(source.digest == file_digest for source in store.corpus.sources()):
        raise InputError(f"{table.path} is already in the project. Name only new files.")
    if id_column := store.catalogue.setting("id_column"):
        _check_ids(store, table, id_column)
    text_ids = store.corpus.add(printable_name(table.path), table.columns, sheet.text_column, file_digest, table.rows)
    added = {key: count - before[key] for key, count in store.corpus.counts().items()}
    remarks = [f"{counted(added['duplicates'], 'duplicate')}, asked once"] if added["duplicates"] else []
    remarks += [f"{added['empty']:,} with no text, never asked"] if added["empty"] else []
    detail = f" ({'; '.join(remarks)})" if remarks else ""
    reporter.note(f"Read {counted(added['rows'], 'row')} from {table.path.name}{detail}.")
    for question in store.catalogue.questions():
        _add_answers(store, sheet, text_ids, question, reporter)


def catch_up(store: Store, path: Path, reporter: Reporter) -> None:
    """Make sure that the project holds this file. If rows were appended to it since, import those."""
    sources, file_digest = store.corpus.sources(), digest(path)
    if file_digest in [*(source.digest for source in sources), *(store.catalogue.setting("same_as") or [])]:
        return
    stored = [row for row in store.corpus.rows() if row.source.name == printable_name(path)]
    sheet = read_sheet(path, None, reporter, usual=sources[0].text_column)
    table = sheet.table
    if not stored or [row.cells for row in stored] != table.rows[: len(stored)]:
        raise InputError(
            f"{path} is not the file that the project {store.folder} was made from, or its rows have been edited. "
            f"Run `tutelage label {store.folder}` to go on with the stored texts, or rename the file to start afresh."
        )
    if len(table.rows) == len(stored):
        recognise(store, file_digest)  # Saved again in another encoding, say.
        return
    new = slice(len(stored), None)
    add_sheet(
        store, Sheet(Table(path, table.columns, table.rows[new], table.lines[new], []), sheet.text_column), reporter
    )


def recognise(store: Store, file_digest: str) -> None:
    """Remember a file that holds the project's own rows, so that `label` on it resumes."""
    with store.transaction(write=True):
        store.catalogue.set("same_as", sorted({file_digest, *(store.catalogue.setting("same_as") or [])}))


def declare_question(store: Store, question: Question, reporter: Reporter) -> None:
    """Add a question, or new labels to a stored one. Nothing that answers may rest on can be taken away."""
    stored = next((q for q in store.catalogue.questions() if label_key(q.name) == label_key(question.name)), None)
    if stored == question:
        return
    if stored is None:
        store.catalogue.save(question)
        reporter.note(f"Added the question {quote(str(question), 150)}.")
        for sheet, text_ids in stored_sheets(store):
            _add_answers(store, sheet, text_ids, question, reporter)
        return
    if not (
        isinstance(stored, LabelQuestion)
        and isinstance(question, LabelQuestion)
        and (stored.name, stored.kind) == (question.name, question.kind)
        and set(stored.labels) <= set(question.labels)
    ):
        raise InputError(
            f"The project already asks {quote(str(stored), 200)}. Leave the option out to go on with that, "
            "or repeat it with more labels to add some."
        )
    store.catalogue.save(question)
    if new := [label for label in question.labels if label not in stored.labels]:
        reporter.note(f"Added {listing(new)} to the labels of {quote(question.name)}.")


def stored_sheets(store: Store) -> Iterator[tuple[Sheet, list[int | None]]]:
    """Each imported file as it was, with the id of each row's text."""
    for source, group in groupby(store.corpus.rows(), lambda row: row.source):
        rows = list(group)
        table = Table(Path(source.name), source.columns, [row.cells for row in rows], [], [])
        yield Sheet(table, source.text_column), [row.text_id for row in rows]


def _add_answers(
    store: Store, sheet: Sheet, text_ids: Sequence[int | None], question: Question, reporter: Reporter
) -> None:
    answers = agree(text_ids, sheet.answers(question), question.name, reporter)
    if not answers:
        return
    settled = {
        entry.text_id: entry.value
        for entry in store.log.standing()
        if entry.question == question.name and entry.state != State.SKIPPED
    }
    if differing := sum(text_id in settled and settled[text_id] != answer for text_id, answer in answers.items()):
        reporter.warn(
            f"{sheet.table.path.name} differs from the project on {quote(question.name)} for "
            f"{counted(differing, 'text')}. The project's answers stand."
        )
    changes = [
        Change(text_id, question.name, State.ANSWERED, answer, "import")
        for text_id, answer in answers.items()
        if text_id not in settled
    ]
    store.log.append("import", printable_name(sheet.table.path), changes)
    reporter.note(f"Read {counted(len(changes), 'answer')} to {quote(question.name)}.")


def _check_ids(store: Store, table: Table, name: str) -> None:
    column = require_column(table, name, "--id")
    seen = {cell_text(row.cells.get(column_named(row.source.columns, name) or name)) for row in store.corpus.rows()}
    for row, line in zip(table.rows, table.lines, strict=True):
        row_id = "" if row.get(column) is None else cell_text(row[column])
        if not row_id or row_id in seen:
            problem = f"the id {quote(row_id)} is used twice" if row_id else "the id is blank"
            raise InputError(f"{table.path}, line {line}: {problem}. Give each row its own {quote(column)}.")
        seen.add(row_id)
