"""What counts as a text, and when two texts are the same."""

import hashlib
import json
import unicodedata
from collections.abc import Iterable, Mapping

from tutelage.errors import InputError, quote


def cell_as_text(cell: object) -> str:
    """The text in a cell, or "" for a blank one."""
    if cell is None:
        return ""
    text = cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False)
    return text if text.strip() else ""


def normalise(text: str) -> str:
    """The text as models see it. Spacing and Unicode composition carry no meaning."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def text_key(text: str) -> bytes:
    """Equal for duplicates."""
    return hashlib.blake2b(normalise(text).encode(), digest_size=16).digest()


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
