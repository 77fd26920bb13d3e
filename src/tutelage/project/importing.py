"""Bring files and questions into a project, all or nothing."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from tutelage.data.examples import answer_columns, settle_questions
from tutelage.data.formats import File, Record, Table
from tutelage.data.text_table import TextTable, read_text_table, require_column
from tutelage.errors import InputError, counted, listing, quote
from tutelage.files import digest, printable_name
from tutelage.progress import Reporter
from tutelage.project.answering import apply_conditions
from tutelage.project.file_answers import Votes
from tutelage.questions import LabelQuestion, Question
from tutelage.questions.cells import cell_text, label_key
from tutelage.store import Store
from tutelage.store.corpus import NewRow, Source
from tutelage.store.staging import Turns
from tutelage.texts import column_named, text_columns, text_key

_Batch = tuple[list[Record], list[NewRow]]
_BATCH_ROWS, _PROGRESS_FROM = 5000, 50_000


def add_sheets(store: Store, sheets: Sequence[TextTable], reporter: Reporter) -> None:
    """Store the files' rows, and the answers in the columns that are named like a question, in one transaction."""
    with store.transaction(write=True):
        _check_new(store, sheets)
        _store_sheets(store, sheets, reporter, Turns())


def add_in_turns(store: Store, sheets: Sequence[TextTable], reporter: Reporter) -> None:
    """The same while people go on answering. A column of answers that is new to the project becomes a question."""
    with store.staging.sole_importer():
        known = [*store.corpus.columns(), *(question.name for question in store.catalogue.questions())]
        targets = answer_columns(sheets, known)
        questions = settle_questions(sheets, [], targets, reporter, unfinished=True) if targets else []
        _check_new(store, sheets)
        with store.staging.turns(sum(sheet.table.size for sheet in sheets)) as turns:
            asked = [question.name for question in store.catalogue.questions()]  # Someone may just have added one.
            for question in questions:
                if not column_named(asked, question.name):
                    store.catalogue.save(question)
            _store_sheets(store, sheets, reporter, turns)


def _check_new(store: Store, sheets: Sequence[TextTable]) -> None:
    digests = {source.digest for source in store.corpus.sources()}
    for sheet in sheets:
        if sheet.table.identity in digests:
            raise InputError(f"{sheet.table.path} is already in the project. Name only new files.")
        digests.add(sheet.table.identity)
    if id_column := store.catalogue.setting("id_column"):
        _check_ids(store, [sheet.table for sheet in sheets], id_column)


def _store_sheets(store: Store, sheets: Sequence[TextTable], reporter: Reporter, turns: Turns) -> None:
    files = [_store_rows(store, sheet, reporter, turns) for sheet in sheets]
    for _, votes in files:
        _log_votes(store, votes, turns, above=turns.visible_texts)
    # This is the last turn: what others can see is changed only now.
    for sheet, (summary, votes) in zip(sheets, files, strict=True):
        _log_votes(store, votes, Turns(), up_to=turns.visible_texts)
        if sheet.table.types:
            store.catalogue.set("types", (store.catalogue.setting("types") or {}) | sheet.table.types)
        reporter.note(summary)
        for own in votes:
            own.report(reporter)


def _store_rows(store: Store, sheet: TextTable, reporter: Reporter, turns: Turns) -> tuple[str, list[Votes]]:
    """Returns a sentence about them, and their answers."""
    table, before = sheet.table, store.corpus.counts()
    source = store.corpus.add_source(printable_name(table.path), table.columns, sheet.text_column, table.identity)
    votes, done = [Votes(sheet, question) for question in store.catalogue.questions()], 0
    for records, rows in _read_ahead(map(_prepared, sheet.batches(_BATCH_ROWS)), turns):
        for part in turns.split(len(rows), _BATCH_ROWS):
            text_ids = store.corpus.add_rows(source, rows[part])
            for own in votes:
                own.add(records[part], text_ids)
        if table.size >= _PROGRESS_FROM:
            reporter.progress(f"Importing {table.path.name}", done := done + len(rows), table.size)
    added = {key: count - before[key] for key, count in store.corpus.counts().items()}
    remarks = [f"{counted(added['duplicates'], 'duplicate')}, asked once"] if added["duplicates"] else []
    remarks += [f"{added['empty']:,} with no text, never asked"] if added["empty"] else []
    detail = f" ({'; '.join(remarks)})" if remarks else ""
    return f"Read {counted(added['rows'], 'row')} from {table.path.name}{detail}.", votes


