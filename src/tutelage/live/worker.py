"""A background process that learns, encodes, trains or exports, as its parent's messages ask."""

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
from tutelage.live import messages
from tutelage.live.messages import Alive, Call, Done, Failed, Message, Note, Progress
from tutelage.machine import release_memory
from tutelage.progress import Reporter

Requests = queue.Queue[Any]


class _Parent(Reporter):
    def __init__(self) -> None:
        self._stream, self._lock = os.fdopen(os.dup(1), "wb"), threading.Lock()
        os.dup2(2, 1)  # Whatever a library prints must not be taken for a reply.

    def send(self, message: Message) -> None:
        line = message.to_line()
        with self._lock:
            self._stream.write(line)
            self._stream.flush()

    def note(self, message: str) -> None:
        self.send(Note(message))

    def warn(self, message: str) -> None:
        self.send(Note(message, warning=True))

    def progress(self, task: str, done: int, total: int) -> None:
        self.send(Progress(task, done, total))


def _take_standard_input() -> BinaryIO:
    """On Windows, loading a library waits for any thread that is reading standard input itself."""
    pipe = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    return pipe


def _listen(pipe: BinaryIO, requests: Requests) -> None:
    try:
        for line in pipe:
            requests.put(messages.from_line(line))
    finally:
        os._exit(0)  # The pipe closes however its parent ends, so the worker never outlives it.


def _learn(requests: Requests, parent: _Parent) -> None:
    from threadpoolctl import threadpool_limits

    from tutelage.live.learning.loop import LearningLoop
    from tutelage.store import Store

    def answer(call: Call) -> None:
        try:
            parent.send(Done(loop.consult(call.subject, call.arguments), call.number))
        except Exception as error:
            refused = isinstance(error, InputError) and not isinstance(error, StorageError)
            parent.send(Failed(_explained(error, "model"), call.number, refused))

    def pass_on_requests() -> None:
        while request := requests.get():
            if isinstance(request, Call):
                threading.Thread(target=answer, args=(request,), daemon=True).start()
            else:
                loop.request(request)

    threadpool_limits(1)
    sys.setswitchinterval(0.001)  # A thread that waits for its turn may be holding the database.
    job: messages.Learn = requests.get()
    loop = LearningLoop(Store(Path(job.project)), job.strategy, parent, parent.send)
    threading.Thread(target=pass_on_requests, daemon=True).start()
    loop.run()


def _encode(requests: Requests, parent: _Parent) -> None:
    from tutelage.features.encoders.encoder import Encoder, choose_encoder
    from tutelage.features.sketches import Sketches
    from tutelage.features.vectors import VectorSource
    from tutelage.texts import text_key

    job: messages.OpenEncoder = requests.get()
    encoder, cache = Encoder(choose_encoder(job.name, job.sample, parent), parent), Path(job.cache)
    embeddings, sketches = VectorSource(encoder, cache, Reporter()), Sketches(cache, encoder.info)
    parent.send(Done(asdict(encoder.info)))
    while True:
        batch: messages.Encode = requests.get()
        encoder.most_lanes = batch.most_lanes
        if batch.sketch:
            keys = [text_key(text) for text in batch.texts]
            sketches.put(keys, encoder.encode(batch.texts), lambda: embeddings.vectors(job.sample[:500])[0])
        else:
            embeddings.prepare(batch.texts)
        parent.send(Done())


def _train(requests: Requests, parent: _Parent) -> None:
    from tutelage.project import Project

    job: messages.Train = requests.get()
    with Project(job.project, _reporter=parent) as project:
        training = project.training(None)
        _yield_to_everything()  # Only now: a reader that gets no time to finish would hold up every answer.
        training.work_ahead()
    parent.send(Done())


def _write(requests: Requests, parent: _Parent) -> None:
    from tutelage.project import Project

    job: messages.Write = requests.get()
    with Project(job.project, _reporter=parent) as project:
        getattr(project, job.method)(job.path, **job.options)
    parent.send(Done())


def _tidy_and_show_life(parent: _Parent, job: str) -> None:
    while True:
        time.sleep(3)
        release_memory()  # Arrays of ever new sizes leave gaps that would add up to as much again.
        if job == "learn":  # Nobody listens to the others between requests.
            parent.send(Alive())


def _lower_priority(job: str) -> None:
    """All yield to the server, and the encoder to the learner too, but not so far that a busy machine starves them."""
    if hasattr(os, "nice"):
        os.nice(2 if job == "learn" else 4)
    if job == "train":
        # Threads that wait by spinning would burn the cores that they had yielded.
        os.environ["OMP_WAIT_POLICY"] = "passive"
        if sys.platform == "linux" and len(allowed := sorted(os.sched_getaffinity(0))) > 1:
            os.sched_setaffinity(0, allowed[1:])


def _yield_to_everything() -> None:
    if sys.platform == "win32":
        return
    threads = [int(task.name) for task in Path("/proc/self/task").glob("*")]  # On Linux each has its own priority.
    for thread in threads or [0]:
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, thread, 19)


def _explained(error: Exception, subject: str) -> str:
    return str(error) if isinstance(error, InputError) else f"The {subject} failed ({error!r})."


_JOBS = {
    "learn": (_learn, "model"),
    "encode": (_encode, "encoder"),
    "train": (_train, "training"),
    "write": (_write, "export"),
}


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _lower_priority(job := sys.argv[1])
    (work, subject), parent, requests = _JOBS[job], _Parent(), Requests()
    threading.Thread(target=_listen, args=(_take_standard_input(), requests), daemon=True).start()
    threading.Thread(target=_tidy_and_show_life, args=(parent, job), daemon=True).start()
    try:
        work(requests, parent)
    except Exception as error:
        parent.send(Failed(_explained(error, subject)))
    os._exit(1)  # A normal exit would wait on the thread that holds standard input.


if __name__ == "__main__":
    main()
