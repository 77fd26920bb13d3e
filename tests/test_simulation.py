import json
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import psutil
import pytest
from support import FIXTURES, eventually, example, read_csv, scores_of, write_csv

import tutelage
from tutelage import InputError
from tutelage.progress import Reporter
from tutelage.questions import Choice, Multi, Rating
from tutelage.reports.cells import spread
from tutelage.research.simulation import results, runs, starts
from tutelage.research.simulation.data import read_datasets
from tutelage.research.simulation.experiment import DataEntry, make_experiment
from tutelage.specs import parse

TEXTS, TRUTH = example()
ROWS = [[text, topic, len(text) / 100] for text, topic in zip(TEXTS, TRUTH, strict=True)]
SMALL = {"models": ["svm"], "strategies": ["random", "entropy"], "budget": 75, "runs": 2}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tickets").mkdir()
    for name, rows in (("all.csv", ROWS), ("tickets/train.csv", ROWS[:220]), ("tickets/test.csv", ROWS[220:])):
        write_csv(tmp_path / name, ["text", "label", "size"], rows)


def test_area_and_rounds_by_hand():
    assert results.area_under_curve([25, 50, 100], np.array([0.5, 0.7, 0.9])) == pytest.approx((15 + 40) / 75)
    assert results.area_under_curve([25], np.array([0.5])) == 0.5
    assert make_experiment("a.csv", None, {"budget": 60}).label_counts(1000) == [25, 50, 60]
    assert make_experiment("a.csv", None, {}).label_counts(10) == [10]


def test_paired_difference_by_hand():
    # The differences 1, 2, 3 have a standard error of 1 / sqrt(3), and t is 4.303 for two degrees of freedom.
    difference = results.paired_difference(np.array([11, 22, 33]), np.array([10, 20, 30]))
    assert difference == pytest.approx({"mean": 2, "low": -0.484, "high": 4.484}, abs=1e-3)
    assert results.paired_difference(np.array([3]), np.array([1])) == {"mean": 2, "low": None, "high": None}


def test_labels_to_reach_by_hand():
    labels, curve = [10, 20, 30, 40], np.array([0.5, 0.8, 0.6, 0.8])
    assert [results.labels_to_reach(labels, curve, goal) for goal in (0.4, 0.7, 0.8, 0.9)] == [
        10,
        pytest.approx(35),
        40,
        None,
    ]


def test_lower_is_better_for_ratings():
    def result(data, strategy, metric, curve):
        figure = {"mean": curve[-1]}
        points = [{"labels": labels} for labels in (10, 20, 30)]
        return {"data": data, "strategy": strategy, "metric": metric, "runs": [curve], "curve": points} | {
            "final": figure,
            "auc": figure,
        }

    table = [
        result("stars", "a", "rmse", [3, 1, 0.5]),
        result("stars", "random", "rmse", [3, 2.5, 2]),
        result("stars", "only here", "rmse", [0, 0, 0]),
        result("topic", "a", "accuracy", [0, 0, 1]),
        result("topic", "random", "accuracy", [0, 0, 1]),
    ]
    results._add_mean_ranks(table)
    assert [row["mean_rank"] and row["mean_rank"]["final"] for row in table] == [1.25, 1.75, None, 1.25, 1.75]
    comparison = results._compare(*table[:2])
    assert (comparison["labels_to_match"], comparison["labels_saved"], comparison["final"]["mean"]) == (15, 15, -1.5)


def test_starts_by_hand():
    def start(name, question, answers, size):
        positions = starts.starting_texts(name, question, answers, size, seed=0)
        assert len(set(positions)) == size
        return Counter(str(answers[position]) for position in positions)

    choice, answers = Choice("q", tuple("abc")), ["a"] * 72 + ["b"] * 26 + ["c"] * 2
    assert start("stratified", choice, answers, 10) == {"a": 6, "b": 3, "c": 1}
    assert start("stratified", choice, answers, 2) == {"a": 1, "b": 1}
    assert start("balanced", choice, answers, 10) == {"a": 4, "b": 4, "c": 2}
    assert start("random", choice, answers, 100) == Counter(answers)
    assert start("stratified", Multi("q", ("a", "b")), [[]] * 30 + [["a", "b"]] * 10, 4) == {"[]": 3, "['a', 'b']": 1}
    assert start("stratified", Rating("q", 0, 4), list(range(5)) * 20, 10) == dict.fromkeys("01234", 2)


