"""From a file's bytes to its text, which can be read more than once."""

import codecs
import io
import re
from collections.abc import Iterator
from itertools import chain, islice

from tutelage import limits
from tutelage.data.formats.source import Blob
from tutelage.data.formats.table import bad_line, empty
from tutelage.errors import InputError, quote

UTF_8 = "UTF-8"
_LIKELY_ENCODINGS = (  # Left to choose among all, chardet sometimes prefers one that nobody uses.
    "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 cp1257 "
    "iso8859-1 iso8859-2 mac-roman cp850 cp866 cp874 koi8-r cp932 euc-jp gb18030 big5 cp949"
)
_CHUNKS_SHOWN = 16
_HEAD = 2**20
_CODE_FENCE = re.compile(r"```\w*+([\r\n].*[\r\n])```\s*", re.DOTALL)  # As pasted from a chat or a README.
_END_OF_FILE = "\x1a"  # Old Windows tools end a file with it.


def guess_encoding(blob: Blob) -> tuple[str, str]:
    """The encoding, and a word to judge it by, which is empty if all the text is ASCII."""
    import chardet

    # Plain ASCII tells nothing. Passing over it lets the guess cover a huge file in bounded memory.
    telling = (chunk for chunk in blob.chunks() if not chunk.isascii() or b"\0" in chunk)
    shown = b"".join(islice(telling, _CHUNKS_SHOWN + 1))
    guess = chardet.detect(shown, max_bytes=_CHUNKS_SHOWN * 2**20, include_encodings=_LIKELY_ENCODINGS.split())
    name = UTF_8 if guess["encoding"] in (None, "ascii", "UTF-8-SIG") else str(guess["encoding"]).replace("utf", "UTF")
    text = shown[: 2 * _HEAD].decode(name, "replace")
    sign = re.search("[^\0-\x7f\ufeff]", text)
    word = sign and re.search(r"\w{0,15}[^\0-\x7f\ufeff]\w{0,15}", text[max(sign.start() - 15, 0) : sign.end() + 15])
    return name, word[0] if word else ""


def decoded(blob: Blob, encoding: str) -> Iterator[str]:
    """The text in chunks, without a byte-order mark."""
    try:
        "".encode(encoding)
    except (LookupError, ValueError):
        raise InputError(f"There is no encoding {quote(encoding)}. Name one such as utf-8 or cp1252.") from None
    line = 1
    try:
        for number, chunk in enumerate(codecs.iterdecode(blob.chunks(), encoding)):
            line += chunk.count("\n")
            yield chunk if number else chunk.lstrip("\ufeff")
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            line += error.object[: error.start].decode(encoding, "replace").count("\n")
        problem = (
            f"this is not {encoding} text, or it is cut short. Save it as UTF-8, or name its encoding with --encoding."
        )
        raise bad_line(blob.path, line, problem) from None


class Text:
    """A text file. `head` is about its first million characters, from which its format is guessed."""

    def __init__(self, blob: Blob, encoding: str | None = None) -> None:
        self.path, self._blob = blob.path, blob
        self.encoding, word = (encoding, "") if encoding else guess_encoding(blob)
        self.description = f"{self.encoding} (as in {quote(word)})" if word else self.encoding
        self.notes: list[str] = []
        if not encoding and self.encoding != UTF_8:
            self.notes.append(
                f"Not UTF-8, so read as {self.description}. If letters look wrong, name the right one with --encoding."
            )
        self.head, self._head_is_all = "", False
        for chunk in self.chunks():
            self.head += chunk
            if len(self.head) >= _HEAD:
                return
        self.head, self._head_is_all = self.head.removesuffix(_END_OF_FILE), True
        if fenced := _CODE_FENCE.fullmatch(self.head):
            self.head = fenced[1]
            self.notes.append("The ``` lines around its content were left out.")
        if not self.head.strip(" \t\r\n,;").strip():
            raise empty(self.path)

    def chunks(self) -> Iterator[str]:
        return iter([self.head]) if self._head_is_all else decoded(self._blob, self.encoding)

    def lines(self) -> Iterator[str]:
        """With their ends, which are LF, CRLF or CR."""
        return chain.from_iterable(self._blocks_of_lines())

    def _blocks_of_lines(self) -> Iterator[list[str]]:
        unfinished: list[str] = []
        for chunk in self.chunks():
            unfinished.append(chunk)
            if "\n" in chunk or "\r" in chunk:
                *lines, last = io.StringIO("".join(unfinished), newline="").readlines()
                unfinished = [last]
                yield lines
            elif sum(map(len, unfinished)) > limits.LINE_BYTES:
                raise InputError(
                    f"Cannot read {self.path}: it has a line of over {limits.LINE_BYTES / 1e6:.0f} MB. "
                    "Put each text on its own line."
                )
        if (rest := "".join(unfinished)) != _END_OF_FILE or self._head_is_all:
            yield io.StringIO(rest, newline="").readlines()
