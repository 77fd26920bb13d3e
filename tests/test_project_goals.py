"""Goals of stored projects: in Python, on the command line and on the real server."""

import json
import shutil

import numpy as np
import pytest
from goal_support import LABELS, TRUTH, WORDS, corpus, write_corpus
from support import eventually

from tutelage import InputError, Project
from tutelage.goals.goal import Outputs
from tutelage.learner import Proposal
from tutelage.live import dealer
from tutelage.live.ledger import Ledger
from tutelage.project.goals import StoredGoals

TEXTS = dict(enumerate(TRUTH, 1))


def new_project(folder, **options):
    options = options or {"labels": WORDS}
    return Project.create(folder / "p.tutelage", write_corpus(folder / "p.csv"), encoder="none", **options)


def goal_of(project, question="label"):
    return StoredGoals(project.store).status().get(question)


def pursue(project, until=lambda reasons: not reasons, answer=lambda text: {"label": TRUTH[text]}):
    texts = project.texts()
    while not until(reasons := project.goal_texts(10)):
        assert reasons
        for text_id, reason in reasons.items():
            project.answer(text_id, answer(texts[text_id]), reason=reason)
    return reasons


def checking(reasons):
    return "check" in reasons.values()


@pytest.fixture(scope="module")
def begun_folder(tmp_path_factory):
    with new_project(tmp_path_factory.mktemp("begun")) as project:
        project.set_goal("accuracy=0.9")
        pursue(project, checking)
    return project.path


@pytest.fixture
def begun(begun_folder, tmp_path):
    """Its model is frozen, and its first checks are waiting."""
    with Project(shutil.copytree(begun_folder, tmp_path / "begun.tutelage")) as project:
        yield project


@pytest.fixture
def met(begun):
    pursue(begun)
    return begun


def test_a_met_accuracy_goal_is_true_of_the_certified_labels(met):
    goal = met.status()["questions"]["label"]["goal"]
    assert (goal["kind"], goal["target"], goal["met"], goal["answers_left"]) == ("accuracy", 0.9, True, 0)
    certificate, answers = StoredGoals(met.store).certificates()["label"], met.answers()
    labels = {id_: label for id_, (label, _) in certificate.predictions.items()}
    labels |= {id_: given["label"] for id_, given in answers.items()}
    assert sum(labels[id_] == TRUTH[text] for id_, text in TEXTS.items()) / len(TEXTS) >= goal["bound"] >= 0.9
    assert len(answers) < 200
    checked = {entry["text_id"] for entry in met.history() if entry["reason"] == "check"}
    assert certificate.chances.keys() == checked and all(0 < chance < 1 for chance in certificate.chances.values())


def test_the_checks_outlast_a_restart_a_backup_renames_and_a_pause(begun, tmp_path):
    waiting = begun.goal_texts(10)
    begun.edit.rename_label("tool", "implement")
    begun.edit.rename_question("label", "thing")
    begun.set_goal(None)
    assert "goal" not in begun.status()["questions"]["thing"] and begun.goal_texts(10) == {}
    begun.set_goal("label.accuracy=0.88")
    begun.backup(tmp_path / "copy")
    with Project(tmp_path / "copy") as copy:
        assert copy.goal_texts(10) == waiting
        pursue(copy, answer=lambda text: {"thing": TRUTH[text]})
        predictions = StoredGoals(copy.store).certificates()["thing"].predictions
    assert {"fruit", "implement"} <= {label for label, _ in predictions.values()} <= {"fruit", "implement", "bird"}


def test_two_processes_cannot_both_draw_checks(begun):
    with Project(begun.path) as other:
        rivals = StoredGoals(begun.store), StoredGoals(other.store)
        states = [goals.read()[0] for goals in rivals]
        drawn = [
            state.pursuit.next_texts(state.responses, 40, np.random.default_rng(seed))
            for seed, state in enumerate(states)
        ]
        assert [goals.save(state) for goals, state in zip(rivals, states, strict=True)] == [True, False]
        assert [text_id - 1 for text_id in other.goal_texts(40)] == list(drawn[0])[:40] != list(drawn[1])[:40]


def test_a_changed_answer_reopens_the_goal_until_new_checks_are_in(met):
    met.answer(first := next(iter(met.answers())), met.answers()[first])
    assert goal_of(met)["met"]
    met.answer(first, {"label": "fruit" if TRUTH[TEXTS[first]] != "fruit" else "tool"})
    assert not goal_of(met)["met"] and not StoredGoals(met.store).certificates()
    assert checking(met.goal_texts(10))
    pursue(met)
    assert goal_of(met)["met"]


