"""The audit sample, and what is estimated from it."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
from support import ROWS, TOPICS, write_csv

from tutelage import ActiveLearner, InputError, Project, audit_sample
from tutelage.audit_sample import AuditOrder, Extent
from tutelage.features.pool import Pool
from tutelage.models.fast.priors import ReferenceSample
from tutelage.quality.audit import accuracy, shares, thresholds
from tutelage.quality.audit.evidence import Scored
from tutelage.quality.audit.model import AuditedModel
from tutelage.quality.audit.shares import Weighted
from tutelage.quality.intervals import proportion
from tutelage.questions import Choice, Multi, Rating

TOPIC_OF = {row[0]: row[1] for row in ROWS}
YES_NO = Choice("q", ("no", "yes"))


def test_scores_by_hand():
    truth, predicted = ["yes"] * 4 + ["no"] * 6, ["yes"] * 3 + ["no"] + ["yes"] * 2 + ["no"] * 4
    found = accuracy.scores(YES_NO, truth, predicted)["accuracy"]
    assert list(found.values()) == pytest.approx([0.7, 0.3968, 0.8922], abs=1e-4)
    of_yes = accuracy.by_label(YES_NO, truth, predicted)["yes"]
    assert [of_yes[key]["estimate"] for key in ("precision", "recall", "f1")] == pytest.approx([0.6, 0.75, 2 / 3])
    assert accuracy.baseline(YES_NO, truth)["message"] == "Always answering 'no' would be right for 60.0%."


def test_intervals_reach_from_all_skipped_texts_being_wrong_to_all_being_right():
    """Wilson's intervals for 4 and for 7 of 10."""
    found = proportion(np.arange(7) < 4, 3, 3)
    assert list(found.values()) == pytest.approx([4 / 7, 0.1682, 0.8922], abs=1e-4)
    rmse = accuracy.scores(Rating("q", 0, 10), [1.0] * 30, [1.0] * 30, skipped=[1.0] * 10)["rmse"]
    assert rmse["estimate"] == rmse["low"] == 0 and rmse["high"] > (10 * 9**2 / 40) ** 0.5
    f1 = accuracy.scores(Multi("q", ("a", "b")), [["a"]] * 30, [["a"]] * 30, skipped=[["a"]] * 10)["micro_f1"]
    assert f1["estimate"] == f1["high"] == 1 and f1["low"] < 0.75


def alike(value, texts):
    return Weighted(np.full((texts, 1), value), np.ones(texts))


def test_a_share_is_corrected_by_the_models_error():
    """Of 100 open texts the model says .3, and on the audit it is .1 too low. 1.9842 is Student's t."""
    found = shares.unanswered_means(alike(0.3, 100), np.ones(100), alike(0.1, 98), alike(0, 0), alike(0, 0), 0, None)
    half = 1.9842 * (2 / 100 * (1 / 98 + 1 / 100)) ** 0.5
    assert found[:, 0] == pytest.approx([0.4, 0.4 - half, 0.4 + half], abs=1e-4)
    # If it made no error on as many texts that people picked, all of the error lies with the open ones.
    found = shares.unanswered_means(alike(0.3, 100), np.ones(100), alike(0.1, 98), alike(0, 0), alike(0, 100), 1, None)
    assert found[0, 0] == pytest.approx(0.5)


def test_the_sample_does_not_stand_for_its_own_skipped_texts():
    """Half of the sample has .4 and half was skipped. So the 150 other open texts have .2, and the 50 skipped 0."""
    sample = alike(0.1, 50), alike(0.3, 50), alike(0, 0)
    found = shares.unanswered_means(alike(0.3, 200), np.ones(200), *sample, 0, None, skipped_amount=0)
    assert found[0, 0] == pytest.approx(0.15)


def scored(confidences, right=()):
    outputs = np.column_stack([1 - np.array(confidences), confidences])
    return Scored(YES_NO, np.arange(len(outputs)), outputs, ["yes" if mark else "no" for mark in right])


def evidence_of(drawn, unanswered, skipped=(), picked=None, picked_count=0):
    """A thousand texts are unanswered."""
    parts = {"unanswered": scored(unanswered), "skipped": scored(skipped), "picked": picked or scored([])}
    return SimpleNamespace(
        drawn=drawn, open_count=1000, worth=1, texts_reaching=lambda _: (1000, picked_count), **parts
    )


