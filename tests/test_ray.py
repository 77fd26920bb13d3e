"""Real Ray clusters, on loopback."""

import json
import os
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest
from support import eventually, example, free_port, many_texts, read_csv, scores_of, write_csv

import tutelage
from tutelage.compute.ray_cluster import private_environment
from tutelage.models.slow import mixing

CLUSTER = """
import sys
from ray.cluster_utils import Cluster
small = {"object_store_memory": 10**8, "node_ip_address": "127.0.0.1"}
cluster = Cluster(initialize_head=True, head_node_args={"num_cpus": 0, "include_dashboard": False, **small})
for _ in range(2):
    cluster.add_node(num_cpus=1, **small)
print("address", cluster.address, flush=True)
sys.stdin.read()
cluster.shutdown()
"""


@pytest.fixture(autouse=True)
def usual_priority(monkeypatch):
    """Ray's workers would otherwise starve on a busy machine."""
    monkeypatch.setenv("RAY_worker_niceness", "0")


@pytest.fixture
def data(tmp_path):
    return write_csv(tmp_path / "tickets.csv", ["text", "label"], zip(*example(), strict=True))


@pytest.fixture
def cluster(tmp_path):
    """A head and two nodes, with caches of their own. Gives its process, its address and what a client needs."""
    (home := tmp_path / "node").mkdir()
    shared = private_environment(home)
    environment = os.environ | shared | {"TUTELAGE_CACHE": str(home / "cache"), "HF_HOME": str(home / "hub")}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with psutil.Popen([sys.executable, "-c", CLUSTER], env=environment, cwd=home, text=True, **pipes) as process:
        yield process, next(line for line in process.stdout if line.startswith("address")).split()[1], shared


def command(data, *options):
    return [sys.executable, "-m", "tutelage", "simulate", data, "--executor", "ray", "--json", *options]


def busy_worker(process):
    for child in process.children(recursive=True):
        with suppress(psutil.Error):
            if "ray::_task" in " ".join(child.cmdline()):
                return child
    return None


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def test_a_cluster_that_loses_a_worker_gives_the_local_results(cluster, data, tiny_encoder, tmp_path):
    process, address, shared = cluster
    models = ["fast", "kimcnn(epochs=2)", "transformer(epochs=1)", "auto"]
    options = ["--address", address, "--encoder", tiny_encoder, "--strategy=badge", "--budget=75", "--runs=2"]
    options += [*(f"--model={model}" for model in models), "--no-reference", "-o", tmp_path / "out"]
    with subprocess.Popen(command(data, *options), env=os.environ | shared, stdout=subprocess.PIPE) as driver:
        try:
            eventually(lambda: list(tmp_path.glob("out/runs/*.json")), 240)
            eventually(lambda: busy_worker(process)).kill()
            assert len(list(tmp_path.glob("out/runs/*.json"))) < 8, "it died with runs to go"
            output = driver.communicate(timeout=400)[0]
        finally:
            driver.kill()
    local = tutelage.simulate(data, models=models, strategies="badge", encoder=tiny_encoder, budget=75, runs=2)
    assert scores_of(json.loads(output)) == scores_of(local)
    assert [path.name for path in (tmp_path / "node" / "cache").glob("[!.]*")] == ["received"], "it encoded nothing"


def test_a_private_cluster_keeps_to_loopback_and_ends_with_the_command(data):
    options = ["--model=svm", "--budget=50", "--runs=1", "--workers=1"]
    with psutil.Popen(command(data, *options), stdout=subprocess.PIPE) as driver:
        eventually(lambda: busy_worker(driver), 240)
        family, addresses = [driver, *driver.children(recursive=True)], set()
        for member in family:
            with suppress(psutil.Error):
                addresses |= {end.ip for link in member.net_connections() for end in (link.laddr, link.raddr) if end}
        output = driver.communicate(timeout=240)[0]
    assert set() < addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert scores_of(json.loads(output)) == scores_of(tutelage.simulate(data, models="svm", budget=50, runs=1))
    eventually(lambda: not any(map(is_alive, family)))


@pytest.mark.parametrize("address", ["127.0.0.1:PORT", "127.0.0.1"])
def test_a_wrong_address_is_refused_at_once(address, data):
    with pytest.raises(tutelage.InputError, match="no Ray cluster at"):
        tutelage.simulate(data, executor="ray", address=address.replace("PORT", str(free_port())))


def test_a_search_and_a_cascade_on_a_cluster_equal_local_ones(cluster, data, tiny_encoder, tmp_path, run, monkeypatch):
    """In one test, since a cluster takes long to start."""
    _, address, shared = cluster
    options = ["--model=fast", "--encoder", tiny_encoder, "--method=random", "--trials=3", "--json"]
    tune = [sys.executable, "-m", "tutelage", "tune", data, *options, "-o"]
    remote = subprocess.check_output(
        [*tune, tmp_path / "ray", "--executor=ray", "--address", address, "--workers=2"], env=os.environ | shared
    )
    local = subprocess.check_output([*tune, tmp_path / "local"])
    assert scores_of(json.loads(remote)["label"]["trials"]) == scores_of(json.loads(local)["label"]["trials"])

    write_csv(tmp_path / "many.csv", ["text"], [[text] for text in many_texts(1100)])
    monkeypatch.setattr(mixing, "best_scaled", lambda scores, *_: scores + 9)  # The blend wins.
    run(f"train train.csv --encoder {tiny_encoder} -o model")
    words = "predict model many.csv --disagreement 0.2 -o"
    predict = [sys.executable, "-m", "tutelage", *words.split(), "ray.csv", "--executor=ray", "--address", address]
    subprocess.run(predict, env=os.environ | shared, check=True)
    assert "Using a cascade" in run(f"{words} local.csv").err
    assert read_csv("ray.csv") == read_csv("local.csv")
    assert [path.name for path in (tmp_path / "node" / "cache" / "received").iterdir()] == ["encoders"]
