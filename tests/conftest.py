import os
import sys

import pytest
from hypothesis import settings
from support import ROWS, Server, make_encoder, write_csv

from tutelage import cli
from tutelage.web import server as web_server

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    """No test downloads a model or touches the user's caches."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in ("TUTELAGE_RUNTIME", "TUTELAGE_TOKEN", "HF_HUB_CACHE", "HF_TOKEN"):
            patch.delenv(name, raising=False)
        patch.setenv("TUTELAGE_CACHE", os.fspath(home / "cache"))
        patch.setenv("HF_HOME", os.fspath(home / "hub"))
        patch.setenv("HF_HUB_OFFLINE", "1")
        yield


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """A folder with a small random BERT."""
    return os.fspath(make_encoder(tmp_path_factory.mktemp("tiny-bert")))


@pytest.fixture
def serve(tmp_path):
    """Start `tutelage label` with the given arguments; without an encoder unless they name one."""
    servers = []

    def start(source, *arguments, env=None):
        servers.append(Server(source, arguments, tmp_path / f"server-{len(servers)}.log", env))
        servers[-1].start()
        return servers[-1]

    yield start
    for server in servers:
        server.kill()
        server.api.close()


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command in a folder with train.csv, test.csv and texts.csv. `label` stops where it would serve."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(web_server, "serve", lambda *_: None)
    monkeypatch.setattr(web_server, "share_the_machine", lambda: None)
    write_csv(tmp_path / "train.csv", ["text", "label", "size"], ROWS[:220])
    write_csv(tmp_path / "test.csv", ["text", "label", "size"], ROWS[220:])
    write_csv(tmp_path / "texts.csv", ["text"], [row[:1] for row in ROWS[:20]])

    def run(command, status=0):
        monkeypatch.setattr(sys, "argv", ["tutelage", *command.split()])
        with pytest.raises(SystemExit) as exit_:
            cli.main()
        output = capsys.readouterr()
        assert exit_.value.code == status, output.err
        return output

    return run