def test_without_a_test_file_a_seeded_tenth_is_held_out(tmp_path):
    write_csv(tmp_path / "twice.csv", ["text", "label", "size"], ROWS * 2)
    first, again, other = (read_datasets(DataEntry(train="twice.csv"), seed, Reporter())[0] for seed in (0, 0, 1))
    assert (len(first.texts), len(first.test_texts), len({*first.texts, *first.test_texts})) == (270, 30, 300)
    assert first == again != other


def test_a_grid_from_a_file_with_all_its_outputs(tmp_path):
    (tmp_path / "tickets" / "plan.toml").write_text(
        """
        models = ["soft", "nblr"]
        strategies = ["random", "entropy"]
        start = "balanced"
        budget = 500
        runs = 2
        stop = "budget(labels=50)"
        [settings.soft]
        model = "svm"
        C = 0.5
        [[data]]
        train = "."
        [[data]]
        train = "../all.csv"
        name = "<b>&"
        models = "nblr"
        """
    )
    found = tutelage.simulate("tickets/plan.toml", budget=75, output="out")
    pairs = [("tickets", "soft"), ("tickets", "nblr"), ("<b>&", "nblr")]
    assert [(result["data"], result["model"]) for result in found] == [pair for pair in pairs for _ in range(2)]
    random, entropy = found[:2]
    assert np.array(random["runs"])[:, 0].tolist() == np.array(entropy["runs"])[:, 0].tolist(), "one start per seed"
    assert entropy["versus_random"]["final"]["mean"] == pytest.approx(
        entropy["final"]["mean"] - random["final"]["mean"]
    )
    assert entropy["stops"]["budget(labels=50)"]["score"]["mean"] == pytest.approx(entropy["curve"][1]["mean"])
    whole = tutelage.models.SVMClassifier(C=0.5).fit(TEXTS[:220], TRUTH[:220]).score(TEXTS[220:], TRUTH[220:])
    assert entropy["reference"] == pytest.approx(whole, abs=0.013)
    assert min(entropy["seconds"].values()) > 0
    assert json.loads((tmp_path / "out" / "results.json").read_text()) == found
    assert [len(read_csv(f"out/{name}.csv")) for name in ("summary", "curves", "rounds")] == [6, 18, 36]
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert (page.count("<img"), "&lt;b&gt;&amp;" in page, "<b>" in page, "http" in page.replace("http-equiv", "")) == (
        3,
        True,
        False,
        False,
    )


def test_the_preset_yields_to_the_file_and_the_options():
    experiment = make_experiment(
        "a.csv", None, {"preset": "study", "runs": 1, "settings": {"transformer": {"epochs": 2}}}
    )
    assert (experiment.runs, experiment.seed, experiment.start) == (1, 1003, "stratified")
    large = experiment.model_spec("bert-large(batch_size=4)")
    wanted = {"encoder": "google-bert/bert-large-uncased", "layer_decay": 0.975, "epochs": 2, "batch_size": 4}
    assert (large.name, large.settings["learning_rate"]) == ("transformer", 2e-5)
    assert large.settings.items() >= wanted.items()
    assert (
        "encoder"
        not in make_experiment("a.csv", None, {"preset": "study", "encoder": "x"}).model_spec("transformer").settings
    )


