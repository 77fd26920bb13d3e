"""Small inputs that broke other labelling tools, from the file to the export."""

import json

import pytest
from support import read_csv, write_csv

from tutelage import Project


@pytest.mark.parametrize(
    ("content", "answers", "exported"),
    [
        ("text\ncafé\n".encode("utf-16"), {}, {"text": "café", "label": None}),
        ("text\ncafé\n".encode("cp1252"), {}, {"text": "café", "label": None}),
        ("Text;Label\nhi;a".encode("utf-8-sig"), {1: {"label": "a"}}, {"Text": "hi", "Label": "a"}),
        (b"text, label\nhi, a", {1: {"label": "a"}}, {"text": "hi", "label": " a"}),
        (b"id,text\n007,404", {}, {"id": "007", "text": "404", "label": None}),
    ],
)
def test_a_file_of_one_row(tmp_path, content, answers, exported):
    (tmp_path / "in.csv").write_bytes(content)
    with Project.create(tmp_path / "p", tmp_path / "in.csv", labels=["a", "b"], encoder="none") as project:
        assert (project.texts(), project.answers()) == ({1: exported.get("text", "hi")}, answers)
        project.export(tmp_path / "out.jsonl")
    assert json.loads((tmp_path / "out.jsonl").read_bytes()) == exported


def test_five_texts_two_answered_and_one_on_screen(serve, run, tmp_path):
    server = serve(
        write_csv(tmp_path / "five.csv", ["text"], [[f"text {at}"] for at in range(5)]), "--labels", "no,yes"
    )
    expected = [""] * 5
    for label in ("yes", "no"):
        [text] = server.next()
        server.answer(text["id"], label=label).raise_for_status()
        expected[text["id"] - 1] = label
    assert len(server.next(10)) == 3
    run("export five.tutelage -o out.csv")
    assert read_csv("out.csv") == [{"text": f"text {at}", "label": label} for at, label in enumerate(expected)]
