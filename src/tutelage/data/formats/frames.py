"""Tables that a Python program holds: pandas frames, Hugging Face data sets, and lists of dictionaries."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from tutelage.data.formats.header import name_columns
from tutelage.data.formats.json_values import of_objects
from tutelage.data.formats.table import Cells, Record, Table, bad_line, empty
from tutelage.data.formats.values import plain
from tutelage.errors import InputError, listing, quote


def _is(value: object, package: str, *names: str) -> bool:
    """Told without importing the package, which the user may not have."""
    return any(base.__module__.split(".")[0] == package and base.__name__ in names for base in type(value).__mro__)


def is_frame(value: object) -> bool:
    return _is(value, "pandas", "DataFrame") or _is(value, "datasets", "Dataset", "DatasetDict", "IterableDataset")


def is_rows(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(row, Mapping) for row in value)


def read(frame: Any) -> Table:
    if is_rows(frame):
        return _of_rows(Path("the rows"), frame)
    if _is(frame, "datasets", "DatasetDict"):
        raise InputError(f"The data set has the splits {listing(frame)}. Give one of them, as in data['train'].")
    if _is(frame, "pandas", "DataFrame"):
        if any(name is not None and name not in frame.columns for name in frame.index.names):
            frame = frame.reset_index()
        names = list(map(str, frame.columns))
        table = typed_table(Path("the frame"), names, lambda: frame.itertuples(index=False, name=None), "a frame", {})
        kinds = zip(table.columns, frame.dtypes, strict=True)
        table.types = {column: "datetime" for column, kind in kinds if kind.kind == "M"}
        return table
    if frame.features is None:
        return _of_rows(Path("the data set"), list(frame))
    names, data = list(frame.features), frame.with_format(None)

    def rows() -> Iterator[tuple[Any, ...]]:
        for batch in data.iter(1000):
            yield from zip(*(batch[name] for name in names), strict=True)

    return typed_table(Path("the data set"), names, rows, "a data set", class_names(frame.features.to_dict()))


def class_names(features: Mapping[str, Any]) -> dict[str, list[str]]:
    """Hugging Face stores a class as a number, and the names beside the table."""
    found = {}
    for column, feature in features.items():
        inner = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        if isinstance(inner, dict) and inner.get("_type") == "ClassLabel":
            found[column] = list(map(str, inner["names"]))
    return found


def typed_table(
    path: Path, names: list[str], rows: Callable[[], Iterable[Sequence[Any]]], kind: str, classes: dict[str, list[str]]
) -> Table:
    notes: list[str] = []
    columns = name_columns(dict(enumerate(names)), notes)
    classes = {column: labels for column, labels in classes.items() if column in columns}

    def scan() -> Iterator[Record]:
        for number, row in enumerate(rows(), 1):
            try:
                cells = dict(zip(columns, map(plain, row), strict=True))
                cells |= {column: _named(cells[column], labels) for column, labels in classes.items()}
            except InputError as error:
                raise bad_line(path, number, error, "row") from None
            yield Record(number, cells)

    if not (size := sum(1 for _ in scan())):
        raise empty(path)
    if classes:
        notes.append(f"The class numbers in {listing(classes)} were read as their names.")
    questions = {column: {"labels": labels} for column, labels in classes.items()}
    return Table(path, columns, size, scan, notes, kind, "row", questions=questions)


def _named(cell: Any, names: list[str]) -> Any:
    if isinstance(cell, list):
        return [_named(number, names) for number in cell]
    if cell is None or cell == -1:  # How a test split marks a hidden label.
        return None
    if not isinstance(cell, int) or not 0 <= cell < len(names):
        raise InputError(f"{quote(cell)} is none of the {len(names)} class numbers. Correct it.")
    return names[cell]


def _of_rows(path: Path, rows: list[Mapping[str, Any]]) -> Table:
    def checked() -> Iterator[tuple[int, Cells]]:
        for number, row in enumerate(rows, 1):
            try:
                yield number, plain(row)
            except InputError as error:
                raise bad_line(path, number, error, "row") from None

    return of_objects(path, checked, "rows", "row")
