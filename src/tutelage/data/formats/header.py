"""Which row of a table names its columns, if any does."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from tutelage.errors import quote
from tutelage.questions.cells import marks_missing, may_mark_missing

Cells = Sequence[str]

_USUAL_NAME = re.compile(
    r"(\w+[_.])?(id|text[eo]?|label|sentence|review|comment|message|tweet|body|content|title|description|question"
    r"|answer|response|feedback|class|category|tag|sentiment|intent|topic|target|rating|score|name|date|timestamp"
    r"|kommentar|kategorie|commentaire|comentario|column)s?(_\w+|\d+)?|\w+ (id|label)|(review|tweet|full) text",
    re.IGNORECASE,
)
_NUMBER_OR_DATE = re.compile(r"[-+]?[.,]?\d[\d.,:/TZ +-]*(e[-+]?\d+)?%?")
_PROMPT = re.compile(r"\?|:$|^(Q?\d+[a-z]?[.):] |Q\d|(please )?(describe|explain|tell us|rate|share|list)\b)", re.I)
_QUESTION_CODE = re.compile(r"(Q|QID|V)\d\w*(\.\w+)*")
_SURVEY_MARK = re.compile(r"""\{["']ImportId["']:.*|Open-Ended Response""", re.DOTALL)  # Qualtrics, SurveyMonkey.
_SENTENCE = re.compile(r"\s\S*[.!?]$|^(\S+\s+){5}")


def usual_names(cells: Cells) -> int:
    """How many of the cells are names that columns often have."""
    return sum(len(cell) < 60 and bool(_USUAL_NAME.fullmatch(cell.strip())) for cell in cells)


def is_prose(cells: Cells) -> bool:
    """Whether the cells look like one sentence, cut at its punctuation."""
    return any(cell.startswith(" ") for cell in cells[1:]) and not usual_names(cells)


def count_titles(rows: Sequence[Cells]) -> int:
    """How many rows stand above the table. None is skipped unless a convincing header follows."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows[:12]]
    names = [usual_names(row) for row in rows[:12]]
    for at in range(1, len(filled)):
        if max(filled[:at]) <= 1 < filled[at]:
            even = all(len(row) == len(rows[at]) for row in rows[at : at + 10]) and at + 1 < len(rows)
            convincing = names[at] > max(names[:at]) or (even and not any(names[:at]) and not is_prose(rows[at]))
        else:  # Such as "Exported, 3 May", or a title above a single column.
            narrower = max(filled[:at]) < filled[at]
            all_names = names[at] == filled[at] and (names[at] > 1 or at <= 3)
            convincing = names[at] > 0 and not any(names[:at]) and (narrower or all_names)
        if convincing and is_header(rows[at], rows[at + 1 : at + 200]) is not False:
            return at
    return 0


def is_header(first: Cells, rest: Sequence[Cells]) -> bool | None:
    """Whether `first` names the columns of `rest`, from the strongest evidence down. None when there is none."""
    if usual_names(first) == len(first):
        return True
    rest = [row for row in rest[:2000] if row != first]  # Joined files repeat their header.
    columns = [(cell.strip(), _values(rest, at)) for at, cell in enumerate(first) if _is_value(cell.strip())]
    # A usual name that comes again below is a value, such as the label "question".
    if any(usual_names([top]) and below[top] < (3 if top in ("id", "text", "label") else 1) for top, below in columns):
        return True
    numeric = [top for top, below in columns if _share(_NUMBER_OR_DATE.fullmatch, below) > 0.9 and top not in below]
    if any(not _NUMBER_OR_DATE.fullmatch(top) for top in numeric):
        return True
    if numeric or any(top in below for top, below in columns):
        return False
    # Where nearly every value comes more than once, a value never seen again is hardly one of them.
    if any(10 * sum(count == 1 for count in below.values()) < below.total() for _, below in columns):
        return True
    if any(_PROMPT.search(top) and _share(_PROMPT.search, below) < 0.3 for top, below in columns):
        return None  # A survey's question, or else a text that happens to ask something.
    return False if any(_SENTENCE.search(top[:1000]) for top, _ in columns) else None


def count_subheaders(header: Cells, rest: Sequence[Cells], *, guess: bool) -> int:
    """How many more header rows follow, as survey tools write them. Without `guess`, only those that say so."""
    marked = [at + 1 for at, row in enumerate(rest[:2]) if any(map(_SURVEY_MARK.fullmatch, row))]
    count = max(marked, default=0)
    while guess and not marked and count < min(2, len(rest) - 1) and _describes(header, rest[count], rest[count + 1 :]):
        count += 1
    return count


def _describes(header: Cells, row: Cells, rest: Sequence[Cells]) -> bool:
    """Whether at least two cells of the row say what their column holds, and none is like the values below it."""
    signs = 0
    for at, (name, cell) in enumerate(zip(header, map(str.strip, row), strict=False)):
        if not _is_value(cell):
            continue
        below = _values(rest[:200], at)
        if cell in below or _NUMBER_OR_DATE.fullmatch(cell):
            return False
        signs += bool(
            re.sub(r"[\W_]", "", cell).casefold() == re.sub(r"[\W_]", "", name).casefold()
            or (_share(_NUMBER_OR_DATE.fullmatch, below) > 0.9 and below.total() > 1)
            or (_QUESTION_CODE.fullmatch(name) and _PROMPT.search(cell) and _share(_PROMPT.search, below) < 0.3)
            or cell in ("Response", "Other (please specify)")
        )
    return signs >= 2 and row != header


def has_row_names(header: Cells, rest: Sequence[Cells]) -> bool:
    """R's write.table starts each row with its name, for which the header has no cell."""
    if not rest or any(len(row) != len(header) + 1 for row in rest):
        return False
    names = {row[0] for row in rest}
    identifiers = all(re.fullmatch(r"[\w.-]*\d[\w.-]*", name) for name in names)
    # Otherwise each row ends in a separator, or has one inside its text.
    return (
        len(names) == len(rest)
        and identifiers
        and any(row[-1].strip() for row in rest)
        and not any(map(is_prose, rest))
    )


def _is_value(cell: str) -> bool:
    return bool(cell) and not marks_missing(cell) and not may_mark_missing(cell.capitalize())


def _values(rows: Sequence[Cells], at: int) -> Counter[str]:
    return Counter(value for row in rows if at < len(row) and (value := row[at].strip()))


def _share(matches: Callable[[str], object], values: Counter[str]) -> float:
    given = {value: count for value, count in values.items() if _is_value(value)}
    return sum(count for value, count in given.items() if matches(value)) / max(sum(given.values()), 1)


def name_columns(header: dict[int, str], notes: list[str]) -> list[str]:
    """A distinct name for each position. A name that the file already uses is never given to another column."""
    taken = set(header.values())
    names: dict[str, None] = {}
    for at, given in header.items():
        name = given
        if not name or name in names:
            name = stem = given or f"column{at + 1}"
            copy = 1
            while name in taken:
                copy += 1
                name = f"{stem}_{copy}"
            taken.add(name)
            reason = f"repeats the name {quote(given)}" if given else "has no name"
            notes.append(f"Column {at + 1} {reason}, so it is called {quote(name)}.")
        names[name] = None
    return list(names)
