"""The typed cells of spreadsheets, Parquet files and frames, as values that JSON can hold, and back."""

import base64
import datetime
import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from tutelage import limits
from tutelage.data.formats.json_values import TOO_DEEP, check_characters
from tutelage.errors import InputError


def plain(value: Any, depth: int = 0) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        value = value.astype("datetime64[us]").tolist() if value.dtype.kind == "M" else value.tolist()
    if isinstance(value, str):
        if not value.isascii():
            check_characters(value)
        return value
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if depth >= limits.JSON_DEPTH:
        raise InputError(TOO_DEEP)
    if isinstance(value, Mapping):
        return {plain(str(key)): plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [
            plain(item, depth + 1) for item in (sorted(value, key=str) if isinstance(value, set | frozenset) else value)
        ]
    if isinstance(value, bytes):
        with suppress(UnicodeDecodeError):
            return value.decode()
        return base64.b64encode(value).decode()
    return None if type(value).__name__ in ("NAType", "NaTType") else str(value)


def as_temporal(cell: object) -> datetime.date | None:
    """The date or moment that `plain` made this text of, if it did."""
    if isinstance(cell, str):
        with suppress(ValueError):
            value = (datetime.date if len(cell) == 10 else datetime.datetime).fromisoformat(cell)
            return value if str(value) == cell else None
    return None
