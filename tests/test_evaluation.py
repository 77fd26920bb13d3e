import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROWS, TOPICS, write_csv

import tutelage
from tutelage.quality import intervals
from tutelage.quality.evaluation import analysis, slices
from tutelage.quality.evaluation.predictions import Predictions
from tutelage.questions import Choice, Multi, Rating

YES_NO, TAGS, STARS = Choice("funny", ("0", "1")), Multi("tags", ("a", "b", "c")), Rating("stars", 0, 5)


def predictions(question, truth, predicted, confidence=None):
    return Predictions(question, list(truth), list(predicted), np.array(confidence or [0.5] * len(truth)))


def titles(cells):
    return [(title, np.flatnonzero(rows).tolist()) for title, rows in slices.group(cells)]


@pytest.mark.parametrize(
    ("question", "answers"),
    [
        (YES_NO, st.sampled_from("01")),
        (Choice("topic", ("a", "b", "c")), st.sampled_from("abc")),
        (TAGS, st.sets(st.sampled_from("abc")).map(sorted)),
        (STARS, st.floats(0, 5)),
    ],
)
@given(data=st.data())
def test_weights_score_like_repeated_texts(question, answers, data):
    rows = data.draw(st.lists(st.tuples(answers, answers), min_size=1, max_size=8))
    draws = data.draw(st.lists(st.integers(0, len(rows) - 1), min_size=len(rows), max_size=len(rows)))
    weighted = intervals.measures(question, *zip(*rows, strict=True))(np.bincount(draws, minlength=len(rows))[None])
    plain = question.score(*zip(*(rows[row] for row in draws), strict=True))
    for name, (value,) in weighted.items():
        assert np.isnan(value) if plain[name] is None else value == pytest.approx(plain[name])


def test_the_interval_of_an_accuracy_is_about_two_standard_errors_wide():
    scores = analysis.scores(predictions(YES_NO, "1" * 400, "1" * 320 + "0" * 80))
    assert scores["intervals"]["accuracy"] == pytest.approx({"estimate": 0.8, "low": 0.761, "high": 0.839}, abs=0.004)
    assert scores["f1"] == scores["intervals"]["f1"]["estimate"] == pytest.approx(640 / 720)


def test_a_share_without_a_mistake_still_has_an_interval():
    assert intervals.share(np.ones(10, bool))["low"] == pytest.approx(10 / (10 + 1.96**2), abs=1e-4)


def test_baselines():
    found = analysis.baseline(predictions(YES_NO, "0001", "1111"))
    assert (found["answer"], found["accuracy"], found["f1"], found["always_yes_f1"]) == ("0", 0.75, 0, 0.4)
    assert analysis.baseline(predictions(STARS, [1, 3], [0, 0])) == {"answer": 2, "rmse": 1, "mae": 1}
    assert analysis.baseline(predictions(TAGS, [["a"], [], []], [[]] * 3))["answer"] == []


def test_confusion_has_the_truth_in_its_rows():
    assert analysis.confusion(predictions(YES_NO, "00011", "01111"))["counts"] == [[1, 2], [0, 2]]
    counts = analysis.confusion(predictions(TAGS, [["a"], ["a", "b"], []], [["a", "c"], [], ["c"]]))["counts"]
    assert counts == [[[1, 0], [1, 1]], [[2, 0], [1, 0]], [[1, 2], [0, 0]]]


def test_calibration_weighs_its_bins_and_keeps_equal_confidences_together():
    guesses = "1" * 15 + "0" * 15 + "1" * 10
    found = analysis.calibration(predictions(YES_NO, "1" * 40, guesses, [0.6] * 30 + [0.8] * 10))
    assert [part["right"]["estimate"] for part in found["bins"]] == [0.5, 1]
    assert found["error"] == pytest.approx((30 * 0.1 + 10 * 0.2) / 40)


def test_mistakes_come_worst_first():
    found = analysis.mistakes(predictions(YES_NO, "000", "101", [0.6, 0.99, 0.9]), "abc", [4, 5, 6])
    assert [(mistake["text"], mistake["row"]) for mistake in found["worst"]] == [("c", 6), ("a", 4)]
    rated = predictions(STARS, [1, 1, 3], [1.5, 2, 0])
    assert [mistake["text"] for mistake in analysis.mistakes(rated, "abc", [1, 2, 3])["worst"]] == ["c", "b"]
    assert analysis.residuals(rated)["bias"] == -0.5


def test_a_comparison_is_paired():
    ours, theirs = (predictions(YES_NO, "1" * 200, "1" * right + "0" * (200 - right)) for right in (106, 100))
    found = analysis.comparison(ours, theirs)
    assert (found["only_this_right"], found["only_other_right"], found["p"]) == (6, 0, 2 / 2**6)
    assert 0 < found["difference"]["accuracy"]["low"] < 0.03 < found["difference"]["accuracy"]["high"] < 0.06


