import hashlib
import os
import subprocess
import sys
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download
from support import eventually, example, write_csv

from tutelage.errors import EncoderError
from tutelage.features.encoders.hub import WEIGHTS, download
from tutelage.progress import Reporter

NAME, COMMIT = "maker/tiny", "c0ffee" + "0" * 34


@pytest.fixture
def hub(tiny_encoder):
    """A stand-in for the model hub on loopback. It holds back the end of the weights until `finish` is set."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            server.requests.append(self.path)
            if server.refusal:
                self.send_response(server.refusal[0])
                self.send_header("X-Error-Code", server.refusal[1])
                return self.end_headers()
            if not self.path.startswith(f"/{NAME}/resolve/"):
                return self.send_error(404)
            content = (Path(tiny_encoder) / Path(self.path).name).read_bytes()
            self.send_response(200)
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("ETag", f'"{hashlib.sha256(content).hexdigest()}"')
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            return content

        def do_GET(self):
            if content := self.do_HEAD():
                self.wfile.write(content[:-1])
                if self.path.endswith(".safetensors"):
                    server.finish.wait(60)
                self.wfile.write(content[-1:])

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.finish, server.refusal = [], threading.Event(), None
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.finish.set()
        server.shutdown()


@pytest.fixture
def env(hub, tmp_path):
    return {
        "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
        "HF_HUB_OFFLINE": "0",
        "HF_HOME": str(tmp_path / "hf"),
    }


def test_labelling_goes_on_during_a_download_that_happens_once(serve, hub, env, tmp_path):
    file = write_csv(tmp_path / "in.csv", ["text"], [[text] for text in example()[0]])
    server = serve(file, "--labels", "a,b", "--encoder", NAME, env=env)
    eventually(lambda: server.status()["encoder"]["state"] == "downloading")
    assert server.answer(server.next()[0]["id"], label="a").is_success
    hub.finish.set()
    eventually(lambda: server.status()["encoded"] == 300)
    assert f"Downloading {NAME}" in server.log.read_text()

    hub.requests.clear()
    for command in ("train in.tutelage -o model", "predict model in.csv -o out.csv"):
        subprocess.run(
            [sys.executable, "-m", "tutelage", *command.split()], cwd=tmp_path, env=os.environ | env, check=True
        )
    assert COMMIT in (tmp_path / "model" / "model.json").read_text()
    assert hub.requests == []


def test_a_name_that_the_hub_does_not_know(serve, env, tmp_path):
    file = write_csv(tmp_path / "in.csv", ["text"], [["one"]])
    server = serve(file, "--labels", "a,b", "--encoder", "maker/typo", env=env)
    assert "Check the name" in eventually(lambda: server.status()["encoder"]["message"])


@pytest.mark.parametrize(
    ("status", "code", "cause"),
    [(403, "GatedRepo", "Accept their terms"), (429, "", "too many requests"), (503, "", "fault of its own")],
)
def test_each_refusal_of_the_hub_is_named(hub, monkeypatch, tmp_path, status, code, cause):
    with pytest.raises(EncoderError, match="HF_HUB_OFFLINE forbids"):
        download(NAME, WEIGHTS, Reporter())
    hub.refusal = status, code
    address = f"http://127.0.0.1:{hub.server_port}"
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", partial(hf_hub_download, endpoint=address))
    monkeypatch.setattr("time.sleep", lambda _: None)
    with pytest.raises(EncoderError, match=cause):
        download(NAME, WEIGHTS, Reporter())


def test_progress_never_falls_when_a_download_has_two_bars(monkeypatch):
    def with_two_bars(*_, tqdm_class, **__):
        received, written = tqdm_class(total=100), tqdm_class(total=100)
        for bar, amount in ((received, 60), (written, 20), (received, 40), (written, 80)):
            bar.update(amount)
            bar.refresh()
        return WEIGHTS

    heard, reporter = [], Reporter()
    monkeypatch.setattr(reporter, "progress", lambda task, done, total: heard.append(done))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", with_two_bars)
    download(NAME, WEIGHTS, reporter)
    assert heard == sorted(heard) and set(heard) == {0, 60, 100}
