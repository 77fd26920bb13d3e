import numpy as np
import pytest
from support import example, make_encoder

from tutelage import ActiveLearner, InputError
from tutelage.features import ngrams
from tutelage.features.encoders import encoder as encoder_module
from tutelage.features.encoders import hub, runtimes
from tutelage.features.encoders.encoder import ENGLISH, MULTILINGUAL, Encoder, choose_encoder
from tutelage.features.groups import UPPER, dense_groups, encoder_layout, fit_moments
from tutelage.features.space import FeatureSpace
from tutelage.features.vectors import VectorSource
from tutelage.models.fast.ridge import Spreads
from tutelage.progress import Reporter

TEXTS = [text for text in example()[0] if len(text) < 150][:40]


class Recorder(Reporter):
    def __init__(self):
        self.notes = []

    def note(self, message):
        self.notes.append(message)


def test_ngram_counts_by_hand():
    words = ngrams.word_counts(["To be, to BE", "", "be"])
    assert sorted(words[[0]].data) == [1, 1, 1, 2, 2, 2]  # "," "be ," ", to"; "to" "be" "to be"
    assert np.diff(words.indptr).tolist() == [6, 0, 1]
    assert words.indices[-1] in words[[0]].indices
    assert ngrams.character_counts(["abc", "a"]).sum(axis=1).tolist() == [3 + 2 + 1, 1]


def test_tf_idf_by_hand():
    counts = ngrams.word_counts(["a", "a", "b"])
    weights = ngrams.inverse_frequencies(counts)
    assert weights[counts.indices] == pytest.approx([1 + np.log(4 / 3)] * 2 + [1 + np.log(4 / 2)])
    row = ngrams.tf_idf(ngrams.word_counts(["a a"]), np.ones(ngrams.BUCKETS, dtype=np.float32))
    assert sorted(row.data) == pytest.approx(np.array([1, 1 + np.log(2)]) / np.hypot(1, 1 + np.log(2)))


@pytest.mark.parametrize("layers", range(1, 26))
def test_layer_groups_use_every_layer(layers):
    groups = [range(layers)[part] for part, _ in encoder_layout(layers).values()]
    assert all(groups)
    assert {layer for group in groups for layer in group} == set(range(layers))


def encode(folder, runtime, texts, monkeypatch):
    monkeypatch.setenv("TUTELAGE_RUNTIME", runtime)
    return Encoder(str(folder), Reporter()).encode(texts).astype(float)


@pytest.mark.parametrize("family", ["Bert", "Roberta", "XLMRoberta"])
def test_onnx_agrees_with_transformers(tmp_path, monkeypatch, family):
    folder = make_encoder(tmp_path, family)
    texts = [*TEXTS, "", " ".join(TEXTS)]
    expected = encode(folder, "torch", texts, monkeypatch)
    assert expected.shape == (42, 4 * 32)
    assert encode(folder, "onnx", texts, monkeypatch) == pytest.approx(expected, abs=3e-3)
    assert encode(folder, "onnx-int8", texts, monkeypatch) == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize("runtime", runtimes.RUNTIMES)
def test_features_do_not_depend_on_the_rest_of_the_batch(tiny_encoder, monkeypatch, runtime):
    together = encode(tiny_encoder, runtime, TEXTS, monkeypatch)
    assert encode(tiny_encoder, runtime, TEXTS[3:4], monkeypatch)[0] == pytest.approx(together[3], abs=2e-3)


def test_a_long_text_is_the_mean_of_its_chunks(tiny_encoder, monkeypatch):
    first, last = "invoice " * 50, "password " * 50  # The window holds 62 words.
    whole, *parts = encode(tiny_encoder, "onnx", [first + last, first, last], monkeypatch)
    assert whole == pytest.approx(np.mean(parts, axis=0), abs=3e-3)


def test_other_architectures_run_on_pytorch(tmp_path):
    encoder = Encoder(str(make_encoder(tmp_path, "Electra")), Reporter())
    assert encoder.info.runtime == "torch"
    assert np.isfinite(encoder.encode(TEXTS)).all()


@pytest.mark.parametrize(("int8_seconds", "noise", "winner"), [(0.5, 0, "onnx-int8"), (1, 0, "onnx"), (0.5, 9, "onnx")])
def test_int8_is_used_only_where_it_is_faster_and_faithful(
    tiny_encoder, tmp_path, monkeypatch, int8_seconds, noise, winner
):
    sums, error = np.random.default_rng(0).normal(size=(2, 4, 99))
    monkeypatch.setenv("TUTELAGE_CACHE", str(tmp_path))
    monkeypatch.setattr(runtimes, "_has_accelerator", lambda: False)
    monkeypatch.setattr(
        runtimes, "_timed", lambda _, batches: (1, sums) if len(batches) == 1 else (int8_seconds, sums + noise * error)
    )
    assert Encoder(tiny_encoder, Reporter()).info.runtime == winner
    monkeypatch.delattr(runtimes, "_timed")
    assert Encoder(tiny_encoder, Reporter()).info.runtime == winner, "the result is remembered"
    monkeypatch.setattr(runtimes, "_has_accelerator", lambda: True)
    assert Encoder(tiny_encoder, Reporter()).info.runtime == "torch"


