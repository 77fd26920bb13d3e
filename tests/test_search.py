import json
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from support import FIXTURES, ROWS, TOPICS, eventually, read_csv, write_csv

import tutelage
from tutelage import specs
from tutelage.compute.executor import Executor
from tutelage.compute.processes import ProcessExecutor
from tutelage.questions import Choice, Rating
from tutelage.research.jobs import Dataset, Job, Run, threads_for
from tutelage.research.search import checking, proposals, trials
from tutelage.research.search.spaces import grid_values, make_space
from tutelage.research.sending import Sender

TOPIC = Choice("label", tuple(TOPICS))
DATA = Dataset("label", TOPIC, [row[0] for row in ROWS[:100]], [row[1] for row in ROWS[:100]], TOPIC, [], [])
SQUARE = {"x": FloatDistribution(0, 1), "y": FloatDistribution(0, 1)}


def outcome_of(model, folds=None, limits=None):
    run = Run.on_all(DATA, model, "", 0)
    return trials.carry_out(trials.make_folds(DATA, folds, 0), limits or {}, Job(run, DATA), None)


def search(method, dimensions, loss, count):
    tried = []
    while len(tried) < count and (point := proposals.propose(method, dimensions, tried, [], count, 0)):
        tried.append((point, loss(**point)))
    return tried


def without_times(result):
    return [{key: value for key, value in trial.items() if key != "seconds"} for trial in result["trials"]]


def test_a_grid_fits_the_trials_and_avoids_the_ends():
    assert grid_values(FloatDistribution(0.01, 100, log=True), 2) == [0.1, 10]
    assert grid_values(IntDistribution(1, 3), 5) == [1, 2, 3]
    assert grid_values(IntDistribution(1, 9), 3) == [2, 5, 8]
    dimensions = SQUARE | {"z": CategoricalDistribution([0, 1])}
    assert [len(values) for values in proposals.grid(dimensions, 25).values()] == [4, 3, 2]
    tried = search("grid", dimensions, lambda **_: 0, 25)
    assert len({str(point) for point, _ in tried}) == len(tried) == 24


@pytest.mark.parametrize("method", ["bayes", "random"])
def test_a_small_space_is_tried_once(method):
    assert sorted(point["n"] for point, _ in search(method, {"n": IntDistribution(1, 7)}, lambda n: n, 9)) == [
        *range(1, 8)
    ]


def test_bayes_finds_a_minimum_and_what_matters():
    def loss(x, y):
        return (x - 0.3) ** 2 + 0.01 * y

    tried = search("bayes", SQUARE, loss, 14)
    assert min(tried, key=lambda pair: pair[1])[0]["x"] == pytest.approx(0.3, abs=0.03)
    assert proposals.importance(SQUARE, search("random", SQUARE, loss, 30))["x"] > 0.9


def test_a_space_is_the_default_under_a_file_under_the_models_settings():
    space = make_space(specs.parse("svm(ngrams=1)"), TOPIC, {"C": [1, 2], "ngrams": [2, 3], "max_features": 50})
    assert (space.to_json(), space.spec(space.settings({"C": 1}))) == (
        {"C": [1, 2]},
        "svm(max_features=50, ngrams=1, C=2)",
    )
    assert "epsilon" in make_space(specs.parse("svm"), Rating("size", 0, 5), {}).varied
    rates = [f"group_rates[{group}]" for group in range(4)]
    assert list(make_space(specs.parse("transformer"), TOPIC, {}).dimensions) == [
        *rates,
        "head_rate",
        "batch_size",
        "epochs",
    ]
    assert "group_rates" not in make_space(specs.parse("transformer(learning_rate=1e-5)"), TOPIC, {}).varied


@pytest.mark.parametrize("model", ["auto", "fast", "svm", "nblr", "linear", "kimcnn", "transformer"])
def test_every_model_has_a_default_space(model):
    assert len(make_space(specs.parse(model), Rating("size", 0, 5) if model == "linear" else TOPIC, {}).varied) > 1


