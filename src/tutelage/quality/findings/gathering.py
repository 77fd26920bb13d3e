"""All findings about some labelled rows, as `tutelage findings --json` prints them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tutelage.destinations import check_file
from tutelage.errors import InputError, quote
from tutelage.progress import Reporter
from tutelage.quality.findings.dates import holds_dates
from tutelage.quality.findings.grouping import Grouping, by_period, by_value, check_period
from tutelage.quality.findings.pairs import together
from tutelage.quality.findings.quotes import quotes
from tutelage.quality.findings.rows import LabelledRows
from tutelage.quality.findings.tables import Estimator, ShareTables
from tutelage.quality.findings.workbook import write_workbook
from tutelage.questions import Multi
from tutelage.reports.findings import write_page


@dataclass(frozen=True)
class Request:
    """The options of `tutelage findings`. Make it before long work, to fail early."""

    path: Path | None
    by: Sequence[str]
    over: str | None
    period: str | None
    day_first: bool | None
    quotes: int

    def __post_init__(self) -> None:
        check_period(self.period)
        if self.period and self.over is None:
            raise InputError("A period is for a column of dates. Name that with --over.")
        if not isinstance(self.quotes, int) or self.quotes < 0:
            raise InputError(f"Cannot show {quote(self.quotes)} quotes. Give a whole number, or 0 for none.")
        if self.path and self.path.suffix.lower() not in (".html", ".htm", ".xlsx"):
            raise InputError(
                f"Findings are a page or a workbook, so {self.path} must end in .html or .xlsx. For a PDF, print the "
                "page. For JSON, use --json."
            )

    def check_path(self, inputs: Iterable[object]) -> None:
        if self.path:
            check_file(self.path, inputs)

    def by_column(self, column: str, cells: Sequence[str], reporter: Reporter) -> Grouping:
        if holds_dates(cells):
            return by_period(column, cells, None, self.day_first, reporter)
        return by_value(column, cells, reporter)

    def over_column(self, column: str, cells: Sequence[str], reporter: Reporter) -> Grouping:
        return by_period(column, cells, self.period, self.day_first, reporter)


@dataclass(frozen=True)
class Basis:
    """What a project knows of a question, beyond its rows."""

    checked: dict[str, Any]
    estimator: Estimator | None
    descriptions: Mapping[str, str]
    agreement: np.ndarray | float = 1  # By labelled row, the model's with a person's answer.


_UNCHECKED = Basis({"state": "file"}, None, {})


def gather(
    name: str, rows: LabelledRows, bases: Mapping[str, Basis], request: Request, reporter: Reporter
) -> dict[str, Any]:
    """They are also written to the request's path."""
    columns = dict(rows.cells(column, "--by") for column in request.by)
    by = [request.by_column(column, cells, reporter) for column, cells in columns.items()]
    over = None if request.over is None else request.over_column(*rows.cells(request.over, "--over"), reporter)
    questions = {}
    for labelled in rows.labelled:
        question, basis = labelled.question, bases.get(labelled.question.name, _UNCHECKED)
        tables = ShareTables(labelled, basis.estimator)
        questions[question.name] = {
            **question.to_json(),
            **tables.overall(),
            "column": labelled.column,
            "without_label": sum(not answer for answer in labelled.answers) if isinstance(question, Multi) else 0,
            "descriptions": dict(basis.descriptions),
            "checked": basis.checked | {"from_people": int(labelled.from_people.sum())},
            "by": [tables.by(grouping) for grouping in by if grouping.column != question.name],
            "over": over and tables.by(over),
            "quotes": quotes(labelled, rows.texts, request.quotes, basis.agreement) if request.quotes else {},
        }
    found = {
        "name": name,
        "rows": len(rows.texts),
        "empty": rows.texts.count(""),
        "dates": [day.isoformat() for day in over.span] if over and over.span else None,
        "questions": questions,
        "together": together(rows.labelled),
    }
    if request.path and request.path.suffix.lower() == ".xlsx":
        write_workbook(request.path, found, rows, reporter)
    elif request.path:
        write_page(request.path, found)
    return found
