"""Guesses from columns: reading, storing, hiding, judging and learning from them."""

import json
import logging
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from support import ROWS, TOPICS, check_database, eventually, read_csv, write_csv

import tutelage
from tutelage import ActiveLearner, InputError, Project
from tutelage.features.guesses import GuessSource
from tutelage.questions import parse_question

TRUTH = {text: topic for text, topic, _ in ROWS}
TEXTS = list(TRUTH)[:150]


def rows(**columns):
    """Each column is a function of a text."""
    return [{"text": text} | {name: cell(text) for name, cell in columns.items()} for text in TEXTS]


@pytest.fixture
def create(tmp_path):
    return partial(Project.create, tmp_path / "p", encoder="none")


def test_a_column_of_guesses_is_no_column_of_answers(create, caplog):
    cells = [("Bug.", "0.9"), ("billing", "80%"), ("", ""), ("NA", ""), ("I cannot say", "1"), ("bug", "high")]
    table = [{"text": f"text {at}", "gpt": guess, "gpt_confidence": sure} for at, (guess, sure) in enumerate(cells)]
    with caplog.at_level(logging.INFO, "tutelage"), create(table, labels=TOPICS, guess="gpt") as project:
        assert project.guesses.of("gpt") == {1: "bug", 2: "billing", 6: "bug"} and project.history() == []
        stored = project.store.guesses.of(project.store.guesses.guessers()[0])
        assert [guess.confidence for _, guess in stored] == [0.9, 0.8, None]
    assert "Left out 1 cell of 'gpt' with no answer to 'label', such as 'I cannot say'" in caplog.text
    assert "Left out 1 confidence" in caplog.text


def test_guesses_give_the_question_where_nothing_else_does(create):
    with create(rows(label=TRUTH.get), guess="topic=label") as project:
        assert list(project.questions) == ["topic"] and set(project.questions["topic"]["labels"]) == set(TOPICS)
        assert project.answers() == {} and len(project.guesses.of("label")) == len(TEXTS)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--guess nothing", "no column 'nothing'"),
        ("--guess size", "Most of the column 'size'"),
        ("--guess text --text text", "holds the texts"),
        ("--guess label", "would count as people's answers"),
        ("--guess topic=size", "no question 'topic'"),
        ("--guess size --question stars=rating:0..5", "several questions"),
        ("--hide nothing", "no column 'nothing' to hide"),
    ],
)
def test_a_wrong_column_is_refused_and_changes_nothing(run, tmp_path, options, message):
    assert message in run(f"init p train.csv {options}", status=2).err
    assert not (tmp_path / "p").exists()


def test_added_files_bring_their_guesses(run, tmp_path):
    write_csv(tmp_path / "a.csv", ["text", "gpt", "other"], [["one", "bug", "billing"]])
    write_csv(tmp_path / "b.csv", ["text", "GPT"], [["two", "billing"]])
    write_csv(tmp_path / "c.csv", ["text", "other", "junk"], [["three", "bug", "x"]])
    run("init p a.csv --labels bug,billing --guess gpt")
    run("add p b.csv")
    run("add p c.csv --guess junk", status=2)
    run("add p c.csv --guess other")
    with Project("p") as project:
        assert project.guesses.of("gpt") == {1: "bug", 2: "billing"}
        assert project.guesses.of("other") == {1: "billing", 3: "bug"}


def test_guesses_follow_edits_and_the_first_command_still_resumes(run, tmp_path):
    write_csv(tmp_path / "a.csv", ["text", "gpt"], [["one", "a"], ["two", "b"], ["three", "c"]])
    run(command := "label a.csv --question q=choice:a,b,c --guess q=gpt --encoder none --no-browser --no-slow")
    with Project("a.tutelage") as project:
        project.edit.rename_label("a", "first")
        project.edit.merge_labels("c", "b")
        project.edit.rename_question("q", "topic")
        run(command)
        project.backup("copy")
    check_database("copy")
    with Project("copy") as project:
        assert project.guesses.of("gpt", "topic") == {1: "first", 2: "b", 3: "b"}


def test_a_program_puts_and_removes_guesses(create):
    with create(rows(), questions=["tags=multi:a,b", "stars=rating:0..5"]) as project:
        project.guesses.put("mine", {1: ["b", "a"], 2: []}, "tags", confidence={1: 0.5})
        for wrong in ({1: 2, 2: 9}, {1: 2, 9999: 2}):
            with pytest.raises(InputError):
                project.guesses.put("mine", wrong, "stars")
        assert project.guesses.of("mine", "tags") == {1: ["a", "b"], 2: []} and list(project.guesses.quality()) == [
            "tags"
        ]
        project.guesses.remove("mine", "tags")
        assert project.guesses.quality() == {}


