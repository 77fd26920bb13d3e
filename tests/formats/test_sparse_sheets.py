"""A stray cell far from the table must not fill the memory, in any kind of workbook."""

import struct
import zipfile

import pytest
import xlwt

from tutelage import InputError
from tutelage.data.formats import read_table

CELL = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
GAP = '<table:table-cell table:number-columns-repeated="16000"/>'
EMPTY_ROWS = f'<table:table-row table:number-rows-repeated="1000000">{GAP}</table:table-row>'


def zipped(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def ods(path, end):
    rows = "".join(f"<table:table-row>{CELL.format(own)}{GAP}</table:table-row>" for own in ("text", "late again"))
    content = f'<office:document-content><office:body><office:spreadsheet><table:table table:name="A">{rows}{end}'
    content += "</table:table></office:spreadsheet></office:body></office:document-content>"
    members = {"mimetype": "application/vnd.oasis.opendocument.spreadsheet", "META-INF/manifest.xml": "<a/>"}
    return zipped(path, members | {"content.xml": content})


def test_ods(tmp_path):
    assert read_table(ods(tmp_path / "in.ods", EMPTY_ROWS)).rows == [{"text": "late again"}]
    stray = f"{EMPTY_ROWS}<table:table-row>{GAP}{CELL.format('stray')}</table:table-row>"
    filled = EMPTY_ROWS.replace("/>", ' office:value-type="float" office:value="1"/>')
    for end, size in ((stray, "1,000,003 rows and 16,001 columns"), (filled, "1,000,002 rows and 16,000 columns")):
        with pytest.raises(InputError, match=f"{size}. Delete any stray cell"):
            read_table(ods(tmp_path / "in.ods", end))


def test_xls(tmp_path):
    book, path = xlwt.Workbook(), tmp_path / "in.xls"
    sheets = [book.add_sheet(name) for name in "AB"]
    sheets[0].write(0, 0, "text")
    sheets[0].write(1, 0, "late again")
    book.save(path)
    assert read_table(path).rows == [{"text": "late again"}]
    for sheet in sheets:
        sheet.write(65_535, 255, "stray")
    book.save(path)
    with pytest.raises(InputError, match=r"65,536 rows and 256 columns. Delete any stray cell"):
        read_table(path)
    path.write_bytes(path.read_bytes()[:600])
    with pytest.raises(InputError, match="damaged"):
        read_table(path)


def test_xlsb(tmp_path):
    records = b"\x00\x04" + struct.pack("<I", 999_999) + b"\x05\x10" + struct.pack("<IId", 15_999, 0, 1)
    path = zipped(tmp_path / "in.xlsb", {"xl/workbook.bin": "", "xl/worksheets/sheet1.bin": records})
    with pytest.raises(InputError, match="1,000,000 rows and 16,000 columns"):
        read_table(path)
