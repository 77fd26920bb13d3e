"""A file as text that can be read more than once."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import IO

from tutelage.data.formats.charset import endless_line, find_encoding
from tutelage.data.formats.source import Blob
from tutelage.data.formats.table import empty

_HEAD = 2**20
_CODE_FENCE = re.compile(r"```\w*+([\r\n].*[\r\n])```\s*", re.DOTALL)  # As pasted from a chat or a README.
_END_OF_FILE = "\x1a"  # Old Windows tools end a file with it.


class Text:
    """`head` is its first million characters, for guessing."""

    def __init__(self, blob: Blob, encoding: str | None = None) -> None:
        self.path, self._blob = blob.path, blob
        self.encoding = find_encoding(blob, encoding)
        self.notes = [self.encoding.note] if self.encoding.note else []
        self._whole: str | None = None
        self._marks = 0
        with self._open() as stream:
            head = stream.read(_HEAD)
        self.head = head.lstrip("\ufeff")
        self._marks = len(head) - len(self.head)
        if len(head) < _HEAD:
            self.head = self.head.removesuffix(_END_OF_FILE)
            if fenced := _CODE_FENCE.fullmatch(self.head):
                self.head = fenced[1]
                self.notes.append("The ``` lines around its content were left out.")
            self._whole = self.head
            if not self.head.strip(" \t\r\n,;").strip():
                raise empty(self.path)

    def lines(self) -> Iterator[str]:
        """With their ends, which are LF, CRLF or CR."""
        if self._blob.has_endless_line:
            raise endless_line(self.path)
        return chain.from_iterable(self._blocks_of_lines())

    def _blocks_of_lines(self) -> Iterator[list[str]]:
        with self._open() as stream:
            while lines := stream.readlines(2**16):
                yield lines[:-1] if lines[-1] == _END_OF_FILE and self._whole is None else lines

    def chunks(self) -> Iterator[str]:
        with self._open() as stream:
            yield from iter(partial(stream.read, _HEAD), "")

    def has(self, pair: str) -> bool:
        """Whether one or two characters occur anywhere."""
        last = ""
        for chunk in self.chunks():
            if pair in chunk or pair == last + chunk[0]:
                return True
            last = chunk[-1]
        return False

    @contextmanager
    def _open(self) -> Iterator[IO[str]]:
        if self._whole is not None:
            yield io.StringIO(self._whole, newline="")
            return
        with self._blob.open() as raw:
            stream = io.TextIOWrapper(raw, self.encoding.name, self.encoding.errors, newline="")
            try:
                stream.read(self._marks)
                yield stream
            finally:
                if not raw.closed:
                    stream.detach()
