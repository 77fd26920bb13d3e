"""Other labelling tools' files, into a project and out again."""

import json
import logging
import zipfile

import pytest

from tutelage import File, InputError, Project


@pytest.fixture
def create(tmp_path, caplog):
    caplog.set_level(logging.INFO, "tutelage")
    opened = []

    def create(content, name="in.json", format=None, **options):
        if isinstance(content, list):
            content = json.dumps(content) if name.endswith(".json") else "\n".join(map(json.dumps, content))
        if content is not None:
            (tmp_path / name).write_text(content, encoding="utf-8")
        file = File(tmp_path / name, format=format)
        opened.append(Project.create(tmp_path / f"p{len(opened)}", file, encoder="none", **options))
        return opened[-1]

    yield create
    for project in opened:
        project.close()


def said(project):
    return sorted(
        (entry["text_id"], entry["annotator"], entry["question"], str(entry["value"])) for entry in project.history()
    )


def annotation(who, **values):
    kinds = {name: "choices" if isinstance(value, list) else "rating" for name, value in values.items()}
    results = [
        {"from_name": name, "type": kinds[name], "value": {kinds[name]: value}} for name, value in values.items()
    ]
    return {"completed_by": who, "was_cancelled": not values, "result": results}


def test_label_studio_tasks(create, caplog):
    span = {"from_name": "names", "type": "labels", "value": {"start": 0, "end": 1, "labels": ["PER"]}}
    project = create(
        [
            {
                "id": 41,
                "data": {"body": "I was charged twice", "topic": "guess"},
                "annotations": [
                    annotation(1, topic=["billing"], urgency=4),
                    annotation({"id": 2, "email": "second"}, topic=["billing"]),
                    annotation(3, topic=["login"]),
                ],
                "predictions": [annotation(0, topic=["other"])],
            },
            {"id": 42, "data": {"body": "what is this"}, "completions": [annotation(1)]},
            {"id": 43, "data": {"body": "not seen yet"}, "annotations": [{"result": [span]}]},
            {"id": 44, "data": {"body": "cannot log in"}, "annotations": [annotation(3, Topic=["login"], urgency=1)]},
        ]
    )
    assert project.questions == {
        "topic": {"kind": "choice", "labels": ["billing", "login"]},
        "urgency": {"kind": "rating", "low": 1, "high": 4},
    }
    assert project.answers() == {1: {"topic": "billing", "urgency": 4}, 4: {"topic": "login", "urgency": 1}}
    assert [entry[1:] for entry in said(project) if entry[0] == 1 and entry[2] == "topic"] == [
        ("1", "topic", "billing"),
        ("3", "topic", "login"),
        ("second", "topic", "billing"),
    ]
    assert (project.status()["skipped"], project.status()["remaining"]) == (1, 1)
    assert "results of 'names' are left out" in caplog.text and "'topic_original'" in caplog.text


def test_label_studio_flat(create):
    project = create(
        "annotation_id,annotator,created_at,id,lead_time,stars,review,mood,urgency\n"
        '1,7,x,1,2.5,5,a very good game,Good,"[{""rating"": 4}]"\n'
        '2,8,x,1,2.5,5,a very good game,Good,"[{""rating"": 4}]"\n'
        '3,7,x,2,2.5,1,far too slow to load,"{""choices"": [""Bad"", ""Slow""]}","[{""rating"": 2}]"\n',
        "in.csv",
    )
    assert project.answers() == {1: {"mood": ["Good"], "urgency": 4}, 2: {"mood": ["Bad", "Slow"], "urgency": 2}}
    assert {entry[1] for entry in said(project)} == {"7", "8"}


DOCCANO = [
    {"id": 1, "text": "charged twice", "label": ["billing", "refund"], "Comments": []},
    {"id": 2, "text": "not seen", "label": [], "Comments": []},
]


def test_doccano(create, tmp_path):
    both = {1: {"label": ["billing", "refund"]}}
    assert create(DOCCANO, "in.jsonl").answers() == both
    assert create(DOCCANO, "in.jsonl", "jsonl").answers() == both | {2: {"label": []}}
    assert create("id,text,label,Comments\n1,charged twice,billing#refund,\n2,not seen,,\n", "in.csv").answers() == both
    with zipfile.ZipFile(tmp_path / "in.zip", "w") as archive:
        for name in ("first", "second"):
            archive.writestr(f"{name}.jsonl", "\n".join(map(json.dumps, DOCCANO)))
    project = create(None, "in.zip")
    assert (project.answers(), [entry[1] for entry in said(project)]) == (both, ["first", "second"])


