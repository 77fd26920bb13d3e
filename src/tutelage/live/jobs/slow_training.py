"""Train the slow model in the background whenever the answers have grown enough."""

import threading
from collections.abc import Callable, Mapping, Sized
from typing import Any

from tutelage.errors import InputError
from tutelage.live.learner_client import LearnerClient
from tutelage.live.messages import Note, Progress, Train
from tutelage.live.process import WorkerDied, WorkerProcess
from tutelage.progress import Reporter
from tutelage.project import Project

_LOOK_EVERY_SECONDS = 5
_ANSWERS_BEFORE_RETRYING = 25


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
        self._state = "waiting" if wanted else "off"
        self._task: str | None = None
        self._progress: float | None = None
        self._message: str | None = None
        self._served = self._served_now()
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
        models, log, next_try = self._project.stored_models, self._project.store.log, 0
        seen: object = None
        while not self._worker.stopped.wait(_LOOK_EVERY_SECONDS):
            try:
                # Reading the stored models takes the server's time, so it is done only after a change.
                # The slow model needs the texts that the features rest on, and must not compete for them.
                now = entry, changed_at, may_start = (
                    log.last_id(),
                    models.changed_at(),
                    self._learner.encoder_in_full_use,
                )
                if now == seen:
                    continue
                seen, self._served = now, self._served_now()
                if entry >= next_try and may_start and models.due(self._tally()):
                    next_try = entry + _ANSWERS_BEFORE_RETRYING
                    self._train()
                    next_try = next_try if models.changed_at() == changed_at else 0
            except WorkerDied:
                self._fail("Its process stopped, perhaps for lack of memory.")
            except Exception as error:  # Nothing that befalls it may disturb the labelling.
                self._fail(str(error) if isinstance(error, InputError) else f"{error!r}.")

    def _train(self) -> None:
        self._state, self._message = "training", None
        try:
            self._learner.update_request(training=True)
            self._worker.start()
            self._worker.ask(Train(str(self._project.path.absolute())), self._hear)
            self._served, self._state = self._served_now(), "waiting"
        finally:
            self._task = self._progress = None
            self._learner.update_request(training=False)
            self._worker.end()

    def _hear(self, reply: Note | Progress) -> None:
        if isinstance(reply, Progress):
            self._task, self._progress = reply.task, reply.done / reply.total
        elif reply.warning:
            self._message = reply.text

    def _served_now(self) -> dict[str, Any] | None:
        return next((summary for summary in self._project.stored_models.summaries() if summary["served"]), None)

    def _fail(self, cause: str) -> None:
        message = f"The slow model could not be trained. {cause} It is tried again after more answers."
        if not self._worker.stopped.is_set() and message != self._message:
            self._reporter.warn(message)
        self._state, self._message = "failed", message
