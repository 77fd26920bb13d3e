"""What counts as a text, and when two texts are the same."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

from tutelage import limits
from tutelage.errors import InputError, quote
from tutelage.questions.cells import label_key, marks_missing

_NO_TEXT = re.compile(
    r"[\[(<]? ?(no (abstract|summary|description|text|content|title|subject|body)( is| was)?"
    r"( available| provided| given| found)?|(abstract|summary|text) (is )?(not available|unavailable|missing)"
    r"|(this )?(message|comment|post|tweet) (was|has been) (deleted|removed))\.? ?[\])>]?\.?"
    r"|[\[(<] ?((deleted|removed|redacted|withheld)( by \w+)?|empty|blank|none|missing|(not |un)available|n/a"
    r"|\w+ omitted) ?[\])>]"
    r"|(grand |sub)?totals?:?",
    re.IGNORECASE,
)
_LONGEST_PLACEHOLDER = 60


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


def is_placeholder(text: str) -> bool:
    """Whether a program wrote this where a row has no text, as in NULL, [deleted] or the name of a totals row."""
    if not 0 < len(text) <= _LONGEST_PLACEHOLDER:
        return False
    if "\n\n" in (text := text.strip()):  # Joined columns.
        return all(map(is_placeholder, text.split("\n\n")))
    is_word = text in ("na", "Na", "Nan")
    return says_no_text(text) or (marks_missing(text) and not is_word) or not text.strip("-\N{EN DASH}\N{EM DASH}")


def says_no_text(text: str) -> bool:
    return _NO_TEXT.fullmatch(text.strip()) is not None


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
