"""Train the slow model in the background whenever the answers have grown enough, and let it work ahead of an export."""

import threading
import time
from collections.abc import Callable, Mapping, Sized
from contextlib import suppress
from typing import Any

from tutelage.errors import InputError
from tutelage.live.learner_client import LearnerClient
from tutelage.live.messages import Note, Progress, Train
from tutelage.live.process import WorkerDied, WorkerProcess
from tutelage.progress import Reporter
from tutelage.project import Project
from tutelage.project.stored_models import WORKING_AHEAD

_LOOK_EVERY_SECONDS = 5
_ANSWERS_BETWEEN_RUNS = 25  # Unless a new model is due, and the last try gave one.
_TURN = 2  # Working ahead gives way to a new training only after so many times as long as the last one took.


class _TrainingIsDue(Exception):
    pass


class SlowTrainingJob:
    """The server only starts the worker and reads its progress. The worker itself stores the model."""

    def __init__(
        self,
        project: Project,
        learner: LearnerClient,
        tally: Callable[[], Mapping[str, Sized]],
        reporter: Reporter,
        *,
        wanted: bool,
    ) -> None:
        self._project, self._learner, self._reporter = project, learner, reporter
        self._tally = tally
        project.stored_models.want(wanted)
        self._state = "waiting" if wanted else "off"
        self._task: str | None = None
        self._progress: float | None = None
        self._message: str | None = None
        self._served = self._served_now()
        self._began, self._turn_ends = 0.0, 0.0
        self._worker = WorkerProcess("train")
        self._thread = threading.Thread(target=self._run, name="slow training", daemon=True)
        if wanted:
            self._thread.start()

    def status(self) -> dict[str, Any]:
        progress = {"task": self._task, "progress": self._progress}
        return {"state": self._state, **progress, "served": self._served, "message": self._message}

    def stop(self) -> None:
        self._worker.stop(self._thread)

    def _run(self) -> None:
        models, log, next_try, next_run = self._project.stored_models, self._project.store.log, 0, 0
        seen: object = None
        while not self._worker.stopped.wait(_LOOK_EVERY_SECONDS):
            try:
                # Reading the stored models takes the server's time, so it is done only after a change.
                # The slow model needs the texts that the features rest on, and must not compete for them.
                now = entry, _, may_start = log.last_id(), models.changed_at(), self._learner.encoder_in_full_use
                if now == seen:
                    continue
                seen, self._served = now, self._served_now()
                if entry >= next_try and may_start and models.due(self._tally()):
                    next_try = next_run = entry + _ANSWERS_BETWEEN_RUNS
                    before = models.all()[-1:]
                    self._work()
                    next_try = next_try if models.all()[-1:] == before else 0
                elif entry >= next_run and may_start and self._blends():
                    next_run = entry + _ANSWERS_BETWEEN_RUNS
                    self._work()
            except WorkerDied:
                self._fail("Its process stopped, perhaps for lack of memory.")
            except Exception as error:  # Nothing that befalls it may disturb the labelling.
                self._fail(str(error) if isinstance(error, InputError) else f"{error!r}.")

    def _blends(self) -> bool:
        return bool(self._served and any(verdict["kept"] for verdict in self._served["questions"].values()))

    def _work(self) -> None:
        self._state, self._message, self._began, self._turn_ends = "training", None, time.monotonic(), 0.0
        try:
            self._learner.update_request(training=True)
            self._worker.start()
            with suppress(_TrainingIsDue):
                self._worker.ask(Train(str(self._project.path.absolute())), self._hear)
            self._served, self._state = self._served_now(), "waiting"
        finally:
            self._task = self._progress = None
            self._learner.update_request(training=False)
            self._worker.end()

    def _hear(self, reply: Note | Progress) -> None:
        if isinstance(reply, Progress):
            self._task, self._progress = reply.task, reply.done / reply.total
            if reply.task == WORKING_AHEAD:
                self._look_up()
        elif reply.warning:
            self._message = reply.text

    def _look_up(self) -> None:
        """Someone who answers quickly always has a training due, and would never get anything done ahead."""
        now = time.monotonic()
        if not self._turn_ends:
            self._served, self._turn_ends = self._served_now(), now + _TURN * (now - self._began)
        elif now > self._turn_ends and self._project.stored_models.due(self._tally()):
            raise _TrainingIsDue

    def _served_now(self) -> dict[str, Any] | None:
        return next((summary for summary in self._project.stored_models.summaries() if summary["served"]), None)

    def _fail(self, cause: str) -> None:
        message = f"The slow model could not be trained. {cause} It is tried again after more answers."
        if not self._worker.stopped.is_set() and message != self._message:
            self._reporter.warn(message)
        self._state, self._message = "failed", message
