"""Zip archives: of one table, of text files, or of doccano's file for each annotator."""

import re
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath

from tutelage import limits
from tutelage.data.formats import folder, workbook
from tutelage.data.formats.source import Blob, File, most_unpacked, too_large_unpacked
from tutelage.data.formats.table import EmptyFileError, Table, unsupported
from tutelage.data.formats.tools import doccano
from tutelage.errors import InputError, listing

_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


def read(blob: Blob, file: File, read_member: Callable[[Blob, File], Table]) -> Table:
    with blob.open() as stream:
        most = most_unpacked(stream.seek(0, 2))
        try:
            archive = zipfile.ZipFile(stream)
        except (zipfile.BadZipFile, NotImplementedError, ValueError):
            raise InputError(
                f"Cannot read {blob.path}: it is an Excel workbook or a zip archive, but damaged or cut short. "
                "Download or save it again."
            ) from None
    entries = {PurePosixPath(entry.filename): entry for entry in archive.infolist() if entry.filename[-1:] not in "/"}
    if any(entry.flag_bits & 0x61 or entry.compress_type not in _METHODS for entry in entries.values()):
        raise InputError(f"Cannot read {blob.path}: it has a password or an unusual compression. Unpack it first.")
    if workbook.is_workbook(archive):
        return workbook.read(blob, file)
    if PurePosixPath("[Content_Types].xml") in entries:
        raise unsupported(blob.path, "a Word or PowerPoint document")
    if sum(entry.file_size for entry in entries.values()) > most:
        raise too_large_unpacked(blob.path, most)
    entries = {name: entry for name, entry in entries.items() if not folder.is_hidden(name)}
    opened = _Members(blob)
    members = {name: partial(opened.blob, entry) for name, entry in entries.items()}
    if file.sheet is not None and (wanted := PurePosixPath(str(file.sheet))) in members:
        members, file = {wanted: members[wanted]}, replace(file, sheet=None)
    are_texts = len(members) > 1 and 2 * sum(map(folder.is_text, members)) > len(members)
    alike = 0 < len(members) <= limits.QUESTIONS and len({name.suffix for name in members}) == 1
    if alike and (not are_texts or _are_fasttext(members)):
        # doccano writes a file even for a member who has labelled nothing.
        tables = _tables(members, replace(file, format="fasttext") if are_texts else file, read_member)
        if all(map(doccano.recognises_member, tables.values())) and file.format in (None, "doccano"):
            return doccano.read_members(blob.path, tables)
        if len(tables) == 1:
            return next(iter(tables.values()))
    elif are_texts:
        top = {name.parts[0] for name in members}  # Zipping a folder puts its own name before every file's.
        inner = {PurePosixPath(*name.parts[len(top) == 1 :]): member for name, member in members.items()}
        return folder.read_members(blob.path, inner, file)
    raise InputError(
        f"Cannot tell which file in {blob.path} holds the texts. Give --sheet one of {listing(map(str, members))}."
    )


def _are_fasttext(members: Mapping[PurePosixPath, Callable[[], Blob]]) -> bool:
    in_no_folder = all(len(name.parts) == 1 for name in members)
    return in_no_folder and any(_has_labelled_line(member()) for member in members.values())


def _has_labelled_line(blob: Blob) -> bool:
    """A member may have begun labelling far down."""
    return any(re.search(rb'(?m)^"?__label__', chunk) for chunk in blob.chunks())


def _tables(
    members: Mapping[PurePosixPath, Callable[[], Blob]], file: File, read_member: Callable[[Blob, File], Table]
) -> dict[str, Table]:
    """By the name of each member that is not empty."""
    tables, errors = {}, []
    for name, member in members.items():
        try:
            tables[name.stem] = read_member(member(), file)
        except EmptyFileError as error:
            errors.append(error)
    if not tables:
        raise errors[0]
    return tables


class _Members:
    """Keeps the archive open for as long as anything reads from it."""

    def __init__(self, blob: Blob) -> None:
        self._blob, self._context = blob, blob.opener()
        self._archive = zipfile.ZipFile(self._context.__enter__())

    def blob(self, entry: zipfile.ZipInfo) -> Blob:
        return Blob(
            Path(f"{self._blob.path}/{entry.filename}"), lambda: self._archive.open(entry), most=entry.file_size
        )
