"""Where trials run: always in other processes, so that one that dies takes nothing with it."""

import multiprocessing
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from importlib.metadata import version
from typing import Any, Protocol

from tutelage.errors import InputError
from tutelage.progress import Reporter
from tutelage.research.search.trials import Outcome, Trial, carry_out, failure
from tutelage.research.simulation import ray_executor
from tutelage.research.simulation.executors import follow_parent, starting_workers
from tutelage.research.simulation.parcels import Parcel
from tutelage.research.simulation.ray_cluster import connected

_DIED = "Its process died, perhaps for lack of memory."


class Runner(Protocol):
    def submit(self, number: int, trial: Trial) -> None: ...

    def finished(self, seconds: float) -> list[tuple[int, Outcome]]:
        """The trials that have ended, after waiting at most so long for one."""

    def abandon(self) -> None:
        """End the running trials at once."""


@contextmanager
def open_runner(executor: str, address: str | None, reporter: Reporter) -> Iterator[Runner]:
    with connected(address, None, reporter) if executor == "ray" else nullcontext() as ray:
        runner: Runner = _RayRunner(ray) if ray else _LocalRunner()
        try:
            yield runner
        finally:
            runner.abandon()


class _Worker:
    """A pool of one, since a death breaks the whole of a pool."""

    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._lifeline, self._our_end = context.Pipe(duplex=False)
        self.pool = ProcessPoolExecutor(1, context, follow_parent, (self._lifeline,))

    def end(self) -> None:
        self._our_end.close()
        self.pool.shutdown(cancel_futures=True)
        self._lifeline.close()


class _LocalRunner:
    def __init__(self) -> None:
        self._idle: list[_Worker] = []
        self._running: dict[Future[Outcome], tuple[int, _Worker]] = {}

    def submit(self, number: int, trial: Trial) -> None:
        worker = self._idle.pop() if self._idle else _Worker()
        try:
            with starting_workers():
                self._running[worker.pool.submit(carry_out, trial)] = number, worker
        except BrokenProcessPool:  # It died between trials, which says nothing about this one.
            worker.end()
            self.submit(number, trial)

    def finished(self, seconds: float) -> list[tuple[int, Outcome]]:
        outcomes = []
        for future in wait(self._running, seconds, FIRST_COMPLETED).done:
            number, worker = self._running.pop(future)
            self._idle.append(worker)
            died = isinstance(future.exception(), BrokenProcessPool)
            outcomes.append((number, failure(_DIED) if died else future.result()))
        return outcomes

    def abandon(self) -> None:
        for worker in [*self._idle, *(worker for _, worker in self._running.values())]:
            worker.end()
        self._idle, self._running = [], {}


class _RayRunner:
    def __init__(self, ray: Any) -> None:
        # Once more, as the node may have gone; twice dead, the trial is to blame.
        self._ray, self._task = ray, ray.remote(max_retries=1)(_trial_task)
        self._running: dict[Any, int] = {}
        self._parcels: dict[str, Any] = {}

    def submit(self, number: int, trial: Trial) -> None:
        run = trial.job.run
        if run.data not in self._parcels:
            self._parcels = {run.data: self._ray.put(Parcel.pack(trial.job))}
        needs = ray_executor.needs_of(run, self._ray.nodes())
        arguments = trial, self._parcels[run.data], needs["num_cpus"], version("tutelage")
        self._running[self._task.options(**needs).remote(*arguments)] = number

    def finished(self, seconds: float) -> list[tuple[int, Outcome]]:
        ended = self._ray.wait(list(self._running), timeout=seconds)[0]
        return [(self._running.pop(task), self._outcome(task)) for task in ended]

    def abandon(self) -> None:
        for task in self._running:
            self._ray.cancel(task, force=True)
        self._running = {}

    def _outcome(self, task: Any) -> Outcome:
        errors = self._ray.exceptions
        try:
            return ray_executor.result_of(self._ray, task)
        except InputError as error:
            if isinstance(error.__cause__, errors.WorkerCrashedError | errors.OutOfMemoryError | errors.NodeDiedError):
                return failure(_DIED)
            raise


def _trial_task(trial: Trial, parcel: Parcel, threads: int, senders_version: str) -> Outcome:
    ray_executor.prepare_node(trial.job.run, threads, senders_version)
    return carry_out(replace(trial, job=parcel.unpack(trial.job)), parcel.vectors)
