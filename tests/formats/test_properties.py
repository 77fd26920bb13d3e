import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tutelage.errors import InputError
from tutelage.formats import read_table, write_table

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


@quick
@given(st.lists(st.dictionaries(texts, values, max_size=3), min_size=1, max_size=3).filter(any))
def test_jsonl_round_trip(tmp_path, rows):
    columns = list(dict.fromkeys(key for row in rows for key in row))
    write_table(tmp_path / "out.jsonl", columns, rows)
    assert read_table(tmp_path / "out.jsonl").rows == rows


@pytest.mark.parametrize("name", ["in.csv", "in.tsv", "in.jsonl", "in.txt"])
@quick
@given(content=st.lists(tricky.map(str.encode) | st.binary(max_size=6), max_size=6).map(b"".join))
def test_any_bytes_give_a_table_or_a_message(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    try:
        table = read_table(tmp_path / name)
    except InputError as error:
        assert name in str(error)
    else:
        assert len(table.rows) == len(table.lines) > 0
        assert len(set(table.columns)) == len(table.columns) > 0
        assert all(set(row) <= set(table.columns) for row in table.rows)
