import copy
import pickle

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from support import TOPICS, example, make_encoder
from tokenizers import Tokenizer

from tutelage import ActiveLearner, InputError
from tutelage.models import KimCNNClassifier, TransformerClassifier
from tutelage.models.networks import early_stopping, training_loop, transformer_network
from tutelage.models.networks.learning_rates import layer_rates

TEXTS, TRUTH = example()


def test_rates_by_layer():
    assert layer_rates(3, 1.0, 0.5, None) == [0.25, 0.5, 1]
    assert layer_rates(24, 0, 1, [1, 2, 3, 4]) == [1] * 6 + [2] * 6 + [3] * 4 + [4] * 8
    assert layer_rates(6, 0, 1, [1, 2]) == [1, 1, 1, 2, 2, 2]
    for layers in range(1, 30):
        for groups in range(1, min(layers, 6) + 1):
            assert set(layer_rates(layers, 0, 1, range(groups))) == set(range(groups)), "no group is empty"
    with pytest.raises(InputError, match="Give fewer"):
        layer_rates(2, 0, 1, [1, 2, 3])


def test_the_schedule_rises_quickly_and_falls_slowly():
    assert [training_loop.rate_share(step, 6, 1 / 3) for step in range(6)] == pytest.approx(
        [0.5, 1, 0.8, 0.6, 0.4, 0.2]
    )


def test_the_validation_split_leaves_every_class_an_example():
    targets = np.eye(19)[[0, *range(19)]]
    training, held_out = early_stopping.validation_split("choice", targets, 0.1, np.random.default_rng(0))
    assert (len(training), held_out.tolist()) in ((19, [0]), (19, [1]))
    targets = np.eye(2)[[0, 1] * 25]
    assert list(map(len, early_stopping.validation_split("choice", targets, 0.1, np.random.default_rng(0)))) == [45, 5]


@pytest.mark.parametrize(("texts", "most_padding"), [(1001, 1.15), (8001, 1.03)])
def test_buckets_cover_every_text_with_little_padding(texts, most_padding):
    lengths = np.random.default_rng(0).integers(5, 100, texts)
    batches = training_loop.bucketed(lengths, 10, np.random.default_rng(0))
    assert sorted(np.concatenate(batches)) == list(range(texts))
    assert sum(lengths[batch].max() * len(batch) for batch in batches) < most_padding * lengths.sum()


def test_patience_ends_training_and_the_best_epoch_is_restored(tiny_encoder, monkeypatch):
    splits, real = [], early_stopping.validation_split
    monkeypatch.setattr(early_stopping, "validation_split", lambda *given: splits.append(real(*given)) or splits[-1])
    noise = np.random.default_rng(0).integers(2, size=60)
    fitted = TransformerClassifier(tiny_encoder, epochs=40, patience=3, stop_accuracy=1).fit(TEXTS[:60], noise)
    losses, held_out = [epoch["validation_loss"] for epoch in fitted.history_], splits[0][1]
    assert len(losses) == np.argmin(losses) + 4 < 40
    probabilities = fitted.predict_proba([TEXTS[row] for row in held_out])
    assert -np.log(probabilities[range(6), noise[held_out]]).mean() == pytest.approx(min(losses), abs=1e-4)


def test_high_accuracy_ends_training(tiny_encoder):
    fitted = TransformerClassifier(tiny_encoder, epochs=40, validation=0).fit(["invoice", "error"] * 8, [0, 1] * 8)
    assert [epoch["accuracy"] > 0.98 for epoch in fitted.history_] == [False] * (len(fitted.history_) - 1) + [True]


@pytest.mark.parametrize("steps", [{}, {"epochs": 1, "batch_size": 99}])
def test_divergence_is_reported(steps, tiny_encoder):
    with pytest.raises(InputError, match="diverged"):
        TransformerClassifier(tiny_encoder, learning_rate=1e30, head_rate=1e30, **steps).fit(TEXTS[:40], TRUTH[:40])


def changed_parts(encoder, **settings):
    def parts(**more):
        network = TransformerClassifier(encoder, validation=0, **more).fit(TEXTS[:16], TRUTH[:16]).network_
        embeddings = network.encoder.embeddings
        modules = [embeddings.word_embeddings, embeddings.position_embeddings, *network.layers]
        return [torch.nn.utils.parameters_to_vector(module.parameters()) for module in modules]

    pairs = zip(parts(frozen_layers=3, epochs=1), parts(**settings), strict=True)
    return "".join("-" if torch.equal(*pair) else "x" for pair in pairs)


