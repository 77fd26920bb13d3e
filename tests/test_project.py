import json

import pytest
from support import read_csv, write_csv

from tutelage import InputError, Project


@pytest.fixture
def create(tmp_path):
    opened = []

    def create(content, name="in.csv", **options):
        (tmp_path / name).write_text(content, encoding="utf-8")
        opened.append(Project.create(tmp_path / f"p{len(opened)}", tmp_path / name, encoder="none", **options))
        return opened[-1]

    yield create
    for project in opened:
        project.close()


def exported(project, name="out.csv", **options):
    path = project.path.parent / name
    project.export(path, **options)
    return read_csv(path) if name.endswith(".csv") else [json.loads(line) for line in path.read_text().splitlines()]


def test_duplicates_are_one_text_and_all_rows_come_back(create):
    project = create("id,text\n007,late again\n2,404\n3,late  again \n4,late again\n", labels=["a", "b"])
    assert project.texts() == {1: "late again", 2: "404"}
    project.answer(1, {"label": "b"})
    assert exported(project) == [
        {"id": "007", "text": "late again", "label": "b"},
        {"id": "2", "text": "404", "label": ""},
        {"id": "3", "text": "late  again ", "label": "b"},
        {"id": "4", "text": "late again", "label": "b"},
    ]


def test_empty_texts_are_counted_and_exported_but_not_asked(create):
    project = create('{"text":null}\n{"text":""}\n{"text":"NA"}\n{"n":1}\n{"text":7}\n', "in.jsonl", labels=["a", "b"])
    assert project.texts() == {1: "NA", 2: "7"}
    assert project.status()["empty"] == 3
    project.answer(1, {"label": "a"})
    rows = exported(project, "out.jsonl", predictions=True)
    assert [row.get("text", "absent") for row in rows] == [None, "", "NA", "absent", 7]
    assert [row["label_predicted"] for row in rows] == [None, None, "a", None, "a"]
    assert rows[2]["label_confidence"] == 1 > rows[4]["label_confidence"]


@pytest.mark.parametrize(
    ("content", "column"),
    [
        ("id,Text,note\n1,hi,a far longer note than the text\n", "Text"),
        ("id,when,what went wrong\nT-1,2026-01-02 10:00,the printer is on fire again\n", "what went wrong"),
        ("subject,body\nMy order is late,It has not come yet\n", "body"),
        ("id,意见\n1,送货太慢了而且包装也坏了\n", "意见"),
    ],
)
def test_the_text_column_is_found(create, content, column):
    project = create(content)
    assert project.texts() == {1: exported(project)[0][column]}


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("id,amount\n1,2\n3,4\n", {}, "which column.*text= one of 'id', 'amount'"),
        ("liked,disliked\nthe food was good,the room was cold\n", {}, "which column"),
        ("id,text\n1,\n2, \n", {}, "is empty"),
        ("text\nhi\n", {"text": "body"}, "no column 'body'"),
        ("text\nhi\n", {"targets": ["topic"]}, "no column 'topic'"),
        ("text\nhi\n", {"questions": ["text=choice:a,b"], "text": "text"}, "both the text and a question"),
        ("text,label\nhi,a\nho,17\n", {"labels": ["a", "b"]}, "line 3: '17' is not a label"),
        ('text,label\nhi,"[a, c]"\n', {"labels": ["a", "b"]}, r"line 2: '\[a, c\]' is not a label"),
        ("text,label\nhi,2.5\nho,good\nha,4\n", {}, "line 3: 'good' is not a rating"),
        ("id,text\n1,hi\n1,ho\n", {"id": "id"}, "line 3: the id '1' is used twice"),
    ],
)
def test_bad_input_leaves_nothing_behind(create, tmp_path, content, options, message):
    with pytest.raises(InputError, match=message):
        create(content, **options)
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


def test_a_column_of_answers_comes_back_unchanged_unless_someone_changes_it(create):
    project = create("text, Label\none, a\ntwo,B\nthree,\nfour,b\nfour,a\nfour,b\n")
    assert project.answers() == {1: {"Label": "a"}, 2: {"Label": "b"}, 4: {"Label": "b"}}
    assert [row["Label"] for row in exported(project)] == [" a", "B", "", "b", "a", "b"]
    project.answer(2, {"Label": "a"}, reason="import")
    project.answer(3, {"Label": "b"})
    assert [row["Label"] for row in exported(project)] == [" a", "a", "b", "b", "a", "b"]


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.jsonl", "out.json", "out.xlsx", "out.parquet"])
def test_an_export_imports_again(create, tmp_path, name):
    questions = ["topic=choice:a,b", "tags=multi:x,y;z", "stars=rating:0..5"]
    project = create('text\n"two\nlines, ""quoted"""\nsecond\nthird\nfourth\n', questions=questions)
    project.answer(1, {"topic": "a", "tags": ["x", "y;z"], "stars": 2.5})
    project.answer(2, {"tags": []}, not_applicable=["stars"])
    project.skip(3)
    project.export(tmp_path / name)
    with Project.create(tmp_path / "again", tmp_path / name, questions=questions) as again:
        assert (again.texts(), again.answers()) == (project.texts(), project.answers())


