"""Read and write the files that hold users' texts."""

import gzip
import io
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from tutelage.errors import InputError, listing, quote
from tutelage.files import check_file_destination, new_file
from tutelage.formats import delimited, jsonl, lines
from tutelage.formats.encoding import decode
from tutelage.formats.source import read_bytes
from tutelage.formats.table import Table, unsupported

__all__ = ["Table", "bare_name", "output_format", "read_table", "write_table"]

_EXTENSIONS = {".csv": "csv", ".tsv": "tsv", ".tab": "tsv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".txt": "lines"}
_READERS: dict[str, Callable[[Path, str], Table]] = {
    "csv": partial(delimited.read, expected=","),
    "tsv": partial(delimited.read, expected="\t"),
    "jsonl": jsonl.read,
    "lines": lines.read,
}
_WRITERS: dict[str, Callable[..., list[str]]] = {
    "csv": partial(delimited.write, separator=","),
    "tsv": partial(delimited.write, separator="\t"),
    "jsonl": jsonl.write,
    "excel-csv": partial(delimited.write, separator=",", excel=True),
}
_CODE_FENCE = re.compile(r"```\w*+([\r\n].*[\r\n])```\s*", re.DOTALL)  # As pasted from a chat or a README.


def read_table(path: Path) -> Table:
    """Read a whole file, or raise an `InputError` that says why not. The table has at least one row."""
    text, notes = decode(path, read_bytes(path))
    text = text.lstrip("\ufeff").removesuffix("\x1a")  # Old Windows tools end a file with Ctrl-Z.
    if fenced := _CODE_FENCE.fullmatch(text):
        text = fenced[1]
        notes.append("The ``` lines around its content were left out.")
    if not text.strip(" \t\r\n,;").strip():
        raise InputError(f"Cannot read {path}: it is empty. Choose a file that holds texts.")
    extension = _extension(path)
    name = _EXTENSIONS.get(extension)
    # A .json file with one line is more likely a whole document than a table with one row.
    if name != "jsonl" and jsonl.starts_with_object(text) and (name or "\n" in text.strip()):
        name = "jsonl"
        notes.append("It starts with a JSON object, so it was read as JSON Lines.")
    if name is None:
        raise unsupported(path, f"a {quote(extension)} file" if extension else "a file with no extension")
    table = _READERS[name](path, text)
    table.notes[:0] = notes
    return table


def output_format(path: Path, name: str | None = None) -> str:
    """The format to write: `name`, or else the extension's. Call it before long work, to fail early."""
    if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
        raise InputError(f"Cannot write {path}: it is a folder. Name a file, such as {path / 'labels.csv'}.")
    check_file_destination(path)
    chosen = _EXTENSIONS.get(_extension(path), "") if name is None else name.lower()
    if chosen in _WRITERS:
        return chosen
    if name is not None:
        raise InputError(f"There is no format {quote(name)}. Choose one of {listing(_WRITERS)}.")
    raise InputError(
        f"Cannot write {path}: its name gives no format that Tutelage writes. End it in .csv, .tsv or .jsonl "
        f"(add .gz to compress), or give --format with one of {listing(_WRITERS)}."
    )


def write_table(
    path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any]], format: str | None = None
) -> list[str]:
    """Write the file whole or not at all, and return warnings for the user."""
    write = _WRITERS[output_format(path, format)]
    compress = path.suffix.lower() == ".gz"
    # With no name and no time in the gzip header, the same rows give the same bytes.
    with new_file(path) as file, gzip.GzipFile("", "wb", 6, file, 0) if compress else nullcontext(file) as target:
        stream = io.TextIOWrapper(target, encoding="utf-8", newline="")
        try:
            return write(stream, columns, rows)
        except UnicodeEncodeError as error:
            around = quote(error.object[max(error.start - 20, 0) : error.end + 20])
            raise InputError(f"Cannot write {path}: {around} holds half of a character. Remove it.") from None
        finally:
            stream.detach()  # Closing would close the file before it is synced.


def bare_name(path: Path) -> str:
    """The file's name without its extension: `tickets.csv.gz` gives `tickets`."""
    return _without_gz(path).stem


def _extension(path: Path) -> str:
    return _without_gz(path).suffix.lower()


def _without_gz(path: Path) -> Path:
    return Path(path.stem) if path.suffix.lower() == ".gz" else path