@pytest.mark.parametrize("change", ["add", "retire", "merge", "rows"])
def test_changed_labels_and_added_rows_discard_the_frozen_model(met, change, tmp_path):
    if change == "rows":
        met.add(write_corpus(tmp_path / "more.csv", corpus(50, start=600)))
    elif change == "merge":
        met.edit.merge_labels("bird", "fruit")
    else:
        met.edit.add_label("fish") if change == "add" else met.edit.retire_label("bird")
    assert (goal_of(met)["met"], goal_of(met)["phase"]) == (False, "learning")


def test_skips_and_checks_that_a_review_changed_count_as_wrong(begun):
    skipped, reviewed, corrected, irrelevant = list(begun.goal_texts(4))
    begun.skip(skipped)
    begun.answer(irrelevant, {}, not_applicable=["label"])
    for text_id, reason in ((reviewed, "review"), (corrected, "manual")):
        begun.answer(text_id, {"label": "fruit"}, reason="check")
        begun.answer(text_id, {"label": "tool"}, reason=reason)
    responses = StoredGoals(begun.store).read()[0].responses
    assert responses.unknown == {skipped - 1, reviewed - 1}
    assert responses.answers[irrelevant - 1] is None and responses.reasons[corrected - 1] == "check"


def test_an_answer_taken_back_after_the_freeze_is_asked_again(begun):
    begun.answer(first := next(iter(begun.answers())), {}, clear=["label"])
    pursue(begun)
    assert first in begun.answers()


def test_an_attempt_that_follows_a_failed_one_at_once_stores_its_own_predictions(begun):
    goals = StoredGoals(begun.store)
    [state] = goals.read()
    state.pursuit.attempt += 1
    state.pursuit.freeze(state.responses, Outputs(state.responses.unanswered[:7], np.tile([0.1, 0.1, 0.8], (7, 1))))
    assert goals.save(state)
    for reader in (goals, StoredGoals(begun.store)):
        assert reader.read()[0].pursuit.certification.predictions == ["bird"] * 7


def test_a_precision_goal_certifies_only_the_sure_predictions(tmp_path):
    with new_project(tmp_path) as project:
        project.set_goal("precision=0.9")
        pursue(project)
        predictions, answers = StoredGoals(project.store).certificates()["label"].predictions, project.answers()
        right = [label == TRUTH[TEXTS[id_]] for id_, (label, _) in predictions.items() if id_ not in answers]
        assert len(right) > 200 and sum(right) / len(right) >= 0.9
        project.set_goal("precision=0.99")
        assert goal_of(project)["phase"] == "learning"


def test_multi_label_and_rating_goals_side_by_side(tmp_path):
    with new_project(tmp_path, questions=["tags=multi:fruit,tool,bird", "edible=rating:0..5"]) as project:
        project.set_goal("tags.accuracy=0.8")
        project.set_goal("accuracy=0.8", "edible")
        pursue(project, answer=lambda text: {"tags": [TRUTH[text]], "edible": 4 if TRUTH[text] == "fruit" else 1})
        certificates = StoredGoals(project.store).certificates()
        assert ["tool"] in [labels for labels, _ in certificates["tags"].predictions.values()]
        assert all(0 <= rating <= 5 for rating, _ in certificates["edible"].predictions.values())
        assert certificates["edible"].chances and len(project.answers()) < 400


def test_a_recall_goal_hunts_and_added_rows_void_its_dry_stretch(tmp_path):
    with new_project(tmp_path) as project:
        project.set_goal("recall:bird=0.8")
        pursue(project)
        goal = goal_of(project)
        assert goal["met"] and goal["found"] >= 0.8 * 30 and goal["read"] < 400
        assert goal["curve"][-1] == [goal["read"], goal["found"]]
        project.edit.rename_label("bird", "fowl")
        assert goal_of(project) == goal | {"label": "fowl"}
        project.add(write_corpus(tmp_path / "more.csv", corpus(5, start=605)))
        assert goal_of(project)["may_be_left"] == 605 - goal["read"]
        project.edit.retire_label("fowl")
        assert goal_of(project) is None


def test_goals_that_cannot_be_served_are_refused(tmp_path):
    with new_project(tmp_path, questions=["a=choice:x,y", "b=choice:x,y", "c=choice:x,y"]) as project:
        project.edit.ask_only_if("c", "a", ["x"])
        project.set_goal("b.recall:x=0.9")
        for spec, message in [
            ("c.accuracy=0.9", "asked only for some answers"),
            ("a.recall:x=0.9", "only one recall goal"),
            ("accuracy=0.9", "several questions"),
            (0.9, "Cannot read the goal"),
        ]:
            with pytest.raises(InputError, match=message):
                project.set_goal(spec)
        with pytest.raises(InputError, match="has a goal"):
            project.edit.ask_only_if("b", "a", ["x"])
        assert list(StoredGoals(project.store).status()) == ["b"]


