import gzip

import pytest

from tutelage.data.formats import output_format, read_table, write_table
from tutelage.errors import InputError

ROWS = [{"text": "café, no", "n": None}, {"n": ["é", True], "unlisted": 1}]


def test_csv_cells(tmp_path):
    assert write_table(tmp_path / "out.csv", ["text", "n"], iter(ROWS)) == []
    assert (tmp_path / "out.csv").read_bytes().decode() == 'text,n\r\n"café, no",\r\n,"[""é"", true]"\r\n'


def test_jsonl_tells_null_from_missing(tmp_path):
    write_table(tmp_path / "out.jsonl.gz", ["text", "n"], ROWS)
    written = gzip.decompress((tmp_path / "out.jsonl.gz").read_bytes()).decode()
    assert written == '{"text": "café, no", "n": null}\n{"n": ["é", true]}\n'


def test_jsonl_stays_valid_with_nan(tmp_path):
    assert write_table(tmp_path / "out.jsonl", ["n"], [{"n": float("nan")}])
    assert (tmp_path / "out.jsonl").read_text() == '{"n": null}\n'


@pytest.mark.parametrize("cell", ["=1+1", "+44 20", "-x", "@you", "\tx", "\rx", "-1+2"])
def test_formulas(tmp_path, cell):
    path, rows = tmp_path / "out.csv", [{"text": cell, "n": "-1.5"}]
    [warning] = write_table(path, ["text", "n"], rows)
    assert "1 cell " in warning and "--format excel-csv" in warning
    assert read_table(path).rows == rows
    write_table(path, ["text", "n", "=sum"], rows, "excel-csv")
    assert path.read_bytes().startswith(b"\xef\xbb\xbftext,n,'=sum")
    assert read_table(path).rows == [{"text": "'" + cell, "n": "-1.5", "'=sum": ""}]


@pytest.mark.parametrize("text", ["a\tb\nc", "\ttext\t"])
def test_quoted_tabs_are_not_taken_for_stray_quotes(tmp_path, text):
    rows = [{"text": text, "label": "d"}]
    write_table(tmp_path / "out.tsv", ["text", "label"], rows)
    assert read_table(tmp_path / "out.tsv").rows == rows


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.jsonl.gz", "out.parquet", "out.xlsx"])
def test_a_failed_write_keeps_the_old_file(tmp_path, name):
    (tmp_path / name).write_text("old")
    with pytest.raises(InputError, match="half of a character"):
        write_table(tmp_path / name, ["text"], [{"text": "fine"}, {"text": "\ud83d"}])
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_output_format(tmp_path):
    assert output_format(tmp_path / "a.NDJSON.gz") == "jsonl"
    assert output_format(tmp_path / "a.dat", "tsv") == "tsv"
    for path, name, message in [
        (tmp_path / "a.ods", None, ".xlsx"),
        (tmp_path / "a.xlsx.gz", None, "compressed already"),
        (tmp_path / "a.txt", None, "format="),
        (tmp_path / "a.csv", "xml", "no format 'xml'"),
        (tmp_path, "csv", "is a folder"),
        (tmp_path / "no" / "a.csv", None, "does not exist"),
    ]:
        with pytest.raises(InputError, match=message):
            output_format(path, name)