def test_splits_are_stratified_and_folds_cover_every_row_once():
    (fifth,) = trials.make_folds(DATA, None, 0)
    assert len(fifth) == 20
    assert all(
        abs([DATA.answers[row] for row in fifth].count(topic) - DATA.answers.count(topic) / 5) < 1 for topic in TOPICS
    )
    assert sorted(np.concatenate(trials.make_folds(DATA, 3, 0))) == list(range(100))


def test_a_trial_is_judged_on_texts_that_it_has_not_seen():
    (held_out,) = trials.make_folds(DATA, None, 0)
    rest = [row for row in range(100) if row not in held_out]
    model = tutelage.models.SVMClassifier(C=3).fit(
        [DATA.texts[row] for row in rest], [DATA.answers[row] for row in rest]
    )
    expected = model.score([DATA.texts[row] for row in held_out], [DATA.answers[row] for row in held_out])
    assert outcome_of("svm(C=3)")["score"] == expected < 1


def test_trials_are_pruned_at_thirds_and_between_folds_and_divergence_is_an_outcome(tiny_encoder):
    network = f"transformer(encoder={tiny_encoder!r}, epochs=3"
    losses = outcome_of(network + ")")["losses"]
    assert list(losses) == ["fold 1, third 1", "fold 1, third 2"]
    assert outcome_of(network + ")", limits=losses)["state"] == "finished"
    pruned = outcome_of(network + ")", limits={"fold 1, third 1": 0.0})
    assert (pruned["state"], len(pruned["losses"])) == ("pruned", 1)
    assert outcome_of("svm", 3, {"fold 2": -1.0})["state"] == "pruned"
    assert "diverged" in outcome_of(network + ", learning_rate=1e30)")["message"]


def test_train_takes_each_questions_best_settings(run):
    run("init p train.csv --target label --target size")
    results = json.loads(run("tune p --model svm --trials 6 -o tuned --json").out)
    for name, best in (("label", max), ("size", min)):
        tried = [results[name]["defaults"], *results[name]["trials"]]
        leader, check = best(tried, key=lambda trial: trial["score"])["number"], results[name]["check"]
        assert (len(tried), check["trial"] if check else 0) == (7, leader)
        assert results[name]["best"]["number"] == (leader if check and check["better"] else 0)
    assert len(read_csv("tuned/trials.csv")) == 14
    assert "Importance" in Path("tuned/report.html").read_text(encoding="utf-8")
    run("train p --settings tuned -o model")
    for head in json.loads(Path("model/model.json").read_bytes())["heads"]:
        assert results[head["name"]]["best"]["settings"].items() <= head["settings"].items()
    assert "no other model" in run("train p --settings tuned --model nblr -o model", status=2).err


def test_a_gain_must_stand_out_from_its_scatter():
    def outcome(*blocks):
        return {"score": np.mean(blocks), "blocks": blocks}

    defaults = outcome(0.5, 0.5, 0.5, 0.5)
    lucky = checking.compare(defaults, outcome(0.5, 0.5, 0.5, 0.9), "accuracy")
    assert (lucky["error"], lucky["better"]) == (pytest.approx(0.1), False)
    steady = outcome(0.5, 0.6, 0.6, 0.7)
    assert [checking.compare(defaults, steady, metric)["better"] for metric in ("accuracy", "rmse")] == [True, False]
    assert not checking.compare(defaults, trials.failure("It diverged."), "accuracy")["better"]


def test_the_check_judges_the_texts_that_the_search_did_not():
    searched = trials.make_folds(DATA, None, 0)
    assert sorted(np.concatenate([*searched, *checking.check_folds(DATA, searched, 0)])) == list(range(100))


def test_two_workers_check_the_best_trial_and_the_defaults_side_by_side(run, monkeypatch):
    submit, checks, ended_before = Sender.submit, [], []

    def watched(*arguments):
        ended_before.append(len(list(Path().glob(f"{workers}/trials/*/checks/*.json"))))
        return submit(*arguments)

    monkeypatch.setattr(Sender, "submit", watched)
    write_csv(Path("all.csv"), ["text", "label"], [row[:2] for row in ROWS])
    for workers, ended_before_the_last in ((1, 1), (2, 0)):
        said = run(f"tune all.csv --model svm --method random --trials 2 --workers {workers} -o {workers} --json")
        checks.append(json.loads(said.out)["label"]["check"])
        assert ended_before[-1] == ended_before_the_last
    assert checks[0] == checks[1]


