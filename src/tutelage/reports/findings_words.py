"""Findings in sentences, for a reader who has never seen Tutelage. Each takes what `findings` returns, or a part."""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any

from tutelage.errors import counted

Found = dict[str, Any]

WORKBOOK = (
    "In these sheets, “low” and “high” are the ends of the range. “In the rows” is what the sheet Rows gives, before "
    "any correction. There each label has a column, with 1 where it applies and 0 where it does not."
)
_NAMED = 3  # Labels, differences or changes in one sentence.
_RIGHT = {"choice": "the right label", "multi": "exactly the right labels", "rating": "nearly the right rating"}


def percent(share: float) -> str:
    """A small share has a decimal, and only none and all are 0% and 100%."""
    if 1e-5 < share < 0.0005:
        return "<0.1%"
    if 0.9995 <= share < 1 - 1e-5:
        return ">99.9%"
    return f"{share:.1%}" if 0.0005 <= share < 0.0995 or 0.99 < share < 0.9995 else f"{share:.0%}"


def amount(value: float, question: Found) -> str:
    if question["kind"] != "rating":
        return percent(value)
    span = question["high"] - question["low"]
    return f"{value:,.{3 if span < 1 else 2 if span <= 10 else 1 if span <= 100 else 0}f}"


def interval(cell: Found, question: Found) -> str:
    if cell["low"] is None:
        return ""
    low, high = amount(cell["low"], question), amount(cell["high"], question)
    return f"{low} to {high}" if low.startswith("-") else f"{low.removesuffix('%').replace('<0.1', '0')}–{high}"


def cells(group: Found) -> dict[str, Found]:
    """By label. A rating has only its mean, and a period without rows nothing."""
    return dict(group.get("shares") or ({"mean": group["mean"]} if "mean" in group else {}))


def own_range(cell: Found) -> tuple[float, float]:
    """As it was before it was stretched to the count of the rows. A cell without a range has just its estimate."""
    if cell["low"] is None:
        return cell["estimate"], cell["estimate"]
    if (end := cell["stretched_from"]) is None:
        return cell["low"], cell["high"]
    return (cell["low"], end) if cell["counted"] > end else (end, cell["high"])


def stretched(question: Found) -> str | None:
    """Why some ranges are lopsided, if that would catch the eye."""
    span = question["high"] - question["low"] if question["kind"] == "rating" else 1
    beyond = {
        label: abs(cell["counted"] - cell["stretched_from"]) / span
        for label, cell in cells(question).items()
        if cell["stretched_from"] is not None
    }
    if not beyond or beyond[label := max(beyond, key=beyond.__getitem__)] < 0.005:
        return None
    cell = cells(question)[label]
    return (
        f"A dotted line stretches a range to what the labelled rows give before any correction. For "
        f"{_subject(label, question)} that is {amount(cell['counted'], question)}, which the checks show to be too "
        f"{'high' if cell['counted'] > cell['estimate'] else 'low'}."
    )


def labelled_by(question: Found, quote: Found) -> str | None:
    return None if question["checked"]["state"] == "file" else "a person" if quote["from_people"] else "the model"


def extent(found: Found) -> str:
    days = [f"{day.day} {day:%B %Y}" for day in map(date.fromisoformat, dict.fromkeys(found["dates"] or ()))]
    when = f" from {' to '.join(days)}" if days else ""
    empty = f" Left out: {counted(found['empty'], 'row')} with no text." if found["empty"] else ""
    return f"{counted(found['rows'] - found['empty'], 'text')}{when}.{empty}"


def brief(found: Found) -> list[str]:
    said = {name: list(_brief(question)) for name, question in found["questions"].items()}
    sentences = _named(said) if len(said) > 1 else next(iter(said.values()))
    if pairs := found["together"]:
        (first, second), pair = pair_titles(found, pairs[0]), pairs[0]
        answered = pair["first_from_people"]
        by_people = f" Of those that people labelled, {pair['from_people']:,} of {answered:,} do." if answered else ""
        sentences.append(
            f"Of the texts with “{first}”, {percent(pair['share_of_first'])} also have “{second}”. That is "
            f"{times(pair)} times as many as chance would give.{by_people}"
        )
    return sentences


