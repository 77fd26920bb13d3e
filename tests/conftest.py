import os

import pytest
from hypothesis import settings
from support import Server, make_encoder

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