def test_quality_counts_only_the_audit_sample(create, run):
    with create(rows(), labels=["a", "b"]) as project:
        audit = project.audit_texts(60)
        project.guesses.put("m", dict.fromkeys([*audit[:40], *audit[50:]], "a"))
        project.answer_many(audit[:19], {"label": "a"})
        assert "19 of the 20" in project.guesses.quality()["label"][0]["message"]
        project.answer_many(audit[19:30], {"label": "a"})
        project.answer_many([*audit[30:45], *audit[50:]], {"label": "b"})
        [found] = project.status()["questions"]["label"]["guesses"]
    assert (found["texts"], found["audited"]) == (50, 40)
    assert found["accuracy"] == pytest.approx({"estimate": 0.75, "low": 0.598, "high": 0.858}, abs=0.001)
    [mistake] = found["mistakes"]
    assert (mistake["kind"], mistake["texts"], mistake["examples"]) == ("'a' where people say 'b'", 10, audit[30:33])
    assert "their accuracy is 0.750 (0.598 to 0.858)" in run("status p").out
    run("report p -o report.html")
    assert "where people say &#39;b&#39;: 0.250" in Path("report.html").read_text(encoding="utf-8")
    run("export p -o out.csv --provenance")
    assert [row["label_guess_m"] for row in read_csv("out.csv")].count("a") == 50


def test_a_text_has_its_guess_its_sureness_and_their_product():
    question = parse_question("q=choice:a,b")
    source = GuessSource.of_texts(question, "m", [("x", "a", 0.99), ("y", "b", 0.2), ("z", None, None)])
    vectors, found = source.vectors(["x", " y ", "z", "new"])
    side = np.array([1, -1]) * 0.5**0.5
    assert found.tolist() == [True, True, False, False] and not vectors[2:].any()
    assert vectors[:2] == pytest.approx(np.array([[*side, *side * 0.8, 0.8], [*-side, *side * 0.8, -0.8]]))


KINDS = {
    "choice": (f"label=choice:{','.join(TOPICS)}", TRUTH.get),
    "multi": (f"label=multi:{','.join(TOPICS)}", TRUTH.get),
    "rating": ("label=rating:0..4", lambda text: TOPICS.index(TRUTH[text])),
}


@pytest.mark.parametrize("kind", KINDS)
def test_good_guesses_help_and_shuffled_ones_do_little_harm(kind, tmp_path):
    spec, answer = KINDS[kind]
    other = dict(zip(TEXTS, np.random.default_rng(0).permutation(TEXTS), strict=True))
    header = ["text", "label", "good", "shuffled"]
    table = [[text, answer(text), answer(text), answer(other[text])] for text in TEXTS]
    files = write_csv(tmp_path / "train.csv", header, table[:80]), write_csv(tmp_path / "test.csv", header, table[80:])
    simulate = partial(tutelage.simulate, *files, question=spec, encoder="none")
    settings = {"strategies": "random", "initial": 60, "budget": 60, "runs": 1}
    none, good, shuffled = (
        simulate(guess=column, **settings)[0]["final"]["mean"] for column in ([], "good", "shuffled")
    )
    assert good < 0.3 * none if kind == "rating" else good > 0.95 > none + 0.15
    assert shuffled == pytest.approx(none, abs=0.03)


def predicted(project, path):
    project.export(path, predictions=True, model="fast")
    return np.mean([row["label_predicted"] == TRUTH[row["text"]] for row in read_csv(path)])


def test_an_export_uses_guesses_and_a_saved_model_is_what_it_would_be_without_them(create, tmp_path):
    with create(rows(gpt=TRUTH.get), labels=TOPICS, guess="gpt") as project:
        assert predicted(project, tmp_path / "out.csv") == 1
        with pytest.raises(InputError, match="no answers"):
            project.train()
        for text_id in range(1, 41):
            project.answer(text_id, {"label": TRUTH[TEXTS[text_id - 1]]})
        assert predicted(project, tmp_path / "out.csv") > 0.97
        with pytest.raises(InputError, match="cannot go to a cluster"):
            project.export(tmp_path / "out.csv", predictions=True, executor="ray")
        project.train().save(tmp_path / "model")
        project.guesses.remove("gpt")
        assert predicted(project, tmp_path / "out.csv") < 0.8
        assert tutelage.load(tmp_path / "model").predict_proba(TEXTS) == pytest.approx(
            project.train().predict_proba(TEXTS)
        )


