"""The files that a project was made from. It records their names and digests, but not where they lie."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from tutelage.data.formats import Table, read_table
from tutelage.data.formats.table import Cells
from tutelage.data.formats.writing import OUTPUT_FORMATS
from tutelage.destinations import is_input
from tutelage.errors import InputError
from tutelage.files import digest
from tutelage.project.source_versions import answer_column_keys
from tutelage.questions.cells import label_key, value_key
from tutelage.store import Store
from tutelage.store.corpus import Source
from tutelage.texts import cell_as_text

_SAMPLED = 200


def inputs_of(store: Store, path: Path) -> list[Path]:
    """What writing `path` must spare: the project, and its source files."""
    return [store.folder, *(place for source in store.corpus.sources() for place in _places(store, source, path))]


def sources_at(store: Store, path: Path) -> list[Source]:
    """Those that were read from this file, as far as its content or else its name tells."""
    if not path.is_file():
        return []
    sources, content = store.corpus.sources(), digest(path)
    return [source for source in sources if source.digest == content] or [
        source for source in sources if any(is_input(path, place) for place in _places(store, source, path))
    ]


def renamed_sources_at(store: Store, path: Path, format: str) -> list[Source]:
    """Those that the file seems to be, under another name and with changes: it has their texts, and is no export."""
    if OUTPUT_FORMATS[format].for_tool or not path.is_file():
        return []
    try:
        table = read_table(path)
    except InputError:
        return []
    stored_columns, of_answers = store.corpus.columns(), answer_column_keys(store)
    filled = [name for name in table.columns if label_key(name) in of_answers]
    if not set(filled) <= set(stored_columns) or ((filled or not of_answers) and _is_export(store, table, filled)):
        return []
    return [source for source in store.corpus.sources() if _has_texts_of(store, source, table)]


def _has_texts_of(store: Store, source: Source, table: Table) -> bool:
    """Over half of its first ones, in any column."""
    first_column = source.text_columns[0]
    texts = {cell_as_text(row.cells.get(first_column)) for row in islice(store.corpus.rows(source), _SAMPLED)} - {""}
    cells = (cell for record in table.scan() for cell in record.cells.values() if isinstance(cell, str))
    return 2 * len(texts.intersection(cells)) > len(texts)


def _is_export(store: Store, table: Table, filled: list[str]) -> bool:
    """Of the project as it is or was before rows were added. A format may spell a cell in its own way."""
    columns = [name for name in table.columns if name not in filled]

    def as_text(rows: Iterable[Cells]) -> Iterator[list[str]]:
        return filter(any, ([cell_as_text(row.get(name)) for name in columns] for row in rows))

    exported, stored = (record.cells for record in table.scan()), (row.cells for row in store.corpus.rows())
    return all(
        ours == theirs or (ours is not None and list(map(_loosely, ours)) == list(map(_loosely, theirs)))
        for theirs, ours in zip(as_text(exported), chain(as_text(stored), [None]), strict=False)
    )


def _loosely(cell: str) -> str:
    return value_key(cell.lstrip("'"))


def _places(store: Store, source: Source, path: Path) -> list[Path]:
    """Where the source would be if `path` led to it."""
    folders = {path.parent, *path.resolve().parents, store.folder.resolve().parent, Path()}
    return [folder / source.name for folder in folders if source.name]
