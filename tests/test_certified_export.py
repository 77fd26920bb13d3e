"""What a project gives once a goal is met: the certified labels, where each came from, and the guarantee in words."""

import json
import shutil
from pathlib import Path

import pytest
from goal_support import TRUTH, WORDS, write_corpus
from support import read_csv, write_csv

from tutelage import Project
from tutelage.project.goals import StoredGoals


def meet(folder, goal):
    folder.mkdir(exist_ok=True)
    file = write_corpus(folder / "p.csv", [*TRUTH, *list(TRUTH)[:10], ""])
    with Project.create(folder / "p", file, labels=WORDS, encoder="none") as project:
        project.set_goal(goal)
        texts = project.texts()
        while reasons := project.goal_texts(10):
            for text_id, reason in reasons.items():
                project.answer(text_id, {"label": TRUTH[texts[text_id]]}, reason=reason)
    return project.path


@pytest.fixture(scope="module")
def met_folder(tmp_path_factory):
    return meet(tmp_path_factory.mktemp("met"), "accuracy=0.9")


@pytest.fixture
def project(met_folder, tmp_path):
    with Project(shutil.copytree(met_folder, tmp_path / "p")) as opened:
        yield opened


def certified(project):
    texts, answers = project.texts(), project.answers()
    frozen = StoredGoals(project.store).certificates()["label"].predictions
    return {texts[id_]: label for id_, (label, _) in frozen.items() if id_ not in answers}


def predicted_by(rows, source, question="label"):
    return {row["text"]: row[f"{question}_predicted"] for row in rows if row[f"{question}_source"] == source}


def test_the_export_holds_the_certified_labels_and_trains_nothing(project, run, monkeypatch):
    monkeypatch.setattr(Project, "training", None)
    assert "at least 90% of the rows are right" in run("export p -o out.csv --predictions").err
    rows = [row for row in read_csv("out.csv") if row["text"]]
    assert list(rows[0]) == ["text", "label", "label_predicted", "label_confidence", "label_source"]
    assert predicted_by(rows, "certified") == certified(project) != {}
    assert {row["label_source"] for row in rows} == {"answer", "certified"}
    assert all((row["label_source"] == "answer") == (row["label"] != "") for row in rows)
    exported = project.status()["questions"]["label"]["exported"]
    assert (exported["model"], exported["rows"], exported["estimate"]) == ("certified", 610, None)
    assert sum(row["label_predicted"] == TRUTH[row["text"]] for row in rows) / 610 >= exported["low"] >= 0.9


def test_other_exports_say_that_they_are_not_certified(project, run):
    assert "For the certified labels, export with --predictions" in run("export p -o out.csv").err
    assert "not the certified labels" in run("export p -o out.csv --predictions --model svm").err
    assert "label_source" not in read_csv("out.csv")[0]


def test_a_reopened_goal_certifies_nothing(project, run, tmp_path):
    project.add(write_corpus(tmp_path / "more.csv", [f"an old plum {number}" for number in range(200)]))
    assert "certified" not in run("export p -o out.csv --predictions").err
    assert "label_source" not in read_csv("out.csv")[0]
    assert "The goal is not met yet" in run("status p").out
    assert "betting test" not in project.report()["questions"]["label"]["method"]


def test_a_question_that_depends_on_a_certified_one_follows_its_labels(project, run):
    project.add_question("ripe=choice:yes,no")
    project.edit.ask_only_if("ripe", "label", ["fruit"])
    fruits = [id_ for id_, given in project.answers().items() if given["label"] == "fruit"]
    project.answer_many(fruits[:5], {"ripe": "yes"})
    run("export p -o out.csv --predictions")
    rows, labels = read_csv("out.csv"), certified(project)
    assert predicted_by(rows, "certified") == labels
    assert predicted_by(rows, "model", "ripe").keys() & labels.keys() == {t for t in labels if labels[t] == "fruit"}


def test_the_goal_leads_status_and_the_report(project, run):
    claim = "The goal is met: with 95% confidence, at least 90% of the rows are right."
    assert f"The quality of label:\n  {claim}" in run("status p").out
    assert run("report p -o report.html").out.startswith(f"label:\n  {claim}")
    assert claim in Path("report.html").read_text(encoding="utf-8")
    found = json.loads(run("report p --json").out)["questions"]["label"]
    assert found["advice"] is None
    assert f"and {found['goal']['checks']} texts drawn at random" in found["method"]
    assert f"{found['origins']['checked']} on random checks" in found["method"] and "of 610 rows" in found["method"]


def test_the_checks_have_their_chances(project, run):
    run("export p -o out.csv --provenance")
    checks = [row for row in read_csv("out.csv") if row["label_origin"] == "checked"]
    assert checks and all(0 < float(row["label_check_chance"]) < 1 for row in checks)


def test_sure_predictions_are_the_certified_ones_up_to_the_goals_precision(run, tmp_path):
    with Project(meet(tmp_path, "precision=0.9")) as project:
        labels, answers = certified(project), len(project.answers())
    run("export p -o out.csv --precision 0.9")
    rows = read_csv("out.csv")
    assert predicted_by(rows, "certified") == labels != {}
    assert len({row["text"] for row in rows if row["label_predicted"]}) == len(labels) + answers
    assert "export with --precision 0.9" in run("export p -o out.csv --predictions").err
    printed = run("report p --precision 0.9").out
    sure = sum(row["label_source"] == "certified" for row in rows)
    assert "90% of the sure predictions are right" in printed and f"speaks of {sure} rows" in printed


def test_the_method_of_a_met_recall_goal(tmp_path):
    with Project(meet(tmp_path, "recall:bird=0.8")) as project:
        found = project.report()["questions"]["label"]
    assert f"Of {found['goal']['read']} texts read, {found['goal']['found']} have the label “bird”" in found["method"]


def test_answers_alone_can_meet_a_goal_and_a_users_column_is_kept(run):
    rows = [[text, TRUTH[text] if at < 38 else "", "mine"] for at, text in enumerate(list(TRUTH)[:40])]
    with Project.create("p", write_csv(Path("p.csv"), ["text", "label", "label_source"], rows), encoder="none") as made:
        made.set_goal("accuracy=0.9")
        assert "without any check" in made.report()["questions"]["label"]["method"]
    assert "the new one is 'label_source_2'" in run("export p -o out.csv --predictions").err
    sources = [(row["label_source"], row["label_source_2"]) for row in read_csv("out.csv")]
    assert sources == [("mine", "answer")] * 38 + [("mine", "model")] * 2
