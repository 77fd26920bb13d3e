import gzip
from pathlib import Path

import pytest

from tutelage.errors import InputError
from tutelage.formats import Table, bare_name, read_table


@pytest.fixture
def read(tmp_path):
    def read(content: str | bytes, name: str = "in.csv") -> Table:
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path)

    return read


def cells(table: Table) -> list[list[str]]:
    return [table.columns, *([row[column] for column in table.columns] for row in table.rows)]


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "mac_roman"]
)
def test_encodings(read, encoding):
    table = read("text\ncafé\n".encode(encoding))
    assert table.rows == [{"text": "café"}]
    assert bool(table.notes) != encoding.startswith("utf-8")


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "Er sagte „Gruß“ und zahlte 5 € für Äpfel"),
        ("cp1252", "It’s “fine” – José met Søren and Zoë in São Paulo"),
        ("cp1252", "£££ well………"),
        ("cp1250", "Zażółć gęślą jaźń. Przesyłka nie dotarła"),
        ("cp1250", "Příliš žluťoučký kůň úpěl ďábelské ódy"),
        ("cp1254", "Siparişim hâlâ gelmedi. Çok kızgınım ve değişim istiyorum"),  # noqa: RUF001
        ("cp1251", "Мой заказ до сих пор не пришёл. Пожалуйста верните деньги на карту"),
        ("cp1253", "Η παραγγελία μου δεν έχει φτάσει ακόμη και θέλω τα χρήματά μου πίσω"),  # noqa: RUF001
        ("cp932", "注文した商品がまだ届いていません。返金をお願いします。"),
        ("gbk", "我的订单还没有到。请把钱退回到我的银行卡上。我们已经等了一个月。"),
        ("cp949", "주문한 상품이 아직 도착하지 않았습니다. 환불을 부탁드립니다."),
    ],
)
def test_legacy_encodings(read, encoding, text):
    table = read(f"text\n{text}\n".encode(encoding))
    assert table.rows == [{"text": text}]
    assert "Not UTF-8" in table.notes[0]


def test_one_bad_byte_does_not_garble_the_rest(read):
    table = read("text\nnaïve 🙂\n".encode() + b"caf\xe9\n")
    assert cells(table) == [["text"], ["naïve 🙂"], ["café"]]
    assert "line 3" in table.notes[0]


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ("text,label\nhi,a\n", None),
        ("text,label\r\nhi,a", None),
        ("text,label\rhi,a\r", None),
        ("\n\ntext,label\n\n  \nhi,a\n\n\x1a", None),
        (" text , label \nhi,a\n", None),
        ("text,label,,\nhi,a,,\n", None),
        ("text,label\nhi,a,\n", None),
        (",,\n,text,label\n,hi,a\n", None),
        ("\ufefftext;label\nhi;a", "semicolons"),
        ("text\tlabel\nhi\ta", "tabs"),
        ("text|label\nhi|a", "vertical bars"),
        ("sep=;\ntext;label\nhi;a", "semicolons"),
        ('"text", "label"\n"hi", "a"\n', "spaces"),
        ("```csv\ntext,label\nhi,a\n```\n", "```"),
        ("Tickets of May\n\ntext,label\nhi,a\n", "'Tickets of May'"),
        ("Comments,\n,\ntext,label\nhi,a\n", "1 title row"),
        ("Tickets, May\nExported,2024-06-01\ntext,label\nhi,a\n", "2 title rows"),
        ("Tickets, May\ntext;label\nhi;a\n", "title row"),
    ],
)
def test_dialects_give_the_same_table(read, content, note):
    table = read(content)
    assert cells(table) == [["text", "label"], ["hi", "a"]]
    assert note in " ".join(table.notes) if note else not table.notes


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("id,text\n007,404\n8,NA", [["id", "text"], ["007", "404"], ["8", "NA"]]),
        ("text, label\nhi, a", [["text", "label"], ["hi", " a"]]),
        ("text,label\na\x85b\u2028c,x", [["text", "label"], ["a\x85b\u2028c", "x"]]),
        ("text,label\nhi\n,\n", [["text", "label"], ["hi", ""], ["", ""]]),
        ("text;label\na, b, c;x\nd, e, f;y", [["text", "label"], ["a, b, c", "x"], ["d, e, f", "y"]]),
        ('text,label\n"say \\"hi\\" now",a', [["text", "label"], ['say "hi" now', "a"]]),
        ("text,text,,text_2\na,b,c,d", [["text", "text_3", "column3", "text_2"], ["a", "b", "c", "d"]]),
        (",text\n0,hi\n1,ho", [["column1", "text"], ["0", "hi"], ["1", "ho"]]),
        ("text\nwell, yes\nno,never", [["text"], ["well, yes"], ["no,never"]]),
        ("Complaint\nup 1,000\nno\nyes", [["Complaint"], ["up 1,000"], ["no"], ["yes"]]),
        ("Complaint\nwell, yes\nno, never", [["Complaint"], ["well, yes"], ["no, never"]]),
        ('text\n"a, ""b""\nc"\n"No", he said\n""', [["text"], ['a, "b"\nc'], ['"No", he said'], [""]]),
    ],
)
def test_cells(read, content, expected):
    assert cells(read(content)) == expected


