"""The parent's end of a worker process."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from tutelage.errors import InputError
from tutelage.live.messages import Done, Failed, Message, Note, Progress, from_line


class WorkerDied(Exception):
    pass


class WorkerProcess:
    """One thread uses it; any may `stop` it, for good."""

    def __init__(self, job: str) -> None:
        # -P keeps the current folder, and any Python files of the user's in it, off the import path.
        self._command = [sys.executable, "-P", "-m", "tutelage.live.worker", job]
        # Apple's matrix library is the one whose threads cannot be limited once it is loaded.
        self._settings = {"VECLIB_MAXIMUM_THREADS": "1"} if job == "learn" else {}
        self._process: subprocess.Popen[bytes] | None = None
        self.stopped = threading.Event()

    def start(self) -> None:
        self._process = subprocess.Popen(
            self._command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | self._settings,
            creationflags=getattr(subprocess, "BELOW_NORMAL_PRIORITY_CLASS", 0),  # Windows has no `nice`.
        )

    def ask(self, request: Message, hear: Callable[[Note | Progress], None]) -> Any:
        """The request's result. What the worker says meanwhile goes to `hear`."""
        self.send(request)
        for reply in self.replies():
            match reply:
                case Done(result):
                    return result
                case Failed(cause):
                    raise InputError(cause)
                case Note() | Progress():
                    hear(reply)
        raise WorkerDied

    def send(self, request: Message) -> None:
        # If the worker has gone, its last reply or its silence says why.
        with suppress(OSError, ValueError):
            if (process := self._process) and process.stdin:
                process.stdin.write(request.to_line())
                process.stdin.flush()

    def replies(self) -> Iterator[Message]:
        """Until the process ends. One that is killed may leave half a line."""
        assert self._process and self._process.stdout
        lines = () if self.stopped.is_set() else self._process.stdout
        return (from_line(line) for line in lines if line.endswith(b"\n"))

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
