"""The interface for work elsewhere, and its simplest case: work right here."""

import concurrent.futures
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future
from contextvars import ContextVar
from typing import Any, Self

Listener = Callable[[Any], None]


def ignore(message: object) -> None:
    pass


listener: ContextVar[Listener] = ContextVar("listener", default=ignore)


def report(message: object) -> None:
    """From within a task: tell its executor's listener how far it is. From a cluster, nothing arrives."""
    listener.get()(message)


class Executor(concurrent.futures.Executor):
    """Runs each task in this process as it is submitted. Its subclasses run them elsewhere.

    A task whose worker dies ends in a `BrokenExecutor`, and the other tasks go on. Shutting down ends them all at once.
    """

    remote = False  # Whether workers may lack this machine's files.
    threads: int | None = None  # The cores that a task is granted, where that is decided for it.
    gpus = 0

    def __init__(self, hear: Listener = ignore) -> None:
        self._hear = hear

    @property
    def capacity(self) -> int:
        """How many unfinished tasks keep it busy."""
        return 1

    def submit(self, task: Callable[..., Any], /, *arguments: Any) -> Future[Any]:  # type: ignore[override]
        future, before = Future[Any](), listener.set(self._hear)
        try:
            future.set_result(task(*arguments))
        finally:
            listener.reset(before)
        return future

    def share(self, value: object) -> object:
        """What to pass in place of a large argument that many tasks have in common."""
        return value

    def for_whole_machines(self) -> Self:
        """The same executor, for tasks that use a GPU or all of a machine's cores."""
        return self

    def finished(self, futures: Collection[Future[Any]], seconds: float) -> set[Future[Any]]:
        """Those that are done, after waiting at most so long for one."""
        return concurrent.futures.wait(futures, seconds, FIRST_COMPLETED).done

    def end_tasks(self) -> None:
        """At once, in the middle of their work. New ones can follow."""

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        self.end_tasks()

    def map(self, task: Callable[..., Any], *arguments: Iterable[Any]) -> Iterator[Any]:  # type: ignore[override]
        """Unlike the standard one, it reads only as far ahead as its capacity."""
        running = deque[Future[Any]]()
        for row in zip(*arguments, strict=False):
            running.append(self.submit(task, *row))
            while len(running) >= self.capacity:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