def test_the_picked_texts_part_is_taken_out_of_the_accuracy():
    """If the picked half is all right and both halves together 70%, the other half is 40% right."""
    drawn, picked = scored([0.9] * 100, np.arange(100) < 70), scored([0.9] * 5, [True] * 5)
    found = accuracy.on_unanswered(evidence_of(drawn, [], picked=picked, picked_count=1000))
    assert found["estimate"] == pytest.approx(0.4) and found["low"] < 0.2 and found["high"] > 0.57


def test_the_threshold_needs_both_the_audit_and_the_model():
    def threshold(unanswered, skipped=()):
        drawn = scored(np.linspace(0.995, 0.505, 50), np.arange(50) < 38)
        return thresholds.threshold(evidence_of(drawn, unanswered, skipped), 0.95)

    found = threshold([0.99, 0.98, 0.97, 0.55])
    assert (found["confidence"], found["precision"]["estimate"], found["covered"]) == (pytest.approx(0.605), 0.95, 0.75)
    assert threshold([0.9, 0.85])["covered"] == 0
    assert "3 skipped texts taken for mistakes" in threshold([0.99], skipped=[0.99] * 3)["message"]


def test_the_sample_is_that_of_the_old_rows_until_the_added_ones_have_caught_up():
    old, whole = list(range(1, 101)), [id_ for pair in zip(range(1, 101), range(101, 201), strict=True) for id_ in pair]
    order, asked = AuditOrder([Extent(110, 100, old), Extent(220, 200, whole)]), set(range(1, 41))
    sample = order.sample(asked, asked)
    assert (sample.stretch, sample.rows, sample.missing) == (old[:40], 110, list(range(101, 121)))
    closed = asked | set(sample.missing)
    assert (order.sample(closed, closed).rows, order.sample(closed, closed).missing) == (220, [])
    assert order.sample(set(old), set()).missing == list(range(101, 111)), "imported answers are not made up for"
    assert order.sample(set(old[:19]), set()).missing == []


@pytest.mark.parametrize("exact_up_to", [2000, 50])
def test_random_answers_and_their_twins_score_at_chance(monkeypatch, exact_up_to):
    monkeypatch.setattr("tutelage.models.fast.ridge.EXACT_UP_TO", exact_up_to)
    texts, answers = [row[0] for row in ROWS], np.random.default_rng(0).choice(YES_NO.labels, 300).tolist()
    texts += [text.upper() + "!" for text in texts]
    model = AuditedModel(YES_NO, ReferenceSample(Pool(texts)), texts, dict(enumerate(answers * 2)), range(200))
    assert YES_NO.right(answers[:200], YES_NO.decode(model.audit_outputs)).mean() < 0.6


@pytest.fixture
def project(tmp_path):
    rows = [[text, "long" if size > 1 else "short"] for text, _, size in ROWS]
    with Project.create(
        tmp_path / "p", write_csv(tmp_path / "in.csv", ["text", "size"], rows), labels=TOPICS, encoder="none"
    ) as created:
        yield created


def answer(project, text_ids, reason="audit"):
    texts = project.texts()
    for text_id in text_ids:
        project.answer(text_id, {"label": TOPIC_OF[texts[text_id]]}, reason=reason)


def test_the_projects_audit_order_can_be_told_from_the_texts_alone(project):
    assert [at + 1 for at in audit_sample.in_order(list(project.texts().values()))] == project.audit_texts(300)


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
    assert (slip, "billing") in [(doubt["text_id"], doubt["expected"]) for doubt in project.review()[:5]]
    project.answer(slip, {"label": "feature"}, reason="review")
    assert slip not in [doubt["text_id"] for doubt in project.review()]


def test_giving_in_to_the_model_in_review_does_not_raise_its_accuracy(project):
    answer(project, project.audit_texts(100))
    before, doubts = project.status()["questions"]["label"]["accuracy"]["estimate"], project.review()
    for doubt in doubts:
        project.answer(doubt["text_id"], {"label": doubt["expected"]}, reason="review")
    after = project.status()["questions"]["label"]
    assert len(doubts) > 20 and after["accuracy"]["estimate"] < before + 0.05
    assert after["audit_sample"]["reviewed"] == len(doubts)
    assert f"Review has changed {len(doubts)} audit answers" in after["caveats"][0]


def test_hunting_finds_a_rare_label():
    texts = [text for text, topic in TOPIC_OF.items() if topic != "billing"] + [
        f"refund invoice {at} please" for at in range(6)
    ]
    learner = ActiveLearner(texts, ["0", "1"], encoder="none")
    learner.teach([0, 1, len(texts) - 1], ["0", "0", "1"])
    assert sorted(learner.hunt("1", 5)) == list(range(len(texts) - 6, len(texts) - 1))
