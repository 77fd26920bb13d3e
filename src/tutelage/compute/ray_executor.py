"""Work on a Ray cluster. A task is sent all that it needs, and is started again if its worker dies."""

import copy
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from importlib.metadata import version
from typing import Any, Self

from tutelage.compute.executor import Executor
from tutelage.errors import InputError


class RayExecutor(Executor):
    remote = True
    threads = 1

    def __init__(self, ray: Any, at_once: int | None, retries: int) -> None:
        super().__init__()
        self._ray, self._at_once = ray, at_once
        self._task, self._version = ray.remote(max_retries=retries)(_task), version("tutelage")
        self._running: set[Any] = set()

    @property
    def capacity(self) -> int:
        """A few more tasks than fit, so that no core waits and a cluster that can grow has reason to."""
        return self._at_once or int(2 * self._ray.cluster_resources().get("CPU", 0) + 2)

    def submit(self, task: Callable[..., Any], /, *arguments: Any) -> Future[Any]:  # type: ignore[override]
        sent = self._task.options(num_cpus=self.threads, num_gpus=self.gpus).remote(self._version, task, *arguments)
        future = Future[Any]()

        def finish(outcome: Future[Any]) -> None:
            self._running.discard(sent)
            if error := outcome.exception():
                future.set_exception(self._explained(error))
            else:
                future.set_result(outcome.result())

        self._running.add(sent)
        sent.future().add_done_callback(finish)
        return future

    def share(self, value: object) -> object:
        return self._ray.put(value)

    def for_whole_machines(self) -> Self:
        """A task gets a GPU if the cluster has any, or else as many cores as its smallest node."""
        offers = [node["Resources"] for node in self._ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
        whole = copy.copy(self)
        whole.gpus = int(any(offer.get("GPU") for offer in offers))
        whole.threads = 1 if whole.gpus else int(min((offer["CPU"] for offer in offers), default=1))
        return whole

    def end_tasks(self) -> None:
        for sent in list(self._running):
            self._ray.cancel(sent, force=True)

    def _explained(self, error: Any) -> BaseException:
        errors, cause = self._ray.exceptions, str(error).strip().partition("\n")[0]
        if isinstance(error, errors.WorkerCrashedError | errors.OutOfMemoryError | errors.NodeDiedError):
            return BrokenExecutor(cause)
        if not isinstance(error, errors.RayTaskError):
            return InputError(f"The cluster lost some work for good ({cause}). Run the command again.")
        if "No module named 'tutelage'" in str(error):
            return InputError("A node of the cluster lacks Tutelage. Install the same version on every node.")
        return InputError(str(error.cause)) if isinstance(error.cause, InputError) else error


def _task(senders_version: str, task: Callable[..., Any], *arguments: Any) -> Any:
    if version("tutelage") != senders_version:
        raise InputError(f"A node has Tutelage {version('tutelage')}. Install {senders_version} on every node.")
    return task(*arguments)
