"""A background process that encodes, trains or exports. Requests and replies are lines of JSON."""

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

Requests = queue.Queue[dict[str, Any]]
_SUBJECTS = {"encode": "encoder", "train": "training", "write": "export"}


class _Replies(Reporter):
    def __init__(self) -> None:
        self._stream = os.fdopen(os.dup(1), "w")
        os.dup2(2, 1)  # Whatever a library prints must not be taken for a reply.

    def send(self, event: str, **details: Any) -> None:
        print(json.dumps({"event": event, **details}), file=self._stream, flush=True)

    def note(self, message: str) -> None:
        self.send("note", message=message)

    def warn(self, message: str) -> None:
        self.send("warning", message=message)

    def progress(self, task: str, done: int, total: int) -> None:
        self.send("progress", task=task, done=done, total=total)


def _listen(requests: Requests) -> None:
    try:
        for line in sys.stdin.buffer:
            requests.put(json.loads(line))
    finally:
        os._exit(0)  # The pipe closes however the server ends, so the worker never outlives it.


def _encode(requests: Requests, replies: _Replies) -> None:
    from tutelage.features.embeddings import open_embeddings

    setup = requests.get()
    embeddings = open_embeddings(setup["encoder"], setup["sample"], replies, Path(setup["cache"]))
    assert embeddings is not None
    replies.send("done", info=asdict(embeddings.info))
    while True:
        embeddings.prepare(requests.get()["texts"])
        replies.send("done")


def _train(requests: Requests, replies: _Replies) -> None:
    from tutelage.project import Project

    with Project(requests.get()["project"], _reporter=replies) as project:
        project.train()
    replies.send("done")


def _write(requests: Requests, replies: _Replies) -> None:
    from tutelage.project import Project

    request = requests.get()
    with Project(request["project"], _reporter=replies) as project:
        {"export": project.export, "report": project.report}[request["method"]](request["path"], **request["options"])  # type: ignore[operator]
    replies.send("done")


def _step_back(job: str) -> None:
    """Encoding yields to the server, but not so far that a busy machine starves it. Training yields to everything."""
    if hasattr(os, "nice"):
        os.nice(19 if job == "train" else 5)
    if job == "train":
        # Threads that wait by spinning would burn the cores that they had yielded.
        os.environ["OMP_WAIT_POLICY"] = "passive"
        if hasattr(os, "sched_setaffinity") and len(allowed := sorted(os.sched_getaffinity(0))) > 1:
            os.sched_setaffinity(0, allowed[1:])


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _step_back(job := sys.argv[1])
    replies, requests = _Replies(), Requests()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    try:
        {"encode": _encode, "train": _train, "write": _write}[job](requests, replies)
    except InputError as error:
        replies.send("failed", message=str(error))
    except Exception as error:
        replies.send("failed", message=f"The {_SUBJECTS[job]} failed ({error!r}).")
    os._exit(1)  # A normal exit would wait on the thread that holds standard input.


if __name__ == "__main__":
    main()