def times(pair: Found) -> str:
    return f"{pair['times_chance']:,.{int(pair['times_chance'] < 10)}f}"


def pair_titles(found: Found, pair: Found) -> list[str]:
    named = len(found["questions"]) > 1
    return [
        f"{name}: {label}" if named else label for name, label in zip(pair["questions"], pair["labels"], strict=True)
    ]


def checks(found: Found) -> list[str]:
    """What holds alike for all questions is said once."""
    said = {
        name: list(_checks(question, found["rows"] - found["empty"])) for name, question in found["questions"].items()
    }
    common = [sentence for sentence in next(iter(said.values())) if all(sentence in own for own in said.values())]
    rest = {name: [sentence for sentence in own if sentence not in common] for name, own in said.items()}
    return [" ".join(common)] * bool(common) + _named(rest)


def method(found: Found) -> list[str]:
    questions, sentences = found["questions"].values(), ["Every row counts, also where several hold the same text."]
    if any(question["checked"]["state"] == "audited" for question in questions):
        sentences += [
            "People’s answers count as they are, and are taken to be right. For the other texts, the model’s "
            "probabilities are added up and corrected by its mistakes on texts that it had not seen. A group’s "
            "correction is drawn towards that of all texts, the more so the fewer answers it has.",
            "A range is a cautious 95% interval for the true figure in these texts. It is stretched where needed to "
            "include the plain count of the labelled rows. More random checks make it narrower.",
        ]
    if any(question["by"] or question["over"] for question in questions):
        sentences.append(
            "A difference or a change is pointed out only if it is too large to be put down to chance, given how many "
            "were looked at. Smaller ones may be real too."
        )
    return sentences


def _named(said: dict[str, list[str]]) -> list[str]:
    return [f"{name}: {' '.join(sentences)}" for name, sentences in said.items() if sentences]


def _brief(question: Found) -> Iterator[str]:
    if question["kind"] == "rating":
        scale = f"on a scale of {question['low']} to {question['high']}"
        yield f"The mean is {amount(question['mean']['estimate'], question)}, {scale}."
    else:
        shares = [(label, cell["estimate"]) for label, cell in question["shares"].items() if cell["estimate"]][:_NAMED]
        named = _joined([f"“{label}” ({percent(share)})" for label, share in shares])
        yield (
            f"The commonest {'labels are' if len(shares) > 1 else 'label is'} {named}."
            if shares
            else "No label applies."
        )
    for table in question["by"]:
        yield differences(question, table)
    if question["over"]:
        yield changes(question, question["over"])


def peak(periods: list[Found], label: str) -> str | None:
    """The period in which the label is highest, if that stands out."""
    high = [
        (cell["estimate"], period["group"])
        for period in periods
        if (cell := cells(period).get(label)) and cell["stands_out"] > 0
    ]
    return max(high)[1] if high else None


def differences(question: Found, table: Found) -> str:
    if not (named := _standing_out(question, table)):
        return f"By {table['column']}, no group clearly differs from the whole."
    return f"By {table['column']}, {'; '.join(named)}."


def changes(question: Found, table: Found) -> str:
    """Of two labels that exclude each other, one's rise is the other's fall."""
    if len(dated := [group for group in table["groups"] if "start" in group]) < 2:
        return f"All dates fall in one {table['period']}, {dated[0]['group']}, so they show no change."
    moved = table["changes"][: 1 if _is_binary(question) else _NAMED]
    peaks = _standing_out(question, table, without=[change["label"] or "mean" for change in table["changes"]])[:2]
    if not moved:
        return f"Over time, nothing clearly rose or fell{', but ' + '; '.join(peaks) if peaks else ''}."
    before, after = (_stretch(moved[0][end]["periods"]) for end in ("from", "to"))
    named = [
        f"{_subject(change['label'] or 'mean', question)} {'rose' if end > start else 'fell'} from "
        f"{amount(start, question)} to {amount(end, question)}"
        for change in moved
        for start, end in [(change["from"]["estimate"], change["to"]["estimate"])]
    ]
    return f"Between {before} and {after}, {_joined(named)}." + (f" Also, {'; '.join(peaks)}." if peaks else "")


