"""Many files, each one text. The sub-folder that a file lies in is its label."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path, PurePosixPath

from tutelage import limits
from tutelage.data.formats.json_values import of_objects
from tutelage.data.formats.source import Blob, File, open_blob, unreadable
from tutelage.data.formats.table import Cells, Table
from tutelage.data.formats.text import UTF_8, decoded, guess_encoding
from tutelage.errors import InputError, counted, listing, quote

_EXTENSIONS = ("", ".txt", ".text", ".md", ".eml")


def is_hidden(name: PurePosixPath) -> bool:
    return any(part.startswith(".") or part in ("__MACOSX", "Thumbs.db", "desktop.ini") for part in name.parts)


def is_text(name: PurePosixPath) -> bool:
    return name.suffix.lower() in _EXTENSIONS or name.suffix[1:].isdigit()


def read(folder: Path, file: File) -> Table:
    def refuse(error: OSError) -> None:
        raise unreadable(Path(error.filename or folder), error)

    members: dict[PurePosixPath, Callable[[], Blob]] = {}
    links = []
    for parent, folders, files in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".") and not name.endswith(".tutelage")]
        links += [name for name in folders if Path(parent, name).is_symlink()]
        for path in (Path(parent, name) for name in files):
            name = os.fsencode(path.relative_to(folder).as_posix()).decode(errors="backslashreplace")
            members[PurePosixPath(name)] = partial(open_blob, path)
    table = read_members(folder, members, file)
    if links:
        table.notes.append(f"Left out the links to other folders: {listing(links, 3)}.")
    return table


def read_members(path: Path, members: Mapping[PurePosixPath, Callable[[], Blob]], file: File) -> Table:
    shown = sorted(name for name in members if not is_hidden(name))
    names, others = [name for name in shown if is_text(name)], [str(name) for name in shown if not is_text(name)]
    if len(names) < max(1, len(others)):
        found = f"mostly other files, such as {listing(others, 3)}" if others else "no files"
        raise InputError(
            f"{path} is no project, and no folder of .txt files: it holds {found}. Name a project, or a file inside it."
        )
    labelled = any(len(name.parts) > 1 for name in names)
    guesses: dict[PurePosixPath, tuple[str, str]] = {}

    def rows() -> Iterator[tuple[int, Cells]]:
        for number, name in enumerate(names, 1):
            blob = members[name]()
            if not file.encoding and name not in guesses:
                guesses[name] = guess_encoding(blob)
            text = _whole_text(blob, file.encoding or guesses[name][0])
            label = {"label": name.parent.name} if labelled else {}
            yield number, {"file": str(name), "text": text, **label}

    table = of_objects(path, rows, "a folder of texts", "file")
    if others:
        table.notes.append(f"Left out {counted(len(others), 'file')} that are not plain text: {listing(others, 3)}.")
    counts = Counter(encoding for encoding, _ in guesses.values() if encoding != UTF_8)
    words = dict(guesses.values())
    if guessed := [f"{count:,} as {encoding} (as in {quote(words[encoding])})" for encoding, count in counts.items()]:
        table.notes.append(f"Some files are not UTF-8. Read {', '.join(guessed)}; --encoding overrides that.")
    return table


def _whole_text(blob: Blob, encoding: str) -> str:
    text = ""
    for chunk in decoded(blob, encoding):
        if len(text := text + chunk) > limits.LINE_BYTES:
            raise InputError(
                f"{blob.path} has over {limits.TEXT_CHARACTERS:,} characters. Shorten it, or move it away."
            )
    return text.rstrip("\r\n")
