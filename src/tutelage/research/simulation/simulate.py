"""Active learning with labelled files in the person's place."""

import json
import os
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any

from tutelage.compute.placement import Placement
from tutelage.destinations import check_results_folder
from tutelage.errors import counted
from tutelage.files import write_json
from tutelage.goals.goal import parse_goal
from tutelage.machine import cores, memory
from tutelage.progress import Reporter
from tutelage.research.jobs import Job, Run, stored_name
from tutelage.research.sending import Sender
from tutelage.research.simulation.data import files_of
from tutelage.research.simulation.experiment import make_experiment
from tutelage.research.simulation.goal_runs import add_goal
from tutelage.research.simulation.grid import RunGroup, make_groups, read_setups
from tutelage.research.simulation.results import summarise
from tutelage.research.simulation.runs import Figures, carry_out, forget_features, steps_of

_BYTES_PER_WORKER, _BYTES_PER_TEXT = 2**30, 50_000
_RESULT_FILES = ("summary.csv", "curves.csv", "rounds.csv", "results.json", "report.html")


def simulate(
    data: Any,
    test: Any = None,
    *,
    output: str | os.PathLike[str] | None = None,
    executor: str = "local",
    address: str | None = None,
    workers: int | None = None,
    _reporter: Reporter | None = None,
    _in_parallel: bool = False,
    **settings: Any,
) -> list[dict[str, Any]]:
    """One result per data set, model and strategy, as `tutelage simulate --json` prints them.

    `data` is one or more labelled files or folders, or a TOML file; `settings` are that file's keys. Local runs
    stay in this process unless `workers` is given; a script that gives it needs `if __name__ == "__main__"`.
    """
    reporter, folder = _reporter or Reporter(), None if output is None else Path(output)
    if executor == "local" and workers is None and not _in_parallel:
        workers = 1
    with reporter.holding():
        experiment = make_experiment(data, test, settings)
        placement = Placement(executor, address, workers)
        if folder:
            check_results_folder(folder, _RESULT_FILES, [file for entry in experiment.data for file in files_of(entry)])
        setups = read_setups(experiment, reporter)
    groups = [group for setup in setups for group in make_groups(setup, experiment, folder is not None, reporter)]
    figures = _resume(_jobs(groups), placement, folder, reporter)
    results = summarise(groups, figures)
    for result, group in zip(results, groups, strict=True) if experiment.goal else ():
        goal = parse_goal(str(experiment.goal), [group.data.question])
        add_goal(result, goal, [figures[run]["goal"] for run in group.runs])
    if folder:
        from tutelage.research.simulation.report import write_results

        write_results(folder, experiment, groups, figures, results)
        reporter.note(f"The report is {folder / 'report.html'}.")
    return results


def _jobs(groups: Sequence[RunGroup]) -> list[Job]:
    """A data set at a time, to keep its features; within it a seed at a time, to make the pace even."""
    names = list(dict.fromkeys(group.data.name for group in groups))
    jobs = {run: Job(run, group.data) for group in groups for run in [*group.runs, group.reference] if run}
    return sorted(jobs.values(), key=lambda job: (names.index(job.data.name), job.run.strategy is None, job.run.seed))


def _resume(jobs: list[Job], placement: Placement, folder: Path | None, reporter: Reporter) -> dict[Run, Figures]:
    """Carry out the runs that the folder does not hold yet, and add each to it."""
    figures = {job.run: stored for job in jobs if folder and (stored := _stored(folder, job.run))}
    if figures:
        reporter.note(f"Found {len(figures):,} of the {counted(len(jobs), 'run')} finished.")
    if not (left := [job for job in jobs if job.run not in figures]):
        return figures
    done = {job.run: 0 for job in left}
    task, total = f"Simulating {counted(len(left), 'run')}", sum(map(steps_of, done))

    def advance(position: tuple[Run, int]) -> None:
        run, done[run] = position
        reporter.progress(task, sum(done.values()), total)

    advance((left[0].run, 0))
    try:
        for processes, part in _with_processes(left, placement):
            with placement.open(reporter, processes, advance) as executor:
                for run, figures[run] in _as_finished(part, Sender(executor)):
                    if folder:
                        write_json(_file_of(folder, run), {"run": run.to_json(), "figures": figures[run]})
                    advance((run, steps_of(run)))
    finally:
        forget_features()
    return figures


def _with_processes(jobs: list[Job], placement: Placement) -> list[tuple[int, list[Job]]]:
    """A process per core while memory allows; then, one at a time in this process, the runs that take a machine."""
    light = [job for job in jobs if not job.run.takes_a_machine]
    texts = max((len(job.data.texts) + len(job.data.test_texts) for job in light), default=0)
    room = int(0.75 * memory()) // (_BYTES_PER_WORKER + _BYTES_PER_TEXT * texts)
    processes = min(len(light), placement.workers or min(cores(), room))
    if placement.on_ray or processes < 2:
        return [(0, jobs)]
    return [(processes, light), (0, [job for job in jobs if job.run.takes_a_machine])]


def _as_finished(jobs: list[Job], sender: Sender) -> Iterator[tuple[Run, Figures]]:
    waiting, running = deque(jobs), dict[Future[Figures], Run]()
    while waiting or running:
        while waiting and len(running) < sender.executor.capacity:
            job = waiting.popleft()
            running[sender.submit(carry_out, job)] = job.run
        # Failures come last, so that what has finished is kept.
        for future in sorted(sender.executor.finished(running, 0.25), key=lambda future: bool(future.exception())):
            yield running.pop(future), future.result()


def _file_of(folder: Path, run: Run) -> Path:
    return folder / "runs" / f"{stored_name(run.to_json())}.json"


def _stored(folder: Path, run: Run) -> Figures | None:
    with suppress(OSError, ValueError, LookupError, TypeError):  # A damaged run is simply carried out again.
        figures = json.loads(_file_of(folder, run).read_bytes())["figures"]
        lengths = {len(list(map(float, figures[name]))) for name in ("scores", "fit_seconds", "query_seconds")}
        slow = [float(figures["slow"][str(count)][key]) for count in run.slow_at for key in ("fast", "seconds")]
        if (
            lengths == {len(run.labels)}
            and len(slow) == 2 * len(figures["slow"])
            and isinstance(figures["stops"], dict)
        ):
            return dict(figures)
    return None