@pytest.mark.parametrize(
    ("suffix", "first", "second", "nothing"),
    [
        ("csv", 'id,text,Comments,label\n1,"late,\nagain",,a#b\n2,wet,,\n', "id,text,Comments,label\n2,wet,,b\n", "\n"),
        (
            "txt",
            '"__label__a __label__b late,\nagain "\n wet \n',
            '" late,\nagain "\n__label__b wet __comment__x\n',
            "",
        ),
        (
            "json",
            json.dumps([{"id": 1, "text": "late,\nagain", "label": ["a", "b"], "Comments": []}]),
            json.dumps([{"id": 2, "text": "wet", "label": ["b"], "Comments": []}]),
            "[]",
        ),
    ],
    ids=["csv", "fasttext", "json"],
)
def test_a_doccano_archive_reads_whole(create, tmp_path, suffix, first, second, nothing):
    with zipfile.ZipFile(tmp_path / "in.zip", "w") as archive:
        for name, content in {"idle": nothing, "first": first, "second": second}.items():
            archive.writestr(f"{name}.{suffix}", content)
    project = create(None, "in.zip")
    assert project.texts() == {1: "late,\nagain", 2: "wet"}
    assert said(project) == [(1, "first", "label", "['a', 'b']"), (2, "second", "label", "['b']")]


def test_spacy_categories(create, caplog):
    def rows(*marks):
        return [{"text": f"text {at}", "cats": dict(zip("ba", pair, strict=False))} for at, pair in enumerate(marks)]

    project = create(rows((1.0, 0.0), (False, True), (), (0.3, 0.7)), "in.jsonl")
    assert project.questions == {"label": {"kind": "choice", "labels": ["b", "a"]}}
    assert project.answers() == {1: {"label": "b"}, 2: {"label": "a"}}
    assert "a model's scores" in caplog.text
    several = create(rows((1, 1), (0, 0), ("0", "1"), (None, 0)), "in.jsonl").answers()
    assert several == {1: {"label": ["b", "a"]}, 2: {"label": []}, 3: {"label": ["a"]}}


def test_spans_are_reported_and_the_texts_imported(create, caplog):
    project = create([{"id": 1, "data": "me parece muy bien", "label": [[0, 2, "X"]]}], "in.jsonl", labels=["a", "b"])
    assert (project.texts(), project.answers()) == ({1: "me parece muy bien"}, {})
    assert "span labels, which are not supported" in caplog.text


def test_prodigy_asks_yes_or_no_for_each_label(create):
    tasks = [
        ("one", "DOCS", "accept"),
        ("one", "BUG", "reject"),
        ("two", "DOCS", "reject"),
        ("three", "DOCS", "ignore"),
    ]
    rows = [{"text": text, "label": label, "answer": answer, "_input_hash": 1} for text, label, answer in tasks]
    project = create(rows, "in.jsonl")
    assert project.answers() == {1: {"DOCS": "yes", "BUG": "no"}, 2: {"DOCS": "no"}}
    assert project.status()["skipped"] == 1


def test_prodigy_choices(create):
    asked = {
        "options": [{"id": 1, "text": "A"}, {"id": "b"}, {"id": "c"}],
        "_view_id": "choice",
        "_annotator_id": "first",
    }
    rows = [{"text": answer, "accept": [1], "answer": answer, **asked} for answer in ("accept", "reject")]
    project = create(rows, "in.jsonl")
    assert project.questions["label"]["labels"] == ["1", "b", "c"]
    assert said(project) == [(1, "first", "label", "1"), (2, "first", "label", "None")]


@pytest.mark.parametrize("flat", [False, True])
def test_argilla(create, flat):
    given = [("billing", "submitted"), ("login", "submitted"), ("login", "draft"), ("login", "discarded")]
    rows = [
        {
            "text": f"text {at}",
            "topic.responses": [value],
            "topic.responses.users": ["u"],
            "topic.responses.status": [status],
            "topic.suggestion": "other",
        }
        if flat
        else {
            "fields": {"text": f"text {at}"},
            "responses": {"topic": [{"value": value, "user_id": "u", "status": status}]},
            "suggestions": {"topic": {"value": "other"}},
        }
        for at, (value, status) in enumerate(given)
    ]
    assert said(create(rows)) == [(1, "u", "topic", "billing"), (2, "u", "topic", "login"), (4, "u", "topic", "None")]


def test_argillas_pending_records_rankings_and_free_text_are_left_out(create, caplog):
    given = [
        ("completed", {"topic": "billing", "tags": ["x", "y"], "order": ["p", "q"], "why": "It asks for money back"}),
        ("completed", {"topic": "login", "tags": ["x"], "order": ["q", "p"], "why": "unclear", "comment": "typo"}),
        ("pending", {"topic": "login"}),
    ]
    rows = [
        {
            "fields": {"text": f"text {at}"},
            "status": status,
            "responses": {name: [{"value": value, "user_id": "u"}] for name, value in values.items()},
        }
        for at, (status, values) in enumerate(given)
    ]
    assert create(rows).answers() == {1: {"topic": "billing", "tags": ["x", "y"]}, 2: {"topic": "login", "tags": ["x"]}}
    assert "'order', 'why', 'comment' is left out" in caplog.text and "pending records" in caplog.text


