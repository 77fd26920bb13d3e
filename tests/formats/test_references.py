"""Tagged bibliographic records."""

import pytest

from tutelage import InputError
from tutelage.data.text_table import read_text_table
from tutelage.progress import Reporter

FILES = {
    "in.ris": "Provider: a database\n\n1.\nTY  - JOUR\nT1  - Rain and\nmood\nAU  - One, A\nAU  - Two, B\nLB  - mine\n"
    "AB\xa0\xa0– Wet days.\nAB  - HIV-related\nER  - \nLink to the text\n\nTY  - BOOK\nTI  - A short letter\nER  -",
    "in.nbib": "\nPMID- 1\nTI  - Rain and\n      mood\nAB  - Wet days.\n      HIV-related\nAU  - One, A\nAU  - Two, B\n"
    "\nPMID- 2\nBTI - A short letter\n",
    "savedrecs.txt": "\ufeffFN Web of Science\nVR 1.0\nPT J\nAU One, A\n   Two, B\nTI Rain and\n   mood\n"
    "AB Wet days. HIV-related\nER\n\nPT J\nTI A short letter\nER\n\nEF",
    "in.enw": "%0 Journal Article\n%T Rain and mood\n%A One, A\n%A Two, B\n%X Wet days.\nHIV-related\n\n"
    "%0 Book\n%T A short letter\n",
}


def read(path, content):
    path.write_bytes(content.encode())
    return read_text_table(path, None, Reporter())


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("name", FILES)
def test_title_and_abstract_make_the_text(tmp_path, name, line_end):
    found = read(tmp_path / name, FILES[name].replace("\n", line_end))
    assert found.texts == ["Rain and mood\n\nWet days. HIV-related", "A short letter"]
    assert found.table.rows[0]["authors"] == "One, A; Two, B"
    assert "label" not in found.table.columns


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("TY  - JOUR\nTI  - Whole\nER  - \nTY  - JOUR\nTI  - Cut sh", "line 4: this record seems cut short"),
        ("@article{key,\n  title = {Rain}\n}\n", "BibTeX"),
    ],
)
def test_refusals(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path / "in.txt", content)


@pytest.mark.parametrize("texts", [["TY - so much", "it came"], ["PT was fine", "OK then", "ER was full"]])
def test_texts_that_begin_like_tags_stay_texts(tmp_path, texts):
    assert read(tmp_path / "in.txt", "\n".join(texts)).texts == texts
