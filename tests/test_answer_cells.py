"""Answers as real programs write them, from the file to the project and back."""

import csv
import io
import logging
import shlex

import pytest
from support import read_csv, write_csv

import tutelage
from tutelage import File, InputError, Project
from tutelage.data.formats.source import as_options
from tutelage.questions import parse_question

pytestmark = pytest.mark.usefixtures("in_a_command")


@pytest.fixture
def create(tmp_path, caplog):
    """Makes a project from a file's content, or from the cells of a column `label`."""
    caplog.set_level(logging.WARNING, "tutelage")
    opened = []

    def create(content, name="in.csv", missing=None, header=None, **options):
        if isinstance(content, str):
            (tmp_path / name).write_text(content, encoding="utf-8")
        else:
            write_csv(tmp_path / name, ["text", "label"], [[f"text {at}", cell] for at, cell in enumerate(content)])
        file = File(tmp_path / name, missing=missing, header=header)
        opened.append(Project.create(tmp_path / f"p{len(opened)}", file, encoder="none", **options))
        return opened[-1]

    yield create
    for project in opened:
        project.close()


def answers(project, question="label"):
    given = project.answers()
    return [given.get(text_id, {}).get(question) for text_id in project.texts()]


MARKS = r"NA <NA> NA_character_ NaN nan NaT n/a N/A . .a .Z ._ #NULL! #N/A #NV #REF! #DIV/0! NULL null \N (null) [NULL]"


@pytest.mark.parametrize("declared", [None, "label=choice:a,b", "label=multi:a,b"])
def test_marks_of_missing_values_are_unanswered(create, caplog, declared):
    project = create(["a", "b", *MARKS.split()], questions=[declared] if declared else [])
    assert project.questions["label"]["labels"] == ["a", "b"]
    assert list(project.answers()) == [1, 2]
    assert "--missing" in caplog.text


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["EU", "NA", "NULL"], {"labels": ["EU", "NA"]}, ["EU", "NA", None]),
        (["a", "b", "x"], {"labels": ["a", "b", "x"], "missing": "x"}, ["a", "b", "x"]),
        (["a", "b", "Unknown", "-99.0"], {"missing": ["unknown", -99]}, ["a", "b", None, None]),
        (["a", "b", "None", "-", "?"], {"labels": ["a", "b"]}, ["a", "b", None, None, None]),
        (["1.5", "2", "99", "NA", ".", "None"], {"missing": 99}, [1.5, 2, None, None, None, None]),
        (["1", "0", "3"], {"questions": ["label=rating:0..5"], "missing": 0}, [1, None, 3]),
        (["a;NA", "b;x", "[nan]", "{NULL}", "c(NA, NA)"], {"missing": "x"}, [["a"], ["b"], None, None, None]),
        (["1", "1.0", "0,0", "other"], {}, ["1", "1", "0,0", "other"]),
        (["[0, 2]", "[1]", "[0, 1]"], {}, [["0", "2"], ["1"], ["0", "1"]]),
        (["1,2,3", "1,2", "3"], {}, [["1", "2", "3"], ["1", "2"], ["3"]]),
        (["{a}", "{b}"], {}, [["a"], ["b"]]),
        (["(0, 10]", "(10, 20]"], {}, ["(0, 10]", "(10, 20]"]),
        (["Yes, fully", "Yes", "No"], {}, ["Yes, fully", "Yes", "No"]),
        (["账单\N{FULLWIDTH COMMA}故障", "功能"], {}, [["故障", "账单"], ["功能"]]),
    ],
)
def test_columns(create, cells, options, expected):
    assert answers(create(cells, **options)) == expected


LISTS = [
    *("['a b' 'c']", "['a b'\n 'c']", "['a b', 'c']", "[u'a b', u'c']", '["a b","c"]', "[a b, c]", "('a b', 'c')"),
    *("{'a b', 'c'}", "frozenset({'a b', 'c'})", "array(['a b', 'c'], dtype='<U3')", "[np.str_('a b'), np.str_('c')]"),
    *('c("a b", "c")', 'list("a b", "c")', '{"a b",c}', "ARRAY['a b','c']", "WrappedArray(a b, c)", '"a b", "c"'),
    *(f"a b{sign}c" for sign in (";", " ; ", ",", "|", "\n", "\uff0c", "\u3001", "\uff1b", "\u060c ")),
]


@pytest.mark.parametrize("cell", LISTS)
def test_joined_lists_are_inferred(create, cell):
    assert answers(create([cell, "a b", "c"])) == [["a b", "c"], ["a b"], ["c"]]


