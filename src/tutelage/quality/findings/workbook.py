"""The findings as a workbook: a sheet for each table, and the rows with a 0/1 column for each label."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from tutelage.data.formats.table import Labels, Layout, Outgoing
from tutelage.data.formats.xlsx import write_sheets
from tutelage.files import new_file
from tutelage.progress import Reporter
from tutelage.quality.findings.rows import LabelledRows
from tutelage.reports import findings_words as words

Sheet = tuple[Layout, Iterator[Outgoing]]
_FIGURES = {"share": "estimate", "low": "low", "high": "high", "in the rows": "counted"}
_STANDS_OUT = {1: "higher", -1: "lower", 0: None}


def write_workbook(path: Path, found: dict[str, Any], rows: LabelledRows, reporter: Reporter) -> None:
    questions = found["questions"]
    sheets = {"About": _sheet(["part", "text"], _about(found), text="text")}
    for prefix, key in (("", "shares"), ("Means ", "mean")):
        of_kind = {name: question for name, question in questions.items() if key in question}
        parts = {
            "Shares": [(name, None, question) for name, question in of_kind.items()],
            "By group": [(name, table, None) for name, question in of_kind.items() for table in question["by"]],
            "Over time": [(name, question["over"], None) for name, question in of_kind.items() if question["over"]],
        }
        for title, tables in parts.items():
            if tables:
                sheets[(prefix + title).removesuffix(" Shares").capitalize()] = _figures(tables, key)
    if pairs := found["together"]:
        columns = ["question", "label", "with question", "with label", "rows", "share of the first", "times chance"]
        cells = [
            [
                names[0],
                labels[0],
                names[1],
                labels[1],
                pair["rows"],
                pair["share_of_first"],
                round(pair["times_chance"], 2),
            ]
            for pair in pairs
            for names, labels in [(pair["questions"], pair["labels"])]
        ]
        sheets["Together"] = _sheet(columns, cells, types={"share of the first": "share"})
    quotes = [
        [name, label, quote["text"], words.labelled_by(question, quote)]
        for name, question in questions.items()
        for label, examples in question["quotes"].items()
        for quote in examples
    ]
    if quotes:
        sheets["Quotes"] = _sheet(["question", "label", "text", "labelled by"], quotes, text="text")
    sheets["Rows"] = _rows(rows)
    with new_file(path) as stream:
        for warning in write_sheets(stream, sheets):
            reporter.warn(warning)


def _sheet(columns: list[str], rows: Sequence[Sequence[Any]], **layout: Any) -> Sheet:
    return Layout(columns, **layout), (Outgoing(dict(zip(columns, row, strict=True))) for row in rows)


def _about(found: dict[str, Any]) -> list[list[str]]:
    parts = {"Findings": [found["name"], words.extent(found)], "In brief": words.brief(found)}
    parts |= {"How far this was checked": words.checks(found), "Method": [*words.method(found), words.WORKBOOK]}
    return [[title, sentence] for title, sentences in parts.items() for sentence in sentences]


def _figures(tables: list[tuple[str, Any, Any]], key: str) -> Sheet:
    """A row for each group and label, which is the shape that pivot tables want."""
    rows = []
    for name, table, overall in tables:
        for group in table["groups"] if table else [overall]:
            place = {"column": table["column"], "group": group["group"]} if table else {}
            place |= {"start": group.get("start")} if table and table["period"] else {}
            for label, cell in words.cells(group).items():
                row = {"question": name, **place, "rows": group["rows"]} | ({"label": label} if key == "shares" else {})
                row |= {
                    "mean" if (title, key) == ("share", "mean") else title: cell[of] for title, of in _FIGURES.items()
                }
                rows.append(row | ({"stands out": _STANDS_OUT[cell["stands_out"]]} if table else {}))
    types = {"start": "date"} | dict.fromkeys(_FIGURES, "share" if key == "shares" else "decimal")
    fullest = max(rows, key=len)
    return Layout(list(fullest), types=types), map(Outgoing, rows)


def _rows(rows: LabelledRows) -> Sheet:
    """A label's column is named after its question too, where its own name is taken or would not tell."""
    table, columns = rows.table, list(rows.table.columns)
    marks: list[tuple[list[str], dict[int, int], Any]] = []
    for each in rows.labelled:
        names = list(each.labels)
        while names and (set(names) & set(columns) or (len(rows.labelled) > 1 and names == list(each.labels))):
            names = [f"{each.question.name}: {name}" for name in names]
        columns += names
        marks.append((names, {row: at for at, row in enumerate(each.rows.tolist())}, each.amounts))
    lists = {each.column: each.question for each in rows.labelled} | {
        each.question.name: each.question for each in rows.labelled
    }

    def with_marks() -> Iterator[Outgoing]:
        for row, record in enumerate(table.held):
            cells = record.cells | {
                name: Labels(cell) for name in lists if isinstance(cell := record.cells.get(name), list)
            }
            for names, places, amounts in marks:
                if names and row in places:
                    cells.update(zip(names, amounts[places[row]].astype(int).tolist(), strict=True))
            yield Outgoing(cells)

    return Layout(columns, rows.text_column, predicted=lists, types=table.types), with_marks()
