"""Bring files and questions into a project, all or nothing."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from tutelage.data.examples import answer_columns, settle_questions
from tutelage.data.formats import File, Record, Table
from tutelage.data.formats.source import Missing, missing_values
from tutelage.data.guess_columns import check_guesses, columns_named
from tutelage.data.text_table import TextOption, TextTable, read_text_table, require_column
from tutelage.errors import InputError, counted, listing, quote
from tutelage.files import digest, printable_name
from tutelage.progress import Reporter
from tutelage.project import additions
from tutelage.project.answering import apply_conditions
from tutelage.project.file_answers import Votes
from tutelage.project.source_versions import Version, compare, namesakes
from tutelage.questions import LabelQuestion, Question
from tutelage.questions.cells import cell_text, is_blank, label_key
from tutelage.store import Store
from tutelage.store.corpus import NewRow, Source
from tutelage.store.staging import Turns
from tutelage.texts import column_named, text_columns, text_key

_Batch = tuple[list[Record], list[NewRow]]
_IdCheck = Callable[[Table, Sequence[Record]], None]
_BATCH_ROWS, _PROGRESS_FROM = 5000, 50_000


def add_tables(store: Store, tables: Sequence[TextTable], reporter: Reporter) -> None:
    """Store the files' rows, and the answers in the columns that are named like a question, in one transaction."""
    with store.transaction(write=True):
        _check_new(store, tables)
        _store_tables(store, tables, _id_check(store), reporter, Turns())


def add_files(
    store: Store,
    files: Sequence[Any],
    text: TextOption,
    missing: Missing,
    reporter: Reporter,
    guess: Sequence[str] = (),
) -> None:
    """Read and add files while people go on answering. A column of answers that is new becomes a question.

    Of a later version of a file that the project has read, only what is new is added.
    """
    usual, taken = store.corpus.sources()[0].text_column, [*_asked(store), *columns_named(guess)]
    missing = _missing(store) + missing_values(missing)
    tables = [read_text_table(file, text, reporter, usual=usual, taken=taken, missing=missing) for file in files]
    with store.staging.sole_importer():
        former = [name for stored in store.catalogue.stored() for name in stored.former_names]
        targets = answer_columns(tables, [*store.corpus.columns(), *taken, *_asked(store), *former])
        questions = settle_questions(tables, [], targets, reporter, unfinished=True) if targets else []
        check_guesses(tables, guess, [*store.catalogue.questions(), *questions])
        _check_new(store, tables)
        check_ids, sources = _id_check(store), store.corpus.sources()
        versions = [
            compare(store, table, [source for source in sources if source.text_columns == table.text_columns], targets)
            for table in tables
        ]
        _check_one_version_each(versions)
        with store.staging.turns(sum(version.new_rows.table.size for version in versions)) as turns:
            for question in questions:
                if not column_named(_asked(store), question.name):  # Someone may just have added it.
                    store.catalogue.save(question)
            _store_versions(store, versions, check_ids, reporter, turns)
    if needed := additions.checks_needed(store):
        reporter.note(
            f"The figures cover the new rows after {counted(needed, 'more audit answer')}. `tutelage label` asks those "
            "first, and shows how the new texts differ."
        )


def _asked(store: Store) -> list[str]:
    return [question.name for question in store.catalogue.questions()]


def _missing(store: Store) -> tuple[str, ...]:
    """All values that --missing has named for this project."""
    return tuple(store.catalogue.setting("missing") or ())


def _remember_missing(store: Store, missing: Missing) -> None:
    if new := [value for value in dict.fromkeys(missing_values(missing)) if value not in _missing(store)]:
        store.catalogue.set("missing", [*_missing(store), *new])


def name_missing_later(store: Store, missing: Missing, reporter: Reporter) -> None:
    """For --missing on a project that has read its answers already."""
    if new := [value for value in missing_values(missing) if value not in _missing(store)]:
        _remember_missing(store, new)
        reporter.warn(
            f"The project has read its rows already, so --missing {listing(new)} holds only for those to come. "
            "To read the others again, make another project with `tutelage init`."
        )


def _check_new(store: Store, tables: Sequence[TextTable]) -> None:
    digests = {source.digest for source in store.corpus.sources()}
    for table in (text_table.table for text_table in tables):
        if table.identity in digests:
            raise InputError(f"{table.path} is already in the project. Name only new files.")
        digests.add(table.identity)


def _check_one_version_each(versions: Sequence[Version]) -> None:
    for first, second in combinations(versions, 2):
        if any(source in second.sources for source in first.sources):
            raise InputError(
                f"{first.text_table.path} and {second.text_table.path} are versions of one file, and their rows "
                "would be counted twice. Add the latest, or one after the other."
            )


