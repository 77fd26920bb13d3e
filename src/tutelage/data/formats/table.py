"""What readers return (a `Table` of `Record`s), what writers take (`Outgoing` rows), and their shared messages."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from tutelage import limits
from tutelage.errors import InputError
from tutelage.questions import Question

Cells = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Response:
    """What one annotator said about a text. Without a question it is a skip."""

    annotator: str | None
    question: str | None = None
    value: Any = None
    final: bool = False  # It stands, whatever the others say.


@dataclass(slots=True)
class Record:
    """One row of a file: its cells by column name."""

    line: int  # Where it starts, in the table's `unit`, from 1.
    cells: Cells
    responses: Sequence[Response] = ()  # Only labelling tools' formats have them. The cells hold the commonest answers.


@dataclass
class Table:
    """The columns of a file and a way to go through its rows. The whole file has been checked, and has `size` rows.

    Each call of `scan` gives the rows anew, so that they need not fit in memory.
    """

    path: Path
    columns: list[str]
    size: int
    scan: Callable[[], Iterator[Record]]
    notes: list[str] = field(default_factory=list)  # For the user: one for each guess made in reading.
    kind: str = "a table"  # The format, in words for the user.
    unit: str = "line"  # What messages call a place in the file.
    types: dict[str, str] = field(default_factory=dict)  # "date" or "datetime", for columns that hold them as ISO text.
    questions: dict[str, dict[str, Any]] = field(default_factory=dict)  # As much of each as the file records.
    text: str | None = None  # The text column, if the file records it.
    digest: Callable[[], str] | None = None  # Gives the hash of the file, if the table is all of one file.
    repeats: dict[str, list[str]] = field(default_factory=dict)  # By column: the later ones that had the same name.

    def __post_init__(self) -> None:
        check_width(self.path, len(self.columns))

    @cached_property
    def held(self) -> list[Record]:
        """All records in memory. Later scans use them."""
        records = list(self.scan())
        self.scan = records.__iter__
        return records

    @property
    def rows(self) -> list[Cells]:
        return [record.cells for record in self.held]

    @cached_property
    def sample(self) -> list[Cells]:
        """About 500 rows, spread over the first 20,000."""
        size = min(self.size, 20_000)
        return [record.cells for record in islice(self.scan(), 0, size, max(1, size // 500))]

    @cached_property
    def identity(self) -> str:
        """Equal for the same file, or where there is no single file, for the same rows."""
        if self.digest:
            return self.digest()
        digest = hashlib.sha256()
        for record in self.scan():
            digest.update(json.dumps(record.cells).encode())
        return digest.hexdigest()

    def problem(self, line: int, problem: object) -> InputError:
        return bad_line(self.path, line, problem, self.unit)


@dataclass(slots=True)
class Outgoing:
    """A row on its way to a file. Its cells hold answers as labels, lists and numbers."""

    cells: Mapping[str, Any]
    text: str = ""
    responses: Sequence[Response] = ()
    guesses: Mapping[str, tuple[Any, Any]] = field(default_factory=dict)  # By question: the answer and its confidence.


@dataclass(frozen=True)
class Layout:
    """What a writer may need to know about the rows."""

    columns: Sequence[str]
    text: str | None = None
    questions: Mapping[str, Question] = field(default_factory=dict)  # By the column of their answers.
    predicted: Mapping[str, Question] = field(default_factory=dict)  # By the column of their predictions.
    types: Mapping[str, str] = field(default_factory=dict)

    def recorded(self) -> dict[str, Any]:
        """For formats that have a place for it."""
        return {
            "text": self.text,
            "questions": {column: question.to_json() for column, question in self.questions.items()},
        }

    def cells(self, row: Outgoing, *without: str | None) -> Cells:
        """Those that the row has, in the order of the columns."""
        return {name: row.cells[name] for name in self.columns if name in row.cells and name not in without}

    def flat(self, cells: Mapping[str, Any]) -> list[Any]:
        """A row for a format that has no lists. Only `Labels` are answers; a user's own list stays as it is."""
        row = list(map(cells.get, self.columns))
        for at, question in self._answer_places:
            if isinstance(labels := row[at], Labels):
                row[at] = question.write_cell(labels)
        return row

    @cached_property
    def _answer_places(self) -> list[tuple[int, Question]]:
        answers = {**self.questions, **self.predicted}
        return [(at, answers[column]) for at, column in enumerate(self.columns) if column in answers]


class Labels(list[str]):
    """An answer to a multi-label question."""


def take_recorded(table: Table, recorded: Any) -> None:
    """Take up what `Layout.recorded` gave, as far as the table still has those columns."""
    if isinstance(recorded, dict) and isinstance(questions := recorded.get("questions"), dict):
        table.questions |= {
            name: question
            for name, question in questions.items()
            if name in table.columns and isinstance(question, dict)
        }
        table.text = recorded["text"] if isinstance(recorded.get("text"), str) else table.text


def check_width(path: Path, width: int) -> None:
    if width > limits.COLUMNS:
        raise InputError(
            f"Cannot read {path}: it has over {limits.COLUMNS:,} columns. Remove those that are not needed."
        )


def bad_line(path: Path, line: int, problem: object, unit: str = "line") -> InputError:
    return InputError(f"{path}, {unit} {line}: {problem}")


class EmptyFileError(InputError):
    """A file has no rows, which in an archive of several need be no fault."""


def empty(path: Path) -> InputError:
    return EmptyFileError(f"Cannot read {path}: it is empty. Choose a file that holds texts.")


def unsupported(path: Path, kind: str) -> InputError:
    return InputError(
        f"Cannot read {path}: it is {kind}. Tutelage reads CSV, TSV, Excel, ODS, JSON, JSON Lines, Parquet and one "
        "text per line. Save it as one of those."
    )


class Places:
    """Where something was found, for a note: 'line 3', or 'line 3 and 12 more'."""

    def __init__(self, unit: str = "line") -> None:
        self._unit, self._first, self._count = unit, 0, 0

    def add(self, line: int) -> None:
        self._first, self._count = self._first or line, self._count + 1

    def __bool__(self) -> bool:
        return self._count > 0

    def __str__(self) -> str:
        return f"{self._unit} {self._first}" + (f" and {self._count - 1:,} more" if self._count > 1 else "")


def split_lines(text: str) -> list[str]:
    """Unlike `str.splitlines`, leave U+0085, U+2028 and form feeds inside their texts."""
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
