"""`tutelage findings`, for projects and for files."""

import html
import json
import re
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pytest
from goal_support import TRUTH, WORDS, write_corpus
from support import read_csv, write_csv

import tutelage
from tutelage import File, InputError, Project
from tutelage.data.formats import read_table
from tutelage.quality.findings.pairs import together
from tutelage.quality.findings.rows import Labelled
from tutelage.questions import parse_question

TOPICS, TAGS = ["billing", "bug", "login"], ["urgent", "legal", "vip"]
QUESTIONS = [f"topic=choice:{','.join(TOPICS)}", f"tags=multi:{','.join(TAGS)}", "anger=rating:0..5"]


def tickets(count, seed=0):
    """Billing is common by phone, bugs grow over the year, and legal tickets are urgent."""
    rng = np.random.default_rng(seed)
    for number in range(count):
        channel, day = str(rng.choice(["web", "phone", "fax"], p=[0.6, 0.37, 0.03])), int(rng.integers(365))
        odds = np.array([1 + 3 * (channel == "phone"), day / 100, 1])
        topic, anger = str(rng.choice(TOPICS, p=odds / odds.sum())), int(rng.integers(6))
        tags = [["urgent", "legal"], ["urgent"], ["vip"], []][rng.choice(4, p=[0.15, 0.1, 0.2, 0.55])]
        hints = [f"{word}{rng.integers(3)}" for word in (topic, *tags, f"mood{anger}") if rng.random() < 0.8]
        text = " ".join([*hints, *(f"w{word}" for word in rng.integers(200, size=5)), str(number)])
        when = (date(2025, 1, 1) + timedelta(day)).strftime("%d/%m/%Y")
        yield {"text": text, "channel": channel, "when": when}, {"topic": topic, "tags": tags, "anger": anger}


def audit(project, truth, count):
    with project.store.transaction(write=True):
        texts = project.texts()
        for text_id in project.audit_texts(count):
            project.answer(text_id, truth[texts[text_id]], reason="audit")


def make(folder, count, audited, questions=QUESTIONS):
    pairs = list(tickets(count))
    rows = [row for row, _ in pairs] + [pairs[0][0], pairs[1][0] | {"text": ""}]
    project = Project.create(folder / "p", rows, questions=questions, encoder="none")
    truth = {row["text"]: {name: answers[name] for name in project.questions} for row, answers in pairs}
    audit(project, truth, audited)
    return project, truth


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("findings")
    project, truth = make(folder, 900, 150)
    with project:
        project.export(folder / "rows.jsonl", predictions=True)
        project.findings(folder / "f.xlsx", by="channel", over="when")
        found = tutelage.findings(project.path, folder / "f.html", by=["channel", "topic"], over="when")
        yield project, truth, found, [row for row in read_table(folder / "rows.jsonl").rows if row["text"]]


def words_of(path):
    page = re.sub("<style>.*</style>", "", Path(path).read_text(encoding="utf-8"), flags=re.DOTALL)
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", page)).split())


def cells(group):
    return group.get("shares") or {"mean": group["mean"]}


def amount(answers, label):
    return np.mean(answers if label == "mean" else [label in np.atleast_1d(answer) for answer in answers])


@pytest.mark.parametrize("name", ["topic", "tags", "anger"])
def test_shares_agree_with_the_export_and_the_truth_and_add_up(made, name):
    _, truth, found, exported = made
    question = found["questions"][name]
    channels = question["by"][0]["groups"]
    for group in (question, *channels):
        rows = [row for row in exported if group.get("group") in (None, row["channel"])]
        assert group["rows"] == len(rows)
        for label, cell in cells(group).items():
            assert cell["counted"] == pytest.approx(amount([row[f"{name}_predicted"] for row in rows], label))
            assert cell["low"] <= cell["counted"] <= cell["high"]
            assert cell["low"] <= amount([truth[row["text"]][name] for row in rows], label) <= cell["high"]
        if name == "topic":
            assert sum(cell["estimate"] for cell in cells(group).values()) == pytest.approx(1)
    for groups in (channels, question["over"]["groups"]):
        for label, cell in cells(question).items():
            total = sum(group["rows"] * cells(group)[label]["estimate"] for group in groups)
            assert total / 901 == pytest.approx(cell["estimate"])


def test_the_report_gives_the_same_shares(made):
    project, _, found, _ = made
    for ours, theirs in zip(
        found["questions"]["topic"]["by"][0]["groups"], project.shares("topic", by="channel"), strict=True
    ):
        assert ours["shares"]["bug"]["estimate"] == pytest.approx(theirs["shares"]["bug"]["estimate"], abs=1e-5)
    assert theirs["group"] == "fax" and theirs["shares"]["bug"]["high"] - theirs["shares"]["bug"]["low"] < 0.5