def _log_votes(store: Store, votes: list[Votes], turns: Turns, above: int = 0, up_to: int = 2**31 - 1) -> None:
    """One file's answers to the texts with such ids, and what follows from them."""
    for own in votes:
        own.log(store, turns, above, up_to)
    if any(own.only_if for own in store.catalogue.stored()):
        with turns.aside():
            texts = np.unique(np.concatenate([own.texts for own in votes]))
            texts = texts[(texts > above) & (texts <= up_to)]
        for part in turns.split(len(texts)):
            apply_conditions(store, texts[part].tolist())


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
    path, sources = Path(file), store.corpus.sources()
    known = [*(source.digest for source in sources), *(store.catalogue.setting("same_as") or [])]
    if file.sheet is None and path.is_file() and digest(path) in known:
        return
    sheet = read_text_table(file, None, reporter, usual=sources[0].text_column)
    table = sheet.table
    if table.identity in known:
        return
    own_sources = [source for source in sources if source.name == printable_name(table.path)]
    stored = (row.cells for source in own_sources for row in store.corpus.rows(source))
    size = sum(store.corpus.row_counts()[source.id] for source in own_sources)
    if path.is_dir():  # A new file may sort anywhere.
        by_file = {cells.get("file"): cells for cells in stored}
        records = [record for record in table.held if by_file.get(record.cells["file"]) != record.cells]
        intact = table.size - len(records) == size
        new = replace(table, size=len(records), scan=records.__iter__)
    else:
        intact = size <= table.size and all(
            cells == own.cells for cells, own in zip(stored, table.scan(), strict=False)
        )
        new = replace(table, size=table.size - size, scan=lambda: islice(table.scan(), size, None))
    if not own_sources or not intact:
        raise InputError(
            f"{path} is not the file that the project {store.folder} was made from, or its rows have been edited. "
            f"Run `tutelage label {store.folder}` to go on with the stored texts, or rename the file to start afresh."
        )
    if new.size:
        add_sheets(store, [TextTable(replace(new, digest=lambda: table.identity), sheet.text_column)], reporter)
    else:
        recognise(store, table.identity)  # Saved again in another encoding, say.


def change_text_column(store: Store, names: str, reporter: Reporter) -> None:
    """Import the stored rows again. Ids change, so nothing may refer to a text yet."""
    with store.transaction(write=True):
        if store.log.last_id() or store.notes.of():
            raise InputError(
                f"{store.folder} has answers for its texts already. Make another project with `tutelage init`."
            )
        sheets = []
        for source, stored in zip(store.corpus.sources(), stored_sheets(store).values(), strict=True):
            columns = text_columns(source.columns, names) or [require_column(stored.table, names, "--text")]
            table = replace(stored.table, scan=stored.table.held.__iter__, digest=partial(str, source.digest))
            sheets.append(TextTable(table, "+".join(columns)))
        store.corpus.clear()
        add_sheets(store, sheets, reporter)
        if not store.corpus.size():
            raise InputError(f"The column {quote(names)} is empty. Choose another.")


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
        _take_stored_answers(store, question, reporter)
        return
    edited = any(own.edited and own.question == stored for own in store.catalogue.stored())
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


def stored_sheets(store: Store) -> dict[int, TextTable]:
    """Each imported file as it was, by its id."""

    def scan(source: Source) -> Iterator[Record]:
        return (Record(number, row.cells) for number, row in enumerate(store.corpus.rows(source), 1))

    sizes = store.corpus.row_counts()
    return {
        own.id: TextTable(
            Table(Path(own.name), own.columns, sizes[own.id], partial(scan, own), unit="row"), own.text_column
        )
        for own in store.corpus.sources()
    }


def _take_stored_answers(store: Store, question: Question, reporter: Reporter) -> None:
    sheets = stored_sheets(store)
    for source in store.corpus.sources():
        if sheets[source.id].answer_column(question.name):
            votes = Votes(sheets[source.id], question)
            for number, row in enumerate(store.corpus.rows(source), 1):
                votes.add([Record(number, row.cells)], [row.text_id])
            votes.log(store, Turns())
            votes.report(reporter)


def _check_ids(store: Store, tables: Sequence[Table], name: str) -> None:
    stored = {source.id: column_named(source.columns, name) or name for source in store.corpus.sources()}
    seen = {cell_text(row.cells.get(stored[row.source.id])) for row in store.corpus.rows()}
    for table in tables:
        column = require_column(table, name, "--id")
        for record in table.scan():
            row_id = "" if record.cells.get(column) is None else cell_text(record.cells[column])
            if not row_id or row_id in seen:
                problem = f"the id {quote(row_id)} is used twice" if row_id else "the id is blank"
                raise table.problem(record.line, f"{problem}. Give each row its own {quote(column)}.")
            seen.add(row_id)
