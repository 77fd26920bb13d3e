"""A background process that learns, encodes, trains or exports. Requests and replies are lines of JSON."""

import json
import os
import queue
import signal
import sys
import threading
import time
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, BinaryIO

from tutelage.errors import InputError, StorageError
from tutelage.machine import release_memory
from tutelage.progress import Reporter

Requests = queue.Queue[dict[str, Any]]
_SUBJECTS = {"learn": "model", "encode": "encoder", "train": "training", "write": "export"}


class _Replies(Reporter):
    def __init__(self) -> None:
        self._stream, self._lock = os.fdopen(os.dup(1), "w"), threading.Lock()
        os.dup2(2, 1)  # Whatever a library prints must not be taken for a reply.

    def send(self, event: str, **details: Any) -> None:
        line = json.dumps({"event": event, **details})
        with self._lock:
            print(line, file=self._stream, flush=True)

    def note(self, message: str) -> None:
        self.send("note", message=message)

    def warn(self, message: str) -> None:
        self.send("warning", message=message)

    def progress(self, task: str, done: int, total: int) -> None:
        self.send("progress", task=task, done=done, total=total)


def _take_standard_input() -> BinaryIO:
    """On Windows, loading a library waits for any thread that is reading standard input itself."""
    pipe = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    return pipe


def _listen(pipe: BinaryIO, requests: Requests) -> None:
    try:
        for line in pipe:
            requests.put(json.loads(line))
    finally:
        os._exit(0)  # The pipe closes however its parent ends, so the worker never outlives it.


def _learn(requests: Requests, replies: _Replies) -> None:
    from threadpoolctl import threadpool_limits

    from tutelage.live.learning.school import School
    from tutelage.live.wishes import Wishes
    from tutelage.store import Store

    def answer(call: int, subject: str, arguments: list[Any]) -> None:
        try:
            replies.send("reply", call=call, result=school.consult(subject, arguments))
        except Exception as error:
            refused = isinstance(error, InputError) and not isinstance(error, StorageError)
            replies.send("reply", call=call, error=_explained(error, "model"), refused=refused)

    threadpool_limits(1)
    sys.setswitchinterval(0.001)  # A thread that waits for its turn may be holding the database.
    opening = requests.get()
    school = School(Store(Path(opening["project"])), opening["strategy"], replies, replies.send)
    while request := requests.get():
        if "wishes" in request:
            school.follow(Wishes(**request["wishes"]))
        else:
            threading.Thread(target=answer, kwargs=request, daemon=True).start()


def _encode(requests: Requests, replies: _Replies) -> None:
    from tutelage.features.embeddings import Embeddings
    from tutelage.features.encoders.encoder import Encoder, choose_encoder
    from tutelage.features.sketches import Sketches
    from tutelage.texts import text_key

    setup = requests.get()
    encoder, cache = Encoder(choose_encoder(setup["encoder"], setup["sample"], replies), replies), Path(setup["cache"])
    embeddings, sketches = Embeddings(encoder, cache, Reporter()), Sketches(cache, encoder.info)
    replies.send("done", info=asdict(encoder.info))
    while request := requests.get():
        texts, encoder.most_lanes = request["texts"], request.get("lanes")
        if request.get("sketch"):
            keys = [text_key(text) for text in texts]
            sketches.put(keys, encoder.encode(texts), lambda: embeddings.vectors(setup["sample"][:500])[0])
        else:
            embeddings.prepare(texts)
        replies.send("done")


def _train(requests: Requests, replies: _Replies) -> None:
    from tutelage.project import Project

    with Project(requests.get()["project"], _reporter=replies) as project:
        training = project.training(None)
        _yield_to_everything()  # Only now: a reader that gets no time to finish would hold up every answer.
        training.train(training.recipe("auto"))
    replies.send("done")


def _write(requests: Requests, replies: _Replies) -> None:
    from tutelage.project import Project

    request = requests.get()
    with Project(request["project"], _reporter=replies) as project:
        {"export": project.export, "report": project.report}[request["method"]](request["path"], **request["options"])  # type: ignore[operator]
    replies.send("done")


def _keep_house(job: str, replies: _Replies) -> None:
    while True:
        time.sleep(3)
        release_memory()  # Arrays of ever new sizes leave gaps that would add up to as much again.
        if job == "learn":
            replies.send("alive")


def _step_back(job: str) -> None:
    """All yield to the server, and the encoder to the learner too, but not so far that a busy machine starves them."""
    if hasattr(os, "nice"):
        os.nice(2 if job == "learn" else 4)
    if job == "train":
        # Threads that wait by spinning would burn the cores that they had yielded.
        os.environ["OMP_WAIT_POLICY"] = "passive"
        if hasattr(os, "sched_setaffinity") and len(allowed := sorted(os.sched_getaffinity(0))) > 1:
            os.sched_setaffinity(0, allowed[1:])


def _yield_to_everything() -> None:
    threads = [int(own.name) for own in Path("/proc/self/task").glob("*")]  # On Linux each has its own priority.
    for thread in threads or [0] if hasattr(os, "setpriority") else ():
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, thread, 19)


def _explained(error: Exception, subject: str) -> str:
    return str(error) if isinstance(error, InputError) else f"The {subject} failed ({error!r})."


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _step_back(job := sys.argv[1])
    replies, requests = _Replies(), Requests()
    threading.Thread(target=_listen, args=(_take_standard_input(), requests), daemon=True).start()
    threading.Thread(target=_keep_house, args=(job, replies), daemon=True).start()
    try:
        {"learn": _learn, "encode": _encode, "train": _train, "write": _write}[job](requests, replies)
    except Exception as error:
        replies.send("failed", message=_explained(error, _SUBJECTS[job]))
    os._exit(1)  # A normal exit would wait on the thread that holds standard input.


if __name__ == "__main__":
    main()
