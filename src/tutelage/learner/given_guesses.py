"""The guesses that a caller gives a library learner."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

from tutelage.errors import InputError, quote
from tutelage.features.guesses import GuessSource
from tutelage.questions import Answer, Question, find

Columns = dict[str, list[Any]]  # By question, a value or None for each text.


def checked_guesses(
    guesses: Any, confidences: Any, questions: Sequence[Question], size: int, validate: Callable[[str, Any], Answer]
) -> dict[str, Columns]:
    """Each is a list, or with several questions a dictionary of lists. NaN, as frames have it, is None."""
    answers = _columns(guesses, "guesses", questions, size, validate)
    sure = _columns(confidences, "guess_confidence", questions, size, lambda _, value: _number(value))
    if unguessed := sure.keys() - answers.keys():
        raise InputError(f"{quote(min(unguessed))} has confidences but no guesses. Give `guesses` too.")
    return {"guesses": answers, "guess_confidence": sure}


def guess_sources(
    texts: Sequence[str], questions: Sequence[Question], checked: Mapping[str, Columns]
) -> list[GuessSource]:
    sources = []
    for name, answers in checked["guesses"].items():
        rows = zip(texts, answers, checked["guess_confidence"].get(name, [None] * len(texts)), strict=True)
        sources.append(GuessSource.of_texts(find(questions, name), "the caller", rows))
    return sources


def _columns(
    given: Any, argument: str, questions: Sequence[Question], size: int, check: Callable[[str, Any], Any]
) -> Columns:
    columns: Columns = {}
    for question, values in (given if isinstance(given, Mapping) else {} if given is None else {None: given}).items():
        name = find(questions, question).name
        if isinstance(values, str) or not isinstance(values, Iterable) or len(values := list(values)) != size:
            raise InputError(f"`{argument}` must have an entry for each of the {size:,} texts. Give None for a gap.")
        columns[name] = [None if _is_gap(value) else check(name, value) for value in values]
    return columns


def _is_gap(value: Any) -> bool:
    return value is None or (isinstance(value, Real) and value != value)


def _number(value: Any) -> float:
    if not isinstance(value, Real):
        raise InputError(f"{quote(value)} is not a confidence. Give a number.")
    return float(value)