def test_lines_are_where_rows_start(read):
    assert read('sep=,\nReport\ntext,label\n"a\r\nb",x\n\nc,y\n').lines == [4, 7]
    assert read('text\r"a\rb"\r\rc').lines == [2, 5]


@pytest.mark.parametrize("name", ["in.csv", "in.tsv"])
def test_very_long_text(read, name):
    text = "word " * 40_000
    assert read(f'id\ttext\n1\t"{text}"\n', name).rows == [{"id": "1", "text": text}]


@pytest.mark.parametrize("texts", [['"Open', "middle", 'shut"'], ['"Great" film', "b"], ['"Never shut', "b"]])
def test_stray_quotes_in_tsv(read, texts):
    table = read("text\tlabel\n" + "".join(f"{text}\ta\n" for text in texts), "in.tsv")
    assert [row["text"] for row in table.rows] == texts


@pytest.mark.parametrize(
    "content",
    [
        "good,1\nbad,0\n",
        "good,pos\nbad,neg\nfine,pos\n",
        "why,question\nhow,question\nno,other\n",
        "The parcel never came.\nI was charged twice.\n",
        "Where is my parcel?\nCan I pay by card?\n",
        "Well, the parcel never came.\nLate, wet, and broken\nFine\n",
    ],
)
def test_no_header(read, content):
    table = read(content)
    assert table.columns[0] == "column1"
    assert len(table.rows) == content.count("\n")
    assert "not a header" in table.notes[-1]


@pytest.mark.parametrize(
    "content",
    [
        "What did you like most about your stay with us?\nThe pool was warm.\nNothing at all.\n",
        "Please describe the problem in your own words.\nThe pool was cold.\nNo towels.\n",
        "In a few words say what we could do better.,Stars out of five\nMore towels.,4\nNothing.,5\n",
        "message,spam\nWin now,spam\nSee you,ham\n",
        "text,mood\ntext,fine\n",
        "text,2023,2024\nhi,1,2\n",
    ],
)
def test_unusual_headers(read, content):
    assert read(content).columns == content.split("\n")[0].split(",")


def test_plain_lines(read):
    table = read('a, "b"\r\n\r\n  c\u2028d\te\n', "in.txt")
    assert (cells(table), table.lines) == ([["text"], ['a, "b"'], ["  c\u2028d\te"]], [1, 3])
    assert read("\tone\n\ttwo\n", "in.txt").columns == ["text"]
    assert "rename" in read("text,label\nhi,a\n", "in.txt").notes[0]


