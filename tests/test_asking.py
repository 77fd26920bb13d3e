"""`tutelage guess`, against a stand-in for a language model's server."""

import json
import logging
import math
import sys
from collections import Counter

import filelock
import pytest
from chat_stand_in import StandIn, completion, failure
from support import ROWS, TOPICS, free_port

import tutelage
from tutelage import InputError
from tutelage.chat.prompt import Prompt, Reply
from tutelage.questions import parse_question

TRUTH = dict(list({text: topic for text, topic, _ in ROWS}.items())[:12])
TEXTS = list(TRUTH)
KEY = "sk-made-for-this-test"


def truthful(text, _=None):
    return completion(json.dumps({"answer": TRUTH.get(text, "other")}))


@pytest.fixture
def stand_in(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with StandIn(truthful) as server:
        yield server
        server.shutdown()


@pytest.fixture
def project(tmp_path):
    with tutelage.Project.create(tmp_path / "p", [{"text": text} for text in TEXTS], labels=TOPICS) as made:
        yield made


def guessed(project):
    texts = project.texts()
    return {texts[text_id]: answer for text_id, answer in project.guesses.of("m").items()}


def test_it_says_where_texts_go_resumes_and_stores_no_key(run, project, stand_in):
    project.edit.describe_label("bug", "Something is broken")
    project.edit.set_guidelines("Go by the first complaint.")
    first = run(f"guess p --url {stand_in.url} --model m --limit 5 --json")
    assert f"5 texts and the codebook will be sent to m at {stand_in.url}" in first.err and "and about 1" in first.err
    assert json.loads(first.out) == {"guessed": 5, "unusable": 0, "failed": 0, "left": 7}
    run(f"guess p --url {stand_in.url} --model m --workers 3")
    requests = len(stand_in.requests)
    assert "every text already" in run(f"guess p --url {stand_in.url} --model m").err
    assert len(stand_in.requests) == requests and Counter(stand_in.texts) == Counter(TEXTS)
    assert guessed(project) == TRUTH and project.answers() == {} and project.history() == []
    instructions = {request["messages"][0]["content"] for request in stand_in.requests}.pop()
    assert "- bug: Something is broken\n" in instructions and "Go by the first complaint." in instructions
    sent = [request["messages"][1]["content"] for request in stand_in.requests]
    assert len(set(sent)) == len(sent), "a server's cache would serve a repeated test text, and spoil the timing"
    assert stand_in.keys == {f"Bearer {KEY}"}
    assert not any(KEY.encode() in file.read_bytes() for file in project.path.rglob("*") if file.is_file())


def test_no_text_is_sent_if_the_person_at_the_terminal_declines(run, project, stand_in, monkeypatch):
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr("typer.confirm", lambda *_, **__: sys.exit(1))
    assert "12 texts" in run(f"guess p --url {stand_in.url} --model m", status=1).err
    assert stand_in.texts == []


def test_a_new_codebook_is_asked_anew_but_unasked_texts_come_first(project, stand_in, caplog):
    project.guess(stand_in.url, "m", limit=8)
    project.edit.describe_label("bug", "Something is broken")
    with caplog.at_level(logging.INFO, "tutelage"):
        assert project.guess(stand_in.url, "m", limit=6)["left"] == 6
    assert set(stand_in.texts[:12]) == set(TEXTS) and "2 of the requests replace earlier replies" in caplog.text


def test_refusals_and_nonsense_are_paid_for_once_and_failures_are_tried_again(project, stand_in):
    limited = iter([failure(429, "Slow down")] * 3 + [failure(503, "Loading")])
    odd = {
        TEXTS[0]: completion(None),
        TEXTS[1]: completion("I cannot help with that."),
        TEXTS[2]: completion('{"answer": "weather"}'),
        TEXTS[3]: failure(400, "Content filter"),
        TEXTS[4]: (200, "<html>", {}),
    }
    stand_in.reply = lambda text, _: odd.get(text) or (text == TEXTS[5] and next(limited, None)) or truthful(text)
    assert project.guess(stand_in.url, "m") == {"guessed": 7, "unusable": 3, "failed": 2, "left": 2}
    stand_in.reply, stand_in.requests = truthful, []
    project.guess(stand_in.url, "m")
    assert set(stand_in.texts) == set(TEXTS[3:5]) and guessed(project) == {text: TRUTH[text] for text in TEXTS[3:]}


@pytest.mark.parametrize(
    ("reply", "message", "tries"),
    [
        (failure(429, "Quota", "insufficient_quota"), "Add credit", 1),
        (failure(429, "Slow down"), "Waiting did not help", 9),
        (failure(401, f"Wrong key {KEY}"), r"Wrong key \[key\].*OPENAI_API_KEY", 1),
        (failure(404, "No such model"), "No such model", 1),
        (failure(307, "Moved", Location="/elsewhere"), "replied 307", 1),
        (failure(400, "No credit"), "No credit", 6),
    ],
)
def test_a_server_that_stops_serving_ends_the_run_and_the_replies_are_kept(project, stand_in, reply, message, tries):
    stand_in.reply = lambda text, _: truthful(text) if len(stand_in.requests) <= 4 else reply
    with pytest.raises(InputError, match=f"{message}.*the same command resumes"):
        project.guess(stand_in.url, "m")
    assert len(guessed(project)) == 3 and len(stand_in.requests) == 4 + tries


def test_options_that_a_server_refuses_are_left_out(project, stand_in):
    def strict(text, request):
        if "max_tokens" in request:
            return failure(400, "Unsupported parameter: 'max_tokens'")
        return failure(422, "Bad request") if "logprobs" in request else truthful(text)

    stand_in.reply = strict
    assert project.guess(stand_in.url, "m")["guessed"] == 12
    assert set(stand_in.requests[-1]) == {"model", "messages", "response_format", "temperature"}


def test_a_model_that_reasons_gets_room_for_that(project, stand_in):
    def reasoning(text, request):
        cut = request["max_tokens"] < 1000
        return completion("<think>bug", finish="length") if cut else completion("<think>bug?</think> Other.")

    stand_in.reply = reasoning
    project.guess(stand_in.url, "m", limit=2)
    assert list(guessed(project).values()) == ["other", "other"]


def test_a_model_that_never_answers_is_not_asked_about_every_text(project, stand_in, monkeypatch):
    monkeypatch.setattr("tutelage.project.asking._UNUSABLE_AT_FIRST", 4)
    stand_in.reply = lambda *_: completion("Hello!")
    with pytest.raises(InputError, match="None of the first 4 replies, such as 'Hello!'"):
        project.guess(stand_in.url, "m")
    assert len(stand_in.texts) == 4


def test_bad_arguments_and_a_second_run_are_refused(project, stand_in, monkeypatch):
    monkeypatch.setattr("tutelage.chat.server.RETRIES", 0)
    address = stand_in.url.removeprefix("http://")
    for url, message in (
        (address, "not a server's address"),
        (f"http://me:secret@{address}", "^Give url= without a password"),
        (f"http://127.0.0.1:{free_port()}/v1", "No reply from"),
    ):
        with pytest.raises(InputError, match=message):
            project.guess(url, "m")
    with filelock.FileLock(project.path / "guess.lock"), pytest.raises(InputError, match="Another"):
        project.guess(stand_in.url, "m")
    assert stand_in.requests == [] and project.guesses.quality() == {}


@pytest.mark.parametrize(
    ("spec", "said", "answer"),
    [
        ("q=choice:bug,other", 'Sure!\n```json\n{"label": "BUG"}\n```', "bug"),
        ("q=choice:bug,other", "**Answer:** bug.", "bug"),
        ("q=choice:bug,other", "It is not a bug", None),
        ("q=choice:0,1", '{"answer": 0}', "0"),
        ("q=multi:a,b,c", '{"answer": ["c", "a"]}', ["a", "c"]),
        ("q=multi:a,b,c", '{"answer": []}', []),
        ("q=multi:a,b,c", '{"answer": ["a", "z"]}', None),
        ("q=multi:a,b,c", "", None),
        ("q=rating:0..5", '{"answer": 0}', 0),
        ("q=rating:0..5", "Rating: 3.5", 3.5),
        ("q=rating:0..5", '{"answer": 7}', None),
        ("q=rating:0..5", '{"answer": NaN}', None),
        ("q=rating:0..5", '{"answer": {"a": 1}}', None),
    ],
)
def test_replies_are_read_as_models_write_them(spec, said, answer):
    assert Prompt(parse_question(spec), {}, "").read(Reply(said)) == (answer, None)


def test_the_confidence_is_the_probability_of_the_tokens_that_spell_the_answer():
    tokens = [('{"', -9), ("answer", -9), ('": "', -9), ("late", math.log(0.5)), (" fee", math.log(0.8)), ('"}', -9)]
    prompt = Prompt(parse_question("q=choice:late fee,other"), {}, "")
    assert prompt.read(Reply('{"answer": "late fee"}', tokens)) == ("late fee", pytest.approx(0.4))


def test_a_long_text_is_cut_in_the_middle():
    sent = Prompt(parse_question("q=rating:0..1"), {}, "").messages("a" * 9000 + "z")[1]["content"]
    assert len(sent) < 4010 and sent.startswith("a") and sent.endswith("z")