@pytest.mark.parametrize(
    ("settings", "words_positions_and_layers"),
    [
        ({"epochs": 1}, "-xxxx"),
        ({"epochs": 1, "train_words": True}, "xxxxx"),
        ({"epochs": 1, "unfreeze": 1}, "----x"),
        ({"epochs": 2, "unfreeze": 1}, "---xx"),
        ({"epochs": 3, "unfreeze": 1}, "-xxxx"),
        ({"epochs": 3, "unfreeze": 1, "frozen_layers": 1}, "---xx"),
        ({"epochs": 1, "group_rates": [0, 1e-3, 0]}, "---x-"),
    ],
)
def test_which_weights_learn(settings, words_positions_and_layers, tiny_encoder):
    assert changed_parts(tiny_encoder, **settings) == words_positions_and_layers


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("Bert", {}),
        ("Roberta", {}),
        ("Electra", {"embedding_size": 16}),
        ("DistilBert", {"hidden_dim": 64}),
        ("MPNet", {}),
        ("ModernBert", {"bos_token_id": 0, "eos_token_id": 2, "cls_token_id": 0, "sep_token_id": 2}),
        ("Albert", {"embedding_size": 16}),
    ],
)
def test_cached_frozen_layers_equal_a_plain_pass_in_every_family(family, settings, tmp_path):
    fitted = TransformerClassifier(make_encoder(tmp_path, family, **settings), epochs=2, unfreeze=1, validation=0)
    fitted.fit(TEXTS[:20], TRUTH[:20])
    plain = TransformerClassifier().from_arrays(fitted.to_arrays())
    assert fitted.embed(TEXTS[:40]) == pytest.approx(plain.embed(TEXTS[:40]), abs=1e-4)
    ids = torch.tensor(plain._rows(TEXTS[:1])[0], device=plain.network_.device)[None]
    mean = plain.network_.encoder(ids).last_hidden_state[0].mean(dim=0)
    assert plain.embed(TEXTS[:5])[0] == pytest.approx(mean.detach().cpu().numpy(), abs=1e-4)


def test_frozen_layers_see_each_text_once(tiny_encoder, monkeypatch):
    seen, real = [], transformer_network.TransformerNetwork._run_frozen
    monkeypatch.setattr(
        transformer_network.TransformerNetwork,
        "_run_frozen",
        lambda network, rows: seen.extend(rows) or real(network, rows),
    )
    model = "transformer(frozen_layers=1, unfreeze=1, epochs=3, warm_start=true, validation=0)"
    learner = ActiveLearner(TEXTS[:50], TOPICS, model=model, encoder=tiny_encoder, strategy="contrastive")
    learner.teach(range(20), TRUTH[:20])
    earlier = learner.model
    learner.query(5)
    assert len(seen) == 50
    before = earlier.predict_proba(TEXTS[:50])
    learner.teach(range(20, 30), TRUTH[20:30])
    learner.query(5)
    assert len(seen) == 80, "only the training texts pass again, for the layer that thaws"
    assert earlier.predict_proba(TEXTS[:50]) == pytest.approx(before, abs=1e-5)


def test_the_length_limit_covers_95_percent_and_says_so(tiny_encoder, caplog):
    texts = ["error " * length for length in range(1, 41)]
    with caplog.at_level("INFO", "tutelage"):
        fitted = TransformerClassifier(tiny_encoder, epochs=1).fit(texts[:4], [0, 1] * 2, pool=texts)
    assert fitted.max_tokens_ == 38
    assert "first 38 tokens of a text; 5.0%" in caplog.text
    assert (
        TransformerClassifier(tiny_encoder, epochs=1, max_tokens=999).fit(["a " * 999, "b"], [0, 1]).max_tokens_ == 62
    )


@pytest.mark.parametrize("model", ["kimcnn", "transformer"])
def test_weights_are_carried_only_when_asked_and_never_past_a_changed_answer(model, tiny_encoder):
    def probabilities(carry, *first_answers):
        learner = ActiveLearner(TEXTS, TOPICS, model=f"{model}(epochs=1, warm_start={carry})", encoder=tiny_encoder)
        for answers in (*first_answers, TRUTH[:30]):
            learner.teach(range(len(answers)), answers)
            result = learner.predict_proba(TEXTS[:5])
        return result

    fresh = probabilities(False)
    assert probabilities(False, TRUTH[:20]) == pytest.approx(fresh)
    assert probabilities(True, TRUTH[:20]) != pytest.approx(fresh, abs=1e-3)
    assert probabilities(True, TRUTH[1:21]) == pytest.approx(fresh)


