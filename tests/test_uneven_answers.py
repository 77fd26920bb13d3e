"""Figures hold, or say why they are withheld, however the answers came in."""

import html
import re
from itertools import chain, cycle

import numpy as np
import pytest
from support import write_csv

from tutelage import InputError, Project


def corpus(labels, clarity=0.5, seed=0):
    """Rows of a text and its label. Each of a text's first three words gives the label away with that chance."""
    rng = np.random.default_rng(seed)

    def text(label):
        hints = [f"{label}{rng.integers(5)}" for _ in range(3) if rng.random() < clarity]
        return " ".join([*hints, *(f"w{number}" for number in rng.integers(300, size=6))])

    return [[text(label), label] for label in labels]


@pytest.fixture
def create(tmp_path):
    opened = []

    def create(rows, imported=0, groups="ab", **options):
        group = cycle(groups)
        cells = [[text, label if at < imported else "", next(group)] for at, (text, label) in enumerate(rows)]
        file, labels = write_csv(tmp_path / "in.csv", ["text", "label", "half"], cells), {row[1] for row in rows}
        opened.append(Project.create(tmp_path / "p", file, labels=sorted(labels), encoder="none", **options))
        return opened[-1]

    yield create
    for project in opened:
        project.close()


def audit(project, rows, count, skipping=()):
    with project.store.transaction(write=True):
        for text_id in project.audit_texts(count):
            if (label := rows[text_id - 1][1]) in skipping:
                project.skip(text_id, reason="audit")
            else:
                project.answer(text_id, {"label": label}, reason="audit")


def holds(interval, truth):
    return interval["low"] <= truth <= interval["high"]


def words_of(path):
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", path.read_text())).split())


@pytest.mark.parametrize("way", ["import", "bulk, later"])
def test_answers_to_the_start_of_a_sorted_file(create, tmp_path, way):
    rows = corpus(["bad"] * 400 + ["good"] * 400, clarity=0.1)
    project = create(rows, imported=340 * (way == "import"))
    if way != "import":
        audit(project, rows, 40)
        project.answer_many(set(range(1, 341)) - project.answers().keys(), {"label": "bad"})
    audit(project, rows, 100)
    found = project.report(by="half")["questions"]["label"]
    for group in (found["corpus"], *found["by_column"]["half"]):
        assert holds(share := group["shares"]["good"], 0.5) and share["high"] - share["low"] < 0.4
    predictions = project.train(model="fast").predict([text for text, _ in rows])
    right = [predictions[at] == rows[at][1] for at in range(800) if at + 1 not in project.answers()]
    assert holds(found["accuracy_unanswered"], np.mean(right)) and "may be unlike the rest" in found["caveats"][0]
    assert not found["advice"]["stop"]


def test_the_exported_share_holds_when_only_the_audit_has_some_labels(create):
    rows = corpus(["blue"] * 200 + ["green"] * 200 + ["red"] * 200 + ["grey"] * 200, clarity=0.3)
    audit(project := create(rows), rows, 40)
    for label, text_ids in {"blue": range(1, 201), "green": range(201, 281)}.items():
        project.answer_many(set(text_ids) - project.answers().keys(), {"label": label})
    audit(project, rows, 50)
    predictions, answered = project.train(model="fast").predict([text for text, _ in rows]), project.answers()
    right = [at + 1 in answered or predictions[at] == label for at, (_, label) in enumerate(rows)]
    assert holds(project.status()["questions"]["label"]["exported"], np.mean(right))


def test_a_groups_shares_allow_for_the_skips_that_fall_into_it(create):
    rows = corpus((["red", "green"] * 4 + ["grey"]) * 70, clarity=0)
    audit(project := create(rows, groups="aaaaaaaab"), rows, 120, skipping=["grey"])
    found = project.report(by="half")["questions"]["label"]["by_column"]["half"]
    grey = {group["group"]: group["shares"]["grey"] for group in found}
    assert holds(grey["a"], 0) and grey["b"]["high"] > 0.8, "all of the small group is grey"


def test_a_sample_of_imported_answers_says_nothing_of_the_rest(create):
    rows = corpus(["bad"] * 150 + ["good"] * 150)
    project = create(rows)
    project.answer_many([id_ for id_ in project.audit_texts(40) if id_ <= 150], {"label": "bad"})
    project.answer_many([id_ for id_ in project.audit_texts(25) if id_ > 150], {"label": "good"})
    found = project.report()["questions"]["label"]
    assert found["accuracy_unanswered"]["estimate"] is None and "Too few audit answers" in found["caveats"][0]
    assert found["threshold"]["confidence"] is None and "0 answers like the unanswered" in found["threshold"]["message"]
    assert found["corpus"]["shares"]["good"]["high"] - found["corpus"]["shares"]["good"]["low"] > 0.7


