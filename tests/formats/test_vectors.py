import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tutelage import InputError
from tutelage.data.formats.vectors import read_vectors

WORDS = st.text(st.characters(exclude_categories=["Z", "C"]), min_size=1, max_size=8)
NUMBERS = st.floats(-100, 100, width=32)


def read(path, content, wanted=lambda *_: True):
    path.write_bytes(content)
    return {word: vector.tolist() for word, vector in read_vectors(path, wanted)}


@given(
    st.dictionaries(WORDS, st.lists(NUMBERS, min_size=5, max_size=5), min_size=1, max_size=5),
    st.sampled_from(["glove", "text", "binary"]),
    st.sampled_from([b"\n", b" \n", b"\r\n"]),
    st.booleans(),
)
def test_what_is_written_is_read(tmp_path_factory, vectors, form, end, zipped):
    content = b"" if form == "glove" else b"%d 5\n" % len(vectors)
    for word, numbers in vectors.items():
        if form == "binary":
            content += word.encode() + b" " + np.array(numbers, "<f4").tobytes() + b"\n" * (end == b"\n")
        else:
            content += " ".join([word, *map(repr, numbers)]).encode() + end
    assert read(tmp_path_factory.getbasetemp() / "vectors", gzip.compress(content) if zipped else content) == vectors


@given(st.binary(max_size=60), st.sampled_from([b"", b"2 3\n", b"a 1 2\n", b"\x1f\x8b"]))
def test_other_bytes_give_vectors_or_one_message(tmp_path_factory, content, start):
    try:
        vectors = read(tmp_path_factory.getbasetemp() / "vectors", start + content)
    except InputError as error:
        assert "word2vec or GloVe" in str(error) or "gzip or zip data is damaged" in str(error)
    else:
        assert len(set(map(len, vectors.values()))) == 1


def test_words_with_spaces_and_a_filter(tmp_path):
    content = b"\xef\xbb\xbfthe 1 2\n. . . 3 4\n\nrare 5 6\n"
    assert read(tmp_path / "v", content, lambda index, _: index < 2) == {"the": [1, 2], ". . .": [3, 4]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a 1 2\nb 1\n", "entry 2 has 1 numbers"),
        (b"a 1 2\nb 1 2 3\n", "entry 2 has 3 numbers"),
        (b"3 2\na 1 2\n", "promises 3 vectors and has 1"),
        (b"2 2\na " + bytes(8) + b"b " + bytes(3), "promises 2 vectors and has 1"),
        (b"a 1 2\rb 3 4\r", "carriage return"),
        (b"a nan 2\n", "not all numbers"),
        (b"text,label\n", "does not start with a word"),
    ],
)
def test_a_broken_file_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path / "v", content)