def test_dropout_samples_differ_and_leave_the_global_generator_alone(tiny_encoder):
    state = torch.random.get_rng_state()
    fitted = TransformerClassifier(tiny_encoder, epochs=1).fit(TEXTS[:20], TRUTH[:20])
    samples = fitted.sample_predictions(TEXTS[:3], 4, random_state=0)
    assert samples.shape == (4, 3, len(fitted.classes_))
    assert samples.std(axis=0).min() > 0
    assert samples == pytest.approx(fitted.sample_predictions(TEXTS[:3], 4, random_state=0))
    assert torch.equal(torch.random.get_rng_state(), state)


def test_kimcnn_equals_a_plain_convolution(tiny_encoder):
    fitted = KimCNNClassifier(encoder=tiny_encoder, epochs=2).fit(TEXTS[:30], TRUTH[:30])
    network = fitted.network_.cpu()  # A GPU rounds inside its convolutions.
    assert [(layer.kernel_size[0], layer.out_channels) for layer in network.convolutions] == [(3, 50), (4, 50), (5, 50)]
    assert np.linalg.norm(fitted.coef_, axis=1) == pytest.approx(1)
    words = torch.nn.functional.pad(network._vectors(fitted._rows(TEXTS[:1])[0]).T, (5, 5))
    plain = torch.cat([convolution(words).amax(dim=1) for convolution in network.convolutions]).relu()
    assert fitted.embed(TEXTS[:9])[0] == pytest.approx(plain.detach().numpy(), abs=1e-5)


def test_kimcnn_reads_word_vectors_and_keeps_them(tmp_path):
    (file := tmp_path / "glove.txt").write_text("Good 9 9\ngood 1 0\nbad -1 0\nGreat 1 0.1\nawful -1 0.1\n")
    fitted = KimCNNClassifier(file, epochs=30, train_words=False, stop_accuracy=1, validation=0, batch_size=4)
    fitted.fit(["good", "bad", "so good", "so bad"] * 4, [1, 0] * 8)
    file.unlink()
    for model in (copy.deepcopy(fitted), KimCNNClassifier().from_arrays(fitted.to_arrays())):
        assert model.predict(["GREAT", "awful"]).tolist() == [1, 0], "known only from the file"


def test_always_giving_the_commonest_answer_does_not_end_training(tiny_encoder):
    fitted = KimCNNClassifier(encoder=tiny_encoder, validation=0, epochs=4).fit(TEXTS, [1] * 3 + [0] * 297)
    assert [epoch["accuracy"] for epoch in fitted.history_[1:]] == [0.99] * 3


def test_the_first_fit_of_a_process_equals_the_later_ones(tmp_path):
    weights = make_encoder(tmp_path) / "model.safetensors"
    save_file({name: values for name, values in load_file(weights).items() if "pooler" not in name}, weights)
    first, second = (KimCNNClassifier(encoder=tmp_path, epochs=1).fit(TEXTS[:20], TRUTH[:20]) for _ in range(2))
    assert first.coef_.tolist() == second.coef_.tolist()


def test_a_copy_for_another_process_predicts_the_same_and_holds_no_texts(tmp_path):
    tokenizer = Tokenizer.from_file(str(file := make_encoder(tmp_path) / "tokenizer.json"))
    tokenizer.add_special_tokens(["[SEP]"])
    tokenizer.save(str(file))
    fitted = TransformerClassifier(tmp_path, epochs=1, frozen_layers=1).fit(TEXTS[:20], TRUTH[:20])
    size, texts = len(pickle.dumps(fitted)), ["error [SEP] invoice", *TEXTS]
    expected = fitted.predict_proba(texts)
    assert len(sent := pickle.dumps(fitted)) == size
    assert pickle.loads(sent).predict_proba(texts) == pytest.approx(expected, abs=1e-5)


def test_samples_without_dropout_are_refused(tiny_encoder):
    with pytest.raises(InputError, match="kimcnn does not offer"):
        ActiveLearner(TEXTS, TOPICS, model="kimcnn(dropout=0)", strategy="bald")
    learner = ActiveLearner(
        TEXTS[:20], TOPICS, model="transformer(frozen_layers=3)", strategy="bald", encoder=tiny_encoder
    )
    learner.teach(range(9), TRUTH[:9])
    with pytest.raises(InputError, match="no dropout"):
        learner.query()
