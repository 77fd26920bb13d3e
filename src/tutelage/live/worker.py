"""The encoder's process. It reads requests as lines of JSON, fills the cache, and replies in the same way."""

import json
import os
import queue
import signal
import sys
import threading
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tutelage.errors import InputError
from tutelage.reporting import Reporter


class _Replies(Reporter):
    def __init__(self) -> None:
        self._stream = os.fdopen(os.dup(1), "w")
        os.dup2(2, 1)  # Whatever a library prints must not be taken for a reply.

    def send(self, event: str, **details: Any) -> None:
        print(json.dumps({"event": event, **details}), file=self._stream, flush=True)

    def note(self, message: str) -> None:
        self.send("note", message=message)

    def progress(self, task: str, done: int, total: int) -> None:
        self.send("download", task=task, done=done, total=total)


def _listen(requests: "queue.Queue[dict[str, Any]]") -> None:
    try:
        for line in sys.stdin.buffer:
            requests.put(json.loads(line))
    finally:
        os._exit(0)  # The pipe closes however the server ends, so the worker never outlives it.


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(5)  # Enough to yield to the server, not so much that a busy machine starves it.
    replies = _Replies()
    requests: queue.Queue[dict[str, Any]] = queue.Queue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    try:
        from tutelage.features.embeddings import open_embeddings

        setup = requests.get()
        embeddings = open_embeddings(setup["encoder"], setup["sample"], replies, Path(setup["cache"]))
        assert embeddings is not None
        replies.send("done", info=asdict(embeddings.info))
        while True:
            embeddings.prepare(requests.get()["texts"])
            replies.send("done")
    except InputError as error:
        replies.send("failed", message=str(error))
    except Exception as error:
        replies.send("failed", message=f"The encoder failed ({error!r}).")
    os._exit(1)  # A normal exit would wait on the thread that holds standard input.


if __name__ == "__main__":
    main()
