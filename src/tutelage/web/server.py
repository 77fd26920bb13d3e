"""Run a server: its port, its token and its lock."""

import errno
import os
import re
import secrets
import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock
import uvicorn
from starlette.types import ASGIApp
from threadpoolctl import threadpool_limits

from tutelage.errors import InputError, StorageError, quote

HOST = "127.0.0.1"


def choose_token() -> str:
    token = os.environ.get("TUTELAGE_TOKEN") or secrets.token_urlsafe(24)
    if not re.fullmatch(r"[!-~]+", token):
        raise InputError("TUTELAGE_TOKEN cannot go in a header. Use ASCII letters, digits and signs, with no spaces.")
    return token


def is_loopback(host: str) -> bool:
    return host in (HOST, "localhost")


def address(listener: socket.socket, host: str) -> str:
    """How others reach it."""
    return f"http://{socket.gethostname() if host == '0.0.0.0' else host}:{listener.getsockname()[1]}"


def check_public_url(url: str) -> str:
    """Spelt as a browser will spell it, and without a slash at the end."""
    if not (parts := re.fullmatch(r"(https?)://([a-z0-9.-]+)(:\d{1,5})?(/[^\s?#]*)?", url, re.IGNORECASE)):
        raise InputError(f"{quote(url)} is no address of a page. Give --public-url one like https://example.org/label.")
    scheme, host, port, path = parts[1].lower(), parts[2].lower(), parts[3] or "", parts[4] or ""
    usual_port = ":443" if scheme == "https" else ":80"
    return f"{scheme}://{host}{'' if port == usual_port else port}{path.rstrip('/')}"


def listen(port: int | None, host: str = HOST, usual: int = 8765) -> socket.socket:
    """A socket on that port, or by default on the first free one from the usual."""
    if not re.fullmatch(r"[A-Za-z0-9-]{1,63}(\.[A-Za-z0-9-]{1,63})*", host):
        raise InputError(f"{quote(host)} is no host. Give --host an IPv4 address of this machine, or 0.0.0.0 for all.")
    for candidate in [*range(usual, usual + 20), 0] if port is None else [port]:
        # Without the explicit protocol asyncio leaves Nagle's algorithm on, which holds each reply for 40 ms.
        listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
        try:
            if sys.platform != "linux" and candidate:
                _check_nobody_listens(host, candidate)
            if sys.platform != "win32":  # On Windows this would let two servers share a port.
                listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            listener.bind((host, candidate))
            listener.listen()
            return listener
        except OSError as error:
            listener.close()
            if isinstance(error, socket.gaierror) or error.errno == errno.EADDRNOTAVAIL:
                raise InputError(
                    f"{host} is not this machine. Give --host one of its addresses, or 0.0.0.0 for all."
                ) from None
            problem = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be used ({error.strerror})"
    raise InputError(f"Port {candidate} {problem}. Choose another with --port, or leave that out to get a free one.")


def _check_nobody_listens(host: str, port: int) -> None:
    """Windows and macOS let one server have a port for all addresses, and another the same port for one of them."""
    with socket.socket() as probe:
        probe.settimeout(0.2)
        if probe.connect_ex((HOST if host == "0.0.0.0" else host, port)) == 0:
            raise OSError(errno.EADDRINUSE, "Address already in use")


@contextmanager
def sole_server(folder: Path) -> Iterator[None]:
    """Hold the project's lock. The system frees it however the process ends."""
    lock = filelock.FileLock(folder / "server.lock", timeout=0)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise InputError(
            f"{folder} is already open in another `tutelage label`. Use the link that it printed, or stop it first."
        ) from None
    except OSError as error:
        raise StorageError(f"Cannot write in {folder}: {error.strerror}. Make it writable, or copy it.") from error
    try:
        yield
    finally:
        lock.release()


def share_the_machine() -> None:
    """Keep the learner's thread from delaying requests."""
    threadpool_limits(1)
    sys.setswitchinterval(0.001)


def serve(app: ASGIApp, listener: socket.socket) -> None:
    """Return after Ctrl+C or SIGTERM."""
    config = uvicorn.Config(
        app,
        log_level="error",
        # The usual loop on Windows stops listening for good if a connection is aborted while it is being accepted.
        loop="asyncio:SelectorEventLoop" if sys.platform == "win32" else "auto",
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=120,
        timeout_graceful_shutdown=3,
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Uvicorn raises the signal again once it has stopped.
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
