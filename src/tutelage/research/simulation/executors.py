"""Where runs are carried out. An executor yields each job's figures as it finishes, in any order."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing import resource_tracker
from typing import Any, Protocol

from tutelage.errors import InputError, quote
from tutelage.machine import cores, memory
from tutelage.progress import Reporter
from tutelage.research.simulation.ray_cluster import check_cluster
from tutelage.research.simulation.runs import Bench, Figures, Job

Finished = Generator[tuple[Job, Figures], None, None]
RoundDone = Callable[[str], None]  # Takes the run's key.

_BYTES_PER_WORKER, _BYTES_PER_TEXT = 2**30, 50_000


class Executor(Protocol):
    def carry_out(self, jobs: Sequence[Job], round_done: RoundDone) -> Finished: ...


def check_executor(name: str, address: str | None, workers: int | None) -> None:
    if name not in ("local", "ray"):
        raise InputError(f"There is no executor {quote(name)}. Use local or ray.")
    if workers is not None and (not isinstance(workers, int) or workers < 1):
        raise InputError(f"Cannot have {quote(workers)} workers. Give a whole number, 1 or more.")
    if name == "ray":
        check_cluster(address)
    elif address:
        raise InputError("--address names a Ray cluster. Add --executor ray, or leave it out.")


def find_executor(name: str, address: str | None, workers: int | None, reporter: Reporter) -> Executor:
    check_executor(name, address, workers)
    if name == "ray":
        from tutelage.research.simulation.ray_executor import RayExecutor

        return RayExecutor(address, workers, reporter)
    return LocalExecutor(workers)


class LocalExecutor:
    """A process per core while memory allows; then, one at a time in this process, the runs that take a machine."""

    def __init__(self, workers: int | None) -> None:
        self._workers = workers

    def carry_out(self, jobs: Sequence[Job], round_done: RoundDone) -> Finished:
        light = [job for job in jobs if not job.run.takes_a_machine]
        texts = max((len(job.data.texts) + len(job.data.test_texts) for job in light), default=0)
        room = int(0.75 * memory()) // (_BYTES_PER_WORKER + _BYTES_PER_TEXT * texts)
        if (workers := min(len(light), self._workers or min(cores(), room))) > 1:
            yield from _in_processes(light, workers, round_done)
            jobs = [job for job in jobs if job.run.takes_a_machine]
        bench = Bench()
        for job in jobs:
            yield job, bench.carry_out(job, partial(round_done, job.run.key))


def _in_processes(jobs: Sequence[Job], workers: int, round_done: RoundDone) -> Finished:
    context = multiprocessing.get_context("spawn")
    rounds, (lifeline, our_end) = context.SimpleQueue(), context.Pipe(duplex=False)
    # Closing our end, or dying, ends the workers at once, in the middle of a run if need be.
    with ProcessPoolExecutor(workers, context, _start_worker, (rounds, lifeline)) as pool, our_end:
        try:
            with starting_workers():
                waiting = {pool.submit(_work, job): job for job in jobs}
            while waiting:
                done, _ = wait(waiting, timeout=0.25, return_when=FIRST_COMPLETED)
                while not rounds.empty():
                    round_done(rounds.get())
                for future in sorted(done, key=lambda own: own.exception() is not None):
                    yield waiting.pop(future), future.result()
        except BrokenProcessPool:
            raise InputError(
                "A worker process died, perhaps for lack of memory. Run the command again with fewer --workers; "
                "with -o, finished runs are kept."
            ) from None


_worker: dict[str, Any] = {}


def follow_parent(lifeline: Any) -> None:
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
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    resource_tracker.ensure_running()  # Starting this one would unblock the signal again.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _start_worker(rounds: Any, lifeline: Any) -> None:
    follow_parent(lifeline)
    _worker.update(rounds=rounds, bench=Bench())


def _work(job: Job) -> Figures:
    return _worker["bench"].carry_out(job, partial(_worker["rounds"].put, job.run.key))
