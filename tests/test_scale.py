"""What lets a pool be larger than memory. The limits are lowered, so that 300 texts count as many."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import TOPICS, eventually, example, live_chooser, write_csv

from tutelage import ActiveLearner, Project
from tutelage.features.encoders.encoder import Encoder
from tutelage.features.pool import Pool
from tutelage.features.sketches import Codebook
from tutelage.features.vectors import open_vectors
from tutelage.live.learning import encoding, log_reader
from tutelage.live.learning.loop import LearningLoop
from tutelage.live.messages import ProposalRequest
from tutelage.models.fast import head, ridge
from tutelage.models.fast.priors import ReferenceSample
from tutelage.progress import Reporter
from tutelage.project import pooling
from tutelage.quality.audit.figures import Figures
from tutelage.store.texts import StoredTexts
from tutelage.strategies.shortlist import Shortlist
from tutelage.texts import text_key

TEXTS, TRUTH = example()


@pytest.fixture
def project(tmp_path):
    file = write_csv(tmp_path / "in.csv", ["text"], [[text] for text in TEXTS])
    with Project.create(tmp_path / "p", file, labels=TOPICS, encoder="none") as project:
        yield project


def test_a_sketch_by_hand():
    # The first layer is 2, -2, 2, -2 once standardised: a scale of 2, and the outer levels, 1.51.
    # The second is expected at half of the restored 3.02. It lies 3, 1, -1, -3 from that, whose scale is √5.
    codebook = Codebook(np.full((2, 4), 10.0), np.full((2, 4), 2.0), np.array([[0.0] * 4, [0.5] * 4]))
    expected = np.array([1.51, -1.51, 1.51, -1.51])
    standard = np.array([2, -2, 2, -2, *np.add(expected, [3, 1, -1, -3])])
    (sketch,) = codebook.sketch(10 + 2 * standard[None])
    assert sketch == np.array([2, 5**0.5], "<f2").tobytes() + bytes([0b00_11_00_11, 0b00_01_10_11])
    restored = [*(2 * expected), *(expected + 5**0.5 * np.array([1.51, 0.453, -0.453, -1.51]))]
    assert codebook.restore([sketch])[0] == pytest.approx(10 + 2 * np.array(restored), abs=0.02)


@pytest.mark.parametrize("width", [1, 6, 32])
def test_sketches_keep_most_of_what_layers_share(width):
    vectors = np.random.default_rng(0).normal(size=(400, 5, width)).cumsum(axis=1).reshape(400, -1) + 7
    vectors[:, 0] = 3  # A number that never varies.
    codebook = Codebook.from_bytes(Codebook.fit(vectors, 5).to_bytes(), 5)
    errors = codebook.restore(codebook.sketch(vectors)) - vectors
    assert (errors**2).mean() < 0.12 * vectors.var(axis=0).mean()


def test_stored_texts_are_the_texts_and_make_the_same_pool(tmp_path):
    texts = [*TEXTS, "long " * 5000, 'a\0b "c" \\ \U0001f600\n', "404", "null", *(f"text {at}" for at in range(800))]
    with Project.create(tmp_path / "p", [{"text": text} for text in texts], encoder="none") as project:
        stored = StoredTexts(project.store)
        assert (list(stored), stored[-1], stored[2:5]) == (texts, texts[-1], texts[2:5])
        assert pooling.stored_pool(project.store).order.tolist() == Pool(texts).order.tolist()

        @given(st.lists(st.integers(0, len(texts) - 1)))
        def takes(positions):
            assert stored.take(positions) == [texts[position] for position in positions]

        takes()


def test_the_tour_meets_every_eligible_text_before_any_twice():
    shortlist, eligible = Shortlist(Pool(TEXTS), np.random.default_rng(0)), np.arange(300) % 10 == 0
    met = np.concatenate([shortlist._walk(eligible, 7) for _ in range(9)]).tolist()
    assert sorted(met[:30]) == list(range(0, 300, 10))
    assert met[30:60] == met[:30]
    assert (len(shortlist._walk(eligible, 99)), len(shortlist._walk(eligible & False, 5))) == (30, 0)


def test_a_large_project_trains_on_its_core_and_all_answers(project, monkeypatch):
    for text_id in range(1, 301, 3):
        project.answer(text_id, {"label": TRUTH[text_id - 1]})
    monkeypatch.setattr(pooling, "CORE", 60)
    examples = project.training(None).examples
    assert examples.texts[:60] == Pool(TEXTS).sample(60)
    assert len(examples.texts) < 160
    given_answers = {
        text: label for text, label in zip(examples.texts, examples.answers["label"], strict=True) if label
    }
    assert given_answers == dict(zip(TEXTS[::3], TRUTH[::3], strict=True))
    assert project.train(model="fast").predict(TEXTS[::3]) == TRUTH[::3]


@contextmanager
def encoding_job(project, encoder):
    job = encoding.EncodingJob(pooling.stored_pool(project.store), encoder, project.path / "cache", Reporter(), int)
    job.start()
    try:
        eventually(lambda: job.state == "ready")
        yield job
    finally:
        job.stop()


def test_beyond_the_core_texts_are_sketched_found_again_and_mended(project, tiny_encoder, monkeypatch):
    monkeypatch.setattr(encoding, "CORE", 210)
    texts = Pool(TEXTS).sample()
    keys, exact = [text_key(text) for text in texts], Encoder(tiny_encoder, Reporter()).encode(texts)
    with encoding_job(project, tiny_encoder) as job:
        assert job.source.sketches.cache.has(keys).tolist() == [False] * 210 + [True] * 90
    monkeypatch.setattr(encoding, "CORE", 200)
    with encoding_job(project, tiny_encoder) as job:
        assert (job.encoded.all(), job.source.sketches.cache.has(keys).sum()) == (True, 90)
        before = job.source
        before.sketches.cache.path.unlink()
        eventually(lambda: job.source not in (None, before) and job.state == "ready")
        job.encode("a search")
        vectors, found = job.source.vectors([*texts, "a search", "never seen"])
    assert found.tolist() == [True] * 301 + [False]
    borrowed = open_vectors(tiny_encoder, [], Reporter(), project.path / "cache").storing_nothing()
    assert (borrowed.vectors(texts)[0] == vectors[:300]).all()
    assert ((vectors[:300] - exact.astype(float)) ** 2).mean() < 0.12 * exact.astype(float).var(axis=0).mean()


def test_encoding_leaves_room_for_answers_but_still_serves_those(project, tiny_encoder, monkeypatch):
    monkeypatch.setattr(encoding, "REFERENCE_SIZE", 200)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**8))
    with encoding_job(project, tiny_encoder) as job:
        assert "nearly full" in job.status()["encoder"]["message"]
        job.urgent = np.flatnonzero(~job.encoded)[:1]
        assert len(job.urgent)
        eventually(lambda: job.encoded[job.urgent[0]])


def test_no_accuracy_rests_on_answers_whose_texts_may_lack_features(project, tiny_encoder):
    project.store.catalogue.set("encoder", tiny_encoder)
    loop = LearningLoop(project.store, "auto", Reporter(), send=lambda _: None)
    threading.Thread(target=loop.run, daemon=True).start()
    loop.request(ProposalRequest(project.store.catalogue.fingerprint(), count=1))
    eventually(lambda: (basis := loop.basis()) and basis.final)
    loop._encoding.stop()
    loop._encoding.encoded[6] = False
    assert loop.basis().whole
    project.answer(7, {"label": "bug"})
    assert not loop.basis().whole
    loop._changed.acquire()  # The loop ends only with its process. This halts its threads.


def test_of_too_many_answers_the_audit_and_peoples_are_learnt_and_all_are_counted(tmp_path, monkeypatch):
    monkeypatch.setattr(log_reader, "MOST_LEARNT", 100)
    monkeypatch.setattr(log_reader, "PAGE", 70)
    monkeypatch.setattr("tutelage.audit_sample.MOST_AUDITED", 30)
    file = write_csv(tmp_path / "in.csv", ["text", "label"], sorted(zip(TEXTS, TRUTH, strict=True), key=lambda r: r[1]))
    with Project.create(tmp_path / "p", file, encoder="none") as project:
        project.answer_many(range(1, 11), {"label": "bug"})
        reader = log_reader.LogReader(project.store)
        learnt = {entry.text_id: entry.value for entry in reader.read() if reader.is_learnt(entry.text_id)}
        assert (len(learnt), set(learnt.values())) == (100, set(TOPICS))
        assert {*range(1, 11), *reader.audit_order.ids} <= learnt.keys()
        pool = pooling.stored_pool(project.store)
        figures = Figures(project.store, pool, ReferenceSample(pool), reader.snapshot())
        assert not figures.complete
        assert figures.shares()[0]["shares"] == project.shares()[0]["shares"]
        others = [text_id for text_id in range(1, 301) if text_id not in learnt]
        project.answer_many(others[:30], {"label": "bug"})
        assert [reader.is_learnt(entry.text_id) for entry in reader.read()] == [True] * 30
        project.answer(others[30], {"label": "bug"})
        assert reader.read() is None


def test_a_fit_that_resumes_from_the_last_is_the_same_fit(monkeypatch):
    for module in (ridge, head):
        monkeypatch.setattr(module, "EXACT_UP_TO", 50)
    plain, question = ActiveLearner(TEXTS, TOPICS, encoder="none"), f"label=choice:{','.join(TOPICS)}"
    with ThreadPoolExecutor(1) as executor:
        live = live_chooser(TEXTS, [question], executor=executor)
        for positions in (range(200), range(200, 203)):
            plain.teach(positions, [TRUTH[position] for position in positions])
            for position in positions:
                live.record(position, "label", TRUTH[position], "manual")
            assert live.trainer().predictor().outputs(TEXTS)[0] == pytest.approx(plain.predict_proba(), abs=0.01)
        live.record(5, "label", None, "manual")
        assert np.isfinite(live.trainer().predictor().outputs(TEXTS)[0]).all()
