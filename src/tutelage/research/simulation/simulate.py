"""Active learning with labelled files in the person's place."""

import json
import os
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tutelage.destinations import check_results_folder
from tutelage.errors import counted
from tutelage.files import new_file
from tutelage.progress import Reporter
from tutelage.research.simulation.executors import Executor, find_executor
from tutelage.research.simulation.grid import Cell, prepare_cells, read_blocks
from tutelage.research.simulation.plan import make_plan
from tutelage.research.simulation.results import summarise
from tutelage.research.simulation.runs import Figures, Job, Run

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
    with reporter.holding():
        plan = make_plan(data, test, settings)
        if executor == "local" and workers is None and not _in_parallel:
            workers = 1
        runner = find_executor(executor, address, workers, reporter)
        if folder:
            check_results_folder(
                folder, _RESULT_FILES, [file for source in plan.data for file in (source.train, source.test)]
            )
        blocks = read_blocks(plan, reporter)
    cells = [cell for block in blocks for cell in prepare_cells(block, plan, folder is not None, reporter)]
    figures = _carry_out(_jobs(cells), runner, _RunStore(folder), reporter)
    results = summarise(cells, figures)
    if folder:
        from tutelage.research.simulation.report import write_results

        write_results(folder, plan, cells, figures, results)
        reporter.note(f"The report is {folder / 'report.html'}.")
    return results


def _jobs(cells: Sequence[Cell]) -> list[Job]:
    """A data set at a time, to keep its features; within it a seed at a time, to make the pace even."""
    places = {name: place for place, name in enumerate(dict.fromkeys(cell.data.name for cell in cells))}
    jobs = {run: Job(run, cell.data) for cell in cells for run in [*cell.runs, cell.reference] if run}
    return sorted(jobs.values(), key=lambda job: (places[job.data.name], job.run.strategy is None, job.run.seed))


class _RunStore:
    """A file per finished run, named by all that decides its figures."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder / "runs" if folder else None

    def get(self, run: Run) -> Figures | None:
        if self._folder:
            with suppress(OSError, ValueError, LookupError, TypeError):  # A damaged run is simply carried out again.
                figures = json.loads((self._folder / f"{run.key}.json").read_bytes())["figures"]
                series = (list(map(float, figures[name])) for name in ("scores", "fit_seconds", "query_seconds"))
                slow = [float(figures["slow"][str(count)][key]) for count in run.slow_at for key in ("fast", "seconds")]
                if (
                    len(slow) == 2 * len(figures["slow"])
                    and all(len(own) == len(run.labels) for own in series)
                    and isinstance(figures["stops"], dict)
                ):
                    return dict(figures)
        return None

    def put(self, run: Run, figures: Figures) -> None:
        if self._folder:
            self._folder.mkdir(parents=True, exist_ok=True)
            with new_file(self._folder / f"{run.key}.json") as stream:
                stream.write(json.dumps({"run": asdict(run), "figures": figures}).encode())


def _carry_out(jobs: list[Job], executor: Executor, store: _RunStore, reporter: Reporter) -> dict[Run, Figures]:
    figures = {job.run: stored for job in jobs if (stored := store.get(job.run))}
    if figures:
        reporter.note(f"Found {len(figures):,} of the {counted(len(jobs), 'run')} finished.")
    if not (left := [job for job in jobs if job.run not in figures]):
        return figures
    rounds = {job.run.key: job.run.steps for job in left}
    done, task = dict.fromkeys(rounds, 0), f"Simulating {counted(len(left), 'run')}"

    def advance(key: str, steps: int = 1) -> None:
        done[key] = min(done[key] + steps, rounds[key])
        reporter.progress(task, sum(done.values()), sum(rounds.values()))

    advance(left[0].run.key, 0)
    with closing(executor.carry_out(left, advance)) as finished:
        for job, figures[job.run] in finished:
            store.put(job.run, figures[job.run])
            advance(job.run.key, job.run.steps)
    return figures