def test_settings_by_name_and_from_python():
    settings = {"mine": {"model": "bert-large", "epochs": np.int64(2)}, "kimcnn": {"vectors": Path("v.txt")}}
    experiment = make_experiment("a.csv", None, {"preset": "study", "encoder": Path("x"), "settings": settings})
    assert parse(str(experiment.model_spec("mine"))).settings.items() >= {"epochs": 2, "layer_decay": 0.975}.items()
    assert (parse(str(experiment.model_spec("kimcnn"))).settings["vectors"], experiment.encoder) == ("v.txt", "x")
    experiment = make_experiment("a.csv", None, {"encoder": "none", "settings": {"fast": {"encoder": "y"}}})
    assert str(experiment.model_spec("fast")) == "fast(encoder='y')"


@pytest.mark.parametrize(
    "model", ["transformer(frozen_layers=4)", "transformer(group_rates=[1,1,1,1])", "kimcnn(vectors=all.csv)"]
)
def test_settings_that_do_not_suit_their_files_are_refused_before_any_run(model, tiny_encoder, tmp_path):
    with pytest.raises(InputError, match=r"3 layers|word vectors"):
        tutelage.simulate("all.csv", models=["svm", model], encoder=tiny_encoder, output="out")
    assert not (tmp_path / "out").exists()


def test_each_target_is_a_data_set_and_all_means_all_that_can_serve():
    found = tutelage.simulate("all.csv", target=["label", "size"], models="svm", strategies="all", budget=30, runs=1)
    by_data = {
        data: {result["strategy"] for result in found if result["data"] == data} for data in ("all/label", "all/size")
    }
    assert {"badge", "balanced"} <= by_data["all/label"] - by_data["all/size"]
    assert by_data["all/size"] - by_data["all/label"] == {"greedy-coverage"}


def test_an_interrupted_grid_resumes_and_changed_data_does_not(tmp_path, monkeypatch):
    whole, carried_out, real = tutelage.simulate("all.csv", **SMALL), [], runs._simulate

    def interrupted_at_the_third(run, *rest):
        carried_out.append(run)
        if len(carried_out) == 3:
            raise KeyboardInterrupt
        return real(run, *rest)

    def simulate():
        return tutelage.simulate("all.csv", output="out", reference=False, **SMALL)

    monkeypatch.setattr(runs, "_simulate", interrupted_at_the_third)
    with pytest.raises(KeyboardInterrupt):
        simulate()
    assert (scores_of(simulate()), len(carried_out)) == (scores_of(whole), 5)
    next((tmp_path / "out" / "runs").iterdir()).write_text('{"figures": {"scores": [1]}}')
    assert (scores_of(simulate()), len(carried_out)) == (scores_of(whole), 6)
    write_csv(tmp_path / "all.csv", ["text", "label", "size"], [[TEXTS[0], "other", 0], *ROWS[1:-1]])
    simulate()
    assert len(carried_out) == 10


def test_named_marks_of_a_missing_answer_hold_for_both_files():
    for name in ("train", "test"):
        write_csv(
            Path(f"tickets/{name}.csv"), ["text", "label"], [[TEXTS[0], "later"], *(row[:2] for row in ROWS[1:9])]
        )
    (data,) = read_datasets(make_experiment("tickets", None, {"missing": "later"}).data[0], 0, Reporter())
    assert data.answers == data.test_answers == TRUTH[1:9]


def test_processes_give_the_same_results(tiny_encoder):
    grid = SMALL | {"models": ["fast", "svm"], "encoder": tiny_encoder}
    assert scores_of(tutelage.simulate("all.csv", workers=2, **grid)) == scores_of(tutelage.simulate("all.csv", **grid))


def test_runs_that_an_earlier_release_stored_are_resumed(monkeypatch):
    monkeypatch.setattr("tutelage.research.jobs.version", lambda _: "0.1.0")
    monkeypatch.setattr(runs, "_simulate", None)
    (stored,) = shutil.copytree(FIXTURES / "results-1" / "runs", Path("out/runs")).iterdir()
    settings = {"models": "svm", "strategies": "entropy", "budget": 50, "runs": 1, "reference": False}
    (result,) = tutelage.simulate("all.csv", output="out", **settings)
    assert result["runs"] == [json.loads(stored.read_bytes())["figures"]["scores"]]


