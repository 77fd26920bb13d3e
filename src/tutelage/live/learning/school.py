"""Follow the project and the server's wishes, and report what the coach, the encoder and the assessment come to."""

import threading
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

from tutelage import audit_sample
from tutelage.errors import InputError
from tutelage.live.learning.assessing import AssessingJob, Look
from tutelage.live.learning.coach import Coach, Step
from tutelage.live.learning.encoding import EncodingJob
from tutelage.live.learning.follower import Follower
from tutelage.live.wishes import Wishes
from tutelage.progress import Reporter
from tutelage.project.insight import Insight
from tutelage.project.pooling import stored_pool
from tutelage.project.searching import MeaningIndex
from tutelage.store import Store


class School:
    def __init__(self, store: Store, strategy: str, reporter: Reporter, send: Callable[..., None]) -> None:
        self._store, self._strategy, self._reporter, self._send = store, strategy, reporter, send
        self._lock, self._telling = threading.RLock(), threading.Lock()
        self._wishes = Wishes()
        self._told: object = None
        self._follower = Follower(store)
        self._begin_pool()
        self._begin_coach()
        self._assessing = AssessingJob(store, self._look, self._publish_assessment)

    def follow(self, wishes: Wishes) -> None:
        with self._lock:
            self._wishes = wishes
            self._catch_up()
            self._job.sharing = wishes.training

    def consult(self, subject: str, arguments: list[Any]) -> Any:
        if subject == "alike":
            return self._alike(*arguments)
        return getattr(self._assessing.insight(), subject)(*arguments)

    def _catch_up(self) -> None:
        while (entries := self._follower.read()) is None:
            before, self._follower = self._follower, Follower(self._store)
            self._coach.stop()
            if self._follower.sources != before.sources:
                self._job.stop()
                self._begin_pool()
            self._begin_coach()
        wishes = self._wishes
        if wishes.shape != self._follower.shape:  # The server has yet to notice, and would not use the proposals.
            wishes = Wishes(count=wishes.count)
        self._coach.tell(entries, wishes)

    def _begin_pool(self) -> None:
        self._pool, encoder = stored_pool(self._store), self._store.catalogue.setting("encoder")
        self._job = EncodingJob(self._pool, encoder, self._store.cache_folder, self._reporter, self._encoder_changed)
        self._started = False

    def _begin_coach(self) -> None:
        follower, size = self._follower, len(self._pool.texts)
        reserved = [text_id - 1 for text_id in follower.audit_order[: audit_sample.reserved(size)] if text_id <= size]
        self._coach = Coach(self._pool, follower.questions, self._strategy, self._job, reserved, self._publish_step)
        self._index = MeaningIndex(self._coach.pool)
        if not self._started:
            self._started = True
            self._job.start()
        self._publish_status()

    def _look(self) -> Look | None:
        with self._lock:
            self._catch_up()
            if (footing := self._coach.footing()) is None:
                return None
            moment = self._follower.moment()
            return moment.stamp, footing, partial(Insight, self._store, self._pool, footing.reference, moment)

    def _alike(self, text: str) -> list[list[Any]]:
        """Positions, and their likeness to the text."""
        with self._lock:
            self._catch_up()
            job, index = self._job, self._index
        if source := index.pool.source:
            if not source.vectors([text])[1][0]:
                job.encode(text)
        elif job.state not in ("off", "failed"):
            raise InputError(
                "Searching by meaning needs the encoder, which is still starting. Search by words meanwhile."
            )
        likeness = index.likeness(text, job.encoded if source else None)
        positions = np.flatnonzero(np.isfinite(likeness))
        return [positions.tolist(), likeness[positions].tolist()]

    def _encoder_changed(self) -> None:
        self._coach.wake()
        self._publish_status()

    def _publish_status(self) -> None:
        with self._telling:  # Or an older status could arrive last.
            status = self._job.status(), self._coach.encoder_in_full_use
            if status != self._told:
                self._told = status
                self._send("status", status=status[0], in_full_use=status[1])

    def _publish_step(self, step: Step) -> None:
        self._publish_status()
        proposals = [(own.position, own.reason, own.suggestions) for own in step.proposals]
        self._send("step", wishes=asdict(step.wishes), proposals=proposals, answers=step.answers, failure=step.failure)

    def _publish_assessment(self, stamp: str | None, summary: dict[str, Any]) -> None:
        self._send("assessment", stamp=stamp, summary=summary)
