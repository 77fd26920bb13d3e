"""The one way out: rows to a file that appears whole or not at all, or to standard output."""

import gzip
import io
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from tutelage.data.formats import delimited, json_document, jsonl, parquet, xlsx
from tutelage.data.formats.source import extension
from tutelage.data.formats.table import Layout, Outgoing
from tutelage.data.formats.tools import argilla, doccano, fasttext, label_studio, prodigy
from tutelage.destinations import check_file
from tutelage.errors import InputError, listing, quote
from tutelage.files import new_file

STANDARD_OUTPUT = Path("-")
Writer = Callable[[Any, Layout, Iterable[Outgoing]], list[str]]


@dataclass(frozen=True)
class OutputFormat:
    write: Writer
    extension: str
    binary: bool = False  # These files are compressed, and have a place to record the questions.
    for_tool: bool = False  # It holds what that tool reads, and not the rows as they came.


OUTPUT_FORMATS = {
    "csv": OutputFormat(partial(delimited.write, separator=","), ".csv"),
    "tsv": OutputFormat(partial(delimited.write, separator="\t"), ".tsv"),
    "excel-csv": OutputFormat(partial(delimited.write, separator=",", excel=True), ".csv"),
    "jsonl": OutputFormat(jsonl.write, ".jsonl"),
    "json": OutputFormat(json_document.write, ".json"),
    "xlsx": OutputFormat(xlsx.write, ".xlsx", binary=True),
    "parquet": OutputFormat(parquet.write, ".parquet", binary=True),
    "label-studio": OutputFormat(label_studio.write, ".json", for_tool=True),
    "argilla": OutputFormat(argilla.write, ".json", for_tool=True),
    "prodigy": OutputFormat(prodigy.write, ".jsonl", for_tool=True),
    "doccano": OutputFormat(doccano.write, ".jsonl", for_tool=True),
    "fasttext": OutputFormat(fasttext.write, ".txt", for_tool=True),
}
# An extension gives the format of its own name.
_BY_EXTENSION = {format.extension: name for name, format in OUTPUT_FORMATS.items() if format.extension == f".{name}"}
_OTHER_EXTENSIONS = {".tab": "tsv", ".ndjson": "jsonl"}
_OTHER_NAMES = {"excel": "xlsx", "labelstudio": "label-studio"}


def output_format(path: Path, name: str | None = None) -> str:
    """The format to write: `name`, or else the extension's. Call it before long work, to fail early."""
    if path == STANDARD_OUTPUT:
        name = name or "csv"
    elif os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
        raise InputError(f"Cannot write {path}: it is a folder. Name a file, such as {path / 'labels.csv'}.")
    else:
        check_file(path)
    by_extension = (_BY_EXTENSION | _OTHER_EXTENSIONS).get(extension(path))
    if name is None and by_extension is None:
        raise InputError(
            f"Cannot write {path}: its name gives no format that Tutelage writes. End it in one of "
            f"{', '.join(_BY_EXTENSION)}, or give --format with one of {listing(OUTPUT_FORMATS)}."
        )
    chosen = (by_extension or "") if name is None else name.lower().replace("_", "-")
    chosen = _OTHER_NAMES.get(chosen, chosen)
    if chosen not in OUTPUT_FORMATS:
        raise InputError(f"There is no format {quote(name)}. Choose one of {listing(OUTPUT_FORMATS)}.")
    if OUTPUT_FORMATS[chosen].binary and path.suffix.lower() == ".gz":
        raise InputError(f"Cannot write {path}: {chosen} is compressed already. Leave out the .gz.")
    if OUTPUT_FORMATS[chosen].binary and path == STANDARD_OUTPUT and sys.stdout.isatty():
        raise InputError(f"A terminal cannot show {chosen}. Give -o a file, or pipe the output on.")
    return chosen


def write_records(path: Path, layout: Layout, rows: Iterable[Outgoing], format: str | None = None) -> list[str]:
    """Write the rows as they come, and return warnings for the user."""
    chosen = OUTPUT_FORMATS[output_format(path, format)]
    with ExitStack() as stack:
        if path == STANDARD_OUTPUT:
            sys.stdout.flush()
        # A notebook's standard output takes text alone.
        target: Any = getattr(sys.stdout, "buffer", sys.stdout)
        if path != STANDARD_OUTPUT:
            target = stack.enter_context(new_file(path, keep=True))
        if path.suffix.lower() == ".gz":  # With no name and no time in its header, the same rows give the same bytes.
            target = stack.enter_context(gzip.GzipFile("", "wb", 6, target, 0))
        if not chosen.binary and target is not sys.stdout:
            target = io.TextIOWrapper(target, encoding="utf-8", newline="")
            stack.callback(target.detach)  # Closing it would close the file before that is synced.
        stack.callback(target.flush)
        try:
            return chosen.write(target, layout, rows)
        except UnicodeEncodeError as error:
            around = quote(error.object[max(error.start - 20, 0) : error.end + 20])
            raise InputError(f"Cannot write {path}: {around} holds half of a character. Remove it.") from None


def write_table(
    path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any]], format: str | None = None
) -> list[str]:
    return write_records(path, Layout(columns), map(Outgoing, rows), format)
