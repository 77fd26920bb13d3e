"""The question that a column of answers appears to answer, and the reasons to doubt it."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tutelage import limits
from tutelage.errors import InputError, listing, quote
from tutelage.machine import shell_word
from tutelage.questions.base import Question
from tutelage.questions.cells import (
    cell_text,
    label_key,
    may_mark_missing,
    read_either_way,
    read_number,
    read_vector,
    split_labels,
    tidy,
    unwrapped,
    value_key,
)
from tutelage.questions.labels import Choice, LabelQuestion, Multi
from tutelage.questions.rating import Rating

# A sign separates labels if this share of the pieces between such signs are labels in their own right.
_SEPARATORS = {
    "\n": 0,
    "\N{FULLWIDTH COMMA}": 0,
    "\N{IDEOGRAPHIC COMMA}": 0,
    "|": 0.5,
    ",": 0.7,
    "\N{ARABIC COMMA}": 0.7,
}
_DOUBTFUL_SEPARATORS = ("/", "#", "+", "&", " and ", " ")  # These are never split unasked.
_MISSING_CODE = re.compile(r"-(9+|[78]{2,}|9+[78])|9{2,}|9+[78]")  # As surveys code "refused" and "does not know".
_NUMBER_LIST = re.compile(r"\d\d?(,\d\d?){2,}")
_OBJECT = re.compile(r"""\{\s*(['"]).*?\1\s*:""")
_CODE = re.compile(r"""\w*[\[{(].*['"\[{(:].*[\]})]|\w*[\[{(]['"].*|.*['"][\]})]""", re.DOTALL)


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
        parts = cell if isinstance(cell, list) else [cell]
        if any(isinstance(part, list | dict) or _OBJECT.match(str(part)) for part in parts):
            raise InputError(f"{quote(cell)} is a span or an object, not a label. Rename that column, or remove it.")
    known = {value_key(label): label for label in recorded_labels(recorded)}
    if any(_NUMBER_LIST.fullmatch(cell_text(cell)) for cell in cells):  # Then 1,2 is a list as well.
        cells = [re.sub(r"(?<=\d),(?=\d)", ";", cell) if isinstance(cell, str) else cell for cell in cells]
    numbers = [] if known or recorded.get("kind") == Multi.kind else _numbers(name, cells)
    values = {number for number in numbers if number is not None}
    # A stray word must not turn every number into a label. Reading the column as ratings will point to it.
    balance = sum(
        -count if number is None else count
        for cell, count, number in zip(cells, counts, numbers, strict=False)
        if not may_mark_missing(cell_text(cell))
    )
    if recorded.get("kind") == Rating.kind or (balance > 0 and any(value % 1 for value in values)):
        return _rating(name, values, recorded)
    if not known and (by_position := _of_vectors(name, cells)):
        return by_position
    lists = _lists(cells, known)
    several = recorded.get("kind") == Multi.kind or any(
        len(labels) != 1 if isinstance(cell, list) else labels != [cell_text(cell)]
        for cell, labels in zip(cells, lists, strict=True)
    )
    labels = [
        *recorded_labels(recorded),
        *(label for label in _spellings(lists, counts) if value_key(label) not in known),
    ]
    if len(labels) > limits.LABELS:
        raise InputError(
            f"It has {len(labels):,} different values, and a question at most {limits.LABELS:,} labels. "
            "Name another column with --target, or rename this one."
        )
    if pad and len(labels) == 1 and not several:
        labels.append(f"not {labels[0]}")
    return (Multi if several else Choice)(name, tuple(labels))


def recorded_labels(recorded: Mapping[str, Any]) -> list[str]:
    listed = recorded.get("labels")
    return list({label_key(str(label)): str(label) for label in listed}.values()) if isinstance(listed, list) else []


def _of_vectors(name: str, cells: Sequence[object]) -> Question | None:
    """If every cell has a 0 or a 1 for each label."""
    lists = [split_labels(cell) for cell in cells]
    if len(sizes := set(map(len, lists))) != 1 or (size := sizes.pop()) < 2:
        return None
    if all(vectors := [read_vector(cell) or [] for cell in cells]):
        kind = Choice if all(sum(vector) == 1 for vector in vectors) else Multi
        return kind(name, tuple(f"{name}_{position + 1}" for position in range(size)))
    numbers = [read_number(value) for values in lists for value in values]
    if None not in numbers and any(number and number % 1 for number in numbers):
        raise InputError(
            f"{quote(cells[0])} is a list of scores, not of labels. Round them to 0 and 1, or name the labels."
        )
    return None


def _lists(cells: Sequence[object], known: Mapping[str, str]) -> list[list[str]]:
    """The labels of each cell. What the other cells hold shows whether a sign is part of a name."""
    texts = [cell_text(cell) for cell in cells]
    if not known and all(text.startswith(("[", "{", "(")) and unwrapped(text) != text for text in texts):
        lists = [split_labels(cell) for cell in cells]
        return [[unwrapped(text)] if labels == [text] else labels for text, labels in zip(texts, lists, strict=True)]
    lists = [
        [text] if value_key(text) in known else split_labels(cell) for cell, text in zip(cells, texts, strict=True)
    ]
    for sign, share in _SEPARATORS.items():
        joined = _joined({label for labels in lists for label in labels}, sign)
        joined = {label: pieces for label, pieces in joined.items() if value_key(label) not in known}
        stands = {value_key(piece): stands for pieces in joined.values() for piece, stands in pieces.items()}
        if joined and sum(stands.values()) >= share * len(stands):
            lists = [[piece for label in labels for piece in joined.get(label, [label])] for labels in lists]
    return lists


def _joined(labels: set[str], sign: str) -> dict[str, dict[str, bool]]:
    """The labels that hold the sign, with their pieces and whether each is a label in its own right.

    A piece is one if it also comes alone, or in several positions. A level of a hierarchy keeps its position.
    """
    split = {
        label: [piece.strip(" \r'\"") for piece in label.split(sign) if piece.strip()]
        for label in labels
        if sign in label and read_number(label) is None
    }
    places = {(value_key(piece), at) for pieces in split.values() for at, piece in enumerate(pieces)}
    positions = Counter(key for key, _ in places)
    alone = {value_key(label) for label in labels - split.keys()} | {key for key in positions if positions[key] > 1}
    return {label: {piece: value_key(piece) in alone for piece in pieces} for label, pieces in split.items() if pieces}


def _numbers(name: str, cells: Sequence[object]) -> list[float | None]:
    """One sure decimal comma shows what the others are."""
    numbers = [read_number(cell) for cell in cells]
    either = [read_either_way(cell) if number is None else None for cell, number in zip(cells, numbers, strict=True)]
    if not any(either) or 2 * sum(a is None and b is None for a, b in zip(numbers, either, strict=True)) > len(cells):
        return numbers
    if not any(number is not None and "," in cell_text(cell) for cell, number in zip(cells, numbers, strict=True)):
        example = next(cell for cell, readings in zip(cells, either, strict=True) if readings)
        raise InputError(
            f"The comma in {quote(example)} may mark decimals or thousands. Give the scale, as in "
            f"--question {name}=rating:0..5."
        )
    return [readings[0] if readings else number for number, readings in zip(numbers, either, strict=True)]


def _rating(name: str, values: set[float], recorded: Mapping[str, Any]) -> Rating:
    bounds = [tidy(end) for end in (recorded.get("low"), recorded.get("high")) if isinstance(end, int | float)]
    outside = [value for value in values if not bounds or not min(bounds) <= value <= max(bounds)]
    ends = [*bounds, *map(math.floor, outside), *map(math.ceil, outside)] or [0]
    return Rating(name, min(ends), max(*ends, min(ends) + (min(ends) == max(ends))))


def _spellings(lists: list[list[str]], counts: Sequence[int]) -> list[str]:
    """The commonest spelling of each label, or the shortest of a number, in order."""
    uses: Counter[str] = Counter()
    for labels, count in zip(lists, counts, strict=True):
        uses.update(dict.fromkeys(labels, count))
    spellings: dict[str, str] = {}
    for label in sorted(uses, key=lambda label: (0 if read_number(label) is None else len(label), -uses[label])):
        spellings.setdefault(value_key(label), label)
    return sorted(spellings.values(), key=lambda label: (read_number(label) or 0, label_key(label)))


def doubts(question: Question, cells: Sequence[object], counts: Sequence[int]) -> Iterator[str]:
    """Warnings about a question that was inferred from these cells. Each names the way out."""
    name, texts = question.name, [cell_text(cell) for cell in cells]
    values = question.labels if isinstance(question, LabelQuestion) else texts
    numbers = sorted({number for number in map(read_number, values) if number is not None})
    marks = [value for value in values if question.has_label(value) and may_mark_missing(value)]
    if codes := [number for number in numbers if _MISSING_CODE.fullmatch(str(number))]:
        others = [abs(number) for number in numbers if number not in codes]
        marks += [str(code) for code in codes if abs(code) > 2 * max(others, default=0)]
    if marks:
        way_out = f"If it means unanswered, give --missing={shell_word(marks[0])}."
        yield f"In {quote(name)}, {listing(marks)} was read as an answer. {way_out}"
    if isinstance(question, LabelQuestion):
        yield from _doubts_of_labels(question, cells, sum(counts))
        return
    if not marks and len(numbers) > 3 and (top := numbers[-1]) > 3 * max(map(abs, numbers[:-1])):
        rows = sum(count for cell, count in zip(cells, counts, strict=True) if read_number(cell) == top)
        if rows == 1:
            yield f"In {quote(name)}, {top} lies far above all others. If it is a total, give --missing={top}."
    pairs = [text for text in texts if "," in text]
    if not all(pair.endswith(",5") for pair in pairs) and set(",".join(pairs).split(",")) <= set(texts):
        yield f"{quote(pairs[0])} was read as one number. If it is two labels, give --question {name}=multi:1,2,3."


def _doubts_of_labels(question: LabelQuestion, cells: Sequence[object], rows: int) -> Iterator[str]:
    name, labels = question.name, question.labels
    alike: dict[str, list[str]] = {}
    for label in labels:
        alike.setdefault(label_key(label).strip(".,:'\" "), []).append(label)
    for spellings in alike.values():
        if len(spellings) > 1:
            yield f"{listing(spellings)} were read as different labels. If they are one, spell them alike."
    joined = [
        label
        for sign in (*_SEPARATORS, *_DOUBTFUL_SEPARATORS)
        for label, pieces in _joined(set(labels), sign).items()
        if len(pieces) > 1 and (sign == "|" or (any if sign in _SEPARATORS else all)(pieces.values()))
    ]
    lists = [split_labels(cell) for cell in cells if not question.vector_in(cell) or question.has_label("0")]
    bit_strings = len(set(map(len, labels))) == 1 and all(map(read_vector, labels))
    suspects = {
        "several labels in one": sorted(joined),
        "a list or an object that could not be read": [label for label in labels if _CODE.fullmatch(label)],
        "a count, a vote or a mark for each position": labels
        if bit_strings
        else [values for values in lists if len(set(values)) < len(values)],
    }
    for look, found in suspects.items():
        if found:
            way_out = f"If so, list the labels with --question {name}=multi:a,b,c."
            yield f"In {quote(name)}, {quote(found[0])} looks like {look}. {way_out}"
    for text in map(cell_text, cells):  # These commas are split without evidence.
        pieces = re.split("[\N{FULLWIDTH COMMA}\N{IDEOGRAPHIC COMMA}]", text)
        if (
            len(pieces) > 1
            and isinstance(question, Multi)
            and not question.has_label(text)
            and len(cells) < len(labels)
        ):
            yield f"{quote(text)} was read as several labels. If it is one, give --question {name}=choice:a,b,c."
            break
    if len(labels) >= 20 and len(labels) > 0.9 * rows and isinstance(question, Choice):
        yield (
            f"Nearly every row has another value in {quote(name)}, unlike labels. Name the column of answers with "
            f"--target, or give a scale as in --question {name}=rating:0..5."
        )
