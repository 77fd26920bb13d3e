"""The slow model: its reader, the blend, and when a project serves it."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import torch
from support import ROWS, TOPICS, eventually, make_encoder, read_csv, write_csv

import tutelage
from tutelage.features.encoders.reader import Reader
from tutelage.models.slow import mixing, planning, training
from tutelage.models.slow.shared_encoder import SharedEncoder
from tutelage.progress import Reporter
from tutelage.project import stored_models
from tutelage.questions import Choice, Rating

TEXTS, TRUTH, SIZES = map(list, zip(*ROWS, strict=True))
TOPIC, SIZE = Choice("label", tuple(TOPICS)), Rating("size", 0, 5)


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    folder = make_encoder(tmp_path_factory.mktemp("reader"), num_hidden_layers=4)
    definition = json.loads((folder / "tokenizer.json").read_bytes())
    vocabulary = definition["model"]["vocab"]
    vocabulary["[MASK]"] = vocabulary.pop(max(vocabulary, key=vocabulary.get))
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    definition["added_tokens"] = [{"id": vocabulary["[MASK]"], "content": "[MASK]", "special": True, **flags}]
    (folder / "tokenizer.json").write_text(json.dumps(definition))
    return str(folder)


@pytest.fixture
def oracle(monkeypatch):
    """A random encoder learns little, so tests of what follows a verdict choose how good the tuned one is."""

    def make(sign):
        def scores(self, texts):
            real, rows = original(self, texts), [TEXTS.index(text) if text in TEXTS else 0 for text in texts]
            truth = [TOPIC.encode([TRUTH[row] for row in rows]), SIZE.encode([SIZES[row] for row in rows])]
            return [0.1 * found + sign * known for found, known in zip(real, truth, strict=False)]

        monkeypatch.setattr(SharedEncoder, "scores", scores)

    original = SharedEncoder.scores
    return make


def project_with(answers, encoder):
    project = tutelage.Project.create(
        "p", write_csv(Path("p.csv"), ["text"], [[text] for text in TEXTS[:150]]), labels=TOPICS, encoder=encoder
    )
    answer(project, range(answers))
    return project


def answer(project, rows):
    for row in rows:
        project.answer(row + 1, {"label": TRUTH[row]})


def test_high_effort_tunes_the_reader_on_many_answers(tiny_encoder, reader, tmp_path, monkeypatch):
    monkeypatch.setattr(planning, "_MANY_TOKENS", 100)
    monkeypatch.setattr(mixing, "best_scaled", lambda scores, *_: scores + 9)  # The blend wins.
    learner = tutelage.ActiveLearner(TEXTS[:60], TOPICS, encoder=tiny_encoder, model=f"auto(reader={reader!r})")
    learner.teach(range(60), TRUTH[:60])
    (model := learner.train("high")).save(tmp_path / "model")
    tuned = json.loads((tmp_path / "model/model.json").read_bytes())["slow"]["members"]["tuned"]
    assert (tuned["encoder"]["name"], tuned["frozen_layers"]) == (reader, 0)
    expected = model.predict_proba(TEXTS[:20])
    assert tutelage.load(tmp_path / "model").predict_proba(TEXTS[:20]) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("runtime", ["onnx-int8", "torch"])
def test_the_reader_gives_the_vectors_at_its_blanks_and_is_never_rounded(reader, runtime, monkeypatch):
    import transformers
    from tokenizers import Tokenizer

    monkeypatch.setenv("TUTELAGE_RUNTIME", runtime)
    ids = Tokenizer.from_file(f"{reader}/tokenizer.json").encode("my invoice It was [MASK]. It is about [MASK].").ids
    layers = transformers.AutoModel.from_pretrained(reader)(
        torch.tensor([ids]), output_hidden_states=True
    ).hidden_states
    tokens = torch.cat(layers[3:]).detach().numpy()
    expected = np.concatenate([tokens[:, 1:3].mean(axis=1), tokens[:, 5], tokens[:, 10]]).ravel()
    found = Reader(reader, Reporter()).encode(["my invoice", "[MASK] " * 3, "a long text " * 99, ""])
    assert found[0] == pytest.approx(expected, abs=5e-3)
    assert np.isfinite(found).all()


def test_a_reader_needs_a_mask_token(tiny_encoder):
    with pytest.raises(tutelage.InputError, match="no mask token"):
        Reader(tiny_encoder, Reporter())


def test_weights_follow_many_answers_and_not_few():
    rng = np.random.default_rng(0)
    good, noise, luck = rng.normal(size=(3, 5000, 1))
    scores, targets = {"fast": good, "reader": -good + noise}, good + luck
    many = mixing.Mix.fit(scores, targets, np.zeros(1)).weights
    assert (many["fast"], many.get("reader", 0)) == pytest.approx((1, 0), abs=0.05)
    few = mixing.Mix.fit({name: found[:3] for name, found in scores.items()}, targets[:3], np.zeros(1))
    assert few.weights == pytest.approx({"fast": 0.5, "reader": 0.5}, abs=0.1)
    mix = mixing.Mix([1.0], {"fast": 0.5, "tuned": 0.25}, None)
    assert mix.scores(np.array([[3.0]]), mix.members_part({"tuned": np.array([[5.0]])})).tolist() == [[3]]


def test_no_model_has_seen_the_answers_that_judge_the_blend(tiny_encoder, reader, monkeypatch):
    learner = tutelage.ActiveLearner(
        TEXTS, questions=[TOPIC, SIZE], encoder=tiny_encoder, model=f"auto(reader={reader!r})"
    )
    learner.teach(
        range(150), [{"label": TRUTH[at]} | ({"size": SIZES[at]} if at % 3 == 0 else {}) for at in range(150)]
    )
    seen, judge = [], training._held_out
    monkeypatch.setattr(training, "_held_out", lambda *given: seen.append(given[:2]) or judge(*given))
    learner.train()
    held_out = {position for split, _ in seen for position in split.held_out}
    assert [len(split.held_out) >= count for (split, _), count in zip(seen, (30, 10), strict=True)] == [True, True]
    learner.teach(held_out, [{"label": "other"} | ({"size": 5} if at % 3 == 0 else {}) for at in held_out])
    learner.train()
    for (_, before), (_, after) in zip(seen[:2], seen[2:], strict=True):
        assert list(before) == ["fast", "reader", "tuned"]
        assert all(np.allclose(before[name], after[name], atol=1e-5) for name in before)


def two_clues(first, second, rule, count):
    """Texts that begin with one of two words and end with one of two others, and the label that `rule` gives them."""
    rng, labels = np.random.default_rng(1), {}
    while len(labels) < count:
        (start, end), between = rng.integers(2, size=2), rng.choice(["my", "the", "a", "to", "is", "it", "for"], 4)
        labels[f"{first[start]} {' '.join(between)} {second[end]}"] = "yes" if rule(start, end) else "no"
    return list(labels), list(labels.values())


def test_the_blend_earns_its_place_where_only_a_network_can_combine_the_clues(tiny_encoder):
    texts, truth = two_clues(("invoice", "error"), ("password", "refund"), lambda start, end: start == end, 1200)
    learner = tutelage.ActiveLearner(texts[:1000], ["no", "yes"], encoder=tiny_encoder)
    learner.teach(range(1000), truth[:1000])
    models = learner.model, learner.train()
    fast, blend = (np.mean(np.equal(model.predict(texts[1000:]), truth[1000:])) for model in models)
    assert blend > max(0.9, fast + 0.2)
    verdict = models[1].predictor.slow.verdicts["label"]
    assert verdict["kept"] and verdict["at_random"] == verdict["held_out"] == 200
    assert (verdict["fast"], verdict["blend"]) == pytest.approx((fast, blend), abs=0.15)


def test_the_blend_is_left_out_where_the_network_does_not_know_the_words(tiny_encoder):
    texts, truth = two_clues(("zork", "quux"), ("blip", "vrum"), lambda start, _: start, 100)
    learner = tutelage.ActiveLearner(texts, ["no", "yes"], encoder=tiny_encoder)
    learner.teach(range(100), truth)
    model = learner.train()
    assert (model.predictor.slow.verdicts["label"]["kept"], model.predictor.slow.members) == (False, {})
    assert (model.predict_proba(texts) == learner.predict_proba()).all()


def test_a_better_blend_is_kept_and_saved_whole(run, tiny_encoder, reader, oracle):
    oracle(1)
    options = f"train.csv --labels {','.join(TOPICS)} --question size=rating:0..5 --encoder {tiny_encoder}"
    assert run(f"train {options} --model auto(reader={reader}) -o auto").err.count("is kept") == 2
    run(f"train {options} --model fast -o fast")
    results = tutelage.evaluate("auto", "test.csv", against="fast")
    assert results["label"]["comparison"]["difference"]["accuracy"]["low"] > 0
    assert results["size"]["comparison"]["difference"]["rmse"]["high"] < 0
    tutelage.load("auto").save("copy")
    assert tutelage.evaluate("copy", "test.csv", against="fast") == results
    description = Path("auto/model.json")
    description.write_text(description.read_text().replace('"reader": {', '"writer": {'))
    assert "is damaged" in run("predict auto test.csv -o out.csv", status=2).err


def test_a_worse_blend_leaves_the_fast_model_as_it_is(tiny_encoder, oracle, tmp_path):
    oracle(-3)
    learner = tutelage.ActiveLearner(TEXTS, TOPICS, encoder=tiny_encoder)
    learner.teach(range(60), TRUTH[:60])
    learner.train().save(tmp_path / "model")
    assert (tutelage.load(tmp_path / "model").predict_proba(TEXTS) == learner.predict_proba()).all()
    assert json.loads((tmp_path / "model/model.json").read_bytes())["slow"]["members"] == {}


def test_multi_label_blends_and_survives_saving(tiny_encoder, reader, tmp_path, monkeypatch):
    monkeypatch.setattr(mixing, "best_scaled", lambda scores, *_: scores + 9)  # The blend wins.
    questions = [f"tags=multi:{','.join(TOPICS)}"]
    learner = tutelage.ActiveLearner(TEXTS, questions=questions, encoder=tiny_encoder, model=f"auto(reader={reader!r})")
    learner.teach(range(60), [[label] for label in TRUTH[:60]])
    (model := learner.train("high")).save(tmp_path / "model")
    assert tutelage.load(tmp_path / "model").predict_proba(TEXTS) == pytest.approx(model.predict_proba(TEXTS), abs=1e-6)
    assert not np.allclose(model.predict_proba(TEXTS), learner.predict_proba(), atol=0.01)
    assert model.predict([]) == []


def test_a_project_keeps_its_models_and_export_uses_the_served_one(run, tiny_encoder, oracle):
    oracle(1)
    with project_with(49, tiny_encoder) as project:
        assert "under 50 answers" in run("train p -o model").err
        answer(project, range(49, 60))
        run("train p -o model")
        assert "just these answers" in run("train p -o model").err
        (first,) = project.models()
        scores = tutelage.evaluate(first["path"], "test.csv")
        answer(project, range(60, 70))
        assert "Fine-tuning" not in run("export p -o auto.csv --predictions").err
        run("export p -o fast.csv --predictions --model fast")
        auto, fast = ([row["label_predicted"] for row in read_csv(f"{name}.csv")] for name in ("auto", "fast"))
        assert np.equal(auto, TRUTH[:150]).sum() > np.equal(fast, TRUTH[:150]).sum()

        oracle(-3)
        answer(project, range(70, 120))
        assert "project's model 1" in run("export p -o auto.csv --predictions").err
        assert project.models()[0] == first, "a worse model does not replace it"
        assert "left out" in run("models p").out
        oracle(1)
        assert tutelage.evaluate(first["path"], "test.csv") == scores

        project.add_question(f"label=choice:{','.join(TOPICS)},praise")
        assert (project.stored_models.due(), [model["served"] for model in project.models()]) == (True, [False, False])


def test_a_model_is_served_only_while_it_fits_the_project(run, tiny_encoder, oracle):
    def served():
        return [model["number"] for model in project.models() if model["served"]]

    oracle(1)
    with project_with(70, tiny_encoder) as project:
        project.train()
        for count, due in ((90, False), (91, True)):
            answer(project, range(70, count))
            assert project.stored_models.due() == due
        run(f"train p --encoder {Path(__file__).parent / 'fixtures' / 'encoder'} -o model")
        assert served() == [1], "one with another encoder is kept, and not served"
        for row in range(3):
            assert served() == [1]
            project.answer(row + 1, {"label": TOPICS[TOPICS.index(TRUTH[row]) - 1]})
        assert served() == [], "it would outvote the corrections"
        project.undo()
        assert served() == [1]

        Path("p/models/1/arrays.safetensors").unlink()
        for _ in range(21):
            project.undo(max(project.answers()))
        assert "Training anew" in run("export p -o out.csv --predictions").err
        assert served() == [3]


def test_answers_that_never_differ_need_no_slow_model(run, tiny_encoder):
    write_csv(Path("same.csv"), ["text", "label"], [[text, "a"] for text in TEXTS[:60]])
    assert "are the same" in run(f"train same.csv --labels a,b --encoder {tiny_encoder} -o model").err


def test_which_model_is_better():
    def record(number, errors, effort="normal"):
        return SimpleNamespace(number=number, effort=effort, verdicts={"label": {"errors": dict(enumerate(errors))}})

    served = record(1, [1] * 10)
    assert stored_models._better(record(2, [0.9] * 10 + [50]), served), "only answers that both held out count"
    assert not stored_models._better(record(2, [1.1] * 10), served)
    assert stored_models._better(record(2, [0.5, 1.7] * 5), served), "so small a loss may be luck"
    assert not stored_models._better(record(2, [0.5, 1.7] * 5), record(1, [1] * 10, "high"))
    assert stored_models._better(record(2, [2] * 9), served), "too few to tell, so the later one serves"


def test_the_worker_trains_while_someone_labels(run, serve, tiny_encoder):
    project_with(49, tiny_encoder).close()
    server = serve(Path("p").absolute(), "--encoder", tiny_encoder)
    assert (server.status()["slow"]["state"], server.status()["slow"]["served"]) == ("waiting", None)
    server.answer(50, label=TRUTH[49])

    def slow_status():
        slow = server.status()["slow"]
        assert slow["state"] != "failed", slow["message"]
        return slow

    # The worker yields to all other work, so on a busy machine it can take very long.
    eventually(lambda: (slow := slow_status())["state"] == "training" or slow["served"], 3600)
    assert server.answer(server.next()[0]["id"], label="bug").is_success
    served = eventually(lambda: slow_status()["served"], 3600)
    assert (served["number"], served["questions"]["label"]["held_out"]) == (1, 10)
    assert "libtorch" not in " ".join(mapped.path for mapped in psutil.Process(server.process.pid).memory_maps())


def test_simulation_trains_the_slow_model_at_the_stated_counts(run, tiny_encoder, oracle):
    oracle(1)
    command = f"simulate train.csv --test test.csv --labels {','.join(TOPICS)} --encoder {tiny_encoder}"
    command += " --budget 100 --runs 1 --workers 1 --json"
    auto, fast = json.loads(run(f"{command} --model auto --model fast --slow-at 75 -o out").out)
    assert [score != other for score, other in zip(*auto["runs"], *fast["runs"], strict=True)] == [
        False,
        False,
        True,
        False,
    ]
    assert auto["slow"] == [{"labels": 75, "fast": {"mean": fast["runs"][0][2], "std": 0}}]
    assert json.loads(run(command).out)[0]["slow"][0]["labels"] == 100
    assert "a round ends with" in run(f"{command} --slow-at 60", status=2).err
