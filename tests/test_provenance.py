"""The export's columns for a paper: each coder's answers, the audit flag and the chance of being drawn."""

import json
from pathlib import Path

import pytest
from support import ROWS, TOPICS, read_csv, write_csv

from tutelage import Project

TOPIC_OF = {row[0]: row[1] for row in ROWS}


@pytest.fixture
def project(run):
    file = write_csv(Path("in.csv"), ["text"], [row[:1] for row in ROWS[:200] + ROWS[:1]])
    with Project.create("p", file, labels=TOPICS, encoder="none") as created:
        yield created


def test_each_coder_has_a_column_with_what_they_said_before_settling(project, run):
    project.add_question("tags=multi:a,b")
    project.team.set_overlap(2)
    ana, ben = project.as_annotator("ana"), project.as_annotator("ben")
    ana.answer(1, {"label": "bug", "tags": ["a", "b"]}, reason="uncertain")
    ben.answer(1, {"label": "other", "tags": []}, reason="overlap")
    ben.answer(1, {"label": "account"}, reason="settled")
    run("export p -o out.csv --provenance")
    first, second, *_, copy = read_csv("out.csv")
    said = {"label": "account", "label_by_ana": "bug", "label_by_ben": "other", "label_origin": "settled"}
    said |= {"tags_by_ana": "a;b", "tags_by_ben": "[]", "tags_origin": "chosen"}
    assert first == copy and first.items() >= said.items()
    assert not any(second[column] for column in said)


def test_the_audit_sample_with_its_chance_and_left_out_predictions(project, run):
    texts, (skipped, *audited) = project.texts(), project.audit_texts(50)
    project.skip(skipped, reason="audit")
    for text_id in audited:
        project.answer(text_id, {"label": TOPIC_OF[texts[text_id]]}, reason="audit")
    project.add(write_csv(Path("more.csv"), ["text"], [row[:1] for row in ROWS[200:]]))
    run("export p -o out.jsonl --provenance --predictions")
    rows = list(map(json.loads, Path("out.jsonl").read_text(encoding="utf-8").splitlines()))
    assert {row["text"] for row in rows if row["label_audit"]} == {texts[id_] for id_ in (skipped, *audited)}
    assert [row["label_audit_chance"] for row in rows] == [50 / 200] * 201 + [0] * 100
    assert {row["label_source"] for row in rows} == {"answer", "model"}
    right = {row["text"]: row["label_left_out"] == row["label"] for row in rows if row["label_left_out"]}
    assert len(right) == 49
    assert sum(right.values()) / 49 == project.status()["questions"]["label"]["accuracy"]["estimate"] < 1


@pytest.mark.parametrize("name", ["out.xlsx", "out.parquet", "out.json --format label-studio"])
def test_other_formats_take_the_columns(project, run, name):
    project.as_annotator("ana").answer(1, {"label": "bug"})
    run(f"export p -o {name} --provenance")
    run(f"init again {name.split()[0]} --encoder none")
    run("export again -o again.csv")
    assert read_csv("again.csv")[0]["label_by_ana"] == "bug"
