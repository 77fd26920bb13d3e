"""A later version of a file that a project has read: the same rows in any order, with more rows or more columns."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress

import numpy as np

from tutelage.data.formats import Record, Table
from tutelage.data.formats.table import Cells
from tutelage.data.text_table import TextTable
from tutelage.errors import counted, listing
from tutelage.files import printable_name
from tutelage.questions.cells import label_key
from tutelage.store import Store
from tutelage.store.corpus import Source
from tutelage.texts import cell_as_text

_BEYOND_CHANCE = 20  # So many rows in common tell that a file of another name is the same one.


@dataclass(frozen=True)
class Version:
    """The arrays have an entry for each row of the file."""

    text_table: TextTable
    sources: list[Source]  # Those whose rows it all holds.
    row_ids: np.ndarray  # Of the stored row, or 0 for a new one.
    text_ids: np.ndarray  # Of a stored row whose cells of answers differ, and otherwise 0.

    @property
    def new_rows(self) -> TextTable:
        table, is_new = self.text_table.table, self.row_ids == 0
        if is_new.all():
            return self.text_table
        rest = replace(table, size=int(is_new.sum()), scan=lambda: compress(table.scan(), is_new))
        return replace(self.text_table, table=replace(rest, digest=lambda: table.identity))

    @property
    def reordered(self) -> bool:
        in_project = np.where(self.row_ids, self.row_ids, self.row_ids.max() + 1)
        return bool((np.diff(in_project) < 0).any())

    @property
    def is_copy(self) -> bool:
        """Whether it holds just what the project does, as a file that was saved again in another encoding would."""
        return bool(self.row_ids.all()) and not (self.reordered or self.text_ids.any() or self.gained)

    @property
    def gained(self) -> list[str]:
        return [name for name in self.text_table.columns if any(name not in file.columns for file in self.sources)]

    def stored_rows(self) -> Iterator[tuple[int, Record]]:
        """Each with its id in the project."""
        return compress(zip(self.row_ids.tolist(), self.text_table.table.scan(), strict=True), self.row_ids)

    def summary(self) -> str:
        held = counted(int(np.count_nonzero(self.row_ids)), "row")
        news = [f"{self.text_table.path.name} holds {held} of the project."]
        if self.gained:
            news.append(f"They gain {listing(self.gained)}.")
        if self.reordered:
            news.append("Exports keep the order in which rows were first read.")
        return " ".join(news)


def namesakes(store: Store, table: Table) -> list[Source]:
    return [source for source in store.corpus.sources() if source.name == printable_name(table.path)]


def answer_column_keys(store: Store) -> set[str]:
    """Of the columns that an export fills, by `label_key`."""
    stored = store.catalogue.stored(removed=True)
    names = (label_key(name) for each in stored for name in (each.question.name, *each.former_names))
    return {name + end for name in names for end in ("", "_predicted", "_confidence")}


def compare(
    store: Store, text_table: TextTable, sources: Sequence[Source], new_questions: Sequence[str] = ()
) -> Version:
    """Find the rows of those sources in the file. Rows are known by all their cells, apart from answers."""
    table, sizes = text_table.table, store.corpus.row_counts()
    of_answers = answer_column_keys(store).union(map(label_key, new_questions))
    answer_columns = [name for name in table.columns if label_key(name) in of_answers]
    row_ids, text_ids = np.zeros((2, table.size), dtype=np.int64)
    same_name, held = namesakes(store, table), []
    in_file: dict[tuple[str, ...], np.ndarray] = {}
    for source in sorted(sources, key=lambda source: source not in same_name):
        known_by = tuple(name for name in _comparable(source, table) if label_key(name) not in of_answers)
        if sizes.get(source.id, 0) > table.size or not set(known_by) <= set(table.columns):
            continue
        if known_by not in in_file:
            in_file[known_by] = _hashes((record.cells for record in table.scan()), known_by, answer_columns)
        stored = _hashes((row.cells for row in store.corpus.rows(source)), known_by, answer_columns)
        free = np.flatnonzero(row_ids == 0)
        if (found := _places(stored[:, 0], in_file[known_by][free, 0])) is not None:
            ids, places = np.array(store.corpus.row_ids(source), dtype=np.int64).reshape(-1, 2), free[found]
            row_ids[places] = ids[:, 0]
            text_ids[places] = ids[:, 1] * (stored[:, 1] != in_file[known_by][places, 1])
            held.append(source)
    if np.count_nonzero(row_ids) < _BEYOND_CHANCE and not any(source in same_name for source in held):
        return Version(text_table, [], 0 * row_ids, 0 * text_ids)
    return Version(text_table, held, row_ids, text_ids)


def _comparable(source: Source, table: Table) -> list[str]:
    """Columns of one name are joined only once they hold a question's answers, so they may have been stored apart."""
    if set(source.columns) <= set(table.columns):
        return source.columns
    repeated = {*table.repeats, *chain.from_iterable(table.repeats.values())}
    return [name for name in source.columns if name not in repeated]


def _hashes(rows: Iterable[Cells], *column_sets: Sequence[str]) -> np.ndarray:
    """For each row, one of each set of columns."""
    hashes = (
        hash(tuple([cell_as_text(cells.get(name)) for name in columns])) for cells in rows for columns in column_sets
    )
    return np.fromiter(hashes, np.int64).reshape(-1, len(column_sets))


def _places(wanted: np.ndarray, among: np.ndarray) -> np.ndarray | None:
    """A place of its own for each wanted value, or None if one has none. Equal values keep their order."""
    wanted_order, among_order = np.argsort(wanted, kind="stable"), np.argsort(among, kind="stable")
    wanted, among = wanted[wanted_order], among[among_order]
    repeats_before = np.arange(len(wanted)) - np.searchsorted(wanted, wanted)
    found = np.searchsorted(among, wanted) + repeats_before
    if (found >= len(among)).any() or (among[found] != wanted).any():
        return None
    return among_order[found][np.argsort(wanted_order)]