def test_what_was_planted_is_found_and_nothing_else(made):
    project, truth, found, _ = made
    topic, tags = found["questions"]["topic"], found["questions"]["tags"]
    assert [group["shares"]["billing"]["stands_out"] for group in topic["by"][0]["groups"]] == [-1, 1, 0]
    assert [group["group"] for group in topic["over"]["groups"]][::11] == ["Jan 2025", "Dec 2025"]
    rise = topic["over"]["changes"][0]
    assert rise["label"] == "bug" and rise["to"]["estimate"] > 2 * rise["from"]["estimate"]
    assert not tags["over"]["changes"] and [table["column"] for table in tags["by"]] == ["channel", "topic"]
    assert [pair["labels"] for pair in found["together"]] == [["legal", "urgent"]]
    for label, quotes in tags["quotes"].items():
        assert len(quotes) == 3 and all(label in truth[quote["text"]]["tags"] for quote in quotes)
    said = words_of(project.path.parent / "f.html")
    assert "901 texts from 1 January 2025 to 31 December 2025. Left out: 1 row with no text." in said
    assert "checked on 150 texts picked at random" in said and "“bug” rose from" in said


@pytest.mark.parametrize(("confirmed", "shown"), [(2, []), (8, [(48, 0.8, 8, 10)])])
def test_a_pair_of_the_models_is_left_out_if_peoples_answers_contradict_it(confirmed, shown):
    by_people = [["legal", "urgent"]] * confirmed + [["legal"]] * (10 - confirmed) + [["vip"]] * 90
    by_model = [["legal", "urgent"]] * 40 + [["legal"]] * 10 + [["urgent"]] * 50 + [["vip"]] * 300
    rows = np.arange(500)
    tags = Labelled(parse_question(QUESTIONS[1]), "tags", rows, by_people + by_model, np.ones(500), rows < 100)
    figures = ("rows", "share_of_first", "from_people", "first_from_people")
    assert [tuple(pair[name] for name in figures) for pair in together([tags])] == shown


def test_the_workbook_has_the_same_tables_and_a_column_for_each_label(made):
    project, _, found, exported = made

    def sheet(name):
        return read_table(File(project.path.parent / "f.xlsx", sheet=name)).rows

    shares = {row["label"]: row for row in sheet("Shares")}
    assert shares["vip"]["share"] == pytest.approx(found["questions"]["tags"]["shares"]["vip"]["estimate"])
    assert [row["tags: vip"] for row in sheet("Rows") if row["text"]] == [
        "vip" in row["tags_predicted"] for row in exported
    ]
    assert (len(sheet("By group")), len(sheet("Over time")), len(sheet("Means over time"))) == (18, 72, 12)
    assert sheet("Together")[0]["with label"] == "urgent" and sheet("Quotes") and sheet("About")


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl"])
def test_a_file_of_predictions_is_counted_and_said_to_be_unchecked(made, run, suffix):
    project, _, of_project, _ = made
    project.export(f"rows.{suffix}", predictions=True)
    found = json.loads(run(f"findings rows.{suffix} -o f.html --by channel --over when --json").out)
    for name, question in found["questions"].items():
        for label, cell in cells(question).items():
            assert cell["estimate"] == pytest.approx(cells(of_project["questions"][name])[label]["counted"])
            assert cell["low"] is cell["high"] is None
    assert [question["kind"] for question in found["questions"].values()] == ["choice", "multi", "rating"]
    assert "Nothing was checked" in words_of("f.html")


def test_what_predict_wrote(run):
    run("train train.csv --model fast --encoder none -o model")
    run("predict model test.csv -o out.csv")
    assert "Nothing was checked" in run("findings out.csv -o f.xlsx").out
    rows = read_table(File("f.xlsx", sheet="Rows")).rows
    assert [row["bug"] for row in rows] == [row["label_predicted"] == "bug" for row in read_csv("out.csv")]


def test_without_enough_checks_there_are_no_intervals(tmp_path, caplog):
    project, truth = make(tmp_path, 120, 0, QUESTIONS[:1])
    with project:
        with pytest.raises(InputError, match="no answers yet"):
            project.findings()
        audit(project, truth, 12)
        project.add_question("unused=choice:a,b")
        (question,) = project.findings(tmp_path / "f.html", by="channel")["questions"].values()
    assert (question["checked"]["state"], question["shares"]["bug"]["low"]) == ("unaudited", None)
    assert "8 more audit answers" in caplog.text and "'unused'" in caplog.text


