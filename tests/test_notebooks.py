"""The library as a notebook uses it: saved between sittings, given frames, and told of its own arguments."""

import ast
import json
import re
from pathlib import Path

import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from support import FIXTURES, TOPICS, example

import tutelage
from tutelage import ActiveLearner, InputError
from tutelage.wording import for_caller

TEXTS, TRUTH = example()


def answer(learner, rounds, truth=TRUTH):
    asked = []
    for _ in range(rounds):
        asked += (positions := learner.query(10))
        learner.teach(positions, [truth[position] for position in positions])
    return asked


@pytest.mark.parametrize("settings", [{}, {"audit": True, "seed": 3}, {"strategy": "random", "model": "svm"}])
def test_a_loaded_learner_goes_on_as_the_saved_one_does(tmp_path, settings):
    learner = ActiveLearner([*TEXTS, TEXTS[0], ""], TOPICS, encoder="none", **settings)
    answer(learner, 3)
    learner.skip(skipped := learner.query(3))
    waiting, before = learner.query(5), learner.predict()
    learner.save(tmp_path / "learner.json")
    loaded = ActiveLearner.load(tmp_path / "learner.json")
    assert (loaded.labelled, loaded.predict()) == (learner.labelled, before)
    for each in (learner, loaded):
        each.teach(waiting, [TRUTH[position] for position in waiting])
    assert answer(loaded, 2) == answer(learner, 2)
    assert not set(skipped) & set(loaded.query(400))


def test_questions_numbers_and_stopping_rules_are_kept(tmp_path):
    learner = ActiveLearner(TEXTS, range(5), questions=["tags=multi:a,b", "size=rating:0..5"], encoder="none")
    truth = [{"label": TOPICS.index(topic), "tags": ["a"] * (topic == "bug"), "size": 1.5} for topic in TRUTH]
    answer(learner, 3, truth)
    assert not learner.should_stop(rule := "change(every=1, threshold=1)", "label")
    learner.save(tmp_path / "learner.json")
    loaded = ActiveLearner.load(tmp_path / "learner.json")
    assert loaded.predict() == learner.predict() and loaded.predict()[0]["label"] in range(5)
    answer(loaded, 1, truth)
    assert loaded.should_stop(rule, "label")


def test_a_goal_keeps_its_checks(tmp_path):
    learner = ActiveLearner(TEXTS, TOPICS, encoder="none", goal="accuracy=0.7")
    while not learner.goals["label"]["met"]:
        answer(learner, 1)
    goals, certified = learner.goals, learner.certified()
    learner.save(tmp_path / "learner.json")
    loaded = ActiveLearner.load(tmp_path / "learner.json")
    assert (loaded.goals, loaded.certified()) == (goals, certified)
    loaded.add_label("praise")
    assert not loaded.goals["label"]["met"]


def test_a_learner_of_format_1_loads():
    loaded = ActiveLearner.load(FIXTURES / "learner-1.json")
    assert (loaded.labelled, loaded.query(9)) == ([0, 1], [3])
    assert loaded.predict(["charged twice", "it crashes"], "label") == [1, 2]


def test_a_model_of_ones_own_is_given_again(tmp_path):
    model = make_pipeline(CountVectorizer(), MultinomialNB())
    answer(learner := ActiveLearner(TEXTS, TOPICS, model=model, strategy="entropy"), 2)
    learner.save(tmp_path / "learner.json")
    with pytest.raises(InputError, match="Give it again as model="):
        ActiveLearner.load(tmp_path / "learner.json")
    assert ActiveLearner.load(tmp_path / "learner.json", model=model).predict() == learner.predict()


def test_only_a_learner_is_replaced_or_loaded(tmp_path):
    learner, file = ActiveLearner(TEXTS[:9], TOPICS, encoder="none"), tmp_path / "learner.json"
    file.write_text('{"my": "notes"}')
    for call in (learner.save, ActiveLearner.load):
        with pytest.raises(InputError, match="not a saved learner"):
            call(file)
    file.unlink()
    learner.save(file)
    learner.save(file)
    saved = json.loads(file.read_text())
    for content, message in [
        (json.dumps(saved)[:200], "damaged"),
        (json.dumps(saved | {"progress": {}}), "damaged"),
        (json.dumps(saved | {"version": 2}), "Upgrade"),
    ]:
        file.write_text(content)
        with pytest.raises(InputError, match=message):
            ActiveLearner.load(file)


