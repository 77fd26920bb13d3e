"""A small workbook must not fill the memory, whether by a stray cell or by a repeated one."""

import zipfile

import pytest
import xlsxwriter
import xlwt

from tutelage import InputError, limits
from tutelage.data.formats import read_table, sheets

CELL = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
GAP = '<table:table-cell table:number-columns-repeated="16000"/>'
EMPTY_ROWS = f'<table:table-row table:number-rows-repeated="1000000">{GAP}</table:table-row>'
REPEATED = f'<table:table-row table:number-rows-repeated="1000000">{CELL.format("a" * 10_000)}</table:table-row>'
TOO_MUCH = r"over [\d,]+ MB of memory. Delete any stray cell"


@pytest.fixture
def little_memory(monkeypatch):
    monkeypatch.setattr(limits, "WORKBOOK_MEMORY", 120_000_000)


def ods(path, end):
    rows = "".join(f"<table:table-row>{CELL.format(text)}{GAP}</table:table-row>" for text in ("text", "late again"))
    content = f'<office:document-content><office:body><office:spreadsheet><table:table table:name="A">{rows}{end}'
    content += "</table:table></office:spreadsheet></office:body></office:document-content>"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<a/>")
        archive.writestr("content.xml", content)
    return path


def xlsx(path, cells):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for cell in cells:
            sheet.write(*cell)
    return path


def test_empty_rows_at_the_end_cost_nothing(tmp_path, little_memory):
    assert read_table(ods(tmp_path / "in.ods", EMPTY_ROWS)).rows == [{"text": "late again"}]


@pytest.mark.parametrize(
    "end",
    [REPEATED, f"{EMPTY_ROWS}<table:table-row>{GAP}{CELL.format('x')}</table:table-row>"],
    ids=["repeated", "stray"],
)
def test_a_small_ods_that_asks_for_gigabytes(tmp_path, little_memory, end):
    with pytest.raises(InputError, match=TOO_MUCH):
        read_table(ods(tmp_path / "in.ods", end))


def test_one_shared_string_in_many_rows(tmp_path, little_memory):
    text = "a" * 30_000
    with pytest.raises(InputError, match=TOO_MUCH):
        read_table(xlsx(tmp_path / "in.xlsx", ((row, 0, text) for row in range(10_000))))


def test_the_cap_holds_where_the_system_does_not_enforce_it(tmp_path, little_memory, monkeypatch):
    (reader := tmp_path / "reader.py").write_text("import time\nheld = b'a' * 200_000_000\ntime.sleep(60)")
    monkeypatch.setattr(sheets, "_READER", reader)
    with pytest.raises(InputError, match=TOO_MUCH):
        read_table(ods(tmp_path / "in.ods", ""))


def test_the_gap_before_a_stray_cell_is_left_out(tmp_path):
    table = read_table(xlsx(tmp_path / "in.xlsx", [(2, 1, "text"), (3, 1, "late"), (5, 1, "wet"), (4999, 300, "x")]))
    assert [(record.line, *record.cells.values()) for record in table.scan()] == [
        (4, "late", None),
        (5, None, None),
        (6, "wet", None),
        (5000, None, "x"),
    ]
    assert "empty rows 7 to 4,999" in table.notes[0]


def test_xls(tmp_path, little_memory):
    book, path = xlwt.Workbook(), tmp_path / "in.xls"
    sheet = book.add_sheet("A")
    sheet.write(0, 0, "text")
    sheet.write(1, 0, "late again")
    book.save(path)
    assert read_table(path).rows == [{"text": "late again"}]
    sheet.write(65_535, 255, "stray")
    book.save(path)
    with pytest.raises(InputError, match=TOO_MUCH):
        read_table(path)
    path.write_bytes(path.read_bytes()[:600])
    with pytest.raises(InputError, match="damaged"):
        read_table(path)