def test_the_states_of_checking(tmp_path):
    project, truth = make(tmp_path, 120, 40, QUESTIONS[:1])

    def state():
        question = project.findings(tmp_path / "f.html", by="channel")["questions"]["topic"]
        return question["checked"]["state"], question["shares"]["bug"]["low"] is not None

    with project:
        assert state() == ("audited", True)
        later = list(tickets(80, seed=1))
        truth |= {row["text"]: {"topic": answers["topic"]} for row, answers in later}
        project.add([row for row, _ in later])
        assert state() == ("added", False) and "added last" in words_of(tmp_path / "f.html")
        audit(project, truth, 30)
        assert state() == ("audited", True)
        audit(project, truth, 200)
        assert state() == ("answered", False) and "People labelled all 201 texts" in words_of(tmp_path / "f.html")


def test_a_question_with_a_condition_counts_only_where_it_applies(tmp_path):
    project, truth = make(tmp_path, 300, 0, QUESTIONS[:2])
    with project:
        project.edit.ask_only_if("tags", "topic", ["billing"])
        audit(project, truth, 150)
        found = project.findings(tmp_path / "f.html", by="channel")["questions"]
    assert found["tags"]["rows"] == round(301 * found["topic"]["shares"]["billing"]["counted"])
    assert "only where topic is billing" in words_of(tmp_path / "f.html")


def test_texts_and_names_stay_text(run):
    nasty = ["<img src=x>", "=1+1", "items", "text"]
    rows = [[f"</blockquote><script>{at}</script>", nasty[at % 4], nasty[at % 3]] for at in range(24)]
    write_csv(Path("a.csv"), ["text", "label", "<b>"], rows)
    run("findings a.csv -o f.html --by <b>")
    assert not re.search("<script|<img|<b></", Path("f.html").read_text(encoding="utf-8"))
    run("findings a.csv -o f.html --quotes 0")
    assert "script" not in words_of("f.html")
    run("findings a.csv -o f.xlsx --by <b>")
    first = read_table(File("f.xlsx", sheet="Rows")).rows[1]
    assert (first["text"], first["label"], first["label: =1+1"], first["label: text"]) == (rows[1][0], "=1+1", 1, 0)


@pytest.mark.parametrize("labels", [["a"], ["[]", "[]"], ["2.5"], ["a", ""]])
def test_the_smallest_files(run, labels):
    write_csv(
        Path("a.csv"),
        ["text", "label", "day"],
        [[f"text {at}", label, "2025-01-02"] for at, label in enumerate(labels)],
    )
    declared = "--question label=multi:a,b" if "[]" in labels else ""
    for output in ("f.html", "f.xlsx"):
        assert "nan" not in run(f"findings a.csv -o {output} --by day --over day --json {declared}").out.lower()


@pytest.mark.parametrize(
    "arguments, problem",
    [
        ("p -o f.pdf", "print the page"),
        ("p --by team", "no column 'team'"),
        ("p --over text", "no dates"),
        ("p --period month", "--over"),
        ("p --target label", "all its questions"),
        ("p -o train.xlsx", "would destroy"),
        ("texts.csv", "has no labels"),
        ("train.csv --model fast", "labels already"),
        ("train.xlsx -o train.xlsx", "would destroy"),
    ],
)
def test_bad_requests_are_refused_before_any_work(run, monkeypatch, arguments, problem):
    with Project.create("first", "train.csv") as first:
        first.export("train.xlsx")
    run("init p train.xlsx")
    monkeypatch.setattr(Project, "export", lambda *_, **__: pytest.fail("exported"))
    assert problem in run(f"findings {arguments}", 2).err


def test_a_met_goal_narrows_the_intervals_of_a_short_audit(tmp_path):
    with Project.create(tmp_path / "p", write_corpus(tmp_path / "p.csv"), labels=WORDS, encoder="none") as project:
        truth, texts = {text: {"label": label} for text, label in TRUTH.items()}, project.texts()
        audit(project, truth, 20)
        project.set_goal("accuracy=0.95")
        while reasons := project.goal_texts(20):
            for text_id, reason in reasons.items():
                project.answer(text_id, truth[texts[text_id]], reason=reason)
        found, of_audit = project.findings(tmp_path / "f.html")["questions"]["label"], project.shares()[0]["shares"]
    for label, cell in found["shares"].items():
        assert cell["low"] <= amount(list(TRUTH.values()), label) <= cell["high"]
        assert cell["high"] - cell["low"] <= 0.1001 < of_audit[label]["high"] - of_audit[label]["low"]
    assert "at least 95% of all texts have the right label" in words_of(tmp_path / "f.html")