def test_the_cache_resumes_after_an_interruption(tiny_encoder, tmp_path, monkeypatch):
    texts, encoded, real = example()[0], [], Encoder.encode

    def interrupted_once(self, batch):
        encoded.append(len(batch))
        if len(encoded) == 2:
            raise KeyboardInterrupt
        return real(self, batch)

    def source():
        return VectorSource(Encoder(tiny_encoder, Reporter()), tmp_path, Reporter())

    monkeypatch.setattr(Encoder, "encode", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        source().prepare(texts)
    vectors, _ = source().vectors(texts)
    assert (source().vectors(texts)[0] == vectors).all()
    assert encoded == [256, 44, 44]


@pytest.mark.parametrize(
    ("may_encode", "may_store", "found", "stored"),
    [(True, True, [1, 1], [1, 1]), (True, False, [1, 1], [1, 0]), (False, True, [1, 0], [1, 0])],
)
def test_a_source_encodes_and_stores_only_what_it_may(tiny_encoder, tmp_path, may_encode, may_store, found, stored):
    encoder = Encoder(tiny_encoder, Reporter())
    VectorSource(encoder, tmp_path).prepare(TEXTS[:1])
    source = VectorSource(encoder if may_encode else encoder.info, tmp_path, may_store=may_store)
    source.prepare(TEXTS[:2])
    vectors, were_found = source.vectors(TEXTS[:2])
    assert were_found.tolist() == found
    assert vectors == pytest.approx(encoder.encode(TEXTS[:2]) * were_found[:, None], abs=2e-3)
    assert VectorSource(encoder.info, tmp_path).vectors(TEXTS[:2])[1].tolist() == stored


def test_a_second_encoder_is_three_more_groups(tiny_encoder, tmp_path):
    folders = tiny_encoder, str(make_encoder(tmp_path, "Roberta"))
    first, second = (VectorSource(Encoder(folder, Reporter()), may_store=False) for folder in folders)
    space = FeatureSpace.fit(TEXTS, first, second)
    assert (len(space.groups), space.sources) == (9, [first, second])
    blocks = space.transform(TEXTS).groups
    assert blocks[UPPER] == pytest.approx(FeatureSpace.fit(TEXTS, first).transform(TEXTS).groups[UPPER])
    assert blocks[f"{UPPER} 2"] == pytest.approx(FeatureSpace.fit(TEXTS, second).transform(TEXTS).groups[UPPER])
    assert Spreads().matrix(space.without_landmarks().groups)[:, -2:].T.tolist() == [
        [0, 0, 1.5, 1.5, 1.5, 0, 0, 0, 0],
        [0, 0, 0, 0, 0, 1.5, 1.5, 1.5, 0],
    ], "each encoder's weights move together"


class Length:
    def vectors(self, texts):
        return np.array([[len(text), len(text) > 80] for text in texts], dtype=float).reshape(-1, 2), np.ones(
            len(texts), bool
        )


@pytest.mark.parametrize("with_encoder", [False, True])
def test_a_new_group_is_one_more_value(tiny_encoder, monkeypatch, with_encoder):
    """As the page on extending says."""
    fit, source = FeatureSpace.fit, Length()

    def fit_with_length(texts, *sources, **options):
        groups = dense_groups(source, {"length": (slice(0, 1), 0.2)}, *fit_moments(source, texts, 1))
        return FeatureSpace([*fit(texts, *sources, **options).groups, *groups])

    monkeypatch.setattr(FeatureSpace, "fit", fit_with_length)
    learner = ActiveLearner(TEXTS, ["short", "long"], encoder=tiny_encoder if with_encoder else "none")
    truth = ["long" if len(text) > 80 else "short" for text in TEXTS]
    learner.teach(range(25), truth[:25])
    assert learner.query(3) and learner.predict()[25:] == truth[25:]
    space = learner.model.predictor.space
    np.testing.assert_equal(space.to_arrays(), FeatureSpace(space.groups[:-1]).to_arrays())


@pytest.mark.parametrize(
    ("sample", "expected"),
    [
        (TEXTS, ENGLISH),
        (["ok", "42"], ENGLISH),
        (["Ich kann mich seit gestern nicht mehr anmelden"] * 20 + TEXTS, MULTILINGUAL),
        (["Me han cobrado dos veces este mes"], MULTILINGUAL),
        (["送货太慢了", "Приложение зависло"], MULTILINGUAL),
    ],
)
def test_the_language_picks_the_encoder_and_the_user_is_told(tiny_encoder, monkeypatch, sample, expected):
    monkeypatch.setattr(encoder_module.hub, "download", lambda *_: f"{tiny_encoder}/{hub.TOKENIZER}")
    reporter = Recorder()
    assert choose_encoder("auto", sample, reporter) == expected
    assert any(MULTILINGUAL in note for note in reporter.notes) == (expected == MULTILINGUAL)


def test_broken_encoders_get_one_message(tmp_path):
    with pytest.raises(InputError, match="neither a folder nor"):
        Encoder("./no/such/folder", Reporter())
    with pytest.raises(InputError, match=r"has no config\.json"):
        Encoder(str(tmp_path), Reporter())
    (make_encoder(tmp_path) / hub.WEIGHTS).write_bytes(b"torn")
    with pytest.raises(InputError, match="cannot be run"):
        Encoder(str(tmp_path), Reporter())
