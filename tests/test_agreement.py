"""Krippendorff's alpha and Cohen's kappa, between a project's annotators and between imported columns."""

import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score
from support import write_csv

from tutelage import InputError, Project
from tutelage.quality.agreement import agreement
from tutelage.questions import Choice, Multi, Rating

YES_NO = Choice("q", ("no", "yes"))
# Of 50 texts, both say yes to 20 and no to 15. Chance would give .5 × .6 + .5 × .4 = .5, so kappa is (.7 - .5) / .5.
TWO_CODERS = [("yes", "yes")] * 20 + [("yes", "no")] * 5 + [("no", "yes")] * 10 + [("no", "no")] * 15


def between(question, units):
    return agreement(question, [{f"c{at}": each for at, each in enumerate(unit) if each is not None} for unit in units])


def test_alpha_matches_the_published_example():
    """Krippendorff 2011, "Computing Krippendorff's Alpha-Reliability": four observers, twelve units, some gaps."""
    observers = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
    units = [[None if mark == "." else int(mark) for mark in unit] for unit in zip(*observers, strict=True)]
    assert (found := between(YES_NO, units))["alpha"] == pytest.approx(0.743, abs=5e-4)
    assert (found["texts"], found["coders"], len(found["pairs"])) == (11, 4, 6)
    assert between(Rating("q", 1, 5), units)["alpha"] == pytest.approx(0.849, abs=5e-4)


def test_sets_and_where_agreement_is_not_defined():
    found = between(Multi("q", ("a", "b")), [[["a"], ["a", "b"]], [[], []]])
    # Within texts: 2 × 1/2. Over all ordered pairs: 2 × (1/2 + 2 + 2), over 3.
    assert found["alpha"] == pytest.approx(1 - 1 / 3)
    # From one coder's answers to the other's: 1/2 + 1 + 1 + 0, over 2.
    assert found["pairs"][0]["kappa"]["estimate"] == pytest.approx(1 - 0.5 / 1.25)
    assert between(YES_NO, [["no"], ["yes"]])["alpha"] is between(YES_NO, [["no", "no"]])["alpha"] is None
    assert between(Multi("q", ("a", "b")), [])["pairs"] == between(Rating("q", 0, 1), [])["pairs"] == []


def test_kappa_by_hand_and_its_interval():
    [pair] = (found := between(YES_NO, TWO_CODERS))["pairs"]
    assert (pair["texts"], pair["agreed"], pair["kappa"]["estimate"]) == (50, 0.7, pytest.approx(0.4))
    half = 1.96 * (0.7 * 0.3 / 50) ** 0.5 / 0.5  # Cohen's own approximation.
    for interval in (pair["kappa"], found["alpha_interval"]):
        assert [interval["low"], interval["high"]] == pytest.approx([0.4 - half, 0.4 + half], abs=0.04)


def test_kappa_of_ratings_has_quadratic_weights():
    rng = np.random.default_rng(0)
    first = rng.integers(1, 6, 200)
    second = np.clip(first + rng.integers(-1, 3, 200), 1, 5)
    [pair] = between(Rating("q", 1, 5), zip(first.tolist(), second.tolist(), strict=True))["pairs"]
    assert pair["kappa"]["estimate"] == pytest.approx(cohen_kappa_score(first, second, weights="quadratic"))


@pytest.mark.parametrize("units", [TWO_CODERS[::5], TWO_CODERS[:20] + TWO_CODERS[35:]])
def test_few_texts_or_no_disagreement_give_no_interval(units):
    found = between(YES_NO, units)
    assert found["alpha"] is not None and found["alpha_interval"]["low"] is found["pairs"][0]["kappa"]["low"] is None


def write_coded(path, more=()):
    rows = [*TWO_CODERS, ("yes", ""), ("NA", "no"), ("-9", "no"), *more]
    return write_csv(path, ["text", "ana", "ben"], [[f"some text {at}", *row] for at, row in enumerate(rows)])


@pytest.mark.parametrize("question", ["--labels yes,no", ""])
def test_agreement_between_imported_columns(run, question):
    write_coded(Path("coded.csv"))
    run(f"init p coded.csv --text text --encoder none --missing=-9 {question}")
    found = json.loads(run("team p --coder ana --coder BEN --json").out)["agreement"]["label"]
    assert found["pairs"][0]["coders"] == ["ana", "ben"] and found["texts"] == 50
    assert "agree on 70.0% of 50 texts, and Cohen’s kappa is 0.400 (0." in run("team p --coder ana --coder ben").out
    if question:
        assert "Cohen’s kappa is 0.400" in run("report p --coder label=ana --coder ben -o report.html").out
        assert "ana and ben" in Path("report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("coders", "message"),
    [
        ("label=ana", "two coders or more"),
        (["label=ana", "label=cy"], "no column 'cy'"),
        (["ana", "ben"], "as in label=ana"),
        (["topic=ana", "topic=ben"], "no question 'topic'"),
        (["label=ana", "label=ben"], "Row 54 of the column 'ben' holds no answer to 'label'"),
    ],
)
def test_columns_that_cannot_be_compared(tmp_path, coders, message):
    file, questions = write_coded(tmp_path / "coded.csv", [("yes", "yse")]), ["label=choice:yes,no", "size=rating:0..5"]
    with (
        Project.create(tmp_path / "p", file, text="text", questions=questions, missing=["-9"]) as project,
        pytest.raises(InputError, match=message),
    ):
        project.team.agreement(coders)