def test_stray_labels_and_other_scales_change_no_measure():
    stray = predictions(YES_NO.admitting(["maybe"]), ["1", "1", "0", "maybe"], "1011")
    assert (analysis.scores(stray)["f1"], stray.positive) == (2 / 5, "1")
    ours, theirs = (predictions(question, [1] * 9, [1.8] * 9) for question in (STARS, Rating("stars", -5, 10)))
    assert analysis.comparison(ours, theirs)["only_other_right"] == 0


def test_false_positives_are_a_share_of_the_negatives():
    found = slices.sliced(predictions(YES_NO, "000011", "001110"), slices.group([0, 0, 3, 3, 3, 3]))
    assert [group["false_positive_rate"]["estimate"] for group in found] == [0, 1]
    assert [group["false_negative_rate"]["estimate"] for group in found] == [None, 0.5]


def test_groups():
    assert titles(["10", "9", "", "9,0"]) == [("9", [1, 3]), ("10", [0]), ("(blank)", [2])]
    assert titles(["web", "7", "web", None]) == [("web", [0, 2]), ("7", [1]), ("(blank)", [3])]
    assert [title for title, _ in titles([0] * 20 + list(range(1, 9)))] == ["0", "1 to 2", "3 to 4", "5 to 6", "7 to 8"]
    assert titles(list("abcdefghijklm"))[-1] == ("(2 other values)", [11, 12])
    columns = [[1, 2, 3, 4], ["a"] * 4, list("abcd"), list("abab"), [0.1, 0.2, 0.3, 0.4]]
    assert list(map(slices.tells_apart, columns)) == [False, False, False, True, True]


@given(st.lists(st.one_of(st.none(), st.integers(-9, 9), st.floats(-9, 9)) | st.sampled_from(["", "a"]), min_size=1))
def test_every_row_is_in_one_group(cells):
    groups = slices.group(cells)
    assert (np.sum([rows for _, rows in groups], axis=0) == 1).all()
    assert all(rows.any() for _, rows in groups)


@pytest.mark.parametrize("kind", ["choice", "multi"])
def test_the_command_compares_slices_and_reports(run, kind):
    questions = f"--question label={kind}:{','.join(TOPICS)} --target size --encoder none"
    run(f"train train.csv {questions} -o fast")
    run(f"train train.csv {questions} --model svm -o svm")
    rows = [["", "bug", 1, "x"], *([*row, "ab"[at % 2]] for at, row in enumerate(ROWS[220:]))]
    write_csv(Path("test.csv"), ["text", "label", "size", "team"], rows)
    results = json.loads(run("evaluate fast test.csv --against svm --report out.html --json").out)
    assert results == tutelage.evaluate(tutelage.load("fast"), "test.csv", against="svm")
    for name, measure in (("label", "accuracy"), ("size", "rmse")):
        other = tutelage.evaluate("svm", "test.csv")[name][measure]
        assert results[name]["comparison"]["difference"][measure]["estimate"] == pytest.approx(
            results[name][measure] - other
        )
    assert list(results["label"]["by_column"]) == ["size", "team"]
    worst = results["label"]["mistakes"]["worst"][0]
    assert rows[worst["row"] - 1][0] == worst["text"]
    assert "Difference, paired" in Path("out.html").read_text(encoding="utf-8")
    assert "team" in run("evaluate fast test.csv --by team --against svm").out


def test_a_printed_error_rate_says_how_many_texts_it_rests_on(run):
    rows = [[f"{word} day {at}", label] for word, label in (("good", "yes"), ("bad", "no")) for at in range(10)]
    write_csv(Path("days.csv"), ["text", "label"], rows)
    write_csv(
        Path("new.csv"), ["text", "label", "team"], [[f"good week {at}", "yes" if at else "no", "a"] for at in range(4)]
    )
    run("train days.csv --model nblr -o model")
    last_line = run("evaluate model new.csv --by team").out.splitlines()[-1]
    assert " ".join(last_line.split()) == "a 4 0.750 1.000 of 1 0.000 of 3"


def test_refusals_come_before_any_report(run):
    run("train train.csv --encoder none -o label")
    run("train train.csv --encoder none --target size -o size")
    for options, message in {
        "--by team": "no column 'team'",
        "--against size": "a model of the same question",
        "--report test.csv": "must end in .html",
        "--report gone/out.html": "does not exist",
    }.items():
        errors = run(f"evaluate label test.csv --report out.html {options}", status=2).err
        assert (message in errors, errors.count("\n")) == (True, 1)
    assert not Path("out.html").exists()


def test_one_text_and_many_labels_make_a_report(run):
    write_csv(Path("many.csv"), ["text", "label"], [[row[0], f"l{at % 35}"] for at, row in enumerate(ROWS[:105])])
    write_csv(Path("one.csv"), ["text", "label"], [[ROWS[200][0], "l0"]])
    run("train many.csv --encoder none -o model")
    assert (
        json.loads(run("evaluate model one.csv --report out.html --json").out)["label"]["intervals"]["f1"]["low"]
        is None
    )
    assert "Most confused" in Path("out.html").read_text(encoding="utf-8")
