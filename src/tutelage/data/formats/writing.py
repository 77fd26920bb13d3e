"""The one way out: rows to a file that appears whole or not at all, or to standard output."""

import gzip
import io
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from tutelage.data.formats import delimited, json_document, jsonl, parquet, tools, xlsx
from tutelage.data.formats.source import extension
from tutelage.data.formats.table import Layout, Outgoing
from tutelage.data.formats.tools import fasttext
from tutelage.destinations import check_file
from tutelage.errors import InputError, listing, quote
from tutelage.files import new_file

STANDARD_OUTPUT = Path("-")
Writer = Callable[[Any, Layout, Iterable[Outgoing]], list[str]]

_BINARY: dict[str, Writer] = {"xlsx": xlsx.write, "parquet": parquet.write}
_WRITERS: dict[str, Writer] = {
    "csv": partial(delimited.write, separator=","),
    "tsv": partial(delimited.write, separator="\t"),
    "excel-csv": partial(delimited.write, separator=",", excel=True),
    "jsonl": jsonl.write,
    "json": json_document.write,
    **_BINARY,
    **{name: tool.write for name, tool in tools.TOOLS.items()},
    "fasttext": fasttext.write,
}
_EXTENSIONS = {f".{name}": name for name in ("csv", "tsv", "jsonl", "json", *_BINARY)} | {
    ".tab": "tsv",
    ".ndjson": "jsonl",
}
_OTHER_NAMES = {"excel": "xlsx", "labelstudio": "label-studio"}
USUAL_EXTENSIONS = {name: f".{name}" for name in _WRITERS} | {
    "excel-csv": ".csv",
    "label-studio": ".json",
    "argilla": ".json",
    "prodigy": ".jsonl",
    "doccano": ".jsonl",
    "fasttext": ".txt",
}
FOR_TOOLS = (*tools.TOOLS, "fasttext")


def output_format(path: Path, name: str | None = None) -> str:
    """The format to write: `name`, or else the extension's. Call it before long work, to fail early."""
    if path == STANDARD_OUTPUT:
        name = name or "csv"
    elif os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
        raise InputError(f"Cannot write {path}: it is a folder. Name a file, such as {path / 'labels.csv'}.")
    else:
        check_file(path)
    chosen = _EXTENSIONS.get(extension(path), "") if name is None else name.lower().replace("_", "-")
    chosen = _OTHER_NAMES.get(chosen, chosen)
    if chosen in _BINARY and path.suffix.lower() == ".gz":
        raise InputError(f"Cannot write {path}: {chosen} is compressed already. Leave out the .gz.")
    if chosen in _BINARY and path == STANDARD_OUTPUT and sys.stdout.isatty():
        raise InputError(f"A terminal cannot show {chosen}. Give -o a file, or pipe the output on.")
    if chosen in _WRITERS:
        return chosen
    if name is not None:
        raise InputError(f"There is no format {quote(name)}. Choose one of {listing(_WRITERS)}.")
    raise InputError(
        f"Cannot write {path}: its name gives no format that Tutelage writes. End it in .csv, .tsv, .xlsx, .jsonl, "
        f".json or .parquet, or give --format with one of {listing(_WRITERS)}."
    )


def write_records(path: Path, layout: Layout, rows: Iterable[Outgoing], format: str | None = None) -> list[str]:
    """Write the rows as they come, and return warnings for the user."""
    name = output_format(path, format)
    with ExitStack() as stack:
        if path == STANDARD_OUTPUT:
            sys.stdout.flush()
        # A notebook's standard output takes text alone.
        target: Any = getattr(sys.stdout, "buffer", sys.stdout)
        if path != STANDARD_OUTPUT:
            target = stack.enter_context(new_file(path))
        if path.suffix.lower() == ".gz":  # With no name and no time in its header, the same rows give the same bytes.
            target = stack.enter_context(gzip.GzipFile("", "wb", 6, target, 0))
        if name not in _BINARY and target is not sys.stdout:
            target = io.TextIOWrapper(target, encoding="utf-8", newline="")
            stack.callback(target.detach)  # Closing it would close the file before that is synced.
        stack.callback(target.flush)
        try:
            return _WRITERS[name](target, layout, rows)
        except UnicodeEncodeError as error:
            around = quote(error.object[max(error.start - 20, 0) : error.end + 20])
            raise InputError(f"Cannot write {path}: {around} holds half of a character. Remove it.") from None


def write_table(
    path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any]], format: str | None = None
) -> list[str]:
    return write_records(path, Layout(columns), map(Outgoing, rows), format)