def test_workers_share_the_cores(monkeypatch):
    import torch

    def threads_of(job, _):
        with threads_for(job):
            return torch.get_num_threads()

    monkeypatch.setattr("tutelage.compute.processes.cores", lambda: 8)
    assert [ProcessExecutor(workers).threads for workers in (1, 2, 3, 9)] == [None, 4, 2, 1]
    monkeypatch.setattr(Executor, "threads", 1)
    assert Sender(Executor()).submit(threads_of, Job(Run.on_all(DATA, "transformer", "", 0), DATA)).result() == 1


def test_the_defaults_stay_where_the_best_trial_was_lucky_and_go_where_it_was_not(run):
    labels = np.random.default_rng(0).choice(["a", "b"], len(ROWS))
    write_csv(Path("noise.csv"), ["text", "label"], [[row[0], label] for row, label in zip(ROWS, labels, strict=True)])
    said = run("tune noise.csv --model svm --method random --trials 6 -o noise").out
    assert "so the defaults stay" in said and "so the defaults stay" in Path("noise/report.html").read_text("utf-8")
    assert json.loads(Path("noise/best.json").read_bytes()) == {"label": "svm"}
    # Only four words in a row tell these labels apart, and the defaults read two.
    orders = "aa bb aa aa bb bb aa", "aa bb bb aa aa bb aa"
    write_csv(Path("a.csv"), ["text", "label"], [[f"{orders[at % 2]} {at + 10}", "ab"[at % 2]] for at in range(60)])
    Path("space.toml").write_text("ngrams = [4]\nC = 1.0\nmax_features = 50000")
    assert "it beats the defaults" in run("tune a.csv --model svm --space space.toml -o clue").out
    assert "ngrams=4" in Path("clue/best.json").read_text()


def test_a_space_with_the_slow_models_rates_tunes_the_blend(run, tiny_encoder):
    Path("space.toml").write_text("learning_rate = [1e30]\nregularisation = 1.0\nngram_weight = 1.0")
    command = "tune train.csv --model auto --space space.toml -o out --json --encoder"
    result = json.loads(run(f"{command} {tiny_encoder}").out)["label"]
    assert "diverged" in result["trials"][0]["message"] and result["best"]["number"] == 0
    assert "no slow model to tune" in run(f"{command} none", status=2).err


def test_a_resumed_search_equals_an_unbroken_one(run):
    command = "tune train.csv --model auto(reader=none) --encoder none --json"
    whole = json.loads(run(f"{command} --trials 7 -o whole").out)["label"]
    assert len({trial["score"] for trial in whole["trials"]}) > 1
    run(f"{command} --trials 5 -o parts")
    next(Path("parts/trials").glob("*/5.json")).write_text('{"number": 5')
    resumed = run(f"{command} --trials 7 -o parts")
    assert "Found 5 trials" in resumed.err
    assert without_times(json.loads(resumed.out)["label"]) == without_times(whole)
    run("train train.csv --settings whole/best.json -o model")


def test_trials_that_an_earlier_release_stored_are_resumed(run, monkeypatch):
    monkeypatch.setattr("tutelage.research.jobs.version", lambda _: "0.1.0")
    shutil.copytree(FIXTURES / "results-1" / "trials", "out/trials")
    write_csv(Path("all.csv"), ["text", "label"], [row[:2] for row in ROWS])
    resumed = run("tune all.csv --model svm --method random --trials 2 -o out --json")
    check = json.loads(resumed.out)["label"]["check"]
    assert ("Found 3 trials" in resumed.err, "svm(C=2.54," in check["model"]) == (True, True)


