import os
import sys
import tempfile

import pytest
from hypothesis import settings
from support import ROWS, Server, make_encoder, write_csv

from tutelage import cli
from tutelage.wording import command_line

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    """No test downloads a model or touches the user's caches. Libraries read these when test files import them."""
    home = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
    config.add_cleanup(home.cleanup)
    for name in ("TUTELAGE_RUNTIME", "TUTELAGE_TOKEN", "HF_HUB_CACHE", "HF_TOKEN"):
        os.environ.pop(name, None)
    os.environ.update(TUTELAGE_CACHE=f"{home.name}/cache", HF_HOME=f"{home.name}/hub", HF_HUB_OFFLINE="1")
    # Tests run side by side, and tiny networks gain nothing from threads.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """A folder with a small random BERT."""
    return os.fspath(make_encoder(tmp_path_factory.mktemp("tiny-bert")))


@pytest.fixture
def in_a_command():
    """Messages name options, as on the command line, and not Python's arguments."""
    with command_line():
        yield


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
    monkeypatch.setattr("tutelage.web.server.serve", lambda *_: None)
    monkeypatch.setattr("tutelage.web.server.share_the_machine", lambda: None)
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
