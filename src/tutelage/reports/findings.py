"""The findings as one page that needs no other file, and prints well."""

from dataclasses import dataclass
from datetime import date
from math import ceil, floor, log10
from pathlib import Path
from typing import Any

from tutelage.reports import findings_words as words
from tutelage.reports.findings_words import Found
from tutelage.reports.pages import render, write_text

_MOST_COLUMNS = 6  # Of figures, that fit the width of the paper.


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    step: float

    @classmethod
    def reaching(cls, cells: list[Found], question: Found, least: float = 0.05) -> "Axis":
        """A rating's whole scale, or from 0 to a round share that leaves room for the ranges."""
        if question["kind"] == "rating":
            return cls(question["low"], question["high"], (question["high"] - question["low"]) / 2)
        top = max([least, *(words.own_range(cell)[1] for cell in cells)])
        unit = 10 ** floor(log10(top / 5))
        step = next(unit * factor for factor in (1, 2, 5, 10) if 5 * unit * factor >= top - 1e-9)
        return cls(0, step * ceil(top / step - 1e-9), step)

    @property
    def ticks(self) -> list[float]:
        return [self.low + self.step * at for at in range(round((self.high - self.low) / self.step) + 1)]

    def place(self, value: float) -> float:
        """In hundredths of its length."""
        return min(100, round(100 * (value - self.low) / (self.high - self.low), 2))


def write_page(path: Path, found: Found) -> None:
    helpers = {"words": words, "axis_for": Axis.reaching, "in_parts": _in_parts, "course": _course}
    write_text(path, render("findings.html", found=found, day=date.today(), **helpers))


def _in_parts(columns: list[Any]) -> list[list[Any]]:
    size = ceil(len(columns) / ceil(len(columns) / _MOST_COLUMNS))
    return [columns[start : start + size] for start in range(0, len(columns), size)]


def _course(periods: list[Found], label: str, question: Found) -> dict[str, Any]:
    """One label's chart, in a square of 100. A period without rows breaks the line."""
    cells = [words.cells(period).get(label) for period in periods]
    axis, runs = Axis.reaching([words.cells(question)[label], *filter(None, cells)], question), [list[Found]()]
    for at, (period, cell) in enumerate(zip(periods, cells, strict=True)):
        if cell is None:
            runs.append([])
            continue
        ends = dict(zip(("estimate", "low", "high"), (cell["estimate"], *words.own_range(cell)), strict=True))
        point = {end: round(100 - axis.place(value), 1) for end, value in ends.items()}
        runs[-1].append(
            point | {"x": round(100 * (at + 0.5) / len(periods), 2), "cell": cell, "title": period["group"]}
        )
    return {"axis": axis, "runs": [run for run in runs if run]}