def test_doubtful_answers_get_a_warning(create, caplog):
    rows = ["a,x,1.5", "b,x.,2", "c,y,NA", "d,y,3", "e,y,4", "f,,50.5"]
    project = create("\n".join(["text,label,score", *rows]), targets=["label", "score"])
    assert all(
        words in caplog.text for words in ("'x', 'x.' were", "'NA' was read as unanswered", "50.5 lies far above")
    )
    assert exported(project)[2]["score"] == "NA"
    project.answer(3, {"score": 2})
    assert exported(project)[2]["score"] == "2"


def test_adding_is_all_or_nothing_and_keeps_answers(create, tmp_path):
    project = create("text,label\none,a\ntwo,b\n")
    good = write_csv(tmp_path / "good.csv", ["text", "label", "city"], [["one", "b", "Oslo"], ["three", "b", "Rome"]])
    bad = write_csv(tmp_path / "bad.csv", ["text", "label"], [["four", "c"]])
    with pytest.raises(InputError, match="'c' is not a label"):
        project.add([good, bad])
    assert project.status()["rows"] == 2
    project.add(good)
    assert project.answers() == {1: {"label": "a"}, 2: {"label": "b"}, 3: {"label": "b"}}
    assert [row["city"] for row in exported(project)] == ["", "", "Oslo", "Rome"]
    with pytest.raises(InputError, match="already in the project"):
        project.add(good)


def test_an_added_file_brings_its_label_column(create, tmp_path):
    project = create("text\none\n")
    project.add(write_csv(tmp_path / "more.csv", ["text", "label"], [["two", "a"], ["three", "b"]]))
    assert project.answers() == {2: {"label": "a"}, 3: {"label": "b"}}


def test_files_that_spell_a_question_differently_export_one_column(create, tmp_path):
    project = create("text,label\none,a\ntwo,b\n")
    project.add(write_csv(tmp_path / "more.csv", ["Label", "text"], [["a", "three"], ["A", "four"]]))
    project.answer(3, {"label": "b"})
    assert [list(row.values()) for row in exported(project)] == [
        ["one", "a"],
        ["two", "b"],
        ["three", "b"],
        ["four", "A"],
    ]


def test_an_export_follows_a_link_and_spares_the_project(create, tmp_path):
    project = create("text\none\n")
    (tmp_path / "link.csv").symlink_to(write_csv(tmp_path / "real.csv", ["old"], []))
    project.export(tmp_path / "link.csv")
    assert read_csv(tmp_path / "real.csv") == [{"text": "one"}]
    with pytest.raises(InputError, match="keeps its answers"):
        project.export(project.path / "project.db", format="csv")


def test_a_later_question_takes_its_answers_from_the_column_of_its_name(create):
    project = create("text,stars\none,4\ntwo,\n")
    assert project.questions == {}
    project.add_question("stars=rating:1..5")
    assert project.answers() == {1: {"stars": 4}}


def test_a_very_long_text_is_stored_whole_and_its_end_decides(create):
    long = "nothing to see here " * 10_000 + "refund my invoice"
    project = create(f"text\nrefund my invoice\nit crashes\n{long}\n{long[:-17]}it crashes\n", labels=["a", "b"])
    project.answer(1, {"label": "a"})
    project.answer(2, {"label": "b"})
    rows = exported(project, "out.jsonl", predictions=True)
    assert rows[2]["text"] == long
    assert [row["label_predicted"] for row in rows] == ["a", "b", "a", "b"]


def test_answers_export_when_the_encoder_cannot_load(tmp_path):
    file = write_csv(tmp_path / "in.csv", ["text", "label"], [["one", "a"], ["two", "b"]])
    with Project.create(tmp_path / "p", file, encoder="nobody/nothing") as project:
        with pytest.raises(InputError, match="could not be downloaded"):
            project.export(tmp_path / "out.csv", predictions=True)
        assert not (tmp_path / "out.csv").exists()
        assert [row["label"] for row in exported(project)] == ["a", "b"]