def test_a_slow_model_serves_only_beside_the_guesses_that_it_was_judged_with(create, tiny_encoder, tmp_path):
    with create(rows(), labels=TOPICS, encoder=tiny_encoder) as project:
        for text_id in range(1, 51):
            project.answer(text_id, {"label": TRUTH[TEXTS[text_id - 1]]})
        project.train()
        project.guesses.put("m", {text_id: TRUTH[text] for text_id, text in project.texts().items()})
        assert [model["served"] for model in project.models()] == [False]
        project.export(tmp_path / "out.csv", predictions=True)
        assert np.mean([row["label_predicted"] == TRUTH[row["text"]] for row in read_csv(tmp_path / "out.csv")]) > 0.95
        project.train()
        assert [model["served"] for model in project.models()] == [False, True]
        assert tutelage.load(project.models()[1]["path"]).predict(["I was charged twice"])[0] in TOPICS


def test_a_text_without_a_guess_gets_what_its_like_were_guessed_to_be():
    texts = ["red apple", "blue sky", "a red apple", "the blue sky"]
    learner = ActiveLearner(texts, [0, 1], encoder="none", guesses=[0, 1, None, float("nan")])
    assert learner.predict() == [0, 1, 0, 1]


def test_a_learner_keeps_its_guesses_and_its_saved_model_does_without(tmp_path):
    truth, options = [TRUTH[text] for text in TEXTS], {"labels": TOPICS, "encoder": "none"}
    learner = ActiveLearner(TEXTS, **options, guesses=np.array(truth), guess_confidence=np.linspace(0, 1, len(truth)))
    plain = ActiveLearner(TEXTS, **options)
    for each in (learner, plain):
        each.teach(range(30), truth[:30])
    learner.model.save(tmp_path / "model")
    assert tutelage.load(tmp_path / "model").predict_proba(TEXTS) == pytest.approx(plain.predict_proba(), abs=1e-4)
    learner.add_label("spam")
    learner.save(tmp_path / "learner.json")
    assert ActiveLearner.load(tmp_path / "learner.json").predict() == learner.predict() == truth
    for wrong in ({"guesses": truth[1:]}, {"guesses": TEXTS}, {"guess_confidence": [1] * len(truth)}):
        with pytest.raises(InputError):
            ActiveLearner(TEXTS, **options, **wrong)


def test_guesses_that_arrive_while_people_label_are_taken_up(serve, tmp_path):
    file = write_csv(
        tmp_path / "a.csv", ["text", "label"], [[text, TRUTH[text] * (at < 10)] for at, text in enumerate(TEXTS)]
    )
    server = serve(file, "--labels", ",".join(TOPICS))
    eventually(lambda: server.next()[0]["suggestions"])
    with Project(server.project) as project:
        project.guesses.put("m", {text_id: TRUTH[text] for text_id, text in project.texts().items()})

    def suggestions_are_right():
        suggested = [(text["suggestions"], TRUTH[text["text"]]) for text in server.next(20) if text["suggestions"]]
        return suggested and all(found["label"]["value"] == truth for found, truth in suggested)

    eventually(suggestions_are_right)


def test_the_page_hides_guesses_where_people_judge(serve, tmp_path):
    table = [[text, TRUTH[text], 0.9, "hint", "web"] for text in TEXTS]
    file = write_csv(tmp_path / "a.csv", ["text", "gpt", "gpt_confidence", "team", "channel"], table)
    server = serve(file, "--labels", ",".join(TOPICS), "--guess", "gpt", "--hide", "team")
    with Project(server.project) as project:
        project.guesses.put("m", dict.fromkeys(project.texts(), "other"))
    shown = {text["reason"] == "audit": list(text["columns"]) for text in server.next(10)}
    assert shown == {True: ["channel"], False: ["label by m", "gpt", "gpt_confidence", "team", "channel"]}
    server.api.post("/api/audit", json={"count": 25})
    for text in server.next(25):
        server.answer(text["id"], label=TRUTH[text["text"]])
    assert eventually(lambda: server.status()["questions"]["label"]["accuracy"]["estimate"]) > 0.9
    assert "gpt" not in json.dumps(server.api.get("/api/recent").json())