@pytest.mark.parametrize(
    ("cell", "labels"),
    [
        *((cell, ["a b", "c"]) for cell in (*LISTS, "a b/c", "a b#c", "a b + c", "a b & c", "a b and c", "c a b")),
        *((cell, []) for cell in ("[]", "{}", "()", "set()", "character(0)", "c()", "[0, 0, 0, 0]")),
        *((cell, ["c"]) for cell in ("[c]", "{c}", "('c',)", 'c("c")', "|c|", "[0 1 0 0]", "0100")),
        *((cell, ["c", "c++"]) for cell in ("c++, c", "[0. 1. 1. 0.]", "[False  True  True False]", "0,1,1,0")),
        ("c, it's\xa0x", ["c", "it's x"]),
        ("""['c' "it's\\xa0x"]""", ["c", "it's x"]),
    ],
)
def test_any_spelling_of_declared_labels(cell, labels):
    assert parse_question("q=multi:a b,c,c++,it's x").read_cell(cell) == labels


@pytest.mark.parametrize(
    ("cells", "option"),
    [
        *((["a", "b", mark], f"--missing={shlex.quote(mark)}") for mark in ("None", "-", "?", "missing")),
        (["1", "2", "-99"], "--missing=-99"),
        (["1.5", "2", "999"], "--missing=999"),
        *((["a", "b", f"a{sign}b"], "--question label=multi") for sign in ("/", " ", "#", " + ", " and ")),
        (["a|b", "c|d"], "--question label=multi"),
        (["a", "a, b"], "--question label=multi"),
        (["100", "010", "011"], "--question label=multi"),
        (["['a', 'b'", "a"], "--question label=multi"),
        (["[0, 3, 0]", "[1, 1, 2]"], "--question label=multi"),
        (["1", "2", "3", "1,2"], "--question label=multi"),
        ([f"id{at}" for at in range(30)], "--target"),
    ],
)
def test_odd_values_bring_a_warning_with_the_option(create, caplog, cells, option):
    create(cells)
    assert option in caplog.text


@pytest.mark.parametrize(
    "cells",
    [["spam", "not spam"], ["good", "very good"], ["-1", "0", "1"], ["none", "hate"], ["1,5", "1", "5"], ["a;b", "a"]],
)
def test_plain_labels_bring_no_warning(create, caplog, cells):
    create(cells)
    assert not caplog.text


@pytest.mark.parametrize("cells", [["[0.2, 0.8]", "[0.9, 0.1]"], ["{'a': 1, 'b': 0}", "{'a': 0, 'b': 1}"]])
def test_scores_and_objects_are_refused(create, cells):
    with pytest.raises(InputError, match="Cannot make a question"):
        create(cells)


def test_label_vectors(create, caplog):
    lines = "".join(f'{{"text": "text {at}", "label": {vector}}}\n' for at, vector in enumerate([[1, 0, 0], [0, 1, 1]]))
    assert answers(create(lines, "in.jsonl")) == [["label_1"], ["label_2", "label_3"]]
    assert "--question label=multi:a,b,c" in caplog.text
    assert answers(create(lines, "in.jsonl", questions=["label=multi:z,y,x"])) == [["z"], ["y", "x"]]
    assert answers(create(["[0 1]", "[1 0]"], labels=["b", "a"])) == ["a", "b"]
    with pytest.raises(InputError, match="has 3 positions where 'label' has 2 labels"):
        create(lines, "in.jsonl", questions=["label=multi:z,y"])


def test_an_export_replaces_marks_and_vectors_by_their_answers(create, tmp_path):
    project = create(["[1, 1]", "NA", "x", "x", "['b' 'a']"], questions=["label=multi:a,b"], missing="x")
    project.answer_many([2, 3], {"label": ["b"]})
    project.export(tmp_path / "out.csv")
    assert [row["label"] for row in read_csv(tmp_path / "out.csv")] == ["a;b", "b", "b", "x", "['b' 'a']"]


@pytest.mark.parametrize(("first", "second"), [(["1.0", "0.0"], ["1", "0"]), (["1", "0"], ["1.0", "0.00"])])
def test_a_number_is_one_label_in_any_spelling(create, run, tmp_path, first, second):
    project = create(first * 2)
    more = write_csv(tmp_path / "more.csv", ["text", "label"], zip(["new", "newer"], second, strict=True))
    project.add(more)
    assert answers(project) == first * 3
    assert list(tutelage.evaluate(project.train(model="nblr"), more)["label"]["labels"]) == first[::-1]


def test_missing_values_are_remembered(run, tmp_path):
    rows = [["one", "a", "x"], ["two", "b", "c"], ["three", "x", "d"], ["four", "-9", "x"]]
    write_csv(tmp_path / "in.csv", ["text", "label", "later"], rows)
    run("init p in.csv --missing x --missing -9 --encoder none")
    with Project(tmp_path / "p") as project:
        project.add(write_csv(tmp_path / "more.csv", ["text", "label"], [["five", "x"]]))
        project.add_question("later=choice:c,d")
        assert project.answers() == {1: {"label": "a"}, 2: {"label": "b", "later": "c"}, 3: {"later": "d"}}
    assert as_options(File("in.csv", header=0, missing=["x", -9])) == ["--header=0", "--missing=x", "--missing=-9"]


@pytest.mark.parametrize("header", ["Labels,Labels,Labels", "Labels,Labels.1,Labels.2"])
def test_repeated_columns_are_one_question(create, header):
    project = create(f"{header},text\na,b,,one\nb,NA,,two\n,,c,three\n,,,four\n")
    assert answers(project, "Labels") == [["a", "b"], ["b"], ["c"], None]


