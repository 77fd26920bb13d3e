"""Labels and numbers as people and programs write them in cells."""

import json
import math
import re
import unicodedata

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_DECIMAL_COMMA = re.compile(r"[+-]?\d+,(\d{1,2}|\d{4,})|[+-]?0,\d+")  # 1,250 could be either.


def label_key(label: str) -> str:
    """Labels that differ only in case, spacing or Unicode form are one label."""
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split())


def cell_text(cell: object) -> str:
    return cell.strip() if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False)


def split_labels(cell: object) -> list[str]:
    """The labels in a list, in a JSON or Python list written as text, or in text joined by semicolons."""
    if isinstance(cell, list):
        return [cell_text(label) for label in cell]
    text = cell_text(cell)
    if text.startswith("[") and text.endswith("]"):
        try:
            return split_labels(json.loads(text))
        except (ValueError, RecursionError):
            if "," in text or text[1] == "'":  # Otherwise it is a name in brackets, such as [deleted].
                return [label.strip().strip("'\"") for label in text[1:-1].split(",")]
    return [label.strip() for label in text.split(";") if label.strip()]


def read_number(cell: object) -> float | None:
    text = unicodedata.normalize("NFKC", cell_text(cell)).replace("\N{MINUS SIGN}", "-")
    if _DECIMAL_COMMA.fullmatch(text):
        text = text.replace(",", ".")
    return tidy(float(text)) if _NUMBER.fullmatch(text) and math.isfinite(float(text)) else None


def marks_missing(cell: object) -> bool:
    """How R, pandas and people write that there is no number."""
    return isinstance(cell, str) and cell.strip().lower() in ("na", "n/a", "#n/a", "nan", "null")


def read_either_way(cell: object) -> tuple[float, float] | None:
    """For a number such as 1,250, what it is with a decimal comma, and what with a thousands separator."""
    if not re.fullmatch(r"[+-]?\d{1,3},\d{3}", text := cell_text(cell), re.ASCII):
        return None
    return float(text.replace(",", ".")), float(text.replace(",", ""))


def as_label(cell: object, labels: dict[str, str]) -> str:
    """A cell as a label. Data frames write the class 1 as 1.0 once a column has a blank."""
    text = cell_text(cell)
    return text if label_key(text) in labels else re.sub(r"^(-?\d+)\.0+$", r"\1", text)


def tidy(number: float) -> float:
    return int(number) if float(number).is_integer() and abs(number) < 1e15 else number