def test_a_learner_gains_a_label():
    learner = ActiveLearner(TEXTS, TOPICS[1:], encoder="none")
    others = [position for position, topic in enumerate(TRUTH) if topic != "billing"][:40]
    learner.teach(others, [TRUTH[position] for position in others])
    earlier = learner.model
    for _ in range(2):  # As when a cell is run again.
        learner.add_label("billing")
    assert (learner.labelled, learner.unseen_labels()) == (others, ["billing"])
    answer(learner, 4)
    assert learner.predict(["I was charged twice, please refund the invoice"]) == ["billing"]
    assert (earlier.predict_proba(["a"]).shape, learner.predict_proba(["a"]).shape) == ((1, 4), (1, 5))


def test_labels_that_cannot_be_added():
    learner = ActiveLearner(TEXTS[:9], [0, 1], questions=["size=rating:0..5"], encoder="none")
    for label, question in [("big", "size"), ("", "label"), (["a", "b"], "label"), ("a", None)]:
        with pytest.raises(InputError):
            learner.add_label(label, question)
    learner.add_label(2, "label")
    assert learner.unseen_labels("label") == [0, 1, 2]


def test_text_names_a_frames_column(tmp_path):
    frame = pd.DataFrame({"asked": TEXTS[:60], "replied": TEXTS[60:120]})
    with pytest.raises(InputError, match="Give text= one of 'asked', 'replied'"):
        ActiveLearner(frame, TOPICS, encoder="none")
    with pytest.raises(InputError, match="text= names a column"):
        ActiveLearner(TEXTS, TOPICS, text="asked", encoder="none")
    answer(learner := ActiveLearner(frame, TOPICS, text="replied", encoder="none"), 2, TRUTH[60:])
    learner.save(tmp_path / "learner.json")
    model = ActiveLearner.load(tmp_path / "learner.json").model
    assert model.predict(frame) == learner.predict() == learner.predict(TEXTS[60:120])
    assert model.predict(frame, text="asked") == learner.predict(TEXTS[:60])


@pytest.mark.parametrize(
    ("message", "in_python"),
    [
        ("Give --text one of 'a', 'or --b'.", "Give text= one of 'a', 'or --b'."),
        ("If it is data, give --header 0.", "If it is data, give File(header=0)."),
        ("--sheet names another; so does -o.", "File(sheet=...) names another; so does output=."),
        ("As in --question my tags=multi:a,b,c.", "As in questions='my tags=multi:a,b,c'."),
        ("The model's --missing=-99, or --missing='?'.", "The model's missing=-99, or missing='?'."),
        ("Give --model 'auto(reader=none)'.", "Give model='auto(reader=none)'."),
        ("Add --executor ray, or --slow-at.", "Add executor='ray', or slow_at=."),
        ("Cannot read --odd.csv, or run `ray start --head`.", "Cannot read --odd.csv, or run `ray start --head`."),
    ],
)
def test_options_become_arguments(message, in_python):
    assert str(InputError(message)) == in_python


def test_no_message_of_the_library_keeps_an_option():
    kept = []
    for file in Path(tutelage.__file__).parent.rglob("*.py"):
        source = file.read_text(encoding="utf-8")
        for node in ast.walk(ast.parse(source if "--" in source and file.parent.name != "cli" else "")):
            if isinstance(node, ast.Call) and re.search(r"Error$|\.(warn|note)$", ast.unparse(node.func)):
                parts = [part.value for part in ast.walk(node) if isinstance(part, ast.Constant)]
                message = for_caller(" x ".join(part for part in parts if isinstance(part, str)))
                kept += re.findall(r"\s--[a-z].*", re.sub("`.*?`", "", message))
    assert kept == []


def test_the_command_line_and_python_each_get_their_own_words(run, caplog):
    assert "Give --text one of" in run("init p train.csv --text body", 2).err
    with pytest.raises(InputError, match="Give text= one of"):
        tutelage.Project.create("p", "train.csv", text="body")
    with pytest.raises(InputError, match=r"no column 'topic'. Give targets= one of"):
        tutelage.simulate("train.csv", targets="topic")
    Path("gaps.csv").write_text("text,label\none,a\ntwo,b\nthree,NA\n")
    tutelage.Project.create("p", "gaps.csv", encoder="none").close()
    assert "missing= names others" in caplog.text
