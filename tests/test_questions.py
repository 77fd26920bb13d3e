import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tutelage import InputError
from tutelage.questions import Choice, Multi, Rating, declare, infer, parse_question

CHOICE, MULTI, RATING = Choice("q", ("a", "b", "c")), Multi("q", ("a", "b", "c")), Rating("q", 0, 5)


@pytest.mark.parametrize(
    ("spec", "question"),
    [
        ("q=choice:a, b ,c", CHOICE),
        ("q=multi:a,b,c", MULTI),
        ("q=rating:0..5", RATING),
        ("mood=rating:-1.5..1.5", Rating("mood", -1.5, 1.5)),
        ("x=y=choice:a:1,b=2", Choice("x=y", ("a:1", "b=2"))),
    ],
)
def test_specs(spec, question):
    assert parse_question(spec) == question


@pytest.mark.parametrize(
    "spec",
    ["q", "q=pick:a,b", "=choice:a,b", "q=choice:a", "q=choice:a,,b", "q=choice:a,A", "q=rating:5..0", "q=rating:0-5"],
)
def test_bad_specs_are_refused(spec):
    with pytest.raises(InputError):
        parse_question(spec)


@given(st.text(), st.sampled_from(["=choice:", "=multi:", "=rating:", ""]), st.text("ab,.1- \n"))
def test_any_spec_is_a_question_or_an_input_error(name, kind, rest):
    try:
        question = parse_question(name + kind + rest)
    except InputError:
        return
    assert parse_question(str(question)) == question


def test_a_name_is_declared_once():
    with pytest.raises(InputError, match="twice"):
        declare("a,b", ["Label=rating:0..5"])


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        *[(CHOICE, wrong) for wrong in ("d", ["a"], 0, None)],
        *[(MULTI, wrong) for wrong in ("a", ["a", "d"], [["a"]], None)],
        *[(RATING, wrong) for wrong in (6, -0.1, "3", True, float("nan"), 10**400, None)],
    ],
)
def test_wrong_answers_are_refused(question, answer):
    with pytest.raises(InputError):
        question.validate(answer)


@pytest.mark.parametrize(
    ("question", "cell", "answer"),
    [
        (CHOICE, " A ", "a"),
        (CHOICE, ["b"], "b"),
        (Choice("q", ("0", "1")), 1, "1"),
        (Choice("q", ("0", "1")), "1.0", "1"),
        (Choice("q", ("false", "true")), True, "true"),
        (MULTI, "c; a", ["a", "c"]),
        (MULTI, "c, a", ["a", "c"]),
        (MULTI, '["b"]', ["b"]),
        (MULTI, "['b', 'c']", ["b", "c"]),
        (MULTI, "[]", []),
        (RATING, "2,5", 2.5),
        (RATING, "3.0", 3),
        (RATING, "\uff12\uff0e\uff15", 2.5),
        (Rating("q", -2, 2), "\N{MINUS SIGN}1", -1),
        (CHOICE, "\N{FULLWIDTH LATIN SMALL LETTER B}", "b"),
    ],
)
def test_cells(question, cell, answer):
    assert question.read_cell(cell) == answer


@pytest.mark.parametrize(
    ("question", "cell"), [(CHOICE, "17"), (CHOICE, "[a, c]"), (RATING, "1,000,000"), (RATING, "nan")]
)
def test_doubtful_cells_are_refused(question, cell):
    with pytest.raises(InputError):
        question.read_cell(cell)


@given(st.lists(st.text('ab;,[]" ', min_size=1).map(str.strip), min_size=1, max_size=4), st.data())
def test_a_list_of_labels_survives_a_cell(labels, data):
    try:
        question = Multi("q", tuple(labels))
    except InputError:
        return
    answer = question.validate(data.draw(st.lists(st.sampled_from(labels))))
    assert question.read_cell(question.write_cell(answer)) == answer


@pytest.mark.parametrize(
    ("cells", "question"),
    [
        (["b", "a", "B ", "b"], Choice("q", ("a", "b"))),
        (["10", "2", "2.0"], Choice("q", ("2", "10"))),
        (["1.0", "0.0"], Choice("q", ("0.0", "1.0"))),
        ([["a"], ["b"]], Choice("q", ("a", "b"))),
        (["a;b", "c"], MULTI),
        ([["a", "b"], [], ["c"]], MULTI),
        (["0.2", "4.5", 3], RATING),
        (["a,b", "a", "b", "c", "c, a"], MULTI),
        (["yes, fully", "no"], Choice("q", ("no", "yes, fully"))),
        (["[deleted]", "a"], Choice("q", ("[deleted]", "a"))),
    ],
)
def test_kinds_are_inferred(cells, question):
    assert infer("q", cells) == question
    assert all(question.read_cell(cell) is not None for cell in cells)


@pytest.mark.parametrize("cell", [[[0, 5, "place"]], {"choices": ["a"]}])
def test_spans_and_objects_are_not_taken_for_labels(cell):
    with pytest.raises(InputError, match="not a label"):
        infer("q", ["a", "b", cell])


def test_choice_scores_by_hand():
    scores = CHOICE.score(["a", "a", "b", "c"], ["a", "b", "b", "b"])
    assert scores["accuracy"] == 0.5
    assert scores["f1"] == pytest.approx((2 / 3 + 1 / 2 + 0) / 3)
    assert scores["labels"]["c"] == {"precision": None, "recall": 0, "f1": 0, "support": 1}


def test_a_yes_no_question_reports_the_f1_of_yes():
    scores = Choice("q", ("No", "Yes")).score(["Yes", "Yes", "No", "No", "No"], ["Yes", "No", "No", "No", "No"])
    assert scores["f1"] == pytest.approx(2 / 3)


def test_multi_scores_by_hand():
    scores = MULTI.score([["a", "b"], [], ["c"]], [["a"], [], ["a", "c"]])
    assert scores["f1"] == pytest.approx(2 * 2 / (3 + 3))
    assert scores["accuracy"] == pytest.approx(1 / 3)


def test_rating_scores_by_hand():
    assert RATING.score([1, 5], [4, 1]) == {"rmse": pytest.approx(12.5**0.5), "mae": 3.5}


def test_multi_decodes_to_the_best_set():
    outputs = np.array([[0.9, 0.8, 0.0, 0.02], [0.1, 0.05, 0.0, 0.855], [0.4, 0.1, 0.1, 0.01]])
    assert MULTI.decode(outputs) == [["a", "b"], [], ["a"]]
    assert MULTI.confidence(outputs)[:2] == pytest.approx([0.9 * 0.8, 0.855])


def test_a_comma_before_three_digits_is_never_guessed():
    with pytest.raises(InputError, match="decimals or thousands"):
        infer("score", ["1,889", "2,250"])
    question = infer("score", ["1,889", "2,250", "1,6"])
    assert (str(question), question.read_cell("1,889")) == ("score=rating:1..3", 1.889)
    assert parse_question("price=rating:100..5000").read_cell("1,889") == 1889
    with pytest.raises(InputError, match="not a rating"):
        parse_question("price=rating:0..5000").read_cell("1,889")