def test_skipped_audit_texts_are_counted_and_allowed_for(create):
    rows = corpus(["red", "green", "blue", "grey"] * 150, clarity=0.9)
    audit(project := create(rows), rows, 120, skipping=["grey"])
    found = project.report()["questions"]["label"]
    assert found["audit_sample"]["skipped"] == 120 - found["audit"]["answers"] > 15
    assert f"{found['audit_sample']['skipped']} skipped texts" in found["caveats"][0]
    assert all(holds(share, 0.25) for share in found["corpus"]["shares"].values())
    assert found["accuracy"]["low"] < 0.75 and found["threshold"]["covered"] < 0.8, (
        "a quarter are of a label never learnt"
    )


def test_after_rows_are_added_the_figures_stay_for_the_old_ones(create, run, tmp_path):
    old, new = corpus(["bad", "good"] * 150, clarity=0.8), corpus(["good"] * 300, clarity=0.8, seed=1)
    audit(project := create(old), old, 60)
    project.add(write_csv(tmp_path / "new.csv", ["text"], [[text] for text, _ in new + old[:50]]))
    found = project.report(by="half")["questions"]["label"]
    assert (found["audit"]["answers"], found["audit_sample"]["rows"], found["corpus"]["rows"]) == (60, 300, 300)
    assert (
        holds(found["corpus"]["shares"]["good"], 0.5) and [g["rows"] for g in found["by_column"]["half"]] == [150] * 2
    )
    assert "hold for the first 300 rows" in run("status p").out
    with pytest.raises(InputError, match="does not cover the rows that were added"):
        project.export(tmp_path / "sure.csv", precision=0.9)
    audit(project, old + new, found["audit_sample"]["missing"] - 1)
    assert project.status()["questions"]["label"]["audit_sample"]["missing"] == 1
    audit(project, old + new, 1)
    found = project.report()["questions"]["label"]
    assert (found["caveats"], found["corpus"]["rows"]) == ([], 650)
    assert holds(found["corpus"]["shares"]["good"], 475 / 650)


@pytest.mark.parametrize(
    ("labels", "clarity", "advice"),
    [
        (["exclude"] * 14 + ["include"], 0, "Do not stop yet"),
        (["bad", "good"] * 179 + ["odd", "rare"], 0.9, "has not learnt 'odd', 'rare'"),
        (["bad", "good"], 0, "does not show the model to be better"),
        (["bad", "good"], 1, "You could stop here"),
    ],
)
def test_stopping_is_advised_only_for_a_model_that_has_learnt(create, monkeypatch, labels, clarity, advice):
    monkeypatch.setattr("tutelage.quality.audit.advice._last_gain", lambda _: 0.0)
    rows = corpus((labels * 180)[:360], clarity)
    audit(project := create(rows), rows, 200)
    found = project.status()["questions"]["label"]
    assert advice in found["advice"]["message"] and found["advice"]["stop"] == (clarity == 1)
    counts = sorted(found["counts"].values())
    assert found["baseline"]["accuracy"]["estimate"] == counts[-1] / 200


def test_the_method_says_what_the_log_says(create, tmp_path):
    project = create(corpus(["bad", "good"] * 30), imported=40)
    project.report(page := tmp_path / "report.html")
    assert "has 40 answers: 40 imported from a file. Nobody answered it" in words_of(page)
    assert "active learning" not in words_of(page)
    project.answer_many([41, 42, 43], {"label": "bad"})
    for text_id, reason in {44: "uncertain", 45: "uncertain", 46: "audit", 47: "hunt", 1: "review"}.items():
        project.as_annotator("second").answer(text_id, {"label": "good"}, reason=reason)
    origins = project.report(page)["questions"]["label"]["origins"]
    expected = {"imported": 39, "chosen": 2, "audit": 1, "bulk": 3, "hunted": 1, "reviewed": 1, "people": 2}
    assert {origin: count for origin, count in origins.items() if count} == expected
    assert "2 on texts chosen by active learning" in words_of(page) and "2 people answered it" in words_of(page)


def test_counts_add_up_with_two_questions_and_a_retired_label(create, run):
    project = create(corpus(["red", "green", "blue"] * 10), imported=6, questions=["size=rating:0..5"])
    project.answer_many([1, 2], {"size": 3})
    project.skip(7)
    project.edit.retire_label("blue", "label")
    status = project.status()
    assert [status[key] for key in ("answered", "skipped", "done", "begun", "remaining")] == [6, 1, 3, 4, 27]
    assert status["questions"]["label"]["retired_counts"] == {"blue": 2}
    printed = run("status p").out
    assert "6 answered, 1 skipped, 23 not begun" in printed and re.search(r"blue \(retired\) +2", printed)


def test_the_report_has_each_questions_precision_and_all_labels(create, tmp_path):
    rows = corpus([f"kind{letter}" for letter in "ABCDEFGHI"] * 4)
    project = create(rows, imported=36, questions=["size=rating:0..5"])
    project.answer_many(range(1, 37), {"size": 3})
    found = project.report(page := tmp_path / "report.html", by="half", precision={"size": 0.7})["questions"]
    assert [found[name]["threshold"]["wanted"] for name in ("label", "size")] == [0.95, 0.7]
    headings = [re.findall(r"kind\w", table) for table in re.findall(r'class="shares">\s*<thead>.*', page.read_text())]
    assert list(chain(*headings)) == sorted({label for _, label in rows}) and max(map(len, headings)) == 4
