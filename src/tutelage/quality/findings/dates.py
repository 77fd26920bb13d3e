"""A column of dates, as people and programs write them. The time of day and its zone are ignored."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta

from tutelage.errors import InputError, quote
from tutelage.questions.cells import marks_missing

MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")

_MONTH = rf"(?P<name>{'|'.join(MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_YEAR, _ANY_YEAR = r"(?P<year>[12]\d{3})", r"(?P<year>[12]\d{3}|\d\d)"
_DAY, _WEEKDAY, _TIME = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?", r"(?:[a-z]{3,9},? )?", r"(?:[ ,T].*)?"
_SHAPES = [
    re.compile(shape, re.IGNORECASE)
    for shape in (
        rf"{_YEAR}[-/.年] ?(?P<month>\d\d?)[-/.月] ?(?P<day>\d\d?)[.日]?{_TIME}",
        rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d){_TIME}",
        rf"(?P<first>\d\d?)(?P<sign>[-/.]) ?(?P<second>\d\d?)(?P=sign) ?{_ANY_YEAR}{_TIME}",
        rf"{_WEEKDAY}{_DAY}[-/ ]?{_MONTH}[-/, ]*{_ANY_YEAR}{_TIME}",
        rf"{_WEEKDAY}{_MONTH} +{_DAY},?(?: [\d:]{{8}}(?: \S+)?)? {_YEAR}{_TIME}",
        rf"{_YEAR}-?W(?P<week>\d\d)",
        rf"{_YEAR}[-/年](?P<month>\d\d?)月?",
        rf"(?P<month>\d\d?)[-/.]{_YEAR}",
        rf"{_MONTH}[-/, ]+{_YEAR}",
        rf"{_YEAR}[-/ ]?Q(?P<quarter>[1-4])",
        rf"Q(?P<quarter>[1-4])[-/ ]?{_YEAR}",
        r"(?P<year>(?:19|20)\d\d)(?:\.0)?",
        r"(?P<excel>[2-5]\d{4})(?:\.\d+)?",
        r"(?P<seconds>\d{9}|[12]\d{9})(?:\d{3})?(?:\.\d+)?",
    )
]
_EXCEL_ZERO, _UNIX_ZERO = date(1899, 12, 30), date(1970, 1, 1)


@dataclass(frozen=True, slots=True)
class When:
    start: date
    period: str = "day"  # All that the cell tells: "2025-03" is a month.


def holds_dates(cells: Sequence[str]) -> bool:
    """A number may be a date, but is no sign of a column of them."""
    sample = [cell for cell in cells[:: max(1, len(cells) // 200)] if cell and not marks_missing(cell)]
    found = (_parts(cell) for cell in sample if not cell.replace(".", "", 1).isdecimal())
    return 2 * sum(bool(_when(parts, True) or _when(parts, False)) for parts in found) > len(sample)


def read_dates(cells: Iterable[str], column: str, day_first: bool | None = None) -> list[When | None]:
    """None for a cell that is no date. Whether the day or the month comes first is decided for the whole column."""
    known: dict[tuple[tuple[str, str], ...], int] = {}  # Many moments fall on few days.
    codes = [known.setdefault(tuple((_parts(cell) or {}).items()), len(known)) for cell in cells]
    distinct = [dict(parts) for parts in known]
    if day_first is None:
        day_first = _day_comes_first([parts for parts in distinct if "first" in parts], column)
    dates = [_when(parts, day_first) for parts in distinct]
    return [dates[code] for code in codes]


def _parts(cell: str) -> dict[str, str] | None:
    found = next(filter(None, (shape.fullmatch(cell.strip()) for shape in _SHAPES)), None)
    if found and "seconds" in found.re.groupindex:
        return {"unix": str(int(found["seconds"]) // 86_400)}
    return found.groupdict() if found else None


def _day_comes_first(dates: list[dict[str, str]], column: str) -> bool:
    orders = [
        [parts for parts in dates if _when(parts, order) and not _when(parts, not order)] for order in (True, False)
    ]
    if bool(orders[0]) != bool(orders[1]):
        return bool(orders[0])
    doubtful = [parts for parts in dates if int(parts["first"]) != int(parts["second"]) and parts["sign"] != "."]
    if not doubtful and not orders[0]:
        return True

    def spelt(parts: dict[str, str]) -> str:
        return quote("{first}{sign}{second}{sign}{year}".format(**parts))

    problem = f"has both {spelt(orders[0][0])} and {spelt(orders[1][0])}" if orders[0] else f"has {spelt(doubtful[0])}"
    raise InputError(
        f"The column {quote(column)} {problem}, and does not show whether the day or the month comes first. "
        "Say so with --day-first or --month-first."
    )


def _when(parts: dict[str, str] | None, day_first: bool) -> When | None:
    if not parts:
        return None
    numbers = {key: int(value) for key, value in parts.items() if value.isdecimal()}
    if "excel" in numbers or "unix" in numbers:
        return When((_EXCEL_ZERO if "excel" in numbers else _UNIX_ZERO) + timedelta(*numbers.values()))
    if "first" in numbers:
        numbers |= zip(
            ("day", "month") if day_first else ("month", "day"), (numbers["first"], numbers["second"]), strict=True
        )
    if "name" in parts:
        numbers["month"] = [month.casefold() for month in MONTHS].index(parts["name"].casefold()) + 1
    if (year := numbers["year"]) < 100:
        year += 2000 if year < 69 else 1900
    period = next(name for name in ("day", "week", "month", "quarter", "year") if name in numbers)
    with suppress(ValueError):
        if period == "week":
            return When(date.fromisocalendar(year, numbers["week"], 1), period)
        return When(date(year, numbers.get("month", 3 * numbers.get("quarter", 1) - 2), numbers.get("day", 1)), period)
    return None
