"""Exports and reports for the page. They need an encoder or PyTorch, and so another process than the server's."""

import tempfile
import threading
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

    def make(self, method: str, name: str, **options: Any) -> tuple[tempfile.TemporaryDirectory[str], list[str]]:
        """A folder that holds the file `name`, and the messages for the user."""
        if not self._lock.acquire(blocking=False):
            raise InputError("Another export is being made. Try again when it is done.")
        messages: list[str] = []

        def hear(reply: Note | Progress) -> None:
            if isinstance(reply, Progress):
                self.progress = {"task": reply.task, "progress": reply.done / reply.total}
            else:
                messages.append(reply.text)

        try:
            folder = tempfile.TemporaryDirectory(prefix="tutelage-", ignore_cleanup_errors=True)
            self._worker.start()
            path, project = str(Path(folder.name, name)), str(self._project.absolute())
            self._worker.ask(Write(project, method, path, options), hear)
            return folder, messages
        except WorkerDied:
            raise StorageError(f"The file could not be made. {_DIED}") from None
        finally:
            self._worker.end()
            self.progress = None
            self._lock.release()

    def stop(self) -> None:
        self._worker.stop()
