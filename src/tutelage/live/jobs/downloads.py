"""Exports and reports for the page. They need an encoder or PyTorch, and so another process than the server's."""

import tempfile
import threading
import time
from pathlib import Path
from typing import Any

from tutelage.errors import InputError, StorageError
from tutelage.live.messages import Note, Progress, Write
from tutelage.live.process import WorkerDied, WorkerProcess

_DIED = "Its process stopped, perhaps for lack of memory. Try again."


class Downloads:
    """Exports and reports, one at a time."""

    def __init__(self, project: Path) -> None:
        self._project, self._worker, self._lock = project, WorkerProcess("write"), threading.Lock()
        self.progress: dict[str, Any] | None = None
        self._cancelled = False
        self._began = 0.0, 0  # When the present task was first heard of, and how much of it was done by then.

    def make(self, method: str, name: str, **options: Any) -> tuple[tempfile.TemporaryDirectory[str], list[str]]:
        """A folder that holds the file `name`, and the messages for the user."""
        if not self._lock.acquire(blocking=False):
            raise InputError("Another export is being made. Try again when it is done.")
        messages: list[str] = []
        self._cancelled = False

        def hear(reply: Note | Progress) -> None:
            if isinstance(reply, Progress):
                self._advance(reply)
            else:
                messages.append(reply.text)

        try:
            folder = tempfile.TemporaryDirectory(prefix="tutelage-", ignore_cleanup_errors=True)
            self._worker.start()
            if self._cancelled:
                raise WorkerDied
            path, project = str(Path(folder.name, name)), str(self._project.absolute())
            self._worker.ask(Write(project, method, path, options), hear)
            return folder, messages
        except WorkerDied:
            if self._cancelled:
                raise InputError("Cancelled. The next export goes on from what was done.") from None
            raise StorageError(f"The file could not be made. {_DIED}") from None
        finally:
            self._worker.end()
            self.progress = None
            self._lock.release()

    def cancel(self) -> None:
        """End the one that is being made, if any."""
        self._cancelled = True
        self._worker.kill()

    def stop(self) -> None:
        self._worker.stop()

    def _advance(self, reply: Progress) -> None:
        if not self.progress or self.progress["task"] != reply.task or reply.done < self._began[1]:
            self._began = time.monotonic(), reply.done
        since, at_first = self._began
        pace = (time.monotonic() - since) / (reply.done - at_first) if reply.done > at_first else None
        left = None if pace is None else round(pace * (reply.total - reply.done))
        self.progress = {"task": reply.task, "progress": reply.done / reply.total, "seconds_left": left}
