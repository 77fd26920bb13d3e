"""Where questions come from: options, stored definitions, and columns of answers."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from tutelage.errors import InputError, listing, quote
from tutelage.questions.base import Question
from tutelage.questions.cells import label_key, read_number, tidy
from tutelage.questions.labels import Choice, Multi
from tutelage.questions.rating import Rating

DEFAULT_NAME = "label"
_COMMAS, _RARER_COMMAS = "[,\N{FULLWIDTH COMMA}]", "[\N{IDEOGRAPHIC COMMA}\N{ARABIC COMMA}]"
_SPEC_HELP = "Write NAME=choice:a,b,c or NAME=multi:a,b,c or NAME=rating:0..5."


def from_json(name: str, definition: dict[str, Any]) -> Question:
    if definition["kind"] == Rating.kind:
        return Rating(name, tidy(definition["low"]), tidy(definition["high"]))
    return {Choice.kind: Choice, Multi.kind: Multi}[definition["kind"]](name, tuple(definition["labels"]))


def parse_question(spec: str) -> Question:
    """Read `NAME=choice:a,b,c`, `NAME=multi:a,b,c` or `NAME=rating:0..5`."""
    match = re.fullmatch(r"(.+?)=\s*(choice|multi|rating)\s*:(.*)", spec, re.DOTALL)
    if not match:
        raise InputError(f"Cannot read the question {quote(spec)}. {_SPEC_HELP}")
    name, kind, rest = match[1].strip(), match[2], match[3]
    if kind != Rating.kind:
        # The two rarer commas also occur inside labels, so they separate only where no other does.
        labels = re.split(_COMMAS if re.search(_COMMAS, rest) else _RARER_COMMAS, rest)
        return from_json(name, {"kind": kind, "labels": [label.strip() for label in labels]})
    bounds = [read_number(bound) for bound in rest.split("..")]
    if len(bounds) != 2 or None in bounds:
        raise InputError(f"Cannot read the range in {quote(spec)}. Write it as in {name}=rating:0..5.")
    return from_json(name, {"kind": kind, "low": bounds[0], "high": bounds[1]})


def declare(labels: str | Iterable[str | int] | None, questions: str | Iterable[str | Question]) -> list[Question]:
    """The questions that `--labels` and `--question`, or the arguments of those names, describe."""
    specs = [questions] if isinstance(questions, str) else questions or ()
    declared = [spec if isinstance(spec, Question) else parse_question(spec) for spec in specs]
    if isinstance(labels, str):
        declared.insert(0, parse_question(f"{DEFAULT_NAME}=choice:{labels}"))
    elif labels is not None:
        declared.insert(0, Choice(DEFAULT_NAME, tuple(str(label) for label in labels)))
    for name, count in Counter(label_key(question.name) for question in declared).items():
        if count > 1:
            raise InputError(f"The question {quote(name)} is declared twice. Give each question its own name.")
    return declared


def find(questions: Sequence[Question], name: str | None) -> Question:
    """The question of that name, or the only one."""
    for question in questions:
        if question.name == name or (name is None and len(questions) == 1):
            return question
    problem = "There are several questions" if name is None else f"There is no question {quote(name)}"
    raise InputError(f"{problem}. Name one of {listing(question.name for question in questions)}.")
