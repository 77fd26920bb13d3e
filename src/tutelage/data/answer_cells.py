"""The answers in one column of a table."""

import json
from collections.abc import Callable, Collection
from functools import lru_cache

from tutelage.data.formats import Table
from tutelage.errors import InputError, listing, quote
from tutelage.progress import Reporter
from tutelage.questions import Answer, LabelQuestion, Question
from tutelage.questions.cells import cell_text, marks_missing, may_mark_missing, value_key, without

CellKey = str | bytes

_MOST_REMEMBERED = 50_000


def cell_key(cell: object) -> CellKey:
    """A column has few distinct cells, so each is read once. Lists have no hash, and 1 must differ from true."""
    return cell if isinstance(cell, str) else json.dumps(cell).encode()


def cell_of(key: CellKey) -> object:
    return key if isinstance(key, str) else json.loads(key)


def missing_test(missing: Collection[str], is_label: Callable[[str], bool]) -> Callable[[str], bool]:
    """Tells whether a value means "unanswered". A label never does."""
    named = set(map(value_key, missing))
    return lambda text: (marks_missing(text) or value_key(text) in named) and not is_label(text)


class AnswerReader:
    """Reads cells as answers to a question, and reports whatever it did not take literally."""

    def __init__(self, table: Table, question: Question, missing: Collection[str]) -> None:
        self._table, self._question = table, question
        self._is_missing = missing_test(missing, question.has_label)
        self._named = set(map(value_key, missing))
        self._marks: dict[str, None] = {}
        self._vector: object = None
        self._read_once = lru_cache(_MOST_REMEMBERED)(self._read)

    def __call__(self, line: int, cell: object) -> Answer | None:
        try:
            return None if cell is None else self._read_once(cell_key(cell))
        except InputError as error:
            raise self._table.problem(line, f"{error} If it means unanswered, name it with --missing.") from None

    def _read(self, key: CellKey) -> Answer | None:
        question, cell = self._question, cell_of(key)
        if not question.has_label(cell_text(cell)) and (cell := without(cell, self._is_mark)) is None:
            return None
        if self._vector is None and isinstance(question, LabelQuestion) and question.vector_in(cell):
            self._vector = cell
        return question.read_cell(cell)

    def _is_mark(self, text: str) -> bool:
        if found := self._is_missing(text) or (may_mark_missing(text) and not self._question.has_label(text)):
            self._marks[text] = None
        return found

    def report(self, reporter: Reporter) -> None:
        question, name = self._question, quote(self._question.name)
        if unasked := [mark for mark in self._marks if value_key(mark) not in self._named]:
            way_out = " If it is a label, list it with --question." if isinstance(question, LabelQuestion) else ""
            reporter.warn(f"In {name}, {listing(unasked)} was read as unanswered.{way_out} --missing names others.")
        if named := [mark for mark in self._marks if mark not in unasked]:
            reporter.note(f"In {name}, {listing(named)} was read as unanswered, as --missing says.")
        if self._vector is not None and isinstance(question, LabelQuestion):
            reporter.warn(
                f"In {name}, cells such as {quote(self._vector)} were read by position, as {listing(question.labels)}. "
                f"To name the positions, give --question {question.name}={question.kind}:a,b,c."
            )
