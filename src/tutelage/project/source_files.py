"""The files that a project was made from. It records their names and digests, but not where they lie."""

from pathlib import Path

from tutelage.destinations import is_input
from tutelage.files import digest
from tutelage.store import Store
from tutelage.store.corpus import Source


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


def _places(store: Store, source: Source, path: Path) -> list[Path]:
    """Where the source would be if `path` led to it."""
    folders = {path.parent, *path.resolve().parents, store.folder.resolve().parent, Path()}
    return [folder / source.name for folder in folders if source.name]
