"""Word vectors: word2vec's text and binary files, and GloVe's, gzipped or not."""

import re
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np

from tutelage.data.formats.source import open_blob
from tutelage.errors import InputError

Wanted = Callable[[int, str], bool]
Entries = Iterator[tuple[str, np.ndarray]]

_LONGEST_LINE = 2**20


def read_vectors(path: Path, wanted: Wanted) -> Entries:
    """The entries for which `wanted(index, word)` holds. The format is told by content."""
    with open_blob(path).open() as stream:
        try:
            for word, vector in _entries(stream, wanted):
                if not np.isfinite(vector).all():
                    raise ValueError(f"the vector of {word!r} is not all numbers")
                yield word, vector
        except ValueError as error:
            cause = str(error)[:200]
            raise InputError(
                f"Cannot read word vectors from {path}: {cause}. Name a word2vec or GloVe file."
            ) from error


def _entries(stream: IO[bytes], wanted: Wanted) -> Entries:
    lines = filter(bytes.strip, iter(lambda: stream.readline(_LONGEST_LINE), b""))
    first = next(lines, b"").removeprefix(b"\xef\xbb\xbf")
    if b"\r" in first.strip():
        raise ValueError("its lines end in a carriage return, not a line feed")
    fields = first.split()
    if len(fields) != 2 or not all(field.isdigit() for field in fields):
        return _text(chain([first], lines), len(fields) - 1, None, wanted)
    count, size = map(int, fields)
    if not count or not 0 < size < _LONGEST_LINE:
        raise ValueError(f"its first line promises {count} vectors of {size} numbers")
    start = stream.tell()
    sample = stream.read(4 * size + 100).lstrip().partition(b" ")[2][: 4 * size].split(b"\n")
    stream.seek(start)
    if sample[0].strip(b"0123456789+-.eE \t\r") or len(sample[0]) < 2 * size - 1:
        return _binary(stream, size, count, wanted)
    return _text(lines, size, count, wanted)


def _text(lines: Iterator[bytes], size: int, count: int | None, wanted: Wanted) -> Entries:
    if size < 1:
        raise ValueError("it does not start with a word and its numbers")
    index = -1
    for index, line in enumerate(lines):
        if wanted(index, line.split(maxsplit=1)[0].decode(errors="replace")):
            word, *numbers = line.rsplit(maxsplit=size)  # A few of GloVe's words have spaces in them.
            found = len(numbers) + sum(map(_is_number, word.split()[1:]))
            if found != size:
                raise ValueError(f"entry {index + 1:,} has {found} numbers, not {size}")
            yield word.decode(errors="replace").strip(), np.array(numbers, dtype=np.float32)
    if count not in (None, index + 1):
        raise ValueError(f"it promises {count:,} vectors and has {index + 1:,}")


def _is_number(field: bytes) -> bool:
    return re.fullmatch(rb"[+-]?\d+(\.\d*)?([eE][+-]?\d+)?", field) is not None


def _binary(stream: IO[bytes], size: int, count: int, wanted: Wanted) -> Entries:
    buffer, start = b"", 0
    for index in range(count):
        while (space := buffer.find(b" ", start)) < 0 or len(buffer) <= space + 4 * size:
            more = stream.read(_LONGEST_LINE)
            if not more or len(buffer) - start > 8 * _LONGEST_LINE:
                raise ValueError(f"it promises {count:,} vectors and has {index:,}")
            buffer, start = buffer[start:] + more, 0
        word = buffer[start:space].strip().decode(errors="replace")
        start = space + 1 + 4 * size
        if wanted(index, word):
            yield word, np.frombuffer(buffer[space + 1 : start], dtype="<f4")
