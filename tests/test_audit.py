"""The audit sample, and what is estimated from it."""

import json

import numpy as np
import pytest
from support import ROWS, TOPICS, write_csv

from tutelage import ActiveLearner, InputError, Project
from tutelage.features.pool import Pool
from tutelage.models.fast.priors import Reference
from tutelage.quality.agreement import alpha
from tutelage.quality.audit import estimates
from tutelage.quality.audit.assessment import Assessment, left_out_scores
from tutelage.questions import Choice, Multi, Rating

TOPIC_OF = {row[0]: row[1] for row in ROWS}
YES_NO = Choice("q", ("no", "yes"))


def test_alpha_matches_the_published_example():
    """Krippendorff 2011, "Computing Krippendorff's Alpha-Reliability": four observers, twelve units, some gaps."""
    observers = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
    units = [[int(own) for own in unit if own != "."] for unit in zip(*observers, strict=True)]
    assert alpha(YES_NO, units) == pytest.approx(0.743, abs=5e-4)
    assert alpha(Rating("q", 1, 5), units) == pytest.approx(0.849, abs=5e-4)


def test_alpha_of_sets_and_where_it_is_not_defined():
    # Within texts: 2 × 1/2. Over all ordered pairs: 2 × (1/2 + 2 + 2), over 3.
    assert alpha(Multi("q", ("a", "b")), [[["a"], ["a", "b"]], [[], []]]) == pytest.approx(1 - 1 / 3)
    assert alpha(YES_NO, [["no"], ["yes"]]) is alpha(YES_NO, [["no", "no"]]) is None


def test_scores_by_hand():
    truth, outputs = ["yes"] * 4 + ["no"] * 6, np.eye(2)[[1, 1, 1, 0, 1, 1, 0, 0, 0, 0]]
    found = estimates.scores(YES_NO, truth, outputs)
    assert list(found["accuracy"].values()) == pytest.approx([0.7, 0.3968, 0.8922], abs=1e-4)
    assert [found["by_label"]["yes"][key]["estimate"] for key in ("precision", "recall", "f1")] == pytest.approx(
        [0.6, 0.75, 2 / 3]
    )


def test_a_share_is_corrected_by_the_models_error():
    """Half of the 200 rows are known to be 1. Of the rest the model says .3, and on the audit it is .1 too low."""
    ones = np.ones(100)
    found = estimates.corpus_means(
        (ones[:, None], ones), (0.3 * ones[:, None], ones), ones, (0.1 * ones[:98, None], ones[:98])
    )
    half = 0.5 * 1.96 * (2 / 100 * (1 / 98 + 1 / 100)) ** 0.5
    assert found[:, 0] == pytest.approx([0.7, 0.7 - half, 0.7 + half], abs=1e-4)


def test_the_threshold_needs_both_the_audit_and_the_model():
    confidences, marks = np.linspace(0.99, 0.5, 50), np.arange(50) < 38
    found = estimates.threshold(0.95, (confidences, marks), np.array([0.99, 0.98, 0.97, 0.55]))
    assert (found["confidence"], found["precision"]["estimate"], found["covered"]) == (pytest.approx(0.6), 0.95, 0.75)
    assert estimates.threshold(0.95, (confidences, marks), np.array([0.9, 0.85]))["covered"] == 0


def assess(texts, answers, audit):
    pool = Pool(texts)
    return Assessment(YES_NO, Reference(pool), texts, dict(enumerate(answers)), audit)


def test_left_out_scores_equal_those_of_fitting_again():
    stage = assess([row[0] for row in ROWS[:40]], ["no", "yes"] * 20, range(10)).stage.fits[0]
    again = stage.problem.subset(np.delete(np.arange(40), 3)).fit(stage.prior)(stage.problem.features[[3]])
    assert left_out_scores(stage.problem, stage.prior, np.array([3])) == pytest.approx(again, abs=1e-4)


@pytest.mark.parametrize("exact_up_to", [2000, 50])
def test_random_answers_and_their_twins_score_at_chance(monkeypatch, exact_up_to):
    monkeypatch.setattr("tutelage.models.fast.ridge.EXACT_UP_TO", exact_up_to)
    texts, answers = [row[0] for row in ROWS], np.random.default_rng(0).choice(YES_NO.labels, 300).tolist()
    own = assess(texts + [text.upper() + "!" for text in texts], answers * 2, range(200))
    assert estimates.right(YES_NO, own.truth, own.audit_outputs).mean() < 0.6


@pytest.fixture
def project(tmp_path):
    rows = [[text, "long" if size > 1 else "short"] for text, _, size in ROWS]
    with Project.create(
        tmp_path / "p", write_csv(tmp_path / "in.csv", ["text", "size"], rows), labels=TOPICS, encoder="none"
    ) as own:
        yield own