def test_txt_with_tabs_is_a_table(read):
    assert cells(read('" Good, fun.\t1\nBad.\t0\n', "in.txt"))[1:] == [['" Good, fun.', "1"], ["Bad.", "0"]]
    assert read('text\tlabel\r\n"a\nb"\tx\r\n'.encode("utf-16"), "in.txt").rows == [{"text": "a\nb", "label": "x"}]


@pytest.mark.parametrize("name", ["in.jsonl", "in.NDJSON", "in.json", "in.txt"])
def test_jsonl_keeps_values_and_missing_keys(read, name):
    table = read('{"text":null}\n\n{"text":"NA\u2028\\ud83d\\ude42","n":[1,{"a":NaN}]}\r\n', name)
    assert table.rows == [{"text": None}, {"text": "NA\u2028🙂", "n": [1, {"a": None}]}]
    assert (table.columns, table.lines) == (["text", "n"], [1, 3])


@pytest.mark.parametrize("name", ["in.csv.gz", "in.csv"])
def test_gzip_is_known_by_content(read, name):
    assert read(gzip.compress(b"text\nhi\n", mtime=0), name).rows == read(b"text\nhi\n", name).rows == [{"text": "hi"}]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("in.csv", "\ufeff \n", "empty"),
        ("in.csv", ",,\n,,\n", "empty"),
        ("in.csv", "text,label\n", "no rows"),
        ("in.csv", "text,label\nhi,a\nwell, no,b\n", "line 3: this row has 3 cells"),
        ("in.csv", 'text,label\n"hi,a\nho,b\n', "line 2: .* never closes"),
        ("in.csv", 'text,label\n"hi,a\n"ho",b\n', "line 2: .* on line 3"),
        ("in.csv", "text\nhi".encode("utf-16")[:-1], "line 2: .* cut short"),
        ("in.csv.gz", gzip.compress(b"text\nhi\n", mtime=0)[:-5], "gzip"),
        ("in.csv", b"PK\x03\x04....", "Excel.*Tutelage reads CSV"),
        ("in.csv", b"\x89PNG\r\n\x1a\n\0\0", "not a text file"),
        ("in.parquet", b"PAR1\x15", "Parquet"),
        ("in.docx", "text\nhi", "Tutelage reads CSV"),
        ("in.json", '[{"text": "hi"}]', "Tutelage reads CSV"),
        ("in.jsonl", '[\n{"text": "hi"}]', "one JSON document"),
        ("in.jsonl", "{}\n", "no values"),
        ("in.jsonl", '{"text": "a"}\n{"text": \n', "line 2: this is not valid JSON"),
        ("in.jsonl", '{"text": "a"}\n"b"\n', "line 2: .* not a JSON object"),
        ("in.jsonl", '{"text": "a", "text": "b"}', "line 1: the key 'text' comes twice"),
        ("in.jsonl", '{"text": "\\ud83d"}', "line 1: .*ud83d"),
        pytest.param("in.jsonl", '{"n": ' + "9" * 5000 + "}", "too many digits", id="digits"),
        pytest.param("in.jsonl", '{"n": ' + "[" * 200 + "]" * 200 + "}", "nested", id="deep"),
        pytest.param("in.jsonl", '{"n": ' + "[" * 100_000, "nested", id="deeper"),
    ],
)
def test_refusals(read, name, content, message):
    with pytest.raises(InputError, match=message) as refusal:
        read(content, name)
    assert name in str(refusal.value)


def test_paths_that_are_not_files(tmp_path):
    for path, message in [(tmp_path, "folder"), (tmp_path / "no.csv", "no such"), (tmp_path / ("x" * 999), "Cannot")]:
        with pytest.raises(InputError, match=message):
            read_table(path)


def test_bare_name():
    names = ["a/tickets.csv.gz", "tickets.CSV", "tickets", "v1.2.jsonl"]
    assert [bare_name(Path(name)) for name in names] == ["tickets", "tickets", "tickets", "v1.2"]
