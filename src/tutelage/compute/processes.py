"""Work in other processes on this machine. None outlives the process that started it."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker
from typing import Any

from tutelage.compute.executor import Executor, Listener, ignore, listener
from tutelage.machine import cores

if sys.platform == "win32":
    from multiprocessing.connection import PipeConnection as Connection
else:
    from multiprocessing.connection import Connection


class ProcessExecutor(Executor):
    def __init__(self, workers: int, hear: Listener = ignore) -> None:
        super().__init__(hear)
        self._most = min(workers, 61) if sys.platform == "win32" else workers  # It cannot wait on more at once.
        self._workers: dict[Future[Any], _Worker] = {}  # By the latest task of each.
        self.threads = max(1, cores() // workers) if workers > 1 else None

    @property
    def capacity(self) -> int:
        return self._most

    def submit(self, task: Callable[..., Any], /, *arguments: Any) -> Future[Any]:  # type: ignore[override]
        """With all workers busy, it waits for one."""
        while not (done := self.finished(self._workers, 0)) and len(self._workers) == self._most:
            self.finished(self._workers, 0.25)
        worker = self._workers.pop(done.pop()) if done else _Worker()
        try:
            with starting_workers():
                self._workers[future := worker.pool.submit(task, *arguments)] = worker
        except BrokenExecutor:  # It died earlier, which says nothing about this task.
            worker.end()
            return self.submit(task, *arguments)
        return future

    def finished(self, futures: Collection[Future[Any]], seconds: float) -> set[Future[Any]]:
        done = super().finished(futures, seconds)
        for worker in self._workers.values():
            while worker.pipe.poll():
                self._hear(worker.pipe.recv())
        return done

    def end_tasks(self) -> None:
        while self._workers:
            self._workers.popitem()[1].end()


class _Worker:
    """A pool of one, since a death breaks the whole of a pool. Its pipe carries reports, and closing that ends it."""

    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, self._far_end = context.Pipe()
        self.pool = ProcessPoolExecutor(1, context, _start_worker, (self._far_end,))

    def end(self) -> None:
        self.pipe.close()
        self.pool.shutdown(cancel_futures=True)
        self._far_end.close()


def _start_worker(pipe: Connection) -> None:
    follow_parent(pipe)
    listener.set(pipe.send)


def follow_parent(lifeline: Connection) -> None:
    """In a worker: leave Ctrl+C to the parent, and end as soon as the other end of the pipe closes."""

    def end_with_the_parent() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_the_parent, daemon=True).start()


@contextmanager
def starting_workers() -> Iterator[None]:
    """Processes started here are deaf to Ctrl+C from the first, and not only after their imports."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # Starting this one would unblock the signal again.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
