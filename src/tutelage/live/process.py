"""The near end of a worker process: requests and replies as lines of JSON."""

import json
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from tutelage.errors import InputError


class WorkerDied(Exception):
    pass


class WorkerProcess:
    """One thread uses it; any may `stop` it, for good."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self.stopped = threading.Event()

    def start(self, job: str) -> None:
        # -P keeps the current folder, and any Python files of the user's in it, off the import path.
        command = [sys.executable, "-P", "-m", "tutelage.live.worker", job]
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )

    def ask(self, hear: Callable[[dict[str, Any]], None], **request: object) -> dict[str, Any]:
        """The last reply. Those before it, of progress and notes, go to `hear`."""
        self.send(request)
        for reply in self.replies():
            if reply["event"] == "done":
                return reply
            if reply["event"] == "failed":
                raise InputError(reply["message"])
            hear(reply)
        raise WorkerDied

    def send(self, request: Mapping[str, object]) -> None:
        # If the worker has gone, its last reply or its silence says why.
        with suppress(OSError, ValueError):
            if (process := self._process) and process.stdin:
                process.stdin.write(json.dumps(request).encode() + b"\n")
                process.stdin.flush()

    def replies(self) -> Iterator[dict[str, Any]]:
        """Until the process ends. One that is killed may leave half a line."""
        assert self._process and self._process.stdout
        for line in () if self.stopped.is_set() else self._process.stdout:
            if line.endswith(b"\n"):
                yield json.loads(line)

    def end(self) -> None:
        if process := self._process:
            process.kill()
            with suppress(OSError), process:  # Closes the pipes and reaps it.
                self._process = None

    def kill(self) -> None:
        """From any thread. The one that uses it sees that it has died."""
        if process := self._process:
            process.kill()

    def stop(self, user: threading.Thread | None = None) -> None:
        """Also wait for the thread that uses it to notice."""
        self.stopped.set()
        self.kill()
        if user and user.is_alive():
            user.join(timeout=5)
