"""The learner's loop: read the log's new entries, learn from them, and send the server the next proposals."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np

from tutelage.errors import InputError
from tutelage.features.pool import REFERENCE_SIZE
from tutelage.learner.chooser import Chooser
from tutelage.live.learning.assessing import AssessingJob, Basis
from tutelage.live.learning.encoding import FIRST_SAMPLE, EncodingJob
from tutelage.live.learning.grouping import GroupingJob
from tutelage.live.learning.log_reader import LogReader
from tutelage.live.learning.novelty import novelty
from tutelage.live.messages import EncoderStatus, Message, ProposalRequest, Proposals
from tutelage.models.fast.likeness import label_texts
from tutelage.models.fast.predictor import FastTrainer
from tutelage.models.fast.priors import ReferenceSample
from tutelage.progress import Reporter
from tutelage.project.browsing import Browser
from tutelage.project.choosing import start_chooser, teach
from tutelage.project.goal_guide import GoalGuide
from tutelage.project.goals import StoredGoals
from tutelage.project.pooling import stored_pool
from tutelage.project.searching import MeaningIndex
from tutelage.quality.audit.figures import Figures
from tutelage.store import Store
from tutelage.store.entries import State
from tutelage.store.positions import position_of
from tutelage.strategies.hunt import Hunt
from tutelage.strategies.shortlist import ALL_IN_SIGHT

# The encoder is taken up once it has caught up with this share of the labelled texts, bar the very latest.
_ENCODED_SHARE, _LATEST = 0.9, 3
_START_SECONDS = 30


class LearningLoop:
    """`run` alone reads the log and drives the model. Other threads leave it a request, or look at what it has."""

    def __init__(self, store: Store, strategy: str, reporter: Reporter, send: Callable[[Message], None]) -> None:
        self._store, self._strategy, self._reporter, self._send = store, strategy, reporter, send
        self._changed, self._sending_status = threading.Condition(), threading.Lock()
        self._request = self._served = ProposalRequest()
        self._reads_wanted = self._reads = 0  # Of the log, for threads that need the answers as they stand now.
        self._status_sent: EncoderStatus | None = None
        self._tuner = ThreadPoolExecutor(1, "tuning")
        self._log, self._goals = LogReader(store), StoredGoals(store)
        self._take_texts()
        self._take_questions()
        self._encoding.start()
        self._assessing = AssessingJob(store, self.basis, send)

    def request(self, request: ProposalRequest) -> None:
        with self._changed:
            self._request, self._encoding.sharing = request, request.training
            self._changed.notify_all()

    def consult(self, subject: str, arguments: list[Any]) -> Any:
        if subject == "alike":
            return self._alike(*arguments)
        if subject == "forecast":
            goal, guide = self._goals.parse(*arguments), self._guide
            return guide and guide.forecast(goal)
        if subject == "novelty":
            with self._changed:
                self._wait_for_a_read()
                pool, encoding = self._pool, self._encoding
            return novelty(pool, encoding, *arguments)
        if subject == "groups":
            browser = self._current_browser(0)
            return self._grouping.act(browser, *arguments)
        if subject in ("predicted", "second_looks"):
            if not (browser := self._current_browser(_START_SECONDS)):
                raise InputError("The model is still starting. Try again in a moment.")
            return getattr(browser, subject)(*arguments)
        return getattr(self._assessing.figures(), subject)(*arguments)

    def run(self) -> None:
        while True:
            self._send_status()
            with self._changed:
                self._changed.wait_for(lambda: self._proposals_are_due() or self._reads < self._reads_wanted)
                request, news = self._request, self._learn_new_entries()
                self._reads = self._reads_wanted
                self._changed.notify_all()
            if news or self._proposals_are_due():
                self._propose(request)

    def basis(self) -> Basis | None:
        """For an assessment of the answers as they stand now. None while there is no model yet."""
        with self._changed:
            if self._reference is not None:
                self._wait_for_a_read()
            if self._reference is None:
                return None
            snapshot, encoding = self._log.snapshot(), self._encoding
            whole = self._pool.source is None or bool(encoding.encoded[encoding.urgent].all())
            figures = partial(Figures, self._store, self._pool, self._reference, snapshot)
            final = whole and self._reference_is_final and self._pool.has_latest_guesses
            return Basis(snapshot.stamp, self._reference, whole, final, figures)

    def _current_browser(self, seconds: float) -> Browser | None:
        """After the labels have changed, the model makes do with n-grams for a moment. That one is not given out."""

        def usable() -> Browser | None:
            browser, by_words = self._browser, self._encoding.state in ("off", "failed")
            return browser if browser and (by_words or browser.reference.has_encoder) else None

        with self._changed:
            self._wait_for_a_read()
            return self._changed.wait_for(usable, seconds)

    def _wait_for_a_read(self) -> None:
        wanted = self._reads_wanted = self._reads + 1
        self._changed.notify_all()
        self._changed.wait_for(lambda: self._reads >= wanted)

    def _take_texts(self) -> None:
        self._pool, encoder = stored_pool(self._store), self._store.catalogue.setting("encoder")
        self._encoding = EncodingJob(self._pool, encoder, self._store.cache_folder, self._reporter, self._wake)
        self._index = MeaningIndex(self._pool)
        self._grouping = GroupingJob(self._store, self._pool, self._encoding)

    def _take_questions(self) -> None:
        """Until the project is set up there is nothing to learn, but the encoder can already be fetched."""
        questions = self._log.questions
        self._chooser: Chooser | None = None
        self._guide: GoalGuide | None = None
        self._reference: ReferenceSample | None = None
        self._browser: Browser | None = None
        self._reference_size, self._reference_is_final = 0, False
        self._labelled, self._skipped = np.zeros(0, dtype=int), set[int]()  # Skipped audit texts enter the figures.
        self._pool.use(None)  # The labels' names may have no encoder features yet.
        self._pool.read_guesses()
        self._label_names = [name for question in questions for name in label_texts(question)]
        self._encoding.request(self._label_names)
        if questions:
            self._chooser = start_chooser(self._pool, questions, self._log.audit_order.ids, self._strategy, self._tuner)
            self._guide = GoalGuide(self._goals, self._chooser, self._wake)

    def _learn_new_entries(self) -> bool:
        """Whether anything has changed."""
        first_log = self._log
        while (entries := self._log.read()) is None:
            sources, self._log = self._log.sources, LogReader(self._store)
            if texts_changed := self._log.sources != sources:
                self._encoding.stop()
                self._take_texts()
            self._take_questions()
            if texts_changed:
                self._encoding.start()
        if self._chooser and entries:
            teach(self._chooser, entries, self._log.is_learnt)
            skipped = {position_of(entry.text_id) for entry in entries if entry.state == State.SKIPPED}
            self._skipped |= skipped and skipped.intersection(self._chooser.audit.order)
            self._labelled = np.array(self._chooser.labelled, dtype=int)
            self._encoding.urgent = np.array([*self._labelled, *self._skipped], dtype=int)
            self._encoding.request(())
        return bool(entries) or self._log is not first_log

    def _proposals_are_due(self) -> bool:
        frozen = self._guide is not None and self._guide.has_predictions
        return self._request != self._served or self._features_are_due() or frozen or self._pool.guesses_are_due

    def _propose(self, request: ProposalRequest) -> None:
        new_answers = 1 if request.hunt_changes == self._served.hunt_changes else ALL_IN_SIGHT  # One, to keep pace.
        self._served, proposals, failure, most_audits = request, [], None, None
        if request.questions != self._log.fingerprint:  # The server has yet to notice, and would not use the proposals.
            request = ProposalRequest(count=request.count)
        try:
            if self._pool.guesses_are_due:
                self._pool.read_guesses()
            self._update_features()
            if self._chooser and self._guide:
                needed = self._guide.questions(request.count, may_freeze=self._all_is_encoded())
                proposals, most_audits = [] if request.hunt else needed.first, needed.most_audits
                if len(proposals) < request.count:
                    hunt = Hunt(*request.hunt) if request.hunt else needed.hunt
                    chosen = self._chooser.propose(request.count, new_answers, hunt, reserved_too=needed.reserved_too)
                    proposals = proposals + chosen
                trainer = self._chooser.trainer()
                assert isinstance(trainer, FastTrainer)
                with self._changed:
                    self._reference = trainer.reference
                    self._reference_is_final = self._reference_size == REFERENCE_SIZE or self._encoding.state == "off"
                    self._browser = Browser(self._store, trainer)
                    self._changed.notify_all()
        except Exception as error:  # Whatever befalls the model, people must be able to go on labelling.
            failure = repr(error)
        self._send_status()
        self._send(Proposals(request, proposals, len(self._labelled), failure, most_audits))

    def _all_is_encoded(self) -> bool:
        state = self._encoding.state
        return state in ("off", "failed") or (state == "ready" and self._reference_size == REFERENCE_SIZE)

    def _update_features(self) -> None:
        pool = self._pool
        if self._features_are_due():
            self._reference_size = self._usable_reference_size()
            pool.use(self._encoding.source if self._reference_size else None, self._reference_size or REFERENCE_SIZE)
        pool.ready = self._encoding.encoded.copy() if pool.source else np.ones_like(pool.ready)

    def _features_are_due(self) -> bool:
        replaced = self._pool.source is not None and self._pool.source is not self._encoding.source
        return replaced or self._usable_reference_size() > self._reference_size

    def _usable_reference_size(self) -> int:
        """How many texts the encoder's feature space can rest on now: none, a first sample, or the full one."""
        encoded, labelled = self._encoding.encoded, self._labelled
        if self._encoding.source is None or not self._encoding.knows(self._label_names):
            return 0
        if encoded[labelled].sum() < _ENCODED_SHARE * len(labelled) - _LATEST:
            return 0
        return next((size for size in (REFERENCE_SIZE, FIRST_SAMPLE) if encoded[self._pool.order[:size]].all()), 0)

    def _alike(self, text: str) -> list[list[Any]]:
        """Positions, and their likeness to the text."""
        with self._changed:
            self._wait_for_a_read()
            encoding, index = self._encoding, self._index
        if source := index.pool.source:
            if not source.vectors([text])[1][0]:
                encoding.encode(text)
        elif encoding.state not in ("off", "failed"):
            raise InputError(
                "Searching by meaning needs the encoder, which is still starting. Search by words meanwhile."
            )
        likeness = index.likeness(text, encoding.encoded if source else None)
        positions = np.flatnonzero(np.isfinite(likeness))
        return [positions.tolist(), likeness[positions].tolist()]

    def _wake(self) -> None:
        self._send_status()
        with self._changed:
            self._changed.notify_all()

    def _send_status(self) -> None:
        with self._sending_status:  # Or an older status could arrive last.
            status = EncoderStatus(self._encoding.status(), self._reference_size == REFERENCE_SIZE)
            if status != self._status_sent:
                self._status_sent = status
                self._send(status)
