"""Serve one project on loopback."""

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
from threadpoolctl import threadpool_limits

from tutelage.errors import InputError, StorageError
from tutelage.live.session import Session
from tutelage.web.app import create_app

HOST = "127.0.0.1"
_USUAL_PORTS = range(8765, 8785)


def choose_token() -> str:
    token = os.environ.get("TUTELAGE_TOKEN") or secrets.token_urlsafe(24)
    if not re.fullmatch(r"[!-~]+", token):
        raise InputError("TUTELAGE_TOKEN cannot go in a header. Use ASCII letters, digits and signs, with no spaces.")
    return token


def listen(port: int | None) -> socket.socket:
    """A socket on that port, or by default on the first free one from 8765."""
    for candidate in [*_USUAL_PORTS, 0] if port is None else [port]:
        # Without the explicit protocol asyncio leaves Nagle's algorithm on, which holds each reply for 40 ms.
        listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
        try:
            if os.name != "nt":  # On Windows this would let two servers share a port.
                listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            listener.bind((HOST, candidate))
            listener.listen()
            return listener
        except OSError as error:
            listener.close()
            problem = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be used ({error.strerror})"
    raise InputError(f"Port {candidate} {problem}. Choose another with --port, or leave that out to get a free one.")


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


def serve(session: Session, listener: socket.socket, token: str) -> None:
    """Return after Ctrl+C or SIGTERM."""
    config = uvicorn.Config(
        create_app(session, token),
        log_level="error",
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
