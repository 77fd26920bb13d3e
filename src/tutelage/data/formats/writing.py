"""The one way out: rows to a file that appears whole or not at all."""

import gzip
import io
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from tutelage.data.formats import delimited, json_document, jsonl, parquet, tools, xlsx
from tutelage.data.formats.source import extension
from tutelage.data.formats.table import Layout, Outgoing
from tutelage.data.formats.tools import fasttext
from tutelage.errors import InputError, listing, quote
from tutelage.files import check_file_destination, new_file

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
    if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
        raise InputError(f"Cannot write {path}: it is a folder. Name a file, such as {path / 'labels.csv'}.")
    check_file_destination(path)
    chosen = _EXTENSIONS.get(extension(path), "") if name is None else name.lower().replace("_", "-")
    chosen = _OTHER_NAMES.get(chosen, chosen)
    if chosen in _BINARY and path.suffix.lower() == ".gz":
        raise InputError(f"Cannot write {path}: {chosen} is compressed already. Leave out the .gz.")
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
    name, compress = output_format(path, format), path.suffix.lower() == ".gz"
    # With no name and no time in the gzip header, the same rows give the same bytes.
    with new_file(path) as file, gzip.GzipFile("", "wb", 6, file, 0) if compress else nullcontext(file) as target:
        text = io.TextIOWrapper(target, encoding="utf-8", newline="")
        try:
            return _WRITERS[name](target if name in _BINARY else text, layout, rows)
        except UnicodeEncodeError as error:
            around = quote(error.object[max(error.start - 20, 0) : error.end + 20])
            raise InputError(f"Cannot write {path}: {around} holds half of a character. Remove it.") from None
        finally:
            text.detach()  # Closing would close the file before it is synced.


def write_table(
    path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any]], format: str | None = None
) -> list[str]:
    return write_records(path, Layout(columns), map(Outgoing, rows), format)
