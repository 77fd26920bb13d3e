"""No output destroys data."""

import io
import json
import re
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest
import xlsxwriter
from support import many_texts, read_csv, write_csv

from tutelage import InputError, Project
from tutelage.data.formats import read_table
from tutelage.project import exporting

TABLE = "text,city\nthe app crashes,Oslo\nI was charged twice,Rome\n"
OBJECTS = [{"text": "the app crashes", "city": "Oslo"}, {"text": "I was charged twice", "city": "Rome"}]


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file() and "cache" not in path.parts}


def refused(run, command):
    before = contents()
    error = run(command, status=2).err
    assert (contents(), error.count("Error: ")) == (before, 1)
    return error


def workbook(extra=lambda book, sheet: None):
    with xlsxwriter.Workbook(stream := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for number, line in enumerate(TABLE.splitlines()):
            sheet.write_row(number, 0, line.split(","))
        extra(book, sheet)
    return stream.getvalue()


def parquet(**columns):
    pyarrow.parquet.write_table(pyarrow.table({"text": ["the app crashes"], **columns}), stream := io.BytesIO())
    return stream.getvalue()


def write(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)


PLAIN = {
    "a.csv": TABLE,
    "semicolons.csv": TABLE.replace(",", ";"),
    "a.jsonl": "".join(json.dumps(row) + "\n" for row in OBJECTS),
    "a.json": json.dumps(OBJECTS),
    "a.xlsx": workbook(),
    "a.parquet": parquet(city=["Oslo"]),
}
HOLDING_MORE = {
    "titles.csv": "Support tickets of March\n\n" + TABLE,
    "wrapped.json": json.dumps({"exported": "in March", "rows": OBJECTS}),
    "sheets.xlsx": workbook(lambda book, _: book.add_worksheet("notes").write(0, 0, "keep me")),
    "formula.xlsx": workbook(lambda _, sheet: sheet.write_formula(1, 1, '="Os"&"lo"', None, "Oslo")),
    "note.xlsx": workbook(lambda _, sheet: sheet.write_comment(1, 0, "ask again")),
    "colour.xlsx": workbook(lambda book, sheet: sheet.write(1, 1, "Oslo", book.add_format({"bg_color": "red"}))),
    "picture.parquet": parquet(picture=[b"\x89PNG"]),
    "tool.json": json.dumps([{"id": 1, "data": OBJECTS[0], "annotations": [], "drafts": [{"by": 7}]}]),
}


@pytest.mark.parametrize("name", PLAIN)
def test_a_plain_source_takes_its_answers_again_and_again(run, name):
    write(name, PLAIN[name])
    with Project.create("p", name, labels=["bug", "billing"]) as project:
        for label in ("bug", "billing"):
            project.answer(1, {"label": label})
            project.export(name)
            assert read_table(name).rows[0] == OBJECTS[0] | {"label": label}


@pytest.mark.parametrize("name", HOLDING_MORE)
def test_a_source_that_holds_more_than_its_rows_is_kept(run, name):
    write(name, HOLDING_MORE[name])
    run(f"init p {name} --text text")
    run("train train.csv --model svm -o model")
    for command in (f"export p -o {name}", f"predict model {name} -o {name}"):
        assert "would lose" in refused(run, command)


@pytest.mark.parametrize("exported_before", [False, True])
@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text + "a new one,Bern\n",
        lambda text: text.replace("Rome", "Roma"),
        lambda text: "".join(f"{line},x\n" for line in text.splitlines()),
        lambda text: "\n".join(text.splitlines()[:-1]),
        lambda text: "Tickets of March\n\n" + text,
    ],
)
def test_a_source_that_has_changed_is_kept(run, edit, exported_before):
    write("a.csv", TABLE)
    run("init p a.csv")
    if exported_before:
        run("export p -o a.csv")
    write("a.csv", edit(Path("a.csv").read_text()))
    Path("soft.csv").symlink_to("a.csv")
    Path("hard.csv").hardlink_to("a.csv")
    for name in ("a.csv", "p/../a.csv", "soft.csv", "hard.csv"):
        assert "would lose" in refused(run, f"export p -o {name}")


def test_a_source_that_changes_during_the_export_is_kept(run, monkeypatch):
    write("a.csv", TABLE)
    run("init p a.csv")
    rows = exporting.Export._rows

    def rows_after_an_edit(*arguments):
        write("a.csv", TABLE + "a new one,Bern\n")
        return rows(*arguments)

    monkeypatch.setattr(exporting.Export, "_rows", rows_after_an_edit)
    assert "has changed meanwhile" in run("export p -o a.csv", status=2).err
    assert len(read_csv("a.csv")) == 3


