"""What counts as a text, and when two texts are the same."""

import hashlib
import json
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

from tutelage import limits
from tutelage.errors import InputError, quote
from tutelage.questions.cells import label_key


def cell_as_text(cell: object) -> str:
    """The text in a cell, or "" for a blank one."""
    if cell is None:
        return ""
    text = cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False)
    return text if text.strip() else ""


def column_named(columns: Sequence[str], name: str) -> str | None:
    if name in columns:
        return name
    return next((column for column in columns if label_key(column) == label_key(name)), None)


def text_columns(columns: Sequence[str], names: str) -> list[str]:
    """The columns in `title+body` or `title,body`, or none if one is missing. A name may itself hold those signs."""
    if column := column_named(columns, names):
        return [column]
    for at in (at for at, sign in enumerate(names) if sign in "+,"):
        if (first := column_named(columns, names[:at])) and (rest := text_columns(columns, names[at + 1 :])):
            return [first, *rest]
    return []


def text_of(cells: Mapping[str, object], columns: Sequence[str]) -> str:
    if len(columns) == 1:
        return cell_as_text(cells.get(columns[0]))
    return "\n\n".join(filter(None, (cell_as_text(cells.get(column)) for column in columns)))


def normalise(text: str) -> str:
    """The text as models see it. Spacing and Unicode composition carry no meaning."""
    if text.isascii() and text.isprintable() and "  " not in text:
        return text.strip()
    return " ".join(unicodedata.normalize("NFC", text).split())


def text_key(text: str) -> bytes:
    """Equal for duplicates."""
    return hashlib.blake2b(normalise(text).encode(), digest_size=16).digest()


def check_prose(words: object) -> str:
    """A note, a description or guidelines."""
    if not isinstance(words, str) or len(words) > limits.NOTE_CHARACTERS:
        raise InputError(f"Expected some text of up to {limits.NOTE_CHARACTERS:,} characters. Shorten it.")
    return check_texts([words])[0].strip()


def check_texts(texts: Iterable[str]) -> list[str]:
    """A caller's texts as a list of strings."""
    if isinstance(texts, str | bytes | Mapping) or not isinstance(texts, Iterable) or getattr(texts, "ndim", 1) != 1:
        raise InputError("Expected a list of texts. Put a single text in a list, and pass one column of a table.")
    checked = list(texts)
    for position, text in enumerate(checked):
        if not isinstance(text, str):
            raise InputError(f"Text {position} is {quote(text)}, not a string. Remove it or convert it.")
        try:
            text.encode()
        except UnicodeEncodeError:
            raise InputError(f"Text {position} holds half of a character (a lone surrogate). Remove that.") from None
    return checked
