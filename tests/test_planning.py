import json
from pathlib import Path

import pytest
from support import FIXTURES, TOPICS

import tutelage
from tutelage.features.encoders import hub
from tutelage.features.encoders.encoder import ENGLISH, MULTILINGUAL
from tutelage.models.networks import speed
from tutelage.models.recipes import find_model
from tutelage.models.slow import planning
from tutelage.models.slow.planning import BASE, LARGE, XLM, Plan, Workload
from tutelage.progress import Reporter
from tutelage.questions import Choice

FEW, MANY = Workload(500, 14_000), Workload(8000, 220_000)


@pytest.fixture
def plan_for(tmp_path, monkeypatch):
    """On a laptop, for an encoder of the usual size."""
    (tmp_path / hub.CONFIG).write_text(json.dumps({"num_hidden_layers": 12, "hidden_size": 384}))
    for name in ("present_speed", "usual_speed"):
        monkeypatch.setattr(speed, name, lambda: speed.Speed(2e11, 4e11))
    monkeypatch.setattr(planning, "memory", lambda: 16e9)

    def plan_for(model, work, encoder=ENGLISH, spent=0):
        recipe, files = find_model(model, [Choice("label", ("a", "b"))]), hub.EncoderFiles(encoder, "", tmp_path, "")
        return planning.choose_plan(recipe, files, work, Reporter(), spent)

    return plan_for


def test_the_time_of_a_plan_by_hand(monkeypatch):
    for name, factor in (("_READING_PACE", 0.5), ("_PADDING", 1), ("_OTHER_WORK", 0.25)):
        monkeypatch.setattr(planning, name, factor)
    # Reading is 2 x 50 weights x 20 texts x 29 tokens. Ten texts are held out, and each of the others' 200 tokens
    # passes 10 frozen weights once, and 10 others thrice.
    seconds = planning.seconds_of(Plan(BASE, 0.5, 3), Workload(20, 320), 50, 20, speed.Speed(1000, 2000))
    assert seconds == pytest.approx(10 + (58_000 + 4000) / 500 + 36_000 / 2000 + 9000 / 1000)


def test_normal_effort_gives_many_texts_fewer_epochs(plan_for):
    assert [plan_for("auto", work).epochs for work in (FEW, Workload(4000, 130_000), MANY)] == [4, 2, 1]


@pytest.mark.parametrize("texts", [1, 9, 10, 11])
def test_there_is_a_plan_for_as_few_answers_as_are_held_out(plan_for, texts):
    assert plan_for("auto", Workload(texts, 20 * texts)).epochs == 4


def test_more_time_buys_a_larger_plan(plan_for, monkeypatch):
    plans = [plan_for(f"auto(minutes={minutes})", MANY) for minutes in (4, 30, 40, 180)]
    assert [(plan.reader, plan.tunes_reader, plan.frozen_share) for plan in plans] == [
        ("none", False, 0.5),
        (BASE, True, 0.5),
        (LARGE, True, 2 / 3),
        (LARGE, True, 0.5),
    ]
    assert plan_for("auto(effort=high)", MANY) == plans[1] == plan_for("auto(minutes=90)", MANY, spent=3600)
    monkeypatch.setattr(planning, "memory", lambda: 8e9)
    assert plan_for("auto(minutes=180)", MANY) == Plan(BASE, 0, 4, tunes_reader=True)


def test_few_answers_get_the_large_reader_as_it_is_unless_the_user_or_the_language_rules_it_out(plan_for):
    assert plan_for("auto(effort=high)", FEW) == plan_for("auto(minutes=999)", FEW) == Plan(LARGE, 0, 4, max_tokens=256)
    assert plan_for(f"auto(effort=high, reader={BASE})", FEW).reader == BASE
    assert plan_for("auto(minutes=999)", MANY, "another") == Plan("none", 0, 4, max_tokens=256)


def test_other_languages_get_a_multilingual_reader_if_there_is_time(plan_for):
    plans = [plan_for(model, MANY, MULTILINGUAL) for model in ("auto", "auto(minutes=999)", "auto(minutes=4)")]
    assert [(plan.reader, plan.tunes_reader) for plan in plans] == [(XLM, False), (XLM, True), ("none", False)]


def test_where_nothing_fits_only_a_named_budget_goes_without_a_slow_model(plan_for, caplog):
    assert plan_for("auto(minutes=1)", MANY) is None
    assert "No slow model fits into 1 min" in caplog.text
    assert plan_for("auto(effort=high)", Workload(10**6, 10**8)) == Plan("none", 0.5, 1)


def test_the_usual_speed_changes_only_for_a_clearly_higher_one(monkeypatch, tmp_path):
    monkeypatch.setenv("TUTELAGE_CACHE", str(tmp_path))
    measured = iter([10, 12, 5, 20, 10])
    monkeypatch.setattr(speed, "present_speed", lambda: speed.Speed(next(measured), 0))
    assert [speed.usual_speed().exact for _ in range(5)] == [10, 10, 10, 20, 20]


def test_a_plan_can_tune_the_reader_without_reading(run, tiny_encoder, monkeypatch):
    reader = str(FIXTURES / "reader")
    plan = Plan(reader, 2 / 3, 1, tunes_reader=True, most_read=0)
    monkeypatch.setattr("tutelage.models.slow.training.choose_plan", lambda *_: plan)
    monkeypatch.setattr("tutelage.models.slow.judging.HeldOut.kept", frozenset({"tuned"}))
    run(f"init p train.csv --labels {','.join(TOPICS)} --encoder {tiny_encoder}")
    with tutelage.Project("p") as project:
        slow = project.train().predictor.slow
    assert (slow.whole, list(slow.verdicts["label"]["parts"])) == (True, ["tuned"])
    assert slow.members["tuned"].files.name == reader
    assert str(plan) == f"fine-tune the upper third of {reader} for 1 epoch"


def test_train_takes_minutes(run, tiny_encoder):
    run(f"init p train.csv --labels {','.join(TOPICS)} --encoder {tiny_encoder}")
    assert "No slow model fits" in run("train p --minutes 0.01 -o quick").err
    assert json.loads(Path("quick/model.json").read_bytes())["model"] == "fast"
    assert "fine-tune all layers of the encoder for 4 epochs" in run("train p --minutes 600 -o model").err
    with tutelage.Project("p") as project:
        project.train(minutes=600)
        assert [model["effort"] for model in project.models()] == ["600 min"]
    assert "changes nothing for fast" in run("train p --minutes 5 --model fast -o model").err
    for minutes in ("0", "-1", "nan", "inf"):
        assert "does not suit" in run(f"train p --minutes {minutes} -o model", status=2).err