def _id_check(store: Store) -> _IdCheck:
    """Refuses a row whose id is blank, or has been seen in the project or by an earlier call."""
    if not (name := store.catalogue.setting("id_column")):
        return lambda table, records: None
    stored = {source.id: column_named(source.columns, name) or name for source in store.corpus.sources()}
    seen = {cell_text(row.cells.get(stored[row.source.id])) for row in store.corpus.rows()}

    def check(table: Table, records: Sequence[Record]) -> None:
        column = require_column(table, name, "--id")
        for record in records:
            row_id = "" if is_blank(record.cells.get(column)) else cell_text(record.cells[column])
            if not row_id or row_id in seen:
                problem = f"the id {quote(row_id)} is used twice" if row_id else "the id is blank"
                raise table.problem(record.line, f"{problem}. Give each row its own {quote(column)}.")
            seen.add(row_id)

    return check


def _store_tables(
    store: Store, tables: Sequence[TextTable], check_ids: _IdCheck, reporter: Reporter, turns: Turns
) -> None:
    files = [_store_rows(store, text_table, check_ids, reporter, turns) for text_table in tables]
    for _, by_question in files:
        _log_votes(store, by_question, turns, above=turns.visible_texts)
    # This is the last turn: what others can see is changed only now.
    for text_table, (summary, by_question) in zip(tables, files, strict=True):
        _log_votes(store, by_question, Turns(), up_to=turns.visible_texts)
        _remember_missing(store, text_table.missing)
        _remember_types(store, text_table.table)
        reporter.note(summary)
        for votes in by_question:
            votes.report(reporter)


def _remember_types(store: Store, table: Table) -> None:
    if table.types:
        store.catalogue.set("types", (store.catalogue.setting("types") or {}) | table.types)


def _store_rows(
    store: Store, text_table: TextTable, check_ids: _IdCheck, reporter: Reporter, turns: Turns
) -> tuple[str, list[Votes]]:
    """Returns a sentence about them, and their answers."""
    table, before, done = text_table.table, store.corpus.counts(), 0
    source = store.corpus.add_source(printable_name(table.path), table.columns, text_table.text_column, table.identity)
    by_question = [Votes(text_table, stored.question, stored.former_names) for stored in store.catalogue.stored()]
    for records, rows in _read_ahead(map(_prepared, text_table.batches(_BATCH_ROWS)), turns):
        check_ids(table, records)
        for part in turns.split(len(rows), _BATCH_ROWS):
            text_ids = store.corpus.add_rows(source, rows[part])
            for votes in by_question:
                votes.add(records[part], text_ids)
        if table.size >= _PROGRESS_FROM:
            reporter.progress(f"Importing {table.path.name}", done := done + len(rows), table.size)
    added = {key: count - before[key] for key, count in store.corpus.counts().items()}
    remarks = [f"{counted(added['duplicates'], 'duplicate')}, asked once"] if added["duplicates"] else []
    remarks += [f"{added['empty']:,} with no text, never asked"] if added["empty"] else []
    detail = f" ({'; '.join(remarks)})" if remarks else ""
    return f"Read {counted(added['rows'], 'row')} from {table.path.name}{detail}.", by_question


def _log_votes(store: Store, by_question: list[Votes], turns: Turns, above: int = 0, up_to: int = 2**31 - 1) -> None:
    """One file's answers to the texts with such ids. What one answer rules out is closed before the next is read."""
    conditional = any(stored.only_if for stored in store.catalogue.stored())
    for votes in by_question:
        votes.log(store, turns, above, up_to)
        if conditional:
            with turns.aside():
                texts = np.unique(votes.texts[(votes.texts > above) & (votes.texts <= up_to)])
            for part in turns.split(len(texts)):
                votes.set_aside += apply_conditions(store, texts[part].tolist())


def _prepared(batch: list[tuple[Record, str]]) -> _Batch:
    return [record for record, _ in batch], [(record.cells, text, text_key(text)) for record, text in batch]


def _read_ahead(batches: Iterator[_Batch], turns: Turns) -> Iterator[_Batch]:
    """One batch is parsed while SQLite stores the last. Not while others wait: it would draw out the turns."""
    with ThreadPoolExecutor(1) as reader:
        coming = None
        while True:
            with turns.aside():
                batch = coming.result() if coming else next(batches, None)
            if not batch:
                return
            coming = None if turns.crowded else reader.submit(next, batches, None)
            yield batch


def catch_up(store: Store, file: File, reporter: Reporter) -> None:
    """Make sure that the project holds this file. If it has gained rows since, import those."""
    name_missing_later(store, file.missing, reporter)
    path, sources = Path(file), store.corpus.sources()
    known = [*(source.digest for source in sources), *_digests(store, "same_as"), *_digests(store, "versions")]
    if file.sheet is None and path.is_file() and digest(path) in known:
        return
    text_table = read_text_table(
        file, None, reporter, usual=sources[0].text_column, taken=_asked(store), missing=_missing(store)
    )
    if text_table.table.identity in known:
        return
    version, same_name = compare(store, text_table, sources), namesakes(store, text_table.table)
    if not same_name or any(source not in version.sources for source in same_name):
        raise InputError(
            f"{path} is not the file that the project {store.folder} was made from, or its rows have been edited. "
            "It may gain rows and columns and change its order, but not lose or change a cell. "
            f"Run `tutelage label {store.folder}` to go on with the stored texts, or rename the file to start afresh."
        )
    with store.transaction(write=True):
        _store_versions(store, [version], _id_check(store), reporter, Turns())


