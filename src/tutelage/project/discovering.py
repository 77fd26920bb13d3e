"""`discover`: the groups in a file or a project, and its rows with their groups."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tutelage.data.formats.frames import is_frame, is_rows
from tutelage.data.formats.output import Output
from tutelage.data.formats.table import Layout, Outgoing
from tutelage.data.text_table import TextOption, as_texts, read_text_table
from tutelage.discovery.group import MOST_GROUPED, MOST_GROUPS, TYPICAL, Group, named, usual_count
from tutelage.discovery.grouper import Grouper
from tutelage.errors import InputError, counted, quote
from tutelage.features.pool import Pool
from tutelage.features.vectors import open_vectors
from tutelage.progress import Reporter
from tutelage.project.groups import load_groups
from tutelage.project.pooling import stored_pool
from tutelage.project.project import Project, is_project
from tutelage.project.source_files import inputs_of
from tutelage.store import Store
from tutelage.store.positions import position_of
from tutelage.texts import column_named

COLUMN = "group"
_STEP = 512


@dataclass(frozen=True)
class _Corpus:
    pool: Pool
    layout: Layout
    rows: Callable[[], Iterator[tuple[Outgoing, int | None]]]  # Each with its text's position, if it has a text.
    encoder: str = "auto"
    cache: Path | None = None
    edited: list[Group] | None = None  # In the page.


def discover(
    data: Any,
    groups: int | None = None,
    *,
    text: TextOption = None,
    encoder: str | None = None,
    output: str | os.PathLike[str] | None = None,
    format: str | None = None,
    assign: bool = True,
    _reporter: Reporter | None = None,
) -> dict[str, Any]:
    """Group the texts of a list, a file, a frame or a project. `output` gets the rows with a column `group`.

    Returns what `tutelage discover --json` prints, and under `assigned` the name of each row's group. Without `assign`
    and `output`, that is left out, and only a sample of a large corpus is encoded.
    """
    reporter, path = _reporter or Reporter(), None if output is None else Path(output)
    if groups is not None and (type(groups) is not int or not 1 <= groups <= MOST_GROUPS):
        raise InputError(f"Cannot make {quote(groups)} groups. Give a whole number from 1 to {MOST_GROUPS:,}.")
    with ExitStack() as stack:
        if isinstance(data, Project) or is_project(data):
            store = data.store if isinstance(data, Project) else stack.enter_context(closing(Store(Path(data))))
            if text:
                raise InputError("A project has its column of texts already. Leave out --text.")
            destination = path and Output(path, format, inputs_of(store, path))
            corpus = _of_project(store)
        else:
            destination = path and Output(path, format, [data] if isinstance(data, str | os.PathLike) else [])
            corpus = _of_table(data, text, reporter)
        pool = corpus.pool
        source = open_vectors(str(encoder or corpus.encoder), pool.sample(), reporter, corpus.cache, fall_back=True)
        if source:
            source.prepare(pool.sample(MOST_GROUPED))
        grouper = Grouper(pool, source and source.storing_nothing())
        found = _find(grouper, groups, corpus.edited, reporter)
        numbers = {position: number for number, group in enumerate(found) for position in group.members}
        if assign or destination:
            numbers |= _placed(grouper, found, [at for at in pool.order.tolist() if at not in numbers], reporter)
        positions = [position for _, position in corpus.rows()]
        assigned = [found[numbers[at]].name if at in numbers else None for at in positions]
        if destination:
            _write(corpus, assigned, destination, reporter)
        sizes = Counter(numbers[position] for position in positions if position in numbers)
        scale = sum(position is not None for position in positions) / sizes.total()
        listed = [
            {
                "name": group.name,
                "size": round(scale * sizes[number]),
                "phrases": group.phrases,
                "typical": pool.take(group.members[:TYPICAL]),
            }
            for number, group in enumerate(found)
        ]
    return {"rows": len(positions), "estimated": scale > 1, "groups": listed} | (
        {"assigned": assigned} if assign else {}
    )


def _find(grouper: Grouper, count: int | None, edited: list[Group] | None, reporter: Reporter) -> list[Group]:
    sample = grouper.pool.order[:MOST_GROUPED].tolist()
    if edited and count is None:
        reporter.note("These are the groups as they were edited in the page. --groups finds them anew.")
        return grouper.completed(edited, sample)
    found = named(grouper.divide(sample, count or usual_count(len(grouper.pool.order))))
    if count and len(found) < count:
        reporter.warn(
            f"The texts are too few or too alike for {count:,} groups. They make {counted(len(found), 'group')}."
        )
    return found


def _placed(grouper: Grouper, groups: list[Group], positions: list[int], reporter: Reporter) -> dict[int, int]:
    """The texts beyond the sample."""
    numbers: dict[int, int] = {}
    for start in range(0, len(positions), _STEP):
        step = positions[start : start + _STEP]
        numbers.update(zip(step, grouper.place(groups, step), strict=True))
        reporter.progress("Placing the other texts", len(numbers), len(positions))
    return numbers


def _of_project(store: Store) -> _Corpus:
    def rows() -> Iterator[tuple[Outgoing, int | None]]:
        for row in store.corpus.rows(last=size):
            yield Outgoing(row.cells, row.text), row.text_id and position_of(row.text_id)

    with store.transaction():
        size, pool, grouping = store.corpus.counts()["rows"], stored_pool(store), load_groups(store)
        types, encoder = store.catalogue.setting("types") or {}, store.catalogue.setting("encoder")
        layout = Layout(store.corpus.columns(), store.corpus.sources()[0].text_column, types=types)
    cache = store.cache_folder if os.access(store.folder, os.W_OK) else None
    return _Corpus(pool, layout, rows, encoder, cache, grouping.groups if grouping.edited else None)


def _of_table(data: Any, text: TextOption, reporter: Reporter) -> _Corpus:
    if isinstance(data, Iterable) and not (isinstance(data, str) or is_frame(data) or is_rows(data)):
        data = [{"text": each} for each in as_texts(data)]
        if not data:
            raise InputError("There is no text to group. Give at least one.")
    with reporter.holding():
        source = read_text_table(data, text, reporter)
    pool = Pool(source.texts)

    def rows() -> Iterator[tuple[Outgoing, int | None]]:
        for record, row_text, position in zip(source.table.held, source.texts, pool.original.tolist(), strict=True):
            yield Outgoing(record.cells, row_text), position if row_text else None

    return _Corpus(pool, Layout(source.columns, source.text_column, types=source.table.types), rows)


def _write(corpus: _Corpus, assigned: list[str | None], destination: Output, reporter: Reporter) -> None:
    """A column that was called `group` already is kept, under another name."""
    columns, renamed = list(corpus.layout.columns), dict[str, str]()
    if taken := column_named(columns, COLUMN):
        renamed[taken] = taken
        while column_named(columns, renamed[taken]):
            renamed[taken] = f"former_{renamed[taken]}"
        reporter.warn(f"The rows already had a column {quote(taken)}. The output calls it {quote(renamed[taken])}.")
    rows = (
        replace(row, cells={renamed.get(name, name): cell for name, cell in row.cells.items()} | {COLUMN: group})
        for (row, _), group in zip(corpus.rows(), assigned, strict=True)
    )
    layout = replace(corpus.layout, columns=[*(renamed.get(name, name) for name in columns), COLUMN])
    destination.write(layout, rows, reporter)
