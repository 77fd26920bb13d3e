import hashlib
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from support import eventually, example, write_csv

NAME, COMMIT = "maker/tiny", "c0ffee" + "0" * 34


@pytest.fixture
def hub(tiny_encoder):
    """A stand-in for the model hub on loopback. It holds back the end of the weights until `finish` is set."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            server.requests.append(self.path)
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
        server.requests, server.finish = [], threading.Event()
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