def test_numbered_columns_are_not_passed_over_in_silence(create, caplog):
    assert answers(create("text,label,label2\none,a,b\ntwo,b,\n")) == ["a", "b"]
    assert "'label2' is not part of 'label'" in caplog.text


@pytest.mark.parametrize("placeholder", ["[No abstract available]", "No abstract available.", "[deleted]", "NA", "-"])
def test_rows_that_share_a_placeholder_are_not_one_text(create, caplog, placeholder):
    rows = f"Walking,Daily walks lengthened sleep in older adults,a\nNaps,{placeholder},b\nSteel,{placeholder},\n"
    assert answers(create(f"Title,Abstract,label\n{rows}")) == ["a", "b", None]
    assert answers(create(f"Title,Abstract,label\n{rows}", text="Abstract")) == ["a"]
    assert "2 rows of in.csv will get no answer" in caplog.text


@pytest.mark.parametrize("name", ["", "Total"])
def test_a_totals_row_sets_no_scale(create, name):
    content = f"text,label\none,1.5\ntwo,4\nthree,4.5\n{name},10\n"
    assert create(content).questions["label"] == {"kind": "rating", "low": 1, "high": 5}
    assert answers(create(content, questions=["label=rating:0..5"])) == [1.5, 4, 4.5]


IMPORT_IDS = [f'{{"ImportId":"{name}"}}' for name in ("startDate", "progress", "QID1", "QID2_TEXT")]
QUALTRICS = [["StartDate", "Progress", "Q1", "Q2"], ["Start Date", "Progress", "Area", "What went wrong?"]]
HEADERS = {
    "three rows": [*QUALTRICS, IMPORT_IDS],
    "two rows": QUALTRICS,
    "legacy": [["V1", "V2", "Q1", "Q2"], ["StartDate", "Finished", "Area", "Tell us more"]],
    "SurveyMonkey": [["Start Date", "Collector ID", "Q1", "Q2"], ["", "", "Response", "Open-Ended Response"]],
}


@pytest.mark.parametrize("tool", HEADERS)
def test_more_header_rows(create, caplog, tool):
    rows = [[f"2026-01-0{at + 1}", "100", label, f"It broke on day {at}"] for at, label in enumerate("abab")]
    csv.writer(content := io.StringIO()).writerows([*HEADERS[tool], *rows])
    assert answers(create(content.getvalue(), targets=["Q1"]), "Q1") == list("abab")
    assert "more header row" in caplog.text


def test_a_first_row_with_odd_values_is_kept(create):
    assert len(create("text,age,score\none,unknown,NA\ntwo,31,4\nthree,40,5\n").texts()) == 3
    doubtful = "text,age,score\none,unknown,five\ntwo,31,4\nthree,40,5\n"
    assert (len(create(doubtful).texts()), len(create(doubtful, header=1).texts())) == (2, 3)


def test_row_names_of_r(create):
    project = create('"text"\t"label"\n"1"\t"one"\t"a"\n"2"\t"two"\t"b"\n"7"\t"three"\tNA\n', "in.tsv")
    assert (list(project.texts().values()), answers(project)) == (["one", "two", "three"], ["a", "b", None])


def test_imported_answers_respect_conditions(create, caplog, tmp_path):
    project = create("text\nzero\n", questions=["a=choice:yes,no", "b=choice:yes,no", "c=rating:0..5"])
    project.edit.ask_only_if("b", "a", ["yes"])
    project.edit.ask_only_if("c", "b", ["yes"])
    rows = [["one", "yes", "yes", 1], ["two", "no", "yes", 2], ["three", "yes", "no", 3]]
    project.add(write_csv(tmp_path / "more.csv", ["text", "a", "b", "c"], rows))
    assert project.answers() == {2: {"a": "yes", "b": "yes", "c": 1}, 3: {"a": "no"}, 4: {"a": "yes", "b": "no"}}
    assert "Left out 2 answers to 'c'" in caplog.text


@pytest.mark.parametrize(
    ("spec", "labels"),
    [("好\uff0c坏", ("好", "坏")), ("好\u3001坏", ("好", "坏")), ("水\u3001电,气", ("水\u3001电", "气"))],
)
def test_chinese_commas_separate_declared_labels(spec, labels):
    assert parse_question(f"q=choice:{spec}").labels == labels


def test_a_chinese_comma_that_may_belong_to_a_name_brings_a_warning(create, caplog):
    create(["水\u3001电", "气"])
    assert "--question label=choice" in caplog.text


def test_a_renamed_question_is_read_from_its_former_column(create, tmp_path):
    project = create(["a", "b"])
    project.edit.rename_question("label", "topic")
    project.add(write_csv(tmp_path / "more.csv", ["text", "label"], [["new", "b"]]))
    assert (list(project.questions), answers(project, "topic")) == (["topic"], ["a", "b", "b"])
