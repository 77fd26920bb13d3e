"""What the slow model does before an export, and what it can say of the texts that judge it."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import ROWS, TOPICS, read_csv, write_csv

import tutelage
from tutelage import audit_sample
from tutelage.live.session import Session
from tutelage.models.calibration import Calibration
from tutelage.models.slow import fair_outputs
from tutelage.models.slow.judging import HeldOut
from tutelage.models.slow.shared_encoder import SharedEncoder
from tutelage.progress import Reporter
from tutelage.questions import Choice

TEXTS, TRUTH = ([row[column] for row in ROWS[:150]] for column in (0, 1))
ORDER, TOPIC, SPAM = audit_sample.in_order(TEXTS), Choice("label", tuple(TOPICS)), Choice("spam", ("no", "yes"))


@pytest.fixture
def read(monkeypatch):
    """The texts that the tuned encoder is given. It knows their labels."""
    read = []

    def scores(_, texts):
        read.extend(texts)
        return [TOPIC.encode([TRUTH[TEXTS.index(text) if text in TEXTS else 0] for text in texts])]

    monkeypatch.setattr(SharedEncoder, "scores", scores)
    return read


@pytest.fixture
def project(run, tiny_encoder, read):
    file = write_csv(Path("p.csv"), ["text"], [[text] for text in TEXTS])
    with tutelage.Project.create("p", file, labels=TOPICS, encoder=tiny_encoder) as project:
        answer(project, ORDER[:12] + ORDER[-48:])
        yield project


def answer(project, rows):
    for row in rows:
        project.answer(row + 1, {"label": TRUTH[row]})


def predicted(file):
    return [row["label_predicted"] for row in read_csv(file)]


def held_out(noise_of_tuned, noise_of_reader, count=200):
    rng = np.random.default_rng(0)
    answers = rng.choice(SPAM.labels, count).tolist()
    noises = {"fast": 0.5, "tuned": noise_of_tuned, "reader": noise_of_reader}
    scores = {
        name: SPAM.encode(answers) + noise * rng.normal(size=(count, 1)) * [1, -1] for name, noise in noises.items()
    }
    return HeldOut(SPAM, answers, scores, np.zeros(2), Calibration(), np.zeros((0, 2)))


@pytest.mark.parametrize(
    ("noises", "kept"),
    [((0.4, 0.4), {"tuned", "reader"}), ((0.4, 3), {"tuned"}), ((9, 0.4), {"reader"}), ((9, 9), set())],
)
def test_a_member_is_kept_only_if_it_pays_and_the_verdict_says_what_it_bought(noises, kept):
    verdict = held_out(*noises).verdict(list(map(str, range(200))))
    assert {name for name, part in verdict["parts"].items() if part["kept"]} == kept
    assert all((part["error_change"] < -0.1) == part["kept"] for part in verdict["parts"].values())


def test_a_held_out_answer_decides_nothing_about_its_own_text():
    first, texts = held_out(0.4, 0.4, 40), TEXTS[:40]
    second = replace(first, answers=["yes" if first.answers[0] == "no" else "no", *first.answers[1:]])
    before, after = (fair_outputs.cross_fit(answers, texts) for answers in (first, second))
    key = fair_outputs.short_key(texts[0])
    assert (before["texts"][key], before["mixes"][0]) == (after["texts"][key], after["mixes"][0])
    assert before["mixes"][1] != after["mixes"][1]


def test_an_export_after_working_ahead_asks_the_slow_model_nothing(project, run, read):
    project.training(None).work_ahead()
    read.clear()
    run("export p -o ahead.csv --predictions")
    assert not read
    (parts,) = Path("p/cache").glob("parts-*.db")
    parts.unlink()
    run("export p -o cold.csv --predictions")
    assert read and not set(read) & {TEXTS[row] for row in ORDER[:12]}, "nor does it ever ask about answered texts"
    assert read_csv("cold.csv") == read_csv("ahead.csv")
    read.clear()
    run("export p -o again.csv --predictions")
    assert not read
    run("train p -o model")
    run("predict model p.csv -o saved.csv")
    assert [predicted("saved.csv")[row] for row in ORDER[12:-48]] == [
        predicted("cold.csv")[row] for row in ORDER[12:-48]
    ]


def test_the_audit_gets_the_blends_outputs_only_for_texts_that_it_has_not_learnt(project):
    def as_exported(rows):
        undecided = np.zeros((len(rows), len(TOPICS)))
        return project.stored_models.as_exported(TOPIC, [TEXTS[row] for row in rows], undecided, undecided + 0.2)

    assert as_exported(ORDER[:12]) is None
    project.training(None).work_ahead()
    outputs, known = as_exported(ORDER[:42])  # The held-out texts, and the next that the audit will ask.
    assert known.all() and TOPIC.decode(outputs) == [TRUTH[row] for row in ORDER[:42]]
    outputs, known = as_exported(ORDER[-48:])
    assert not known.any() and (outputs == 0.2).all()


def test_after_no_slow_an_export_trains_nothing_until_label_runs_without_it(project, run):
    run("label p --no-slow --no-browser --port 0")
    assert "--no-slow" in run("export p -o auto.csv --predictions").err
    run("export p -o fast.csv --predictions --model fast")
    assert (project.models(), read_csv("auto.csv")) == ([], read_csv("fast.csv"))
    assert not project.stored_models.export_would_train()
    run("train p -o model")
    assert "project's model 1" in run("export p -o auto.csv --predictions").err
    with closing(Session(project, "auto", Reporter(), slow=True)):
        assert project.stored_models.wanted
