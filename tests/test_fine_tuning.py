"""How the slow model's encoder learns."""

import itertools
import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from support import ROWS, TOPICS, make_encoder

from tutelage.features.encoders import hub
from tutelage.features.encoders.tokens import batches_by_length
from tutelage.models.networks import checkpoint, training_loop, transformer_network
from tutelage.models.networks.losses import masked_loss
from tutelage.models.recipes import find_model
from tutelage.models.slow import fine_tuning, planning
from tutelage.progress import Reporter
from tutelage.questions import Choice, Rating

TEXTS, TRUTH, SIZES = map(list, zip(*ROWS, strict=True))
TOPIC, SIZE = Choice("label", tuple(TOPICS)), Rating("size", 0, 5)
NORMAL = planning.Plan("none", 0.5, 4)


def fine_tune(encoder, cache, reporter=None, plan=NORMAL, model="auto", seconds=math.inf):
    sizes = SIZE.encode(SIZES[:64])
    sizes[::2] = np.nan
    targets = [("choice", TOPIC.encode(TRUTH[:64])), ("rating", sizes)]
    return fine_tuning.fine_tune(
        hub.fetch(encoder, Reporter()),
        TEXTS[:64],
        targets,
        plan,
        find_model(model, [TOPIC]),
        cache,
        reporter or Reporter(),
        seconds,
    )


def test_a_missing_answer_adds_neither_loss_nor_gradient():
    outputs = torch.tensor([[0.0, 0.0, 3.0], [0.0, 0.0, 7.0]], requires_grad=True)
    targets = torch.tensor([[torch.nan, torch.nan, 1.0], [1.0, 0.0, torch.nan]])
    loss = masked_loss([("choice", slice(0, 2)), ("rating", slice(2, 3))], outputs, targets, 2)
    loss.backward()
    assert loss.item() == pytest.approx((4 + np.log(2)) / 2)
    assert outputs.grad.tolist() == [[0, 0, 2], [-0.25, 0.25, 0]]


def test_one_encoder_learns_all_questions_on_their_own_scales(tiny_encoder, tmp_path):
    topics, sizes = fine_tune(tiny_encoder, tmp_path, plan=replace(NORMAL, epochs=25)).scores(TEXTS[:64])
    assert np.mean(np.equal(TOPIC.decode(topics), TRUTH[:64])) > 0.8
    wanted = SIZE.encode(SIZES[:64])
    assert np.abs(sizes - wanted)[1::2].mean() < 0.5 * wanted.std()
    assert abs((sizes - wanted)[::2].mean()) < wanted.std(), "the unanswered are not drawn to zero"


def test_a_batch_in_portions_learns_what_it_would_whole(tmp_path, monkeypatch):
    steady = str(make_encoder(tmp_path / "encoder", hidden_dropout_prob=0, attention_probs_dropout_prob=0))
    network, once = transformer_network.TransformerNetwork, replace(NORMAL, epochs=1)
    monkeypatch.setattr(network, "mixed_precision", lambda _: torch.autocast("cpu", enabled=False))
    whole = fine_tune(steady, tmp_path, plan=once).scores(TEXTS[:20])
    monkeypatch.setattr(network, "portions", lambda _, rows: batches_by_length(rows, 70))
    assert np.hstack(fine_tune(steady, tmp_path, plan=once).scores(TEXTS[:20])) == pytest.approx(
        np.hstack(whole), abs=1e-3
    )


def test_it_learns_in_bfloat16_and_predicts_in_float32(tiny_encoder, tmp_path, monkeypatch):
    monkeypatch.setattr(transformer_network, "_NARROWEST_IN_BFLOAT16", 0)
    monkeypatch.setattr(transformer_network, "has_bfloat16", lambda: True)
    tuned = fine_tune(tiny_encoder, tmp_path, plan=replace(NORMAL, epochs=25))
    topics = tuned.scores(TEXTS[:64])[0]
    assert np.mean(np.equal(TOPIC.decode(topics), TRUTH[:64])) > 0.8
    with (network := tuned.network()).mixed_precision():
        assert network.head(network(tuned.rows(TEXTS[:2]))).dtype == torch.bfloat16
    monkeypatch.undo()
    assert np.array_equal(tuned.scores(TEXTS[:64])[0], topics)


@pytest.mark.parametrize("runtime", ["onnx", "torch"])
def test_every_runtime_runs_the_tuned_weights(tiny_encoder, tmp_path, monkeypatch, runtime):
    monkeypatch.setenv("TUTELAGE_RUNTIME", runtime)
    tuned = fine_tune(tiny_encoder, tmp_path)
    expected = tuned.parts[0].scores(tuned.standalone(0, TOPIC).logits(TEXTS[:20]))
    assert (tuned.info.runtime, tuned.scores(TEXTS[:20])[0]) == (runtime, pytest.approx(expected, abs=1e-4))


def test_an_interrupted_fit_goes_on_to_the_same_weights(tiny_encoder, tmp_path, monkeypatch):
    class Interrupting(Reporter):
        def __init__(self, at):
            self.at, self.steps = at, []

        def progress(self, task, done, total):
            self.steps.append(done)
            if done == self.at:
                raise KeyboardInterrupt

    whole = fine_tune(tiny_encoder, tmp_path).to_arrays()
    monkeypatch.setattr(checkpoint, "_EVERY_SECONDS", 0)
    for damaged in (False, True):
        with pytest.raises(KeyboardInterrupt):
            fine_tune(tiny_encoder, tmp_path, Interrupting(7))
        (file,) = tmp_path.glob("*.safetensors")
        if damaged:
            file.write_bytes(file.read_bytes()[:-9])
        resumed = fine_tune(tiny_encoder, tmp_path, watcher := Interrupting(None)).to_arrays()
        assert watcher.steps[0] == (0 if damaged else 7)
        assert all(
            np.allclose(resumed[name], whole[name], rtol=2e-3, atol=2e-5) for name in whole if "key.bias" not in name
        )
        assert not list(tmp_path.glob("*.safetensors"))


def test_a_fit_that_falls_behind_lowers_its_rates_by_the_clock_and_ends_on_time(tiny_encoder, tmp_path, monkeypatch):
    seconds, steps, share = itertools.count(), [], training_loop.rate_share
    monkeypatch.setattr(training_loop, "time", SimpleNamespace(monotonic=lambda: next(seconds)))
    monkeypatch.setattr(training_loop, "rate_share", lambda step, *more: steps.append(step) or share(step, *more))
    fine_tune(tiny_encoder, tmp_path, seconds=8)  # Its 16 steps take a second each.
    assert list(dict.fromkeys(steps)) == [2, 4, 6, 8, 10, 12, 14]
    assert not list(tmp_path.glob("*.safetensors"))


def test_a_layer_whose_rate_is_zero_stays_as_it_was(tiny_encoder, tmp_path):
    frozen, usual = (
        fine_tune(
            tiny_encoder, tmp_path, plan=replace(NORMAL, epochs=epochs), model="auto(group_rates=[0, 0, 0])"
        ).learnt
        for epochs in (1, 2)
    )
    assert [name for name in usual if not np.array_equal(frozen[name], usual[name])] == ["head.weight", "head.bias"]
