"""Run the learner in a thread: teach it each answer as it comes, and keep its next proposals ready."""

import copy
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import cast

import numpy as np

from tutelage.features.pool import REFERENCE_SIZE, Pool
from tutelage.learner import ALL_IN_SIGHT, ActiveLearner, Proposal
from tutelage.live.learning.encoding import FIRST_SAMPLE, EncodingJob
from tutelage.live.wishes import Wishes
from tutelage.models.fast.predictor import FastTrainer
from tutelage.models.fast.priors import Reference, name_texts
from tutelage.questions import Question
from tutelage.store.log import Entry, State
from tutelage.strategies.hunt import Hunt

# The encoder is taken up once it has caught up with the labelled texts, bar the very latest.
_MOSTLY, _LATEST = 0.9, 3
_STAND_IN = "label=choice:0,1"


@dataclass(frozen=True)
class Step:
    """What came of the answers up to the wishes' entry."""

    wishes: Wishes
    proposals: list[Proposal]
    answers: int
    failure: str | None


@dataclass(frozen=True)
class Footing:
    """What an assessment can rest on."""

    reference: Reference
    whole: bool  # Every answered text has its features.
    final: bool  # They will get no better.


class Coach:
    def __init__(
        self,
        pool: Pool,
        questions: list[Question],
        strategy: str,
        job: EncodingJob,
        reserved: list[int],
        publish: Callable[[Step], None],
    ) -> None:
        """`reserved` are the positions that the audit sample will need."""
        self.pool = copy.copy(pool)  # A coach that has been stopped may still be finishing a step on its own.
        self._job, self._publish = job, publish
        self._questions = {question.name: question for question in questions}
        # Until the project is set up there is nothing to learn, but the encoder can already be fetched.
        self._learner = ActiveLearner(
            self.pool, questions=questions or [_STAND_IN], strategy=strategy if questions else "random"
        )
        self._learner._reserved = reserved
        self._learner._background = self._tuner = ThreadPoolExecutor(1, "tuning")
        self._audited: dict[tuple[int, str], None] = {}  # Answers that the learner is not told; see `project.audit`.
        self._labelled = np.zeros(0, dtype=int)
        self._names = [name for question in questions for name in name_texts(question)]
        self._footing: Footing | None = None
        self._reference_size = 0
        self._changed = threading.Condition()
        self._pending: list[tuple[Entry, bool]] = []
        self._wishes: Wishes | None = None
        self._stopped = self._teaching = False
        job.request(self._names)
        threading.Thread(target=self._run, name="learner", daemon=True).start()

    def tell(self, entries: list[tuple[Entry, bool]], wishes: Wishes) -> None:
        """Pass on new entries of the log, each with whether to learn from it or only to stop asking."""
        with self._changed:
            self._pending += entries
            self._wishes = wishes
            self._changed.notify()

    def footing(self) -> Footing | None:
        if self._footing is None or not self._questions:
            return None
        with self._changed:
            taught = not self._pending and not self._teaching
        whole = self.pool.source is None or (taught and bool(self._job.encoded[self._labelled].all()))
        return Footing(self._footing.reference, whole, whole and self._footing.final)

    @property
    def encoder_in_full_use(self) -> bool:
        return self._reference_size == REFERENCE_SIZE

    def wake(self) -> None:
        with self._changed:
            self._changed.notify()

    def stop(self) -> None:
        self._stopped = True
        self.wake()
        self._tuner.shutdown(wait=False, cancel_futures=True)

    def _run(self) -> None:
        served: Wishes | None = None
        while True:
            with self._changed:
                while not (self._stopped or self._is_due(served)):
                    self._changed.wait()
                if self._stopped or self._wishes is None:
                    return
                entries, self._pending, wishes = self._pending, [], self._wishes
                self._teaching = True
            proposals, failure = [], None
            try:
                self._teach(entries)
                self._teaching = False
                proposals = self._propose(wishes, look_far=wishes.aim != (served.aim if served else 0))
            except Exception as error:  # Whatever befalls the model, people must be able to go on labelling.
                failure = repr(error)
            served = wishes
            if not self._stopped:
                self._publish(Step(wishes, proposals, len(self._labelled), failure))

    def _is_due(self, served: Wishes | None) -> bool:
        return self._wishes is not None and (self._wishes != served or bool(self._pending) or self._space_is_due())

    def _teach(self, entries: list[tuple[Entry, bool]]) -> None:
        for entry, learn in entries:
            position = entry.text_id - 1
            answer = self._questions[entry.question].current(entry.value) if learn else None
            if entry.reason == "audit" and answer is not None:
                self._audited[position, entry.question], answer = None, None
            else:
                self._audited.pop((position, entry.question), None)
            self._learner.teach([position], [{entry.question: answer}])
            if answer is None and entry.state != State.UNANSWERED:
                self._learner.skip([position], entry.question)
        labelled = dict.fromkeys([*self._learner.labelled, *(at for at, _ in self._audited)])
        self._labelled = np.array(list(labelled), dtype=int)
        self._job.urgent = self._labelled
        self._job.request(())

    def _propose(self, wishes: Wishes, *, look_far: bool) -> list[Proposal]:
        pool = self.pool
        if self._space_is_due():
            self._reference_size = self._usable_reference()
            pool.use(self._job.source if self._reference_size else None, self._reference_size or REFERENCE_SIZE)
        pool.ready = self._job.encoded.copy() if pool.source else np.ones_like(pool.ready)
        hunt = Hunt(*wishes.hunt) if wishes.hunt else None
        proposals = self._learner._propose(wishes.count, ALL_IN_SIGHT if look_far else 1, hunt)
        final = self.encoder_in_full_use or self._job.state == "off"
        self._footing = Footing(cast(FastTrainer, self._learner._trainer).reference, True, final)
        return proposals

    def _space_is_due(self) -> bool:
        replaced = self.pool.source is not None and self.pool.source is not self._job.source
        return replaced or self._usable_reference() > self._reference_size

    def _usable_reference(self) -> int:
        """How many texts the encoder's feature space can rest on now: none, a first sample, or the full one."""
        encoded, labelled = self._job.encoded, self._labelled
        if self._job.source is None or not self._job.knows(self._names):
            return 0
        if encoded[labelled].sum() < _MOSTLY * len(labelled) - _LATEST:
            return 0
        return next((size for size in (REFERENCE_SIZE, FIRST_SAMPLE) if encoded[self.pool.order[:size]].all()), 0)
