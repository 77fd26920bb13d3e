"""Labels, lists, numbers and missing values, as people and programs write them in cells."""

import json
import math
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress

_MISSING_MARKS = {
    "people": r"(?i:n/?a|n\.a\.)",
    "R": r"<NA>|NA_(character|real|integer)_",
    "pandas": r"(?i:nan)|NaT",
    "SAS and Stata": r"\.[a-zA-Z_]?",
    "SPSS": r"(?i:\$?sysmis)",
    "Excel": r"#(N/[ABD]|NV|NULL!|VALUE!|WERT!|VALEUR!|REF!|DIV/0!|NAME\?|NUM!|ERROR!)|\(blank\)",
    "SQL": r"(?i:null|\(null\)|\[null\]|<null>)|\\N",
}
_MISSING = re.compile("|".join(_MISSING_MARKS.values()))
_PERHAPS_MISSING = re.compile(r"None|nil|undefined|(?i:missing)|[-\N{EN DASH}\N{EM DASH}]+|\?+")

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_DECIMAL_COMMA = re.compile(r"[+-]?\d+,(\d{1,2}|\d{4,})|[+-]?0,\d+")  # 1,250 could be either.

_LIST_MAKER = re.compile(  # As R, Python, NumPy, PyTorch, SQL and Spark print them.
    r"(?i:c|list|set|frozenset|array|tensor|vector|wrappedarray|arraybuffer)(?=[(\[])"
    r"(?:\((\[.*\]|\{.*\})(?:,\s*dtype=.*)?\)|(.*))",
    re.DOTALL,
)
_BRACKETS = re.compile(r"\[[^\]]*\]|\{[^}]*\}|\([^)]*\)|[\[{(]\s*(u?['\"]|np\.).*[\]})]", re.DOTALL)
_NUMPY_SCALAR = re.compile(r"np\.\w+\(('[^']*'|[^()]*)\)")
_ITEM = re.compile(r"""u?'((?:[^'\\]|\\.)*+)'|u?"((?:[^"\\]|\\.)*+)"|([^,\s][^,]*)""", re.DOTALL)
_ESCAPE = re.compile(r"\\(x[0-9a-f]{2}|u[0-9a-f]{4}|.)")
_BIT = r"(?:[01](?:\.0*)?|true|false)"
_BITS = re.compile(rf"{_BIT}(?:[,\s]+{_BIT}){{2,}}", re.IGNORECASE)
_SPACED_NUMBERS = re.compile(r"(?:(?:[-+.]*+\d[-+.\de]*+|true|false|nan)(?:\s+|$))++", re.IGNORECASE)


def label_key(label: str) -> str:
    """Labels that differ only in case, spacing or Unicode form are one label."""
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split())


def value_key(text: str) -> str:
    """Like `label_key`, but also equal for 1 and 1.0, which is how data frames write it once a column has a blank."""
    number = read_number(text)
    return str(number) if isinstance(number, int) else label_key(text)


def cell_text(cell: object) -> str:
    return cell.strip() if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False)


def is_blank(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def marks_missing(text: str) -> bool:
    """Whether a program writes this for a missing value."""
    return _MISSING.fullmatch(text) is not None


def may_mark_missing(text: str) -> bool:
    """Whether this marks a missing value in some files, and is a label in others."""
    return _PERHAPS_MISSING.fullmatch(text) is not None


def without(cell: object, unwanted: Callable[[str], bool]) -> object:
    """The cell less the unwanted values in it, or None if it has no others."""
    if is_blank(cell) or unwanted(cell_text(cell)):
        return None
    values = split_labels(cell)
    kept = [value for value in values if not unwanted(value if value != cell else unwrapped(value))]
    if len(kept) == len(values):
        return cell
    return (kept if isinstance(cell, list) else cell_text(kept)) if kept else None


def split_labels(cell: object) -> list[str]:
    """The labels in a list, in any language's spelling of a list, or in text joined by semicolons."""
    if isinstance(cell, list):
        return [cell_text(label) for label in cell]
    text = cell_text(cell)
    if text in ("character(0)", "integer(0)", "numeric(0)"):
        return []
    if (made := _LIST_MAKER.fullmatch(text)) and _is_bracketed(inner := made[1] or made[2]):
        return _items(inner)
    if text.startswith("["):
        with suppress(ValueError, RecursionError):
            return split_labels(json.loads(text))
    if _is_bracketed(text) and (labels := _items(text)) != [unwrapped(text)]:  # Otherwise a name, like [deleted].
        return labels
    if _BITS.fullmatch(text):
        return re.split(r"[,\s]+", text)
    return [label.strip() for label in re.split("[;\N{FULLWIDTH SEMICOLON}]", text) if label.strip()]


def unwrapped(text: str) -> str:
    """Without the brackets or quotes around it."""
    return text[1:-1].strip() if len(text) > 1 and text[0] + text[-1] in ("[]", "{}", "()", '""', "''") else text


def _is_bracketed(text: str) -> bool:
    """Unlike (a) or (b), and the interval (1, 2]."""
    return unwrapped(text) != text and _BRACKETS.fullmatch(text) is not None


def _items(bracketed: str) -> list[str]:
    inner = _NUMPY_SCALAR.sub(r"\1", unwrapped(bracketed))
    if _SPACED_NUMBERS.fullmatch(inner):
        return inner.split()
    return [
        (bare or _ESCAPE.sub(_unescaped, single or double)).strip() for single, double, bare in _ITEM.findall(inner)
    ]


def _unescaped(escape: re.Match[str]) -> str:
    return chr(int(escape[1][1:], 16)) if len(escape[1]) > 1 else escape[1]


def read_vector(cell: object) -> list[bool] | None:
    """For a list such as [1, 0, 0], which positions are set."""
    values = [value_key(value) for value in split_labels(cell)]
    if len(values) == 1 and re.fullmatch("[01]{3,}", text := cell_text(cell)):
        values = list(text)
    if len(values) < 2 or not set(values) <= {"0", "1", "false", "true"}:
        return None
    return [value in ("1", "true") for value in values]


def read_number(cell: object) -> float | None:
    text = unicodedata.normalize("NFKC", cell_text(cell)).replace("\N{MINUS SIGN}", "-")
    if _DECIMAL_COMMA.fullmatch(text):
        text = text.replace(",", ".")
    return tidy(float(text)) if _NUMBER.fullmatch(text) and math.isfinite(float(text)) else None


def read_either_way(cell: object) -> tuple[float, float] | None:
    """For a number such as 1,250, what it is with a decimal comma, and what with a thousands separator."""
    if not re.fullmatch(r"[+-]?\d{1,3},\d{3}", text := cell_text(cell), re.ASCII):
        return None
    return float(text.replace(",", ".")), float(text.replace(",", ""))


def tidy(number: float) -> float:
    return int(number) if float(number).is_integer() and abs(number) < 1e15 else number