def test_with_audit_a_run_asks_what_the_learner_asks_in_the_page():
    settings = {"models": "fast", "encoder": "none", "budget": 100, "runs": 1, "reference": False, "output": "out"}
    plain, audited = (tutelage.simulate("tickets", audit=audit, **settings)[0] for audit in (False, True))
    data = read_datasets(DataEntry(train="tickets"), 0, Reporter())[0]
    learner = tutelage.ActiveLearner(data.texts, questions=[data.question], model="fast", encoder="none", audit=True)
    for _ in range(4):
        learner.teach(asked := learner.query(25), [data.answers[position] for position in asked])
    assert audited["final"]["mean"] == np.mean(np.equal(learner.model.predict(data.test_texts), data.test_answers))
    assert audited["runs"] != plain["runs"]


@pytest.mark.parametrize("victim", ["command", "worker"])
def test_a_killed_process_leaves_none_behind(victim, tmp_path):
    command = "simulate all.csv --model svm --budget 25 --runs 5000 --workers 2 -o out"
    with psutil.Popen(
        [sys.executable, "-m", "tutelage", *command.split()], stderr=subprocess.PIPE, text=True
    ) as driver:
        try:
            eventually(lambda: driver.poll() is not None or list(tmp_path.glob("out/runs/*.json")), 600)
            workers = [child for child in driver.children() if "spawn_main" in str(child.cmdline())]
            assert len(workers) == 2
            (driver if victim == "command" else workers[0]).kill()
            # Every descendant holds this pipe, so it ends only when the last of them has.
            messages = driver.communicate(timeout=600)[1]
        finally:
            if driver.poll() is None:
                driver.kill()
    assert victim == "command" or (driver.returncode, "A worker process died" in messages) == (2, True)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"models": ["fast", "svm"], "strategies": "bald"}, "svm does not offer"),
        ({"target": "size", "start": "balanced"}, "needs a choice"),
        ({"target": "size", "stop": "kappa"}, "cannot serve ratings"),
        ({"start": "warm"}, "'stratified' or 'balanced'"),
        ({"modles": "svm"}, "no setting 'modles'. Use one of data, models"),
        ({"runs": 0}, "'runs' is wrong"),
        ({"preset": "other"}, "Use one of study"),
        ({"settings": {"smv": {"C": 1}}}, "no model 'smv'"),
        ({"test": ["a.csv", "b.csv"]}, "2 test files for 1"),
        ({"data": ["all.csv", "all.csv"]}, "2 data sets are called 'all'"),
        ({"data": "."}, "has no train file"),
        ({"data": "missing.toml"}, "Cannot read missing.toml"),
        ({"executor": "slurm"}, "local or ray"),
        ({"address": "127.0.0.1:1"}, "Add executor='ray'"),
    ],
)
def test_what_cannot_work_is_refused_before_any_work(settings, message, tmp_path):
    with pytest.raises(InputError, match=message):
        tutelage.simulate(**{"data": "all.csv", "output": "out"} | settings)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"models = [", "is not TOML"),
        (b"data = '~jokes.csv'", "~jokes.csv"),
        (b"runs = 2", "no data"),
        (b"data = 'all.csv'\naddress = 'elsewhere:6379'", "no setting 'address' in plan.toml"),
        (b"[[data]]\ntrian = 'all.csv'", "no setting 'data.1.trian'"),
        (b"data = 'all.csv'\nsettings = 3", "'settings' in plan.toml is wrong"),
    ],
)
def test_a_wrong_file_is_refused(content, message, tmp_path):
    (tmp_path / "plan.toml").write_bytes(content)
    with pytest.raises(InputError, match=message):
        tutelage.simulate("plan.toml")


def test_a_single_run_is_shown_without_a_deviation():
    assert [spread({"mean": 0.926, "std": std}) for std in (0.0, 0.0123)] == ["0.926", "0.926 ± 0.012"]
