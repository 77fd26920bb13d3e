"""The search for one question's settings, with a file per trial to resume from."""

import json
import math
import time
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from tutelage.errors import quote
from tutelage.files import write_json
from tutelage.progress import Reporter
from tutelage.research.jobs import Job, direction, stored_name
from tutelage.research.search import proposals
from tutelage.research.search.checking import check_folds, compare
from tutelage.research.search.spaces import Point, Space
from tutelage.research.search.trials import Outcome, carry_out, failure
from tutelage.research.sending import Sender
from tutelage.specs import Count, Positive, Whole

TrialRecord = dict[str, Any]  # An outcome, with the trial's `number`, `point` and `settings`.

DEFAULTS = 0  # The number of the trial that changes no setting.
_USUAL_TRIALS = 20
_FAILURES_TO_GIVE_UP = 6
_DIED = "Its process died, perhaps for lack of memory."


@dataclass(frozen=True)
class SearchOptions:
    method: Literal["bayes", "grid", "random"]
    trials: Count | None
    minutes: Positive | None
    folds: Annotated[int, Field(ge=2)] | None
    prune: bool
    seed: Annotated[Whole, Field(lt=2**31)]


class Search:
    def __init__(self, job: Job, space: Space, folds: list[list[int]], options: SearchOptions, folder: Path) -> None:
        """`job` is the trial of the defaults."""
        self.question, self.space, self.method, self.folds = job.data.question, space, options.method, folds
        self._job, self._prune = job, options.prune
        self._trials = options.trials or (None if options.minutes else _USUAL_TRIALS)
        self.key = stored_name(self.question.name, job.run.to_json(), space.to_json(), self.method, folds, self._prune)
        self._check_folds = check_folds(job.data, folds, options.seed)
        self._check: dict[str, Any] | None = None
        self._folder = folder / "trials" / self.key
        self.records = {
            record["number"]: record for file in self._folder.glob("*.json") if (record := self._read(file))
        }
        if not self._finished():  # The cause, such as a full disk, may have gone.
            self.records = {}

    def run(self, sender: Sender, workers: int, seconds: float, reporter: Reporter) -> Iterator[TrialRecord]:
        """Yields each trial as it ends. Up to half of the time is left for checking the best."""
        began, task = time.monotonic(), f"Tuning {quote(self.question.name)}"
        running: dict[int, Point] = {}
        futures: dict[Future[Outcome], tuple[int, float]] = {}  # Each trial's number and starting time.
        while not self._hopeless():
            checking = min(len(self._check_folds) * self._seconds_per_check_fold(workers), seconds / 2)
            if (spent := time.monotonic() - began) >= seconds - checking:
                break
            while len(running) < workers and (proposal := self._next(running)):
                number, running[number] = proposal
                futures[self._submit(sender, running[number])] = number, time.monotonic()
            if not running:
                break
            done = len(self.records) + sum(self._likely_share(start) for _, start in futures.values())
            share = max(done / ((self._trials or math.inf) + 1), spent / seconds)
            reporter.progress(task, min(int(1000 * share), 999), 1000)
            for future in sender.executor.finished(futures, 1):
                number = futures.pop(future)[0]
                record = self._keep(number, running.pop(number), _outcome(future))
                if record["state"] == "failed":
                    reporter.warn(f"Trial {number} failed, and the search goes on. {record['message']}")
                yield record
        reporter.progress(task, 1000, 1000)
        if running:
            sender.executor.end_tasks()
        if self._leader() not in (None, self.records.get(DEFAULTS)) and self.records.get(DEFAULTS) in self._finished():
            self._check_leader(sender, workers, seconds - (time.monotonic() - began), reporter)

    def failure(self) -> str | None:
        """Why there is no result."""
        if self._finished():
            return None
        causes = [record["message"] for record in self.records.values() if record["message"]]
        way_out = causes[0] if causes else "The time was up before that. Give more --minutes."
        return f"No trial for {quote(self.question.name)} finished. {way_out}"

    def result(self) -> dict[str, Any]:
        """What `tune --json` prints for the question."""
        shown = {
            number: {key: record[key] for key in ("number", "state", "score", "settings", "seconds", "message")}
            for number, record in sorted(self.records.items())
        }
        best = self.records[DEFAULTS] if self._check and not self._check["better"] else self._leader()
        assert best
        return {
            "method": self.method,
            "metric": self.question.metric,
            "folds": len(self.folds),
            "judged_on": sum(map(len, self.folds)),
            "space": self.space.to_json(),
            "best": shown[best["number"]] | {"model": self.space.spec(best["settings"])},
            "defaults": shown.get(DEFAULTS),
            "check": self._check,
            "importance": proposals.importance(self.space.dimensions, self._tried()),
            "trials": [record for number, record in shown.items() if number != DEFAULTS],
        }

    def _leader(self) -> TrialRecord | None:
        return min(self._finished(), key=lambda record: (self._loss(record), record["number"]), default=None)

    def _seconds_per_check_fold(self, workers: int) -> float:
        seconds = [record["seconds"] if record else 0 for record in (self.records.get(DEFAULTS), self._leader())]
        return float(max(seconds) if workers > 1 else sum(seconds)) / len(self.folds)

    def _check_leader(self, sender: Sender, workers: int, seconds: float, reporter: Reporter) -> None:
        """On as many folds as there is time for, and one at least."""
        leader, task = self._leader(), f"Checking the best settings for {quote(self.question.name)}"
        assert leader
        affordable = min(seconds / (self._seconds_per_check_fold(workers) + 1e-9), len(self._check_folds))
        folds, outcomes = self._check_folds[: max(1, int(affordable))], list[Outcome]()
        checks = (self._start_check(sender, record, folds) for record in (self.records[DEFAULTS], leader))
        for file, future in list(checks) if workers > 1 else checks:  # The list starts both at once.
            reporter.progress(task, len(outcomes), 2)
            while not future.done():
                sender.executor.finished([future], 1)
            outcomes.append(_outcome(future))
            write_json(file, outcomes[-1])
        reporter.progress(task, 2, 2)
        judged = {
            "trial": leader["number"],
            "model": self.space.spec(leader["settings"]),
            "judged_on": sum(map(len, folds)),
        }
        self._check = judged | compare(outcomes[0], outcomes[1], self.question.metric)

    def _start_check(self, sender: Sender, record: TrialRecord, folds: list[list[int]]) -> tuple[Path, Future[Outcome]]:
        """The file that keeps the outcome, and that outcome to come. A stored one is not worked out again."""
        file = self._folder / "checks" / f"{stored_name(record['settings'], folds)}.json"
        with suppress(OSError, ValueError, LookupError, TypeError):
            if (stored := dict(json.loads(file.read_bytes())))["blocks"]:
                known = Future[Outcome]()
                known.set_result(stored)
                return file, known
        return file, sender.submit(partial(carry_out, folds, {}), self._job_for(record["point"]))

    def _next(self, running: dict[int, Point]) -> tuple[int, Point] | None:
        number = next(number for number in count() if number not in self.records and number not in running)
        if number == DEFAULTS:
            return number, {}
        if self._trials and number > self._trials:
            return None
        others, seed = [point for point in running.values() if point], self._job.run.seed
        size = self._trials or 5 * _USUAL_TRIALS
        point = proposals.propose(self.method, self.space.dimensions, self._tried(), others, size, seed)
        return (number, point) if point else None

    def _submit(self, sender: Sender, point: Point) -> Future[Outcome]:
        limits = self._loss_limits() if point else {}
        return sender.submit(partial(carry_out, self.folds, limits), self._job_for(point))

    def _job_for(self, point: Point) -> Job:
        if not point:
            return self._job
        model = self._job.run.spec.with_settings(self.space.settings(point))
        return replace(self._job, run=replace(self._job.run, model=str(model)))

    def _loss_limits(self) -> dict[str, float]:
        """A trial is pruned where it does worse than half of those before it did.

        The first ones all finish, since the Gaussian process and the importances need their scores.
        """
        if not self._prune or sum(loss is not None for _, loss in self._tried()) < proposals.RANDOM_START:
            return {}
        losses: dict[str, list[float]] = {}
        for record in self.records.values():
            for checkpoint, loss in record["losses"].items():
                losses.setdefault(checkpoint, []).append(loss)
        return {checkpoint: float(np.median(seen)) for checkpoint, seen in losses.items()}

    def _likely_share(self, start: float) -> float:
        """How far a running trial is, judged by those before it."""
        usual = sum(record["seconds"] for record in self.records.values()) / max(1, len(self.records))
        return min((time.monotonic() - start) / usual, 0.95) if usual else 0.0

    def _finished(self) -> list[TrialRecord]:
        return [record for record in self.records.values() if record["state"] == "finished"]

    def _hopeless(self) -> bool:
        return len(self.records) >= _FAILURES_TO_GIVE_UP and not self._finished()

    def _tried(self) -> proposals.Tried:
        return [
            (trial["point"], self._loss(trial)) for number, trial in sorted(self.records.items()) if number != DEFAULTS
        ]

    def _loss(self, record: TrialRecord) -> Any:
        return None if record["score"] is None else -direction(self.question.metric) * float(record["score"])

    def _keep(self, number: int, point: Point, outcome: Outcome) -> TrialRecord:
        record = {"number": number, "point": point, "settings": self.space.settings(point) if point else {}, **outcome}
        write_json(self._folder / f"{number}.json", record)
        self.records[number] = record
        return record

    def _read(self, file: Path) -> TrialRecord | None:
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):  # A damaged trial is run again.
            record: TrialRecord = json.loads(file.read_bytes())
            settings = {} if record["number"] == DEFAULTS else self.space.settings(record["point"])
            whole = record.keys() > failure("").keys() and record["settings"] == settings
            scored = self._loss(record) is not None
            if whole and record["number"] == int(file.stem) and scored == (record["state"] == "finished"):
                return record
        return None


def _outcome(future: Future[Outcome]) -> Outcome:
    return failure(_DIED) if isinstance(future.exception(), BrokenExecutor) else future.result()
