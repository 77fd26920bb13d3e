"""Reach a Ray cluster, or start a private one on this machine."""

import logging
import os
import secrets
import socket
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from tutelage.errors import InputError, quote
from tutelage.machine import cores
from tutelage.progress import Reporter

_TOKEN = secrets.token_hex(32)  # Ray reads it once per process.


def check_cluster(address: str | None) -> None:
    """Ray itself would try a wrong address for many minutes."""
    if not find_spec("ray"):
        raise InputError("--executor ray needs Ray. Install Tutelage with its extra: scripts/install ray.")
    if address in (None, "auto"):
        return
    try:
        place = urlsplit(address if "://" in str(address) else f"//{address}")
        if not place.hostname or not place.port:
            raise ValueError("it has no host and port")
        socket.create_connection((place.hostname, place.port), timeout=10).close()
    except (OSError, ValueError) as error:
        raise InputError(
            f"There is no Ray cluster at {quote(address)}: {error}. Give the HOST:PORT that `ray start --head` printed."
        ) from None


def private_environment(home: Path) -> dict[str, str]:
    """Variables under which a cluster listens on loopback alone, asks for a token, and contacts no other host."""
    # Even with its statistics off, Ray asks clouds' metadata services where it is, unless it finds this file.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    return {
        "HOME": str(home),
        "USERPROFILE": str(home),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": _TOKEN,
    }


@contextmanager
def connected(address: str | None, workers: int | None, reporter: Reporter) -> Iterator[Any]:
    """The `ray` module. A connection that the caller has made already is used and left open."""
    if address:
        reporter.note(f"Sending the texts to the Ray cluster at {address}.")
    with ExitStack() as stack:
        stack.enter_context(redirect_stdout(sys.stderr))  # Ray prints news of dead workers where the results go.
        private = {} if address else private_environment(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        with environment(private), warnings.catch_warnings(action="ignore", category=FutureWarning):
            import ray

            if not ray.is_initialized():
                local = {"num_cpus": workers or cores(), "include_dashboard": False, "_node_ip_address": "127.0.0.1"}
                try:
                    ray.init(
                        address or "local",
                        logging_level=logging.ERROR,
                        log_to_driver=False,
                        **({} if address else local),
                    )
                except Exception as error:  # Ray's errors have no common base.
                    cause = str(error).strip().partition("\n")[0]
                    raise InputError(
                        f"Ray cannot be used ({cause}). Check the cluster, or use --executor local."
                    ) from error
                stack.callback(ray.shutdown)
        yield ray


@contextmanager
def environment(values: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