def test_pruning_waits_until_the_gaussian_process_has_its_start(run):
    result = json.loads(run("tune train.csv --model nblr --method random --folds 3 --trials 14 -o out --json").out)
    states = [trial["state"] for trial in result["label"]["trials"]]
    assert (states[:5], set(states[5:])) == (["finished"] * 5, {"finished", "pruned"})
    assert sum(result["label"]["importance"].values()) == pytest.approx(1)


def test_the_reports_command_trains_the_question_that_was_tuned(run):
    write_csv(Path("stars.csv"), ["text", "stars"], [[row[0], 1 + len(row[0]) % 5] for row in ROWS[:40]])
    run("tune stars.csv --question stars=rating:1..5 --model linear --trials 1 -o out")
    run(re.search("<pre>tutelage (.*?)</pre>", Path("out/report.html").read_text(encoding="utf-8"))[1])
    assert tutelage.load("model").questions["stars"]["kind"] == "rating"


def test_time_bounds_a_search(run):
    assert "Give more --minutes" in run("tune train.csv --model svm --minutes 0.0001 -o out", status=2).err


def test_a_trial_that_dies_does_not_end_the_search(run, tiny_encoder, tmp_path):
    options = ["--model=transformer(epochs=2)", "--encoder", tiny_encoder, "--trials=3", "--method=random"]
    command = [sys.executable, "-m", "tutelage", "tune", "train.csv", *options, "-o", "out", "--json"]

    def worker():
        with suppress(psutil.Error):
            return next((child for child in driver.children() if "spawn_main" in str(child.cmdline())), None)

    with psutil.Popen(command, stdout=subprocess.PIPE) as driver:
        eventually(worker).kill()
        result = json.loads(driver.communicate(timeout=600)[0])["label"]
    assert "process died" in result["defaults"]["message"]
    assert [trial["state"] for trial in result["trials"]] == ["finished"] * 3
    assert len(result["best"]["settings"]["group_rates"]) == 3, "one for each layer of this encoder"


def test_weights_and_biases_gets_settings_and_scores_and_no_text(run, monkeypatch, tmp_path):
    for name in ("WANDB_CONFIG_DIR", "WANDB_CACHE_DIR", "WANDB_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "wandb-home"))
    monkeypatch.setenv("WANDB_MODE", "offline")
    arguments = "tune train.csv --model nblr --trials 1 --wandb sweeps -o out"
    subprocess.run([sys.executable, "-m", "tutelage", *arguments.split()], check=True)
    logs = [file.read_bytes() for file in sorted(Path("out/wandb").glob("offline-run-*/*.wandb"))]
    assert [b"accuracy" in log for log in logs] == [True, True]
    assert sum(b"smoothing" in log for log in logs) == 1
    assert not any(secret.encode() in log for log in logs for secret in (ROWS[0][0], "billing", "train.csv"))


@pytest.mark.parametrize(
    ("options", "space", "message"),
    [
        ("--method luck", "", "'bayes', 'grid' or 'random'"),
        ("--minutes 0", "", "greater than 0"),
        ("--folds 500", "", "too few to tune on"),
        ("--address here:1", "", "--executor ray"),
        ("", "C = {low = 2, high = 1}", "must run upwards"),
        ("", "C = {low = 0, high = 1, log = true}", "above 0"),
        ("", "C = {min = 1, max = 2}", "cannot be read"),
        ("", "encoder = ['a', 'b']", "cannot vary"),
        ("", "C = [1, -1]", "C=-1 does not suit"),
        ("", "C = []", "no choices"),
        ("", "ngrams = {low = 1.0, high = 3.0}", "does not suit"),
        ("", "depth = [1, 2]", "no setting 'depth'"),
        ("", "C = 1\nngrams = 1\nmax_features = 9", "left to tune"),
        ("", "C = ", "not TOML"),
    ],
)
def test_bad_searches_get_one_message_and_leave_nothing(run, options, space, message):
    Path("space.toml").write_text(space)
    errors = run(f"tune train.csv --model svm --space space.toml -o out {options}", status=2).err
    assert (message in errors, errors.count("\n"), Path("out").exists()) == (True, 1, False)