def test_argilla_gets_suggestions_in_ascii_and_its_reviews_overrule_them(create, tmp_path, caplog):
    project = create("text,id,label\ncafé,1,a\ntea,2,b\n", "in.csv")
    project.export(tmp_path / "out.json", format="argilla")
    first, second = json.loads((tmp_path / "out.json").read_text(encoding="ascii"))
    assert (first["fields"], first["responses"]) == ({"text": "café"}, {})
    assert first["suggestions"] == {"label": {"value": "a", "score": None, "agent": "tutelage-answer", "type": "human"}}
    assert "allow_extra_metadata" in caplog.text
    first |= {"status": "completed", "responses": {"label": [{"value": "c", "user_id": "u"}]}}
    assert create([first, second | {"status": "pending"}]).answers() == {1: {"label": "c"}, 2: {"label": "b"}}


def test_fasttext(create):
    project = create(
        '__label__a __label__b both\nat the end __label__a\nnone\n"__label__b it, ""quoted"""\n', "in.train"
    )
    assert list(project.texts().values()) == ["both", "at the end", "none", 'it, "quoted"']
    assert project.answers() == {1: {"label": ["a", "b"]}, 2: {"label": ["a"]}, 4: {"label": ["b"]}}


@pytest.mark.parametrize(
    ("name", "content", "label"),
    [
        ("in.csv", "text,label,survey.responses\none,a,good\ntwo,b,bad\n", "a"),
        ("in.csv", "text,label,annotation,annotation_agent\none,a,x,me\ntwo,b,y,me\n", "a"),
        ("in.csv", "id,text,label,Comments\n1,one,Issue #1,\n2,two,Issue #2,\n", "Issue #1"),
        ("in.jsonl", [{"text": letter, "label": letter, "answer": "accept"} for letter in "ab"], "a"),
        ("in.jsonl", [{"text": letter, "label": letter, "fields": {"x": 1}, "responses": {}} for letter in "ab"], "a"),
    ],
)
def test_ordinary_files_that_resemble_an_export(create, name, content, label):
    assert create(content, name).answers()[1] == {"label": label}


@pytest.mark.parametrize("first", ['[{"a": 1}] is what I got', "<html> is shown"])
def test_a_text_may_begin_like_code(create, first):
    assert create(f"{first}\nand another\n", "in.txt").texts()[1] == first


def test_a_misshapen_record_names_its_place(create):
    with pytest.raises(InputError, match=r"record 2: this is not shaped like a record of Label Studio.*format="):
        create([{"data": {"text": "a"}, "annotations": []}, {"data": {"text": "b"}, "annotations": [7]}])


@pytest.mark.parametrize(
    "format",
    ["csv", "tsv", "jsonl", "json", "xlsx", "parquet", "label-studio", "doccano", "prodigy", "argilla", "fasttext"],
)
def test_every_export_imports_again_with_no_options(create, tmp_path, format):
    project = create(
        "id,text\n007,=1+1\n2,late again\n3,third one\n4,fourth one\n5,fifth one\n", "in.csv", labels=["a b", "c"]
    )
    project.answer(1, {"label": "a b"})
    project.answer(2, {"label": "a b"})
    name = f"out.{format}"
    project.export(tmp_path / name, format=format)
    again = create(None, name)
    assert (again.texts(), again.answers()) == (project.texts(), project.answers())
    again.export(tmp_path / "again.jsonl")
    first = json.loads((tmp_path / "again.jsonl").read_text().splitlines()[0])
    assert first.get("id") == (None if format == "fasttext" else "007")


@pytest.mark.parametrize("format", ["xlsx", "parquet", "label-studio"])
def test_some_formats_keep_the_questions_too(create, tmp_path, format):
    questions = ["topic=choice:a,b,c", "tags=multi:x,y", "stars=rating:0..5", "unasked=choice:p,q"]
    project = create("title,body\nLate,my parcel\nWet,\n", "in.csv", text=["title", "body"], questions=questions)
    project.answer(1, {"topic": "a", "tags": ["x"], "stars": 2})
    project.answer(2, {"tags": []})
    project.export(tmp_path / "out", format=format)
    again = create(None, "out")
    assert again.texts() == {1: "Late\n\nmy parcel", 2: "Wet"}
    assert (again.questions, again.answers()) == (project.questions, project.answers())


@pytest.mark.parametrize("format", ["label-studio", "prodigy"])
def test_annotators_and_skips_come_back(create, tmp_path, format):
    project = create("text\none\ntwo\nthree\n", "in.csv", labels=["a", "b"])
    project.annotator = "first"
    project.answer(1, {"label": "a"})
    project.answer(3, {"label": "a"})
    project.undo()
    project.annotator = "second"
    project.skip(2)
    project.export(tmp_path / "out", format=format, predictions=True)
    assert said(create(None, "out")) == [(1, "first", "label", "a"), (2, "second", "label", "None")]


@pytest.mark.parametrize("format", ["csv", "doccano", "prodigy", "fasttext"])
def test_what_a_format_drops_is_said(create, tmp_path, caplog, format):
    project = create("text\none\n", "in.csv", questions=["topic=choice:a,b", "stars=rating:0..5"])
    project.answer(1, {"topic": "a", "stars": 2})
    caplog.clear()
    project.export(tmp_path / "out", format=format)
    assert any("stars" in record.message for record in caplog.records if record.levelname == "WARNING")