def test_predictions_join_their_input_only_in_a_format_that_keeps_its_columns(run):
    run("train train.csv --model svm -o model")
    assert "would lose" in refused(run, "predict model test.csv -o test.csv --format fasttext")
    before = read_csv("test.csv")
    run("predict model test.csv -o test.csv")
    assert [row.items() < after.items() for row, after in zip(before, read_csv("test.csv"), strict=True)] == [True] * 80
    assert "'label_predicted'" in refused(run, "predict model test.csv -o test.csv")


@pytest.mark.parametrize(
    "command",
    [
        "export p -o p/project.db-journal --format csv",
        "export p -o p/models/1/model.json",
        "export p -o p/cache/out.csv",
        "export p -o soft.csv",
        "export p -o hard.csv",
        "export p -o linked/1/model.json",
        "export texts -o letters/a.txt --format csv",
        "predict model test.csv -o p/models/1/model.json",
        "predict model test.csv -o model/model.json",
        "predict model letters -o letters/a.txt --format csv",
        "report p -o train.html",
        "report p -o p/cache/report.html",
        "evaluate model train.csv --report train.html",
        "train p --model svm -o p/models/2",
        "train p --model svm -o train.csv",
        "backup texts -o p/models/2",
        "init p/cache/new train.csv",
        "simulate train.csv -o p",
        "simulate train.csv -o linked",
        "simulate train.csv -o results",
        "simulate data -o results",
        "tune train.csv --model svm -o results",
        "tune p --model svm -o results",
        "tune p --model svm -o p/cache/tuned",
    ],
)
def test_nothing_is_written_over_an_input_or_into_a_project(run, command):
    for folder in ("letters", "results", "data"):
        Path(folder).mkdir()
    write("letters/a.txt", "the app crashes")
    run("init texts letters")
    run("init p train.csv --encoder none")
    run("train train.csv --model svm -o model")
    Path("p/cache").mkdir(exist_ok=True)
    Path("p/models/1").mkdir(parents=True)
    write("p/models/1/model.json", "{}")
    Path("soft.csv").symlink_to("p/project.db")
    Path("hard.csv").hardlink_to("p/project.db")
    Path("linked").symlink_to("p/models")
    for name in ("train.html", "results/summary.csv", "results/trials.csv", "data/train.csv"):
        Path(name).symlink_to(Path("train.csv").absolute())
    assert re.search("would destroy|of the project|is a project|keeps its answers|earlier model", refused(run, command))


def test_other_files_are_replaced_as_ever(run):
    run("init p train.csv")
    for name in ("test.csv", "p/out.csv", "p/out.csv"):
        run(f"export p -o {name}")
        assert len(read_csv(name)) == 220


def test_a_dash_is_standard_output(run):
    write("a.csv", TABLE)
    run("init p a.csv")
    run("train train.csv --model svm -o model")
    exported = run("export p -o -")
    assert (exported.out.splitlines(), exported.err) == (TABLE.splitlines(), "Wrote 2 rows to standard output.\n")
    lines = run("predict model a.csv -o - --format jsonl").out.splitlines()
    assert [json.loads(line)["city"] for line in lines] == ["Oslo", "Rome"]
    with Project("p") as project, redirect_stdout(io.StringIO()) as text:
        assert project.export("-") == 2
    assert (text.getvalue().splitlines(), Path("-").exists()) == (TABLE.splitlines(), False)


@pytest.mark.parametrize("format", ["csv", "xlsx", "parquet"])
def test_a_pipe_takes_any_format_and_may_close_early(run, format):
    run(f"init p {write_csv(Path('many.csv'), ['text'], [[text] for text in many_texts(5000)])}")
    command = [sys.executable, "-m", "tutelage", "export", "p", "-o", "-", "--format", format]
    write(f"piped.{format}", subprocess.run(command, capture_output=True, check=True).stdout)
    assert read_table(f"piped.{format}").size == 5000
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_an_export_during_an_import_counts_the_rows_that_it_wrote(run, monkeypatch):
    run("init p train.csv")
    rows = exporting.Export._rows

    def rows_after_an_import(*arguments):
        with Project("p") as project:
            project.add("test.csv")
        return rows(*arguments)

    monkeypatch.setattr(exporting.Export, "_rows", rows_after_an_import)
    assert ("Wrote 220 rows" in run("export p -o out.csv").err, len(read_csv("out.csv"))) == (True, 220)


def test_an_export_counts_the_unsettled_disagreements(run):
    with Project.create("p", "texts.csv", labels=["a", "b"]) as project:
        for name, labels in (("first", "aaa"), ("second", "abb")):
            for text_id, label in enumerate(labels, 1):
                project.as_annotator(name).answer(text_id, {"label": label})
        assert "2 unsettled disagreements" in run("export p -o out.csv").err
        project.answer_many([2, 3], {"label": "a"}, reason="review")
    assert "disagreement" not in run("export p -o out.csv").err


def test_python_callers_get_the_same_care(run):
    write("a.csv", HOLDING_MORE["titles.csv"])
    with Project.create("p", "a.csv") as project, pytest.raises(InputError, match="titles"):
        project.export("a.csv")
