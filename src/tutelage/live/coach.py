"""Run the learner in a thread: teach it each answer as it comes, and keep its next proposals ready."""

import threading
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, cast

import numpy as np

from tutelage.features.pool import REFERENCE_SIZE, Pool
from tutelage.learner import ALL_IN_SIGHT, ActiveLearner, Proposal
from tutelage.live.encoding import FIRST_SAMPLE, EncodingJob
from tutelage.models.fast import FastTrainer
from tutelage.models.priors import Reference, name_texts
from tutelage.questions import Question
from tutelage.reporting import Reporter
from tutelage.store.log import Entry, State
from tutelage.strategies.hunt import Hunt

_QUEUE_LENGTH = 20
# The encoder is taken up once it has caught up with the labelled texts, bar the very latest.
_MOSTLY, _LATEST = 0.9, 3
_NEW_LIST_SECONDS, _NEW_AIM_SECONDS = 1.5, 10
_STAND_IN = "label=choice:0,1"
_STUCK_SECONDS = 60
# A script can answer faster than any model learns. A wait that no person notices keeps the model close behind it.
_CATCH_UP_SECONDS = 0.01


class Coach:
    def __init__(
        self, pool: Pool, questions: list[Question], strategy: str, encoder: str, cache: Path, reporter: Reporter
    ) -> None:
        self.proposals: list[Proposal] = []
        self._pool, self._reporter = pool, reporter
        self._questions = {question.name: question for question in questions}
        # Until the project is set up there is nothing to learn, but the encoder can already be fetched.
        self._learner = ActiveLearner(
            pool, questions=questions or [_STAND_IN], strategy=strategy if questions else "random"
        )
        self._audited: dict[tuple[int, str], None] = {}  # Answers that the learner is not told; see `project.audit`.
        self._hunt: Hunt | None = None
        self._look_far = False
        self._reference: Reference | None = None
        self._learner._background = self._tuner = ThreadPoolExecutor(1, "tuning")
        self._changed = threading.Condition()
        self._pending: list[Entry] = []
        self._told = self._learnt = 0
        self._counts = deque([0], maxlen=20)  # Of the latest requests: one long list does not slow all later steps.
        self._stale, self._stopped = True, False
        self._proposed = 0
        self._list_due = time.monotonic() + _NEW_LIST_SECONDS
        self._busy_since: float | None = None
        self._message: str | None = None
        self._labelled = 0
        self._reference_size = 0
        names = [name for question in questions for name in name_texts(question)]
        self._job = EncodingJob(pool, names, encoder, cache, reporter, self._wake)
        self._thread = threading.Thread(target=self._run, name="learner", daemon=True)

    def start(self, reserved: list[int]) -> None:
        self._learner._reserved = reserved
        self._thread.start()

    def tell(self, entries: list[Entry]) -> None:
        """Pass on new entries of the log. A text's position in the pool is its id less one."""
        with self._changed:
            self._pending += entries
            self._told += len({entry.text_id for entry in entries})
            self._changed.notify_all()

    def aim(self, hunt: Hunt | None) -> None:
        """The next request waits for the new proposals."""
        with self._changed:
            self._hunt, self._look_far, self._stale = hunt, True, True
            self._proposed, self._list_due = 0, time.monotonic() + _NEW_AIM_SECONDS
            self._changed.notify_all()

    def footing(self) -> tuple[Pool, Reference, bool] | None:
        """What an assessment can rest on, and whether the features will get no better."""
        settled = self.encoder_in_full_use or self._job.status()["encoder"]["state"] == "off"
        return (self._pool, self._reference, settled) if self._reference and self._questions else None

    @property
    def encoded(self) -> np.ndarray:
        return self._job.encoded

    def wait(self, count: int) -> None:
        """Give the learner a moment to have `count` proposals, and to come within an answer of the log."""
        with self._changed:
            count = -(-count // _QUEUE_LENGTH) * _QUEUE_LENGTH  # A list that grows by one is not worth a wait.
            longer = count > self._wanted
            self._counts.append(count)
            if longer:
                self._stale, self._list_due = True, time.monotonic() + _NEW_LIST_SECONDS
                self._changed.notify_all()
            self._changed.wait_for(lambda: self._proposed >= count, max(0, self._list_due - time.monotonic()))
            self._changed.wait_for(lambda: self._told - self._learnt <= 1, _CATCH_UP_SECONDS)

    def status(self) -> dict[str, Any]:
        state, message = "failed" if self._message else "ready" if self._proposed else "starting", self._message
        if (since := self._busy_since) and time.monotonic() - since > _STUCK_SECONDS:
            state, message = "failed", "The model has been busy for over a minute. It is used again once it is done."
        model = {"state": state, "answers": self._labelled, "behind": self._told - self._learnt, "message": message}
        return {**self._job.status(), "model": model}

    @property
    def encoder_in_full_use(self) -> bool:
        return self._reference_size == REFERENCE_SIZE

    @property
    def _wanted(self) -> int:
        return max(_QUEUE_LENGTH, *self._counts)

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify_all()
        self._job.stop()
        if self._thread.is_alive():
            self._thread.join(timeout=2)
        self._tuner.shutdown(wait=False, cancel_futures=True)

    def _wake(self) -> None:
        with self._changed:
            self._changed.notify_all()

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._stopped or self._stale or self._pending or self._space_is_due())
                if self._stopped:
                    return
                entries, self._pending, self._stale = self._pending, [], False
                told, wanted, self._busy_since = self._told, self._wanted, time.monotonic()
            proposals, message = [], None
            try:
                proposals = self._step(entries, wanted)
            except Exception as error:  # Whatever befalls the model, people must be able to go on labelling.
                message = (
                    f"The model failed ({error!r}). Texts come in random order, and it tries again at each answer."
                )
                if message != self._message and not self._stopped:
                    self._reporter.warn(message)
            with self._changed:
                self.proposals, self._message, self._learnt = proposals, message, told
                self._proposed, self._busy_since = 0 if self._look_far and not message else wanted, None
                self._changed.notify_all()

    def _step(self, entries: list[Entry], wanted: int) -> list[Proposal]:
        for entry in entries:
            answer = self._questions[entry.question].current(entry.value)
            if entry.reason == "audit" and answer is not None:
                self._audited[entry.text_id - 1, entry.question], answer = None, None
            else:
                self._audited.pop((entry.text_id - 1, entry.question), None)
            self._learner.teach([entry.text_id - 1], [{entry.question: answer}])
            if answer is None and entry.state != State.UNANSWERED:
                self._learner.skip([entry.text_id - 1], entry.question)
        self._job.urgent = labelled = list(dict.fromkeys([*self._learner.labelled, *(at for at, _ in self._audited)]))
        if self._space_is_due():
            self._reference_size = self._usable_reference()
            self._pool.use(self._job.source if self._reference_size else None, self._reference_size or REFERENCE_SIZE)
        self._pool.ready = self._job.encoded.copy() if self._pool.source else np.ones_like(self._pool.ready)
        look_far, self._look_far = self._look_far, False
        proposals = self._learner._propose(wanted, ALL_IN_SIGHT if look_far else 1, self._hunt)
        self._reference = cast(FastTrainer, self._learner._trainer).reference
        self._labelled = len(labelled)
        return proposals

    def _space_is_due(self) -> bool:
        replaced = self._pool.source is not None and self._pool.source is not self._job.source
        return replaced or self._usable_reference() > self._reference_size

    def _usable_reference(self) -> int:
        """How many texts the encoder's feature space can rest on now: none, a first sample, or the full one."""
        encoded, labelled = self._job.encoded, list(self._job.urgent)
        if self._job.source is None or encoded[labelled].sum() < _MOSTLY * len(labelled) - _LATEST:
            return 0
        return next((size for size in (REFERENCE_SIZE, FIRST_SAMPLE) if encoded[self._pool.order[:size]].all()), 0)
