import gzip
import json
from pathlib import Path

import pytest

from tutelage.data.formats import File, Table, bare_name, read_table
from tutelage.errors import InputError


@pytest.fixture
def read(tmp_path):
    def read(content: str | bytes, name: str = "in.csv") -> Table:
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path)

    return read


def lines(table: Table) -> list[int]:
    return [record.line for record in table.scan()]


def cells(table: Table) -> list[list[str]]:
    return [table.columns, *([row[column] for column in table.columns] for row in table.rows)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_encodings(read, encoding):
    table = read("text\ncafé\n".encode(encoding))
    assert table.rows == [{"text": "café"}]
    assert bool(table.notes) != encoding.startswith("utf-8")


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "Er sagte „Gruß“ und zahlte 5 € für Äpfel"),
        ("cp1252", "It’s “fine” – José met Søren and Zoë in São Paulo"),
        ("mac_roman", "Die Lieferung kam später, und die Größe war falsch. Für mich ärgerlich"),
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


def test_the_guess_is_named_with_a_word_from_the_file(read):
    content = "text\n" + "plain words\n" * 100_000 + "Grüße für später\n"
    assert "read as Windows-1252 (as in 'Grüße')" in read(content.encode("cp1252")).notes[0]
    assert read(content).kind == "CSV in UTF-8 (as in 'Grüße')"


def test_a_null_character_does_not_make_another_encoding(read):
    table = read("text\n" + "plain words\n" * 20 + "padded\0\n")
    assert (table.kind, table.notes, table.rows[-1]) == ("CSV in UTF-8", [], {"text": "padded\0"})


def test_bytes_that_are_not_in_the_encoding_name_their_line(tmp_path):
    (tmp_path / "in.csv").write_bytes(b"text\n" + b"plain words\n" * 100_000 + b"caf\xe9 au lait\n")
    with pytest.raises(InputError, match=r"line 100002: this is not utf-8 text.*encoding="):
        read_table(File(tmp_path / "in.csv", encoding="utf-8"))
    with pytest.raises(InputError, match="no encoding 'rot13'"):
        read_table(File(tmp_path / "in.csv", encoding="rot13"))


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
    assert lines(read('sep=,\nReport\ntext,label\n"a\r\nb",x\n\nc,y\n')) == [4, 7]
    assert lines(read('text\r"a\rb"\r\rc')) == [2, 5]


@pytest.mark.parametrize("name", ["in.csv", "in.tsv"])
def test_very_long_text(read, name):
    text = "word " * 40_000
    assert read(f'id\ttext\n1\t"{text}"\n', name).rows == [{"id": "1", "text": text}]


@pytest.mark.parametrize("texts", [['"Open', "middle", 'shut"'], ['"Great" film', "b"], ['"Never shut', "b"]])
def test_stray_quotes_in_tsv(read, texts):
    table = read("text\tlabel\n" + "".join(f"{text}\ta\n" for text in texts), "in.tsv")
    assert [row["text"] for row in table.rows] == texts


@pytest.mark.parametrize(
    ("end", "texts"), [('"Open\ta\nshut"\ta', ['"Open', 'shut"']), ('"a"\ta\n"b""c"\ta', ["a", 'b"c'])]
)
def test_quotes_that_come_only_far_down_a_tsv(read, end, texts):
    table = read("text\tlabel\n" + f"{'word ' * 200}\ta\n" * 2500 + end, "in.tsv")
    assert [row["text"] for row in table.rows[2500:]] == texts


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
    assert (cells(table), lines(table)) == ([["text"], ['a, "b"'], ["  c\u2028d\te"]], [1, 3])
    assert read("\tone\n\ttwo\n", "in.txt").columns == ["text"]
    assert "--from csv" in read("text\nhi, you\n", "in.txt").notes[0]
    assert read("text,label\nhi,a\n", "in.txt").rows == [{"text": "hi", "label": "a"}]


@pytest.mark.parametrize("name", ["in.txt", "in.tsv", "in"])
@pytest.mark.parametrize("separator", [" ", "\t"])
def test_a_table_written_by_r(read, name, separator):
    rows = [['"words"', '"mood"'], ['"1"', '"say \\"hi\\" now"', '"a"'], ['"2"', '"well, no"', '"b"']]
    table = read("".join(separator.join(row) + "\n" for row in rows), name)
    assert [(row["words"], row["mood"]) for row in table.rows] == [('say "hi" now', "a"), ("well, no", "b")]


def test_txt_with_tabs_is_a_table(read):
    assert cells(read('" Good, fun.\t1\nBad.\t0\n', "in.txt"))[1:] == [['" Good, fun.', "1"], ["Bad.", "0"]]
    assert read('text\tlabel\r\n"a\nb"\tx\r\n'.encode("utf-16"), "in.txt").rows == [{"text": "a\nb", "label": "x"}]


