"""The one way in: from whatever a user names to a table."""

import json
import os
import re
from pathlib import Path
from typing import Any

from tutelage.data.formats import (
    archive,
    delimited,
    folder,
    frames,
    json_document,
    jsonl,
    lines,
    parquet,
    references,
    tools,
    workbook,
)
from tutelage.data.formats.source import Blob, File, extension, open_blob
from tutelage.data.formats.table import Table, unsupported
from tutelage.data.formats.text import Text
from tutelage.data.formats.tools import fasttext
from tutelage.errors import InputError, listing, quote

FORMATS = ("csv", "tsv", "jsonl", "json", "lines", "ris", "fasttext", *tools.READERS)
_EXTENSIONS = {".csv": "csv", ".tsv": "tsv", ".tab": "tsv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "json"}
_REFUSED = {
    rb"ARROW1\x00": "an Arrow file",
    rb"SQLite format 3\x00": "an SQLite database",
    rb"%PDF-\d": "a PDF document",
    rb"(\xef\xbb\xbf)?(\s*%.*\n)*+\s*@[a-zA-Z]+\{[^\s,]*,\s*[\w-]+\s*=": "a BibTeX file (export RIS instead)",
    rb"\{\\rtf1": "a rich-text document",
    rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml |!doctype html)": "an HTML or XML document",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|\x1f\x8b": "compressed in a way other than gzip or zip, or twice",
    rb"(?s).{257}ustar[\x00 ][\x00 0]": "a tar archive",
}
_LIST_OF_OBJECTS = re.compile(r'\s*\[\s*\{\s*"')
_DOCUMENT = re.compile(r'\s*(\[\s*["\[{]|\{\s*")')


def read_table(source: Any) -> Table:
    """Check a file, a folder or a frame, or raise an `InputError` that says why not. It has at least one row."""
    if frames.is_frame(source) or frames.is_rows(source):
        return tools.interpret(frames.read(source), None)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"Cannot read {quote(source)}. Give a path, a pandas frame or a Hugging Face data set.")
    file, path = source if isinstance(source, File) else File(source), Path(source)
    if file.format not in (None, *FORMATS):
        raise InputError(f"There is no format {quote(file.format)} to read. Give --from one of {listing(FORMATS)}.")
    if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
        return folder.read(path, file)
    return _read_file(open_blob(path), file)


def _read_file(blob: Blob, file: File) -> Table:
    if blob.start.startswith(b"PK\x03\x04"):
        table = archive.read(blob.on_disk(), file, _read_member)
    elif blob.start.startswith(b"\xd0\xcf\x11\xe0"):
        table = workbook.read(blob.on_disk(), file)
    else:
        table = _read_member(blob, file)
        table.digest = blob.digest
    return tools.interpret(table, file.format)


def _read_member(blob: Blob, file: File) -> Table:
    """Anything but an archive."""
    if re.match(rb"PAR1[\x00-\x08\x15]", blob.start):
        return parquet.read(blob.on_disk())
    for signature, kind in {**_REFUSED, rb"PK\x03\x04|\xd0\xcf\x11\xe0": "an archive in an archive"}.items():
        if re.match(signature, blob.start):
            raise unsupported(blob.path, kind)
    text = Text(blob, file.encoding)
    table = _read_text(text, file)
    if file.sheet is not None and table.kind != "JSON":
        table.notes.append("It has no sheets, so --sheet has no effect on it.")
    table.notes[:0] = text.notes
    table.kind += f" in {text.description}"
    return table


def _read_text(text: Text, file: File) -> Table:
    name = None if file.format in tools.READERS else file.format
    if name == "lines":
        return lines.read(text)
    name = name or _format_of(text)
    if name == "ris":
        return references.read(text)
    if name == "fasttext":
        return fasttext.read(text)
    if name == "jsonl" and not re.match(r'\s*(["\[]|\{[ \t]*[\r\n])', text.head):
        return jsonl.read(text)
    if name in ("json", "jsonl"):
        return json_document.read(text, file)
    if name:
        return delimited.read(text, file, "," if name == "csv" else "\t")
    return lines.read_lines_or_table(text, file)


def _goes_on_in_words(head: str) -> bool:
    """A text may begin by quoting some JSON."""
    try:
        return head.lstrip()[json.JSONDecoder().raw_decode(head.lstrip())[1] :].lstrip()[:1].isalpha()
    except (ValueError, RecursionError):
        return False


def _format_of(text: Text) -> str | None:
    """The content counts for more than the name."""
    suffix, head = extension(text.path), text.head
    named = _EXTENSIONS.get(suffix)
    # A .json file with one line is more likely a whole document than a table with one row.
    if named != "jsonl" and jsonl.starts_with_object(head) and (named in ("csv", "tsv") or "\n" in head.strip()):
        return "jsonl"
    if named in ("json", "jsonl"):
        return named
    opening = _DOCUMENT if named is None and suffix != ".txt" else _LIST_OF_OBJECTS
    if opening.match(head) and not _goes_on_in_words(head):
        return "json"
    if references.recognises(head, named is not None):
        return "ris"
    if fasttext.recognises(head, named is not None):
        return "fasttext"
    return named or ("csv" if suffix != ".txt" and delimited.has_columns(head) else None)
