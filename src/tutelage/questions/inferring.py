"""The question that a column of answers appears to answer."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from tutelage import limits
from tutelage.errors import InputError, quote
from tutelage.questions.base import Question
from tutelage.questions.cells import (
    as_label,
    cell_text,
    label_key,
    marks_missing,
    read_either_way,
    read_number,
    split_labels,
    tidy,
)
from tutelage.questions.labels import Choice, Multi
from tutelage.questions.rating import Rating


def infer(
    name: str,
    cells: Sequence[object],
    counts: Sequence[int] | None = None,
    recorded: Mapping[str, Any] | None = None,
    *,
    pad: bool = False,
) -> Question:
    """No cell is blank. `recorded` is what the file knows of the question. `pad` gives a lone label an opposite."""
    counts, recorded = counts or [1] * len(cells), recorded or {}
    for cell in cells:
        if any(isinstance(part, list | dict) for part in (cell if isinstance(cell, list) else [cell])):
            raise InputError(f"{quote(cell)} is a span or an object, not a label. Rename that column, or remove it.")
    listed = recorded.get("labels")
    known = {label_key(str(label)): str(label) for label in (listed if isinstance(listed, list) else ())}
    numbers = [] if known else _numbers(name, cells)
    values = {number for number in numbers if number is not None}
    # A stray word must not turn every number into a label. Reading the column as ratings will point to it.
    given = [(count, own) for cell, count, own in zip(cells, counts, numbers, strict=False) if not marks_missing(cell)]
    mostly = sum(-count if own is None else count for count, own in given) > 0
    if recorded.get("kind") == Rating.kind or (mostly and not all(float(value).is_integer() for value in values)):
        return _rating(name, values, recorded)
    lists = [[own] if label_key(own := as_label(cell, known)) in known else split_labels(cell) for cell in cells]
    several = recorded.get("kind") == Multi.kind or any(
        labels not in ([cell_text(cell)], [as_label(cell, known)]) and not (isinstance(cell, list) and len(cell) == 1)
        for cell, labels in zip(cells, lists, strict=True)
    )
    joined = {label for labels in lists for label in labels if "," in label and label_key(label) not in known}
    alone = {label_key(label) for labels in lists for label in labels if label not in joined}
    if joined and all(label_key(piece) in alone for label in joined for piece in label.split(",")):
        lists, several = [[piece.strip() for label in own for piece in label.split(",")] for own in lists], True
    found = _spellings(lists, counts, numeric=bool(numbers) and None not in numbers)
    labels = [*known.values(), *(label for label in found if label_key(label) not in known)]
    if len(labels) > limits.LABELS:
        raise InputError(
            f"It has {len(labels):,} different values, and a question at most {limits.LABELS:,} labels. "
            "Name another column with --target, or rename this one."
        )
    if pad and len(labels) == 1 and not several:
        labels.append(f"not {labels[0]}")
    return (Multi if several else Choice)(name, tuple(labels))


def _numbers(name: str, cells: Sequence[object]) -> list[float | None]:
    """One sure decimal comma shows what the others are."""
    numbers = [read_number(cell) for cell in cells]
    either = [read_either_way(cell) if number is None else None for cell, number in zip(cells, numbers, strict=True)]
    if not any(either) or 2 * sum(a is None and b is None for a, b in zip(numbers, either, strict=True)) > len(cells):
        return numbers
    if not any(number is not None and "," in cell_text(cell) for cell, number in zip(cells, numbers, strict=True)):
        example = next(cell for cell, own in zip(cells, either, strict=True) if own)
        raise InputError(
            f"The comma in {quote(example)} may mark decimals or thousands. Give the scale, as in "
            f"--question {name}=rating:0..5."
        )
    return [own[0] if own else number for number, own in zip(numbers, either, strict=True)]


def _rating(name: str, values: set[float], recorded: Mapping[str, Any]) -> Rating:
    bounds = [tidy(own) for own in (recorded.get("low"), recorded.get("high")) if isinstance(own, int | float)]
    outside = [value for value in values if not bounds or not min(bounds) <= value <= max(bounds)]
    ends = [*bounds, *map(math.floor, outside), *map(math.ceil, outside)] or [0]
    return Rating(name, min(ends), max(*ends, min(ends) + (min(ends) == max(ends))))


def _spellings(lists: list[list[str]], counts: Sequence[int], *, numeric: bool) -> list[str]:
    """The commonest spelling of each label, in order."""
    uses: Counter[str] = Counter()
    for labels, count in zip(lists, counts, strict=True):
        uses.update(dict.fromkeys(labels, count))
    spellings: dict[str, str] = {}
    for label, _ in uses.most_common():
        spellings.setdefault(label_key(label), label)
    labels = list(spellings.values())
    if numeric:  # "1" and "1.0" are one class.
        labels = list({read_number(label): label for label in sorted(labels, key=len, reverse=True)}.values())
    return sorted(labels, key=lambda label: (read_number(label) or 0, label_key(label)))
