import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tutelage.data.formats import File, Response, read_table, write_records, write_table
from tutelage.data.formats.table import Layout, Outgoing
from tutelage.data.text_table import read_text_table
from tutelage.errors import InputError
from tutelage.progress import Reporter
from tutelage.questions import Choice, Multi
from tutelage.texts import is_placeholder

# Each example overwrites the same file, so sharing one folder is safe.
quick = settings(derandomize=True, database=None, deadline=None, max_examples=120, suppress_health_check=HealthCheck)

PIECES = [*',;|\t\r\n" \\\0{}[]:1\x85\u2028\ufeff\x1aé', "text", "label", "sep=", "No way.", '{"text":']
tricky = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)
texts = tricky | st.text(max_size=8)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | texts,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=3,
)
HEADERS = [["text"], ["text", "label"], ["Who, and why; really?", "text"], ["id", "Remarks", "mood", "label"]]


@pytest.mark.parametrize("name", ["out.csv", "out.tsv"])
@quick
@given(columns=st.sampled_from(HEADERS), data=st.data())
def test_delimited_round_trip(tmp_path, name, columns, data):
    rows = data.draw(st.lists(st.fixed_dictionaries(dict.fromkeys(columns, texts)), min_size=1, max_size=4))
    write_table(tmp_path / name, columns, rows)
    table = read_table(tmp_path / name)
    assert (table.columns, table.rows) == (columns, rows)


@pytest.mark.parametrize("name", ["out.jsonl", "out.json"])
@quick
@given(rows=st.lists(st.dictionaries(texts, values, max_size=3), min_size=1, max_size=3).filter(any))
def test_json_round_trip(tmp_path, name, rows):
    columns = list(dict.fromkeys(key for row in rows for key in row))
    write_table(tmp_path / name, columns, rows)
    assert read_table(File(tmp_path / name, format=name[4:])).rows == rows


@quick
@given(st.data())
def test_parquet_round_trip(tmp_path, data):
    numbers = st.floats(allow_nan=False, allow_infinity=False)
    kinds = [texts, st.integers(-(2**62), 2**62), numbers, st.booleans(), st.lists(values, max_size=2)]
    columns = {name: st.none() | data.draw(st.sampled_from(kinds)) for name in data.draw(st.sampled_from(HEADERS))}
    rows = data.draw(st.lists(st.fixed_dictionaries(columns), min_size=1, max_size=4))
    assert write_table(tmp_path / "out.parquet", list(columns), rows) == []
    assert read_table(File(tmp_path / "out.parquet", format="jsonl")).rows == rows


@settings(quick, max_examples=40)  # Each starts a process.
@given(columns=st.sampled_from(HEADERS), data=st.data())
def test_excel_round_trip(tmp_path, columns, data):
    """Excel has no empty text, and no empty last row."""
    marked = st.sampled_from(["=1+1", "_x000D_", "<r>a&</r>", "007", "http://a.b", "{=A1}"])
    cells = (
        st.none()
        | texts.filter(lambda text: text and "_x" not in text)
        | marked
        | st.booleans()
        | st.integers(-(10**14), 10**14)
        | st.just(2.675)
    )
    rows = data.draw(st.lists(st.fixed_dictionaries(dict.fromkeys(columns, cells)), max_size=3))
    rows.append(dict.fromkeys(columns, "last"))
    write_table(tmp_path / "out.xlsx", columns, rows)
    assert read_table(tmp_path / "out.xlsx").rows == rows


@pytest.mark.parametrize("tool", ["label-studio", "doccano", "prodigy", "argilla", "fasttext"])
@quick
@given(data=st.data())
def test_a_tools_format_round_trip(tmp_path, tool, data):
    labels = ("late delivery", "late_delivery", "C#", "100%20", "a, b", "é")
    question = data.draw(st.sampled_from([Choice("label", labels), Multi("label", labels)]))
    one = st.sampled_from(labels)
    answers = one if question.kind == "choice" else st.sets(one, min_size=1).map(question.validate)
    real_texts = texts.filter(lambda text: text.split() and not is_placeholder(text))
    pairs = data.draw(st.lists(st.tuples(real_texts, answers), min_size=1, max_size=3))
    pairs += [(text, None) for text in data.draw(st.lists(real_texts, max_size=1))]
    rows = [
        Outgoing({"text": text, "label": answer}, text, [Response("first", "label", answer)] if answer else [])
        for text, answer in pairs
    ]
    write_records(tmp_path / "out", Layout(["text", "label"], "text", {"label": question}), rows, tool)
    text_table = read_text_table(tmp_path / "out", None, Reporter())
    expected = [(" ".join(text.split()) if tool == "fasttext" else text, answer) for text, answer in pairs]
    assert list(zip(text_table.texts, text_table.answers(question), strict=True)) == expected


@pytest.mark.parametrize("name", ["in.csv", "in.tsv", "in.jsonl", "in.json", "in.txt", "in"])
@quick
@given(content=st.lists(tricky.map(str.encode) | st.binary(max_size=6), max_size=6).map(b"".join))
def test_any_bytes_give_a_table_or_a_message(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    try:
        table = read_table(tmp_path / name)
    except InputError as error:
        assert name in str(error)
    else:
        assert len(table.rows) == table.size > 0
        assert len(set(table.columns)) == len(table.columns) > 0
        assert all(set(row) <= set(table.columns) for row in table.rows)
