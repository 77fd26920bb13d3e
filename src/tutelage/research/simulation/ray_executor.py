"""Runs on a Ray cluster. Each task is sent all that it needs, and one whose worker dies is started again."""

from collections import deque
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from tutelage.errors import InputError
from tutelage.progress import Reporter
from tutelage.research.simulation.data import Dataset
from tutelage.research.simulation.executors import Finished, RoundDone
from tutelage.research.simulation.parcels import Parcel
from tutelage.research.simulation.ray_cluster import connected
from tutelage.research.simulation.runs import Bench, Figures, Job, Run

RETRIES = 3
_LOST = "The cluster lost a run for good ({}). Run the command again; with -o, finished runs are kept."
_bench = Bench()


class RayExecutor:
    def __init__(self, address: str | None, workers: int | None, reporter: Reporter) -> None:
        self._address, self._workers, self._reporter = address, workers, reporter

    def carry_out(self, jobs: Sequence[Job], round_done: RoundDone) -> Finished:
        """Progress moves a whole run at a time."""
        with connected(self._address, self._workers, self._reporter) as ray:
            task, queue = ray.remote(max_retries=RETRIES)(_task), deque(jobs)
            running: dict[Any, Job] = {}
            sent: dict[str, dict[tuple[str, str], tuple[Any, Any]]] = {}
            try:
                while queue or running:
                    while queue and len(running) < (self._workers or room(ray)):
                        job = queue.popleft()
                        run = job.run
                        sent = {run.data: sent.get(run.data, {})}  # The cluster may forget earlier data sets.
                        if (key := (run.family, run.files)) not in sent[run.data]:
                            sent[run.data][key] = ray.put(job.data), ray.put(Parcel.pack(job))
                        needs = needs_of(run, ray.nodes())
                        arguments = run, *sent[run.data][key], needs["num_cpus"], version("tutelage")
                        running[task.options(**needs).remote(*arguments)] = job
                    for finished in ray.wait(list(running), timeout=1)[0]:
                        yield running.pop(finished), result_of(ray, finished)
            finally:
                for unfinished in running:
                    ray.cancel(unfinished, force=True)


def room(ray: Any) -> int:
    """A few more tasks than fit, so that no core waits and a cluster that can grow has reason to."""
    return int(2 * ray.cluster_resources().get("CPU", 0) + 2)


def needs_of(run: Run, nodes: list[dict[str, Any]]) -> dict[str, int]:
    return machine_needs(nodes) if run.takes_a_machine else {"num_cpus": 1}


def machine_needs(nodes: list[dict[str, Any]]) -> dict[str, int]:
    """A task that takes a machine gets a GPU if the cluster has any, or else as many cores as its smallest node."""
    offers = [node["Resources"] for node in nodes if node["Alive"] and node["Resources"].get("CPU")]
    if any(offer.get("GPU") for offer in offers):
        return {"num_cpus": 1, "num_gpus": 1}
    return {"num_cpus": int(min((offer["CPU"] for offer in offers), default=1))}


def result_of(ray: Any, finished: Any) -> Figures:
    return dict(fetch(ray, finished, _LOST))


def fetch(ray: Any, task: Any, lost: str) -> Any:
    """`lost` is the message for a task that cannot be finished, with a place for the cause."""
    try:
        return ray.get(task)
    except ray.exceptions.RayTaskError as error:
        if isinstance(error.cause, InputError):
            raise InputError(str(error.cause)) from None
        if "No module named 'tutelage'" not in str(error):
            raise
        raise InputError("A node of the cluster lacks Tutelage. Install the same version on every node.") from None
    except ray.exceptions.RayError as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(lost.format(cause)) from error


def check_version(senders_version: str) -> None:
    if version("tutelage") != senders_version:
        raise InputError(f"A node has Tutelage {version('tutelage')}. Install {senders_version} on every node.")


def prepare_node(run: Run, threads: int, senders_version: str) -> None:
    check_version(senders_version)
    if run.takes_a_machine:
        import torch

        torch.set_num_threads(threads)


def _task(run: Run, data: Dataset, parcel: Parcel, threads: int, senders_version: str) -> Figures:
    prepare_node(run, threads, senders_version)
    return _bench.carry_out(parcel.unpack(Job(run, data)), lambda: None, parcel.vectors)
