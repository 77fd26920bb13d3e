"""From the options `--executor`, `--address` and `--workers` to an executor."""

from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from tutelage.compute.executor import Executor, Listener, ignore
from tutelage.compute.processes import ProcessExecutor
from tutelage.compute.ray_cluster import check_cluster, connected
from tutelage.compute.ray_executor import RayExecutor
from tutelage.errors import InputError, quote
from tutelage.progress import Reporter


@dataclass(frozen=True)
class Placement:
    """Where the user wants work done. Make it before long work, to fail early."""

    executor: str = "local"
    address: str | None = None
    workers: int | None = None

    def __post_init__(self) -> None:
        if self.executor not in ("local", "ray"):
            raise InputError(f"There is no executor {quote(self.executor)}. Use local or ray.")
        if self.workers is not None and (not isinstance(self.workers, int) or self.workers < 1):
            raise InputError(f"Cannot have {quote(self.workers)} workers. Give a whole number, 1 or more.")
        if self.on_ray:
            check_cluster(self.address)
        elif self.address:
            raise InputError("--address names a Ray cluster. Add --executor ray, or leave it out.")

    @property
    def on_ray(self) -> bool:
        return self.executor == "ray"

    @contextmanager
    def open(
        self, reporter: Reporter, processes: int = 0, hear: Listener = ignore, retries: int = 3
    ) -> Iterator[Executor]:
        """Local work gets so many `processes`, or else stays in this one. Only a cluster has `retries`."""
        with ExitStack() as stack:
            if self.on_ray:
                ray = stack.enter_context(connected(self.address, self.workers, reporter))
                executor: Executor = RayExecutor(ray, self.workers, retries)
            else:
                executor = ProcessExecutor(processes, hear) if processes else Executor(hear)
            try:
                yield stack.enter_context(executor)
            except BrokenExecutor as error:
                raise InputError(
                    "A worker process died, perhaps for lack of memory. Run the command again with fewer --workers."
                ) from error