def _standing_out(question: Found, table: Found, without: Sequence[str] = ()) -> list[str]:
    """For each label its largest difference, high ones first."""
    overall = {label: cell["estimate"] for label, cell in cells(question).items()}
    marked = [
        (cell["stands_out"], abs(cell["estimate"] - overall[label]), label, group["group"], cell["estimate"])
        for group in table["groups"]
        for label, cell in cells(group).items()
        if cell["stands_out"] and label not in without
    ]
    named: dict[str, str] = {}
    for _, _, label, group, value in sorted(marked, reverse=True):
        place = f"in {'the week of ' * (table['period'] == 'week')}{group}" if table["period"] else f"in “{group}”"
        figures = f"{amount(value, question)} {place}, against {amount(overall[label], question)} overall"
        named.setdefault(label, f"{_subject(label, question)} is {figures}")
    return list(named.values())[: 1 if _is_binary(question) else _NAMED]


def _is_binary(question: Found) -> bool:
    return question["kind"] == "choice" and len(question["labels"]) == 2


def _subject(label: str, question: Found) -> str:
    return "the mean" if question["kind"] == "rating" else f"“{label}”"


def _stretch(periods: list[str]) -> str:
    first, last = periods[0], periods[-1]
    return first if first == last else f"{first.removesuffix(' ' + last[-4:])}–{last}"


def _joined(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def _checks(question: Found, texts: int) -> Iterator[str]:
    checked, rows = question["checked"], question["rows"]
    state, people = checked["state"], checked["from_people"]
    if state == "file":
        yield (
            f"Nothing was checked. The labels are counted as they stand in the file’s column “{question['column']}”, "
            "with any mistakes in them, so the figures have no ranges."
        )
    elif state == "answered":
        yield f"People labelled {'all ' * (rows > 1)}{counted(rows, 'text')}, so the figures are plain counts."
    else:
        yield f"People labelled {people:,} of the {rows:,} texts, and a model the other {rows - people:,}."
        yield from _model_checks(question, checked)
    if rows < texts:
        yield f"The figures leave out {counted(texts - rows, 'text')} with no answer to this question."


def _model_checks(question: Found, checked: Found) -> Iterator[str]:
    right, goal, exported = _RIGHT[question["kind"]], checked["goal"], checked["exported"]
    certified = goal and goal["met"] and goal["kind"] == "accuracy"
    if certified:
        least = f"{100 * goal['target']:g}%"
        yield f"Random checks show, with 95% confidence, that at least {least} of all texts have {right}."
    if certified and checked["state"] != "audited" and question["kind"] != "rating":
        points = f"{100 - 100 * goal['target']:.3g} points"
        yield f"The figures are plain counts, and a share of all texts is off by {points} at most."
        return
    if checked["state"] != "audited":
        yield {
            "added": "The model has not been checked on the texts that were added last.",
            "unaudited": "Too few random checks tell which mistakes the model makes.",
        }[checked["state"]]
        yield "So the figures are plain counts, with its mistakes in them, and have no ranges."
        return
    sample = f"The model was checked on {checked['audited']:,} texts picked at random"
    if exported and not certified:
        yield f"{sample}, which show that about {percent(exported['estimate'])} of all texts now have {right}."
    elif not certified:
        yield f"{sample}, and gave {right} to about {percent(checked['accuracy']['estimate'])} of them."
    yield "The figures are corrected for the model’s mistakes, and the ranges show how far they may still be off."
    if checked["skipped"]:
        yield f"People skipped {checked['skipped']:,} more of the random texts, which widens the ranges."
    if condition := checked["only_if"]:
        yield (
            f"This was asked only where {condition['question']} is {' or '.join(condition['labels'])}. The ranges do "
            "not allow for the model’s mistakes about that."
        )
