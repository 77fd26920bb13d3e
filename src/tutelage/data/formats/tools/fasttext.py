"""fastText: one text on each line, with its labels as words that begin with `__label__`."""

import re
from collections.abc import Iterable, Iterator
from typing import TextIO
from urllib.parse import quote, unquote

from tutelage.data.formats.dialects import SingleColumn
from tutelage.data.formats.json_values import of_objects
from tutelage.data.formats.lines import filled_lines
from tutelage.data.formats.table import Cells, Layout, Outgoing, Table, split_lines
from tutelage.data.formats.text import Text
from tutelage.data.formats.tools.common import Losses, labels_of, only_question
from tutelage.questions import DEFAULT_NAME

_TOOL = "fastText"
_PREFIX = "__label__"
_LABEL = re.compile(rf"(?<!\S){_PREFIX}(\S+)\s?")
_AT_AN_END = re.compile(rf'^"?{_PREFIX}\S|\s{_PREFIX}\S+"?\s*$')
_QUOTED_BY_DOCCANO = re.compile(rf'^"{_PREFIX}|^" |^".*__comment__|\A{_PREFIX}.* \r?$', re.MULTILINE)
_ESCAPED = re.compile(r"(?:%[0-9A-F]{2})+")


def recognises(head: str, named_as_table: bool) -> bool:
    """Some lines may be unanswered, but a table's first line would be its header."""
    if _PREFIX not in head:
        return False
    lines = split_lines(head.strip())
    return any(_AT_AN_END.search(line[:2000] + " " + line[-2000:]) for line in (lines[:1] if named_as_table else lines))


def _unquoted_lines(text: Text) -> Iterator[tuple[int, str]]:
    """doccano writes a CSV column: a text with a comma, a quote or a line break is in quotes, with its labels."""
    if _QUOTED_BY_DOCCANO.search(text.head):
        return ((number, line) for number, [line] in SingleColumn(text.lines, ",")() if line.strip())
    return filled_lines(text)


def read(text: Text) -> Table:
    def rows() -> Iterator[tuple[int, Cells]]:
        for number, line in _unquoted_lines(text):
            line, *comments = re.split("[ #]__comment__", line)
            labels = [_ESCAPED.sub(lambda word: unquote(word[0]), word) for word in _LABEL.findall(line)]
            cells = {
                "text": _LABEL.sub("", line).strip(),
                DEFAULT_NAME: labels[0] if len(labels) == 1 else labels or None,
            }
            yield number, cells | ({"comments": comments} if comments else {})

    table = of_objects(text.path, rows, _TOOL)
    table.questions = {DEFAULT_NAME: {}}
    return table


def write(stream: TextIO, layout: Layout, rows: Iterable[Outgoing]) -> list[str]:
    column, question = only_question(layout, _TOOL)
    losses = Losses(_TOOL)
    losses.add_other_questions(layout, column, "are left out")
    losses.add("other columns, annotators, skips, the question's name and unused labels")
    # An underscore for a space could make two labels one.
    words = {
        label: _PREFIX + re.sub(r"[\s%]", lambda sign: quote(sign[0]), label)
        for label in (*question.labels, *question.retired)
    }
    losses.add("spaces in labels (each is written %20)", any(" " in label for label in words))
    for row in rows:
        labels, text = labels_of(row, question), " ".join(row.text.split())
        safe = re.sub("(?<!_)__+(?=(label|comment)__)", "_", text)
        losses.add("rows with no text", not text)
        losses.add("line breaks and repeated spaces", text != row.text)
        losses.add(f"{_PREFIX} inside a text (it loses an underscore)", safe != text)
        losses.add("'no label applies' (it looks unanswered)", labels == [])
        if text:
            stream.write(" ".join([*(words[label] for label in labels or ()), safe]) + "\n")
    return losses.warnings()
