import json
import threading
from pathlib import Path

import pytest
from support import ROWS, TOPICS, read_csv, write_csv

import tutelage
from tutelage import audit_sample
from tutelage.models.fast.predictor import FastTrainer
from tutelage.models.slow import fine_tuning, mixing
from tutelage.project import training

TEXTS, TRUTH = ([row[column] for row in ROWS[:150]] for column in (0, 1))
ORDER = audit_sample.in_order(TEXTS)


@pytest.fixture
def project(run, tiny_encoder, monkeypatch):
    monkeypatch.setattr(mixing, "best_scaled", lambda scores, *_: scores + 9)  # Every slow model is kept.
    monkeypatch.setenv("COLUMNS", "200")  # So that no table wraps.
    file = write_csv(Path("p.csv"), ["text"], [[text] for text in TEXTS])
    with tutelage.Project.create("p", file, labels=TOPICS, encoder=tiny_encoder) as project:
        yield project


def answer(project, rows):
    for row in rows:
        project.answer(row + 1, {"label": TRUTH[row]})


def served(project):
    return {model["number"]: model["served"] for model in project.models()}


def calls(monkeypatch, holder, name):
    made, real = [], getattr(holder, name)
    monkeypatch.setattr(holder, name, lambda *given: made.append(given) or real(*given))
    return made


def test_renaming_trains_nothing_and_the_stored_model_serves_under_the_new_names(project, monkeypatch):
    answer(project, range(60))
    before = project.train()
    fits = calls(monkeypatch, fine_tuning, "fine_tune")
    for old, new in (("bug", "spare"), ("billing", "bug"), ("spare", "billing")):  # They swap names.
        project.edit.rename_label(old, new)
    project.edit.rename_question("label", "topic")
    assert not project.stored_models.due()
    after = project.train()
    project.export("out.csv", predictions=True)
    assert (fits, served(project), list(project.models()[0]["questions"])) == ([], {1: True}, ["topic"])
    assert after.questions["topic"]["labels"] == ["bug", "billing", *TOPICS[2:]]
    assert after.predictor.slow.mixes == {"topic": before.predictor.slow.mixes["label"]}
    assert [row["topic_predicted"] for row in read_csv("out.csv")][60:] == after.predict(TEXTS[60:])
    project.edit.merge_labels("other", "feature")
    assert (project.stored_models.due(), served(project)) == (True, {1: False})


def test_a_model_from_an_earlier_release_survives_renaming_a_label(project, run):
    answer(project, range(60))
    project.train()
    description = json.loads((file := Path("p/models/1/model.json")).read_bytes())
    del description["record"]["identities"], description["slow"]["verdicts"]["label"]["at_random"]
    file.write_text(json.dumps(description))
    project.edit.rename_label("bug", "fault")
    assert (project.stored_models.due(), served(project)) == (False, {1: True})
    assert "not known to be a random sample" in run("models p").out


@pytest.mark.parametrize(("labels", "serves"), [(9, True), (10, False)])
def test_a_blend_of_format_1_is_trained_again_only_for_many_labels(project, labels, serves):
    for number in range(labels - len(TOPICS)):
        project.edit.add_label(f"spare {number}")
    answer(project, range(60))
    project.train()
    assert served(project) == {1: True}
    description = json.loads((file := Path("p/models/1/model.json")).read_bytes())
    file.write_text(json.dumps(description | {"version": 1}))
    assert (project.stored_models.due(), served(project)) == (not serves, {1: serves})


def test_an_export_fits_the_fast_model_once_and_never_reads_what_it_has_just_trained(project, monkeypatch):
    answer(project, range(60))
    updates, reads = calls(monkeypatch, FastTrainer, "update"), calls(monkeypatch, training, "read_slow")
    project.export("first.csv", predictions=True)
    assert ([len(answers["label"]) for _, answers in updates], reads) == ([60, 48], [])  # 48 judge the blend.
    project.export("second.csv", predictions=True)
    assert (len(updates), len(reads)) == (3, 1)
    first, second = ([row["label_predicted"] for row in read_csv(name)] for name in ("first.csv", "second.csv"))
    assert first == second


def test_only_the_served_model_and_the_newest_are_kept_and_none_goes_while_it_is_read(project, monkeypatch):
    answer(project, range(50))
    project.train()
    monkeypatch.setattr("tutelage.project.stored_models._better", lambda *_: False)
    for seed in (1, 2, 3):
        project.train(seed=seed)
    trained, keep = threading.Event(), training.Training._keep
    reading = threading.Event()

    def keep_while_someone_reads(*given):
        trained.set()
        reading.wait()
        keep(*given)

    monkeypatch.setattr(training.Training, "_keep", keep_while_someone_reads)
    (other := threading.Thread(target=project.train, kwargs={"seed": 4}, daemon=True)).start()
    assert trained.wait(600)
    with project.stored_models.locked():
        reading.set()
        other.join(1)
        assert other.is_alive() and list(served(project)) == [1, 2, 3, 4]
    other.join()
    assert served(project) == {1: True, 3: False, 4: False, 5: False}
    assert not Path("p/models/2").exists()


@pytest.mark.parametrize(
    ("answered", "skipped", "at_random", "words"),
    [
        (ORDER[:12] + ORDER[-48:], [], 12, "a random sample"),
        (ORDER[1:13] + ORDER[-48:], ORDER[:1], 12, "a random sample"),
        (ORDER[:5] + ORDER[-55:], [], 5, "only 5 of them a random sample"),
        (ORDER[-60:], [], 0, "not a random sample"),
    ],
)
def test_the_list_and_the_card_say_which_texts_were_held_out(project, run, answered, skipped, at_random, words):
    answer(project, answered)
    for row in skipped:
        project.skip(row + 1)
    project.train().save("model")
    verdict = project.models()[0]["questions"]["label"]
    assert (verdict["held_out"], verdict["at_random"]) == (12, at_random)
    assert f"on 12 answers (held out, {words})" in Path("model/README.md").read_text()
    listed = " ".join(run("models p").out.split())
    assert f"12, {words}" in listed and ("better or worse" in listed) == (at_random < 12)