@pytest.mark.parametrize("name", ["in.jsonl", "in.NDJSON", "in.json", "in.txt"])
def test_jsonl_keeps_values_and_missing_keys(read, name):
    table = read('{"text":null}\n\n{"text":"NA\u2028\\ud83d\\ude42","n":[1,{"a":NaN}]}\r\n', name)
    assert table.rows == [{"text": None}, {"text": "NA\u2028🙂", "n": [1, {"a": None}]}]
    assert (table.columns, lines(table)) == (["text", "n"], [1, 3])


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
        ("in.csv", 'text,label\n"hi, you,a\nho,b\n', "line 2: .* never closes"),
        ("in.csv", 'label,text\na,hi\nb,"cut sho', "line 3: .* never closes"),
        ("in.csv", 'text,label\n"hi, you,a\n"ho",b\n', "line 2: .* on line 3"),
        ("in.csv", "text\nhi".encode("utf-16")[:-1], "line 2: .* cut short"),
        ("in.csv.gz", gzip.compress(b"text\nhi\n", mtime=0)[:-5], "gzip"),
        ("in.csv", b"PK\x03\x04....", "zip archive, but damaged"),
        ("in.csv", b"\x89PNG\r\n\x1a\n\0\0", "not UTF-8 text"),
        ("in.parquet", b"PAR1\x15", "Parquet"),
        ("in.pdf", "%PDF-1.7", "a PDF document. Tutelage reads CSV"),
        ("in.xls", b"\xd0\xcf\x11\xe0" + bytes(600), "a damaged one, or one with a password"),
        ("in.json", '[{"text": "hi"},\n{"text": "ho', "line 2: this is not valid JSON"),
        ("in.json", '[{"text": "hi"}', "may be cut short"),
        ("in.json", '[{"text": "hi"}, "ho"]', "record 2: 'ho' is unlike the first"),
        ("in.json", "[]", "empty"),
        ("in.json", "[1, 2]", "no texts or objects"),
        ("in.json", '{"train": [{"text": "a"}], "test": [{"text": "b"}]}', "one of 'train', 'test'"),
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


@pytest.mark.parametrize(
    ("line", "text"),
    [
        ('"Great" film,a', '"Great" film'),
        ('"never closed,a', '"never closed'),
        ('"he said "no" twice",a', 'he said "no" twice'),
        ('"well, he said "no" twice","a"', 'well, he said "no" twice'),
    ],
)
def test_stray_quotes_in_csv(read, line, text):
    table = read(f'text,label\n{line}\n"two\nlines",b\nlast,c\n')
    assert cells(table)[1:] == [[text, "a"], ["two\nlines", "b"], ["last", "c"]]
    assert (lines(table), "line 2" in table.notes[0]) == ([2, 3, 5], True)


@pytest.mark.parametrize(
    "content",
    [
        '[{"text": "hi", "n": 1}, {"text": "ho", "n": 2},]',
        '{\n "text": "hi",\n "n": 1\n}\n{\n "text": "ho",\n "n": 2\n}',
        '{"total": 2, "response": {"items": [{"text": "hi", "n": 1}, {"text": "ho", "n": 2}]}}',
        '{"text": ["hi", "ho"], "n": [1, 2]}',
        '{"text": {"0": "hi", "1": "ho"}, "n": {"0": 1, "1": 2}}',
        '{"0": {"text": "hi", "n": 1}, "1": {"text": "ho", "n": 2}}',
        '{"columns": ["text", "n"], "index": [0, 1], "data": [["hi", 1], ["ho", 2]]}',
        '{"schema": {"fields": [{"name": "text"}]}, "data": [{"text": "hi", "n": 1}, {"text": "ho", "n": 2}]}',
        '[["text", "n"], ["hi", 1], ["ho", 2]]',
    ],
)
def test_shapes_of_json(read, content):
    assert [(row["text"], row["n"]) for row in read(content, "in.json").rows] == [("hi", 1), ("ho", 2)]


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ('["hi", "ho"]', ["text"]),
        ('{"text": "hi"}\n{"text": "ho"}', ["text"]),
        ("text;label\nhi;a\nho;b", ["text", "label"]),
        ("text\tlabel\nhi\ta\nho\tb", ["text", "label"]),
        ("Late, wet, and broken.\nFine, thanks.", ["text"]),
        ("Late, and broken.\nFine, thanks.", ["text"]),
        ("[deleted] or so it says\nho", ["text"]),
    ],
)
def test_a_name_that_says_nothing(read, content, columns):
    table = read(content, "in")
    assert (table.columns, table.size) == (columns, 2)


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("text\n\xe9\n".encode("latin-1"), {"encoding": "cp1251"}, [["text"], ["й"]]),
        (b"text~label\na, b~c\n", {"separator": "~"}, [["text", "label"], ["a, b", "c"]]),
        (b"text\nlabel\n", {"header": 0}, [["column1"], ["text"], ["label"]]),
        (b"id,text\nwho,what\nme,this\n", {"header": 2}, [["who", "what"], ["me", "this"]]),
        (b"text,label\n", {"format": "lines"}, [["text"], ["text,label"]]),
    ],
)
def test_options_overrule_guesses(tmp_path, content, options, expected):
    (tmp_path / "in.csv").write_bytes(content)
    assert cells(read_table(File(tmp_path / "in.csv", **options))) == expected


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["in.csv", "in.json", "in.jsonl"])
def test_a_file_longer_than_one_block(read, name, encoding):
    """What makes it special comes only at its end."""
    rows = [{"text": f"row {at}, " + "word " * 60, "n": str(at)} for at in range(8000)] + [
        {"text": "café\nlast", "n": ""}
    ]
    objects = [json.dumps(row, ensure_ascii=False) for row in rows]
    content = {
        "in.csv": "text,n\r\n" + "".join(f'"{row["text"]}",{row["n"]}\r\n' for row in rows) + "\x1a",
        "in.json": f"[{', '.join(objects)}]",
        "in.jsonl": "\n".join(objects),
    }
    assert read(content[name].encode(encoding), name).rows == rows


def test_a_file_that_changes_between_passes_is_refused(read, tmp_path):
    table = read("text\n" + "a long line of text\n" * 60_000)
    (tmp_path / "in.csv").write_text("text\nother\n")
    with pytest.raises(InputError, match="changed while it was read"):
        list(table.scan())
