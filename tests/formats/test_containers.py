"""Workbooks, Parquet, archives, folders and frames."""

import datetime
import gzip
import io
import zipfile

import datasets
import pandas as pd
import pytest
import xlsxwriter

import tutelage
from tutelage import File, InputError, Project, limits
from tutelage.data.formats import read_table, write_table

TABLE = [["id", "text"], [7, "late again"], ["007", "=1+1"]]
ROWS = [{"id": 7, "text": "late again"}, {"id": "007", "text": "=1+1"}]


def workbook(path, sheets, then=None):
    with xlsxwriter.Workbook(path, {"strings_to_formulas": False, "default_date_format": "dd.mm.yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
        if then:
            then(sheet)
    return path


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def test_a_workbook_with_a_title_a_margin_and_other_sheets(tmp_path):
    rows = [[None, "Tickets of May"], [], *([None, *row] for row in TABLE)]
    table = read_table(
        workbook(tmp_path / "in.xlsx", {"About": [["Made in May"], ["Ask support"]], "Data": rows, "Empty": []})
    )
    assert (table.rows, [record.line for record in table.scan()]) == (ROWS, [4, 5])
    assert "left out 'About'" in table.notes[0]


def test_two_likely_sheets_need_a_choice_and_both_can_be_added(tmp_path):
    path = workbook(tmp_path / "in.xlsx", {"May": TABLE, "June": [["text"], ["other"]]})
    with pytest.raises(InputError, match=r"sheet=.* one of 'May', 'June'"):
        read_table(path)
    with pytest.raises(InputError, match="no sheet 'July'"):
        read_table(File(path, sheet="July"))
    with Project.create(tmp_path / "p", [File(path, sheet="may"), File(path, sheet=2)]) as project:
        assert list(project.texts().values()) == ["late again", "=1+1", "other"]


def test_an_error_cell_is_reported(tmp_path):
    path = workbook(
        tmp_path / "in.xlsx", {"Data": TABLE}, lambda sheet: sheet.write_formula(1, 1, "=-good", None, "#NAME?")
    )
    assert "1 cell with an error" in read_table(path).notes[0]


def test_ods(tmp_path):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = "".join(f"<table:table-row>{cell.format(a)}{cell.format(b)}</table:table-row>" for a, b in TABLE)
    content = f'<office:document-content><office:body><office:spreadsheet><table:table table:name="A">{rows}'
    content += "</table:table></office:spreadsheet></office:body></office:document-content>"
    members = {"mimetype": "application/vnd.oasis.opendocument.spreadsheet", "META-INF/manifest.xml": "<a/>"}
    table = read_table(zipped(tmp_path / "in.ods", members | {"content.xml": content}))
    assert [row["text"] for row in table.rows] == ["late again", "=1+1"]


def test_dates_and_long_ids_come_back_as_they_were(tmp_path):
    day, moment = datetime.date(2026, 1, 5), datetime.datetime(2026, 1, 5, 9, 30)
    path = workbook(
        tmp_path / "in.xlsx", {"A": [["text", "day", "at", "looks"], ["hi there", day, moment, "2026-01-05"]]}
    )
    with Project.create(tmp_path / "p", path) as project:
        project.export(tmp_path / "out.parquet")
        project.export(tmp_path / "out.xlsx")
    assert pd.read_parquet(tmp_path / "out.parquet").iloc[0].tolist() == ["hi there", day, moment, "2026-01-05"]
    assert pd.read_excel(tmp_path / "out.xlsx", engine="calamine").iloc[0].tolist()[2:] == [moment, "2026-01-05"]
    write_table(tmp_path / "id.xlsx", ["id"], [{"id": 1234567890123456789}])
    assert read_table(tmp_path / "id.xlsx").rows == [{"id": "1234567890123456789"}]


def test_excel_gets_no_formula_and_no_cut_text(tmp_path):
    write_table(tmp_path / "out.xlsx", ["=head"], [{"=head": "=1+1"}])
    assert b"<f>" not in zipfile.ZipFile(tmp_path / "out.xlsx").read("xl/worksheets/sheet1.xml")
    with pytest.raises(InputError, match="32,767 characters"):
        write_table(tmp_path / "out.xlsx", ["text"], [{"text": "🙂" * 20_000}])
    with pytest.raises(InputError, match="escape codes"):
        write_table(tmp_path / "out.xlsx", ["text"], [{"text": "_x0041_x0042_"}])
    assert read_table(File(tmp_path / "out.xlsx", header=1)).rows == [{"=head": "=1+1"}]


def test_a_mixed_column_in_parquet_is_text(tmp_path):
    assert "'id'" in write_table(tmp_path / "out.parquet", ["id", "text"], ROWS)[0]
    assert [row["id"] for row in read_table(tmp_path / "out.parquet").rows] == ["7", "007"]


def test_frames(tmp_path):
    frame = pd.DataFrame(
        {"body": ["late again", None, "too slow"], "label": pd.array([1, None, 0], "Int64"), "at": pd.NaT, "x": 0.5},
        pd.Index(["a", "b", "c"], name="ticket"),
    )
    frame.to_parquet(tmp_path / "in.parquet")
    for number, source in enumerate([frame, tmp_path / "in.parquet"]):
        assert read_table(source).rows[1] == {"ticket": "b", "body": None, "label": None, "at": None, "x": 0.5}
        with Project.create(tmp_path / f"p{number}", source, encoder="none") as project:
            assert project.answers() == {1: {"label": "1"}, 2: {"label": "0"}}
            model = project.train(model="fast")
    assert model.predict(frame)[::2] == ["1", "0"]
    assert tutelage.evaluate(model, frame)["label"]["accuracy"] == 1
    assert sorted(tutelage.ActiveLearner(frame, ["a", "b"], encoder="none").query(3)) == [0, 2]


def test_a_data_set_has_its_class_names_and_hidden_labels(tmp_path):
    features = datasets.Features(
        text=datasets.Value("string"), label=datasets.ClassLabel(names=["neg", "pos", "mixed"])
    )
    data = datasets.Dataset.from_dict({"text": ["good", "bad", "unknown"], "label": [1, 0, -1]}, features)
    data.to_parquet(tmp_path / "in.parquet")
    for number, source in enumerate([data, data.with_format("numpy"), tmp_path / "in.parquet"]):
        with Project.create(tmp_path / f"p{number}", source) as project:
            assert project.answers() == {1: {"label": "pos"}, 2: {"label": "neg"}}
            assert project.questions["label"]["labels"] == ["neg", "pos", "mixed"]
    with pytest.raises(InputError, match="splits 'train'"):
        read_table(datasets.DatasetDict(train=data))


FILES = {
    "neg/1.txt": "tr\xe8s mal\n".encode("cp1252"),
    "pos/2.txt": b"two\nlines",
    "3.txt": b"open",
    "a.png": b"\0",
    ".DS_Store": b"",
}


@pytest.mark.parametrize("packed", [False, True])
def test_a_folder_of_texts(tmp_path, packed):
    for name, content in FILES.items():
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_bytes(content)
    members = {f"in/{name}": content for name, content in FILES.items()}
    table = read_table(zipped(tmp_path / "in.zip", members) if packed else tmp_path / "in")
    assert [tuple(row.values()) for row in table.rows] == [
        ("3.txt", "open", ""),
        ("neg/1.txt", "très mal", "neg"),
        ("pos/2.txt", "two\nlines", "pos"),
    ]
    assert "'a.png'" in table.notes[0] and "1 as Windows-1252" in table.notes[1]


def test_an_archive_of_tables(tmp_path):
    path = zipped(tmp_path / "in.zip", {"a.csv": "text\nhi\n", "__MACOSX/._a.csv": "x"})
    assert read_table(path).rows == [{"text": "hi"}]
    path = zipped(tmp_path / "in.zip", {"a.csv": "text\nhi\n", "b.csv": "text\nho\n"})
    with pytest.raises(InputError, match=r"sheet=.* one of 'a\.csv', 'b\.csv'"):
        read_table(path)
    assert read_table(File(path, sheet="b.csv")).rows == [{"text": "ho"}]


def test_limits(tmp_path, monkeypatch):
    def refusal(name, content):
        (tmp_path / name).write_bytes(content)
        with pytest.raises(InputError) as error:
            Project.create(tmp_path / "p", tmp_path / name)
        return str(error.value)

    many = b"text,label\n" + b"".join(b"text %d,label %d\n" % (at, at) for at in range(1001))
    assert "at most 1,000 labels" in refusal("in.csv", many)
    assert "over 20,000 columns" in refusal("in.csv", b"text" + b",a" * 20_000 + b"\nhi\n")
    assert "over 5,000,000 characters" in refusal("in.txt", b"a" * 5_000_001)
    assert "a line of over 32 MB" in refusal("in.csv.gz", gzip.compress(b"a" * 40_000_000, 1))
    far = io.BytesIO()
    workbook(far, {"A": TABLE}, lambda sheet: sheet.write(1_000_000, 16_000, "stray"))
    assert "stray cell" in refusal("in.xlsx", far.getvalue())
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 2_000_000)
    assert "unpacks to over 2 MB" in refusal("in.csv.gz", gzip.compress(b"a\n" * 2_000_000))
    assert "unpacks to over" in refusal("in.zip", zipped(tmp_path / "z", {"a.csv": "a\n" * 2_000_000}).read_bytes())
    monkeypatch.setattr(limits, "JSON_VALUE_CHARACTERS", 1_000_000)
    assert "one value of over" in refusal("in.json", b'{"text": [' + b'"a",' * 1_000_000)


def test_simulate_takes_a_frame_and_a_plan_names_a_sheet(tmp_path):
    rows = [["text", "label"], *([f"{word} thing {at}", word] for at in range(15) for word in ("good", "bad"))]
    workbook(tmp_path / "in.xlsx", {"one": TABLE, "two": rows})
    (tmp_path / "plan.toml").write_text('[[data]]\ntrain = { path = "in.xlsx", sheet = "two" }')
    settings = {"models": ["svm"], "runs": 1, "initial": 10, "budget": 10, "start": "balanced"}
    for data in (tmp_path / "plan.toml", pd.DataFrame(rows[1:], columns=rows[0])):
        assert tutelage.simulate(data, output=tmp_path / "out", **settings)[0]["final"]["mean"] == 1
    (tmp_path / "plan.toml").write_text('[[data]]\ntrain = { path = "in.xlsx", page = "two" }')
    with pytest.raises(InputError, match="page"):
        tutelage.simulate(tmp_path / "plan.toml", **settings)
