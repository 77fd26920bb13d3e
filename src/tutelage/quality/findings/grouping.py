"""Rows into groups: by the values of a column, or by the periods that its dates fall in."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import pairwise

import numpy as np

from tutelage.errors import InputError, counted, listing, quote
from tutelage.progress import Reporter
from tutelage.quality.evaluation import slices
from tutelage.quality.findings.dates import MONTHS, When, read_dates
from tutelage.questions.cells import marks_missing, value_key

PERIODS = ("day", "week", "month", "quarter", "year")

_MOST_VALUES = 30
_USUAL_PERIODS, _MOST_PERIODS, _FEWEST_PERIODS = 26, 400, 4
_ROWS_A_PERIOD = 50  # With fewer, a share jumps about by chance.
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}


@dataclass(frozen=True)
class Grouping:
    column: str
    titles: list[str]
    of_row: np.ndarray  # The number of each row's group.
    period: str | None = None
    starts: list[date] = field(default_factory=list)  # Of the periods, which come first. Some may have no rows.
    span: tuple[date, date] | None = None  # The first and the last date in them.


def by_value(column: str, cells: Sequence[str], reporter: Reporter) -> Grouping:
    """Values that differ only in case or spacing are one."""
    counts, spellings = Counter(cells), dict[str, str]()
    for cell, _ in counts.most_common():
        spellings.setdefault(value_key(cell), cell)
    numeric = all(marks_missing(key) or not key.strip("0123456789+-.,e") for key in spellings)
    # Among words, NA may well be North America.
    spelt = {cell: "" if numeric and marks_missing(cell) else spellings[value_key(cell)] for cell in counts}
    groups = slices.group([spelt[cell] for cell in cells], _MOST_VALUES, _MOST_VALUES)
    if len(spellings) > _MOST_VALUES and not numeric:
        reporter.warn(
            f"{quote(column)} has {len(spellings):,} values. The {_MOST_VALUES - 1} commonest have a group each."
        )
    of_row = np.zeros(len(cells), dtype=int)
    for number, (_, rows) in enumerate(groups):
        of_row[rows] = number
    return Grouping(column, [title for title, _ in groups], of_row)


def check_period(period: str | None) -> None:
    if period is not None and period not in PERIODS:
        raise InputError(f"There is no period {quote(period)}. Choose one of {listing(PERIODS)}.")


def by_period(
    column: str, cells: Sequence[str], period: str | None, day_first: bool | None, reporter: Reporter
) -> Grouping:
    """Rows without a date, and stray ones far from all others, have groups of their own at the end."""
    dates = _dates(column, cells, day_first, reporter)
    days = np.array([when.start.toordinal() if when else 0 for when in dates])
    early, late = np.quantile(days[days > 0], [0.02, 0.98], method="nearest")
    reach = max(late - early, 31)
    inside = (days >= early - reach) & (days <= late + reach)
    first, last = date.fromordinal(days[inside].min()), date.fromordinal(days[inside].max())
    told = Counter(when.period for when in dates if when).most_common(1)[0][0]
    if period and PERIODS.index(period) < PERIODS.index(told):
        raise InputError(f"{quote(column)} tells only the {told}. Choose a period that is no shorter.")
    period = period or _sensible_period(days[inside], told)
    numbers = range(_number(first, period), _number(last, period) + 1)
    if len(numbers) > _MOST_PERIODS:
        raise InputError(f"{quote(column)} spans {counted(len(numbers), period)}. Choose a longer period.")
    starts = [_start(number, period) for number in numbers]
    titles = [_title(start, period) for start in starts]
    of_row = np.searchsorted([start.toordinal() for start in starts], days, side="right") - 1
    if (strays := ~inside & (days > 0)).any():
        reporter.warn(
            f"In {quote(column)}, {counted(int(strays.sum()), 'date')} far from all others, such as "
            f"{quote(cells[strays.argmax()])}, went into a group of their own."
        )
    for title, rows in (("(other dates)", strays), ("(no date)", days == 0)):
        if rows.any():
            of_row[rows] = len(titles)
            titles.append(title)
    return Grouping(column, titles, of_row, period, starts, (first, last) if told == "day" else None)


def _dates(column: str, cells: Sequence[str], day_first: bool | None, reporter: Reporter) -> list[When | None]:
    dates = read_dates(cells, column, day_first)
    unread = [cell for cell, when in zip(cells, dates, strict=True) if cell and not when and not marks_missing(cell)]
    if len(unread) >= sum(map(bool, dates)):
        raise InputError(
            f"The column {quote(column)} holds no dates that can be read"
            f"{f': it has {listing(dict.fromkeys(unread), 3)}' if unread else ''}. "
            "Name another column, or write its dates as 2025-03-31."
        )
    if unread:
        reporter.warn(
            f"In {quote(column)}, {counted(len(unread), 'cell')} could not be read as a date, such as "
            f"{quote(unread[0])}. Those rows are under (no date)."
        )
    return dates


def _sensible_period(days: np.ndarray, shortest: str) -> str:
    """The shortest that makes few periods and fills them, unless the next would leave too few to show a course."""
    distinct = [date.fromordinal(day) for day in np.unique(days).tolist()]
    filled = {period: {_number(day, period) for day in distinct} for period in PERIODS}
    counts = {period: max(numbers) - min(numbers) + 1 for period, numbers in filled.items()}
    for period, longer in pairwise(PERIODS[PERIODS.index(shortest) :]):
        few = counts[period] <= min(_USUAL_PERIODS, 2 * len(filled[period]))
        if few and (len(days) >= _ROWS_A_PERIOD * counts[period] or counts[longer] < _FEWEST_PERIODS):
            return period
    return "year"


def _number(day: date, period: str) -> int:
    if period in _MONTHS_IN:
        return (12 * day.year + day.month - 1) // _MONTHS_IN[period]
    return (day.toordinal() - 1) // (7 if period == "week" else 1)  # The first day of all was a Monday.


def _start(number: int, period: str) -> date:
    if period in _MONTHS_IN:
        year, month = divmod(number * _MONTHS_IN[period], 12)
        return date(year, month + 1, 1)
    return date.fromordinal(number * (7 if period == "week" else 1) + 1)


def _title(start: date, period: str) -> str:
    if period == "year":
        return str(start.year)
    if period == "quarter":
        return f"Q{(start.month + 2) // 3} {start.year}"
    return f"{MONTHS[start.month - 1]} {start.year}" if period == "month" else day_title(start)


def day_title(day: date) -> str:
    return f"{day.day} {MONTHS[day.month - 1]} {day.year}"