def answer(project, text_ids, reason="audit"):
    texts = project.texts()
    for text_id in text_ids:
        project.answer(text_id, {"label": TOPIC_OF[texts[text_id]]}, reason=reason)


def test_only_the_unbroken_start_of_the_random_order_counts(project):
    order = project.audit_texts(300)
    answer(project, order[:19] + order[20:80])
    question = project.status()["questions"]["label"]
    assert question["accuracy"] == {"estimate": None, "low": None, "high": None}
    assert "19 of the 20" in question["audit"]["message"]
    with pytest.raises(InputError, match="19 audit answers"):
        project.shares()
    project.skip(order[19])
    assert project.status()["questions"]["label"]["audit"] == {"answers": 79, "message": None}
    assert project.audit_texts(1) == [order[80]]


def test_report_shares_and_sure_predictions(project, run, tmp_path):
    answer(project, project.audit_texts(200))
    found = json.loads(run("report p --by size --precision 0.65 --json -o report.html").out)["questions"]["label"]
    assert 0.5 < found["accuracy"]["low"] < found["accuracy"]["estimate"] == found["curve"][-1]["estimate"]
    assert found["curve"][0]["estimate"] < found["curve"][-1]["estimate"] and found["advice"]["gain"] > 0
    for label, share in found["corpus"]["shares"].items():
        assert share["low"] <= list(TOPIC_OF.values()).count(label) / 300 <= share["high"] < share["low"] + 0.1
    assert sum(group["rows"] for group in found["by_column"]["size"]) == 300
    assert f"{found['accuracy']['estimate']:.3f}" in (tmp_path / "report.html").read_text()
    assert "200 random audit answers" in run("status p").out
    run("export p -o out.jsonl --precision 0.65")
    rows = [row for row in map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines()) if row["label"] is None]
    kept = [row for row in rows if row["label_predicted"]]
    assert len(kept) == round(100 * found["threshold"]["covered"]) < 100
    assert min(row["label_confidence"] for row in kept) >= round(found["threshold"]["confidence"], 4)
    run("train p --model fast -o m")
    assert "on 200 random audit answers" in (tmp_path / "m" / "README.md").read_text()
    answer(project, project.audit_texts(100))
    share = project.shares()[0]["shares"]["bug"]
    assert share["low"] == share["high"] == pytest.approx(list(TOPIC_OF.values()).count("bug") / 300)


def test_a_rating_that_depends_on_a_label(project):
    project.add_question("length=rating:0..9")
    project.edit.ask_only_if("length", "label", ["billing", "bug"])
    texts = project.texts()
    for text_id in project.audit_texts(200):
        topic = TOPIC_OF[texts[text_id]]
        length = {"length": len(texts[text_id]) / 100} if topic in ("billing", "bug") else {}
        project.answer(text_id, {"label": topic, **length}, reason="audit")
    found = project.report()["questions"]["length"]
    lengths = [size for _, topic, size in ROWS if topic in ("billing", "bug")]
    assert found["rmse"]["low"] < found["rmse"]["estimate"] < found["rmse"]["high"] < 1
    assert found["corpus"]["mean"]["low"] < np.mean(lengths) < found["corpus"]["mean"]["high"]
    assert abs(found["corpus"]["rows"] - len(lengths)) < 30


def test_the_review_queue_finds_a_slip_and_forgets_a_confirmed_one(project):
    answer(project, range(1, 301), "manual")
    slip = project.search("charged twice")[0]
    project.answer(slip, {"label": "feature"})
    assert (slip, "billing") in [(own["text_id"], own["expected"]) for own in project.review()[:5]]
    project.answer(slip, {"label": "feature"}, reason="review")
    assert slip not in [own["text_id"] for own in project.review()]


def test_giving_in_to_the_model_in_review_does_not_raise_its_accuracy(project):
    answer(project, project.audit_texts(100))
    before, doubts = project.status()["questions"]["label"]["accuracy"]["estimate"], project.review()
    for doubt in doubts:
        project.answer(doubt["text_id"], {"label": doubt["expected"]}, reason="review")
    assert len(doubts) > 20 and project.status()["questions"]["label"]["accuracy"]["estimate"] < before + 0.05


def test_hunting_finds_a_rare_label():
    texts = [text for text, topic in TOPIC_OF.items() if topic != "billing"] + [
        f"refund invoice {at} please" for at in range(6)
    ]
    learner = ActiveLearner(texts, ["0", "1"], encoder="none")
    learner.teach([0, 1, len(texts) - 1], ["0", "0", "1"])
    assert sorted(learner.hunt("1", 5)) == list(range(len(texts) - 6, len(texts) - 1))