def test_label_sets_goals_when_it_begins_and_when_it_resumes(run, tmp_path):
    def goal():
        return json.loads(run("status texts.tutelage --json").out)["questions"]["label"]["goal"]

    label = "label texts.csv --labels a,b --encoder none --no-browser"
    assert "target" in run(f"{label} --goal accuracy=95", status=2).err
    assert "two goals" in run(f"{label} --goal accuracy=0.9 --goal recall:a=0.9", status=2).err
    assert not (tmp_path / "texts.tutelage").exists()
    run(f"{label} --goal accuracy=0.9")
    run(label)
    assert (goal()["kind"], goal()["target"], goal()["met"]) == ("accuracy", 0.9, False)
    run(f"{label} --goal recall:a=0.8")
    assert (goal()["kind"], goal()["label"]) == ("recall", "a")


def served_goal(server):
    return server.status()["questions"]["label"]["goal"]


def answer_until(server, condition):
    asked = []
    while not condition(served_goal(server)):
        eventually(lambda: (model := server.status()["model"])["state"] == "ready" and model["behind"] < 5)
        asked += server.next()
        server.answer(asked[-1]["id"], label=TRUTH[asked[-1]["text"]]).raise_for_status()
    return asked


def test_the_server_alone_deals_all_that_an_accuracy_goal_needs(serve, tmp_path, tiny_encoder):
    server = serve(write_corpus(tmp_path / "p.csv"), *LABELS, "--goal", "accuracy=0.8", "--encoder", tiny_encoder)
    assert served_goal(server).items() >= {"kind": "accuracy", "target": 0.8, "met": False}.items()
    eventually(lambda: server.status()["encoder"]["state"] == "ready")
    asked = answer_until(server, lambda goal: goal["met"])
    checks = [text for text in asked if text["reason"] == "check"]
    assert len(checks) >= 5 and len(asked) < 350 and not any(text["suggestions"] for text in checks)
    eventually(lambda: all(text["reason"] != "check" for text in server.next(10)))
    server.answer(asked[0]["id"], label="fruit" if TRUTH[asked[0]["text"]] != "fruit" else "tool")
    assert not served_goal(server)["met"]


def test_a_team_shares_the_checks(serve, begun):
    server = serve(begun.path)
    token = server.api.post("/api/team/invite", json={"name": "second"}).json()["token"]
    second = {"headers": {"Authorization": f"Bearer {token}"}}
    eventually(lambda: server.status()["model"]["state"] == "ready")
    mine, theirs = server.next(5), server.api.get("/api/next?count=5", **second).json()["texts"]
    assert [text["id"] for text in mine + theirs] == list(begun.goal_texts(10))
    assert server.api.post("/api/goal", json={"goal": None}, **second).status_code == 403
    begun.team.set_overlap(2)
    server.answer(mine[0]["id"], label=TRUTH[mine[0]["text"]])
    dealt = server.api.get("/api/next?count=200", **second).json()["texts"]
    assert (mine[0]["id"], "overlap", {}) in [(text["id"], text["reason"], text["answers"]) for text in dealt]


def test_an_unattended_page_gives_up_its_checks_and_no_other_text(monkeypatch):
    proposals, rules = [Proposal(0, "check"), Proposal(1, "uncertain")], dealer.Rules(checks=frozenset([0]))
    texts = dealer.Dealer(Ledger([]), [])
    assert texts.deal("first", 2, None, proposals, rules) == proposals
    assert texts.deal("second", 2, None, proposals, rules) == []
    monkeypatch.setattr(dealer, "_AWAY_SECONDS", -1)
    assert texts.deal("second", 2, None, proposals, rules) == proposals[:1]


def test_a_recall_goal_hunts_on_the_server_until_it_is_cleared(serve, tmp_path):
    server = serve(write_corpus(tmp_path / "p.csv"), *LABELS)
    server.api.post("/api/hunt", json={"label": "tool"}).raise_for_status()
    server.api.post("/api/goal", json={"goal": "recall:bird=0.95"}).raise_for_status()
    assert server.status()["hunt"] is None
    assert "Clear that goal" in server.api.post("/api/hunt", json={"label": "tool"}).text
    asked = answer_until(server, lambda goal: goal["found"] >= 20)
    assert {text["reason"] for text in asked} <= {"hunt", "random"} and len(asked) < 200
    server.api.post("/api/goal", json={"goal": None}).raise_for_status()
    assert "goal" not in server.status()["questions"]["label"]
    eventually(lambda: all(text["reason"] != "hunt" for text in server.next(5)))
