import os
import subprocess
import sys

import pytest

from tutelage import InputError
from tutelage.features.encoders.encoder import Encoder
from tutelage.features.vectors import VectorSource
from tutelage.progress import Reporter
from tutelage.store.caches import claim

OLDEST_FIRST = ["blanks-a.db", "fine-tuning-b.safetensors", "received/encoders/c", "layer-means-d.db", "sketches-e.db"]
ENTRIES = [name.partition("/")[0] for name in OLDEST_FIRST]


class Job:
    pass


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """Five entries of 1,000 bytes, with room for three."""
    monkeypatch.setenv("TUTELAGE_CACHE_GB", "0.0000035")
    (tmp_path / "received" / "encoders").mkdir(parents=True)
    for day, (file, entry) in enumerate(zip(OLDEST_FIRST, ENTRIES, strict=True), 1):
        (tmp_path / file).write_bytes(bytes(1000))
        os.utime(tmp_path / entry, (day * 86400, day * 86400))
    return tmp_path


def left(folder):
    return [name for name in ENTRIES if (folder / name).exists()]


def test_what_was_used_longest_ago_goes_first(cache, monkeypatch):
    claim(Job(), [cache / "blanks-a.db"])
    assert left(cache) == ["blanks-a.db", "layer-means-d.db", "sketches-e.db"]
    monkeypatch.setenv("TUTELAGE_CACHE_GB", "0.0000015")
    claim(Job(), [cache / "blanks-new.db"])
    assert left(cache) == ["blanks-a.db"], "the claim counted as a use"


def test_other_files_neither_count_nor_go(cache):
    (cache / "thesis.db").write_bytes(bytes(9000))
    os.utime(cache / "thesis.db", (1, 1))
    claim(Job(), [cache / "blanks-new.db"])
    assert (left(cache), (cache / "thesis.db").exists()) == (ENTRIES[2:], True)


def test_an_entry_stays_for_as_long_as_its_job_lives(cache, monkeypatch):
    monkeypatch.setenv("TUTELAGE_CACHE_GB", "0")
    claim(job := Job(), [cache / "blanks-a.db"])
    claim(Job(), [cache / "blanks-a.db"], may_start_again=True)
    assert left(cache) == ["blanks-a.db"]
    del job
    claim(Job(), [cache / "blanks-a.db"], may_start_again=True)
    assert left(cache) == []


def test_another_process_keeps_its_entry_until_it_is_killed(cache, monkeypatch):
    monkeypatch.setenv("TUTELAGE_CACHE_GB", "0")
    script = "import sys, pathlib, tutelage.store.caches as c; c.claim(c, [pathlib.Path(sys.argv[1])]); input('!')"
    command = [sys.executable, "-c", script, cache / "sketches-e.db"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        assert other.stdout.read(1) == b"!"
        claim(Job(), [cache / "blanks-new.db"])
        assert left(cache) == ["sketches-e.db"]
        other.kill()
    claim(Job(), [cache / "blanks-new.db"])
    assert (left(cache), list(cache.glob(".*.db.*"))) == ([], [])


@pytest.mark.parametrize(("in_project", "kept"), [(True, True), (False, False)])
def test_vectors_over_the_limit_start_again_except_in_a_project(cache, tiny_encoder, monkeypatch, in_project, kept):
    monkeypatch.setenv("TUTELAGE_CACHE", str(cache))
    encoder, folder = Encoder(tiny_encoder, Reporter()), cache if in_project else None
    VectorSource(encoder, folder).prepare(["a text"])
    source = VectorSource(encoder, folder)
    assert (left(cache), source.exact.path.exists()) == ([], kept)
    assert source.vectors(["a text"])[0].any()


@pytest.mark.parametrize("limit", ["5 GB", "-1", "nan"])
def test_a_limit_that_is_no_number_is_refused(cache, monkeypatch, limit):
    monkeypatch.setenv("TUTELAGE_CACHE_GB", limit)
    with pytest.raises(InputError, match="number of gigabytes"):
        claim(Job(), [cache / "blanks-a.db"])
    assert left(cache) == ENTRIES