def _store_versions(
    store: Store, versions: Sequence[Version], check_ids: _IdCheck, reporter: Reporter, turns: Turns
) -> None:
    """Add the files' new rows, and give the stored ones what they have gained."""
    later = [version for version in versions if version.sources]
    for version in later:
        reporter.note(version.summary())
    if new := [version.new_rows for version in versions if not version.row_ids.all()]:
        before = store.corpus.counts()
        _store_tables(store, new, check_ids, reporter, turns)
        additions.remember(store, [printable_name(rows.path) for rows in new], before)
    for version in later:  # In the last turn, since others can see these rows.
        text_table, table = version.text_table, version.text_table.table
        if version.gained:
            cells = ((row_id, record.cells) for row_id, record in version.stored_rows())
            store.corpus.add_columns(version.sources, table.columns, cells)
            _remember_types(store, table)
        if version.text_ids.any():
            by_question = [Votes(text_table, each.question, each.former_names) for each in store.catalogue.stored()]
            for votes in by_question:
                votes.add(table.scan(), version.text_ids.tolist())
            _log_votes(store, by_question, Turns())
            for votes in by_question:
                votes.report(reporter)
        # An export may replace a copy unseen, but not a version whose order or answers it would lose.
        _remember_digest(store, "same_as" if version.is_copy else "versions", table.identity)


def change_text_column(store: Store, names: str, reporter: Reporter) -> None:
    """Import the stored rows again. Ids change, so nothing may refer to a text yet."""
    with store.transaction(write=True):
        if store.log.last_id() or store.notes.of():
            raise InputError(
                f"{store.folder} has answers for its texts already. Make another project with `tutelage init`."
            )
        tables = []
        for source, stored in zip(store.corpus.sources(), stored_tables(store).values(), strict=True):
            columns = text_columns(source.columns, names) or [require_column(stored.table, names, "--text")]
            table = replace(stored.table, scan=stored.table.held.__iter__, digest=partial(str, source.digest))
            tables.append(replace(stored, table=table, text_column="+".join(columns)))
        store.corpus.clear()
        additions.forget(store)
        add_tables(store, tables, reporter)
        if not store.corpus.size():
            raise InputError(f"The column {quote(names)} is empty. Choose another.")


def recognise(store: Store, file_digest: str) -> None:
    """Remember a file that holds the project's own rows, so that `label` on it resumes."""
    with store.transaction(write=True):
        _remember_digest(store, "same_as", file_digest)


def _digests(store: Store, setting: str) -> list[str]:
    return list(store.catalogue.setting(setting) or ())


def _remember_digest(store: Store, setting: str, file_digest: str) -> None:
    store.catalogue.set(setting, sorted({file_digest, *_digests(store, setting)}))


def declare_question(store: Store, question: Question, reporter: Reporter) -> None:
    """Add a question, or new labels to a stored one. Nothing that answers may rest on can be taken away."""
    stored = next((q for q in store.catalogue.questions() if label_key(q.name) == label_key(question.name)), None)
    if stored == question:
        return
    if stored is None:
        store.catalogue.save(question)
        reporter.note(f"Added the question {quote(str(question), 150)}.")
        _take_stored_answers(store, question, reporter)
        return
    edited = any(asked.edited and asked.question == stored for asked in store.catalogue.stored())
    if edited and isinstance(stored, LabelQuestion) and isinstance(question, type(stored)):
        # The command that began a project must go on resuming it, whatever has become of its labels.
        more = (label for label in question.labels if label_key(label) not in stored.names)
        question = replace(stored, labels=(*stored.labels, *more))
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


def stored_tables(store: Store) -> dict[int, TextTable]:
    """Each imported file as it was, by its id."""

    def scan(source: Source) -> Iterator[Record]:
        return (Record(number, row.cells) for number, row in enumerate(store.corpus.rows(source), 1))

    sizes = store.corpus.row_counts()
    return {
        source.id: TextTable(
            Table(Path(source.name), source.columns, sizes[source.id], partial(scan, source), unit="row"),
            source.text_column,
            missing=_missing(store),
        )
        for source in store.corpus.sources()
    }


def _take_stored_answers(store: Store, question: Question, reporter: Reporter) -> None:
    tables = stored_tables(store)
    for source in store.corpus.sources():
        if tables[source.id].answer_column(question.name):
            votes = Votes(tables[source.id], question)
            for number, row in enumerate(store.corpus.rows(source), 1):
                votes.add([Record(number, row.cells)], [row.text_id])
            votes.log(store, Turns())
            votes.report(reporter)
