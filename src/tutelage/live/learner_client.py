"""The server's end of the learner's process. No request for a text waits for it for long, whatever befalls it."""

import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from itertools import count as numbers
from typing import Any

from tutelage.errors import InputError, StorageError
from tutelage.learner import Proposal
from tutelage.live import messages
from tutelage.live.messages import Call, Message, ProposalRequest
from tutelage.live.process import WorkerProcess
from tutelage.progress import Reporter
from tutelage.project import assessment_cache
from tutelage.store import Store
from tutelage.store.entries import Entry

_QUEUE_LENGTH = 20
_NEW_LIST_SECONDS, _NEW_HUNT_SECONDS = 2, 10
_STUCK_SECONDS = 60
_SILENT_SECONDS = 45  # It speaks every few seconds, however busy it is.
_CONSULT_SECONDS = 300
_LONGEST_REST_SECONDS = 60
# A script can answer faster than any model learns. A wait that no person notices keeps the model close behind it.
_CATCH_UP_SECONDS = 0.01
_FROZE = "The model's process gave no sign of life."
_DIED = "The model's process stopped, perhaps for lack of memory."


class LearnerClient:
    def __init__(self, store: Store, strategy: str, reporter: Reporter) -> None:
        self.proposals: list[Proposal] = []
        self.most_audits: int | None = None
        self.encoder_in_full_use = False
        summary = assessment_cache.load(store)
        self.assessment = (assessment_cache.stamp(store) if summary else None), summary or {}
        self._job = messages.Learn(str(store.folder.absolute()), strategy)
        self._reporter, self._warned, self._silence = reporter, "", 0
        state = "off" if store.catalogue.setting("encoder") == "none" else "loading"
        self._status = {"encoded": 0, "encoder": {"state": state, "name": None, "progress": None, "message": None}}
        self._changed = threading.Condition()
        self._request = ProposalRequest(count=_QUEUE_LENGTH)
        self._counts = deque([0], maxlen=20)  # Of the latest requests: one long list does not slow all later steps.
        self._proposed, self._list_due = 0, 0.0
        self._unlearnt: deque[tuple[int, int, float]] = deque()  # An entry, the texts up to it, and when they came.
        self._answers, self._stepped_at = 0, 0.0
        self._message: str | None = None
        self._calls: dict[int, Future[Any]] = {}
        self._unsent: list[Call] = []
        self._numbers = numbers()
        self._worker = WorkerProcess("learn")
        self._thread = threading.Thread(target=self._run, name="learner", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def questions_changed(self, fingerprint: str) -> None:
        """The questions have changed, so the proposals no longer fit and all answers are learnt anew."""
        with self._changed:
            self.proposals = []
            self._unlearnt.clear()
            self._expect_a_list(_NEW_LIST_SECONDS, questions=fingerprint, hunt=None)

    def texts_changed(self) -> None:
        with self._changed:
            self.update_request(imports=self._request.imports + 1)

    def entries_logged(self, entries: list[Entry]) -> None:
        with self._changed:
            self._unlearnt.append((entries[-1].id, len({entry.text_id for entry in entries}), time.monotonic()))
            self.update_request(entry=entries[-1].id)

    def set_hunt(self, hunt: tuple[str, int] | None) -> None:
        """The next request waits for the new proposals."""
        with self._changed:
            self._expect_a_list(_NEW_HUNT_SECONDS, hunt=hunt, hunt_changes=self._request.hunt_changes + 1)

    def update_request(self, **changes: Any) -> None:
        with self._changed:
            self._request = replace(self._request, **changes)
            self._changed.notify_all()

    def wait(self, count: int, held: int) -> None:
        """Give the learner a moment to have `count` proposals, and to come within an answer of the log.

        Nobody waits because others hold texts: the list is kept longer than they need.
        """
        with self._changed:
            self._counts.append(_rounded(count + held + held // 2))
            wanted, count = max(_QUEUE_LENGTH, *self._counts), _rounded(count)
            if count > self._request.count:
                self._list_due = time.monotonic() + _NEW_LIST_SECONDS
            if wanted != self._request.count:
                self.update_request(count=wanted)
            self._changed.wait_for(lambda: self._proposed >= count, max(0, self._list_due - time.monotonic()))
            self._changed.wait_for(lambda: self._behind <= 1, _CATCH_UP_SECONDS)

    def consult(self, subject: str, *arguments: object) -> Any:
        reply: Future[Any] = Future()
        with self._changed:
            self._calls[number := next(self._numbers)] = reply
            self._unsent.append(Call(number, subject, list(arguments)))
            self._changed.notify_all()
        try:
            return reply.result(_CONSULT_SECONDS)
        except TimeoutError:
            raise StorageError("The model does not answer. Try again, or start `tutelage label` anew.") from None
        finally:
            self._calls.pop(number, None)

    def status(self) -> dict[str, Any]:
        with self._changed:
            message, behind = self._message, self._behind
            state = "failed" if message else "ready" if self._proposed else "starting"
            if behind and time.monotonic() - max(self._unlearnt[0][2], self._stepped_at) > _STUCK_SECONDS:
                state, message = (
                    "failed",
                    "The model has been busy for over a minute. It is used again once it is done.",
                )
        return {
            **self._status,
            "model": {"state": state, "answers": self._answers, "behind": behind, "message": message},
        }

    def stop(self) -> None:
        self._worker.stop(self._thread)

    @property
    def _behind(self) -> int:
        return sum(texts for _, texts, _ in self._unlearnt)

    def _expect_a_list(self, seconds: float, **changes: Any) -> None:
        self._proposed, self._list_due = 0, time.monotonic() + seconds
        self.update_request(**changes)

    def _run(self) -> None:
        rest = 0.5
        while not self._worker.stopped.is_set():
            began, cause = time.monotonic(), self._run_process()
            with self._changed:
                self._unsent, self._list_due, self.encoder_in_full_use = [], 0, False
                for reply in list(self._calls.values()):
                    if not reply.done():
                        reply.set_exception(StorageError(f"{cause} Try again."))
                if not self._worker.stopped.is_set():
                    self._fail(f"{cause} Texts come in random order until it has started again.")
            rest = 0.5 if time.monotonic() - began > _LONGEST_REST_SECONDS else min(2 * rest, _LONGEST_REST_SECONDS)
            self._warn()
            self._worker.stopped.wait(rest)

    def _run_process(self) -> str:
        """For as long as the process lives. Says why it ended."""
        ended = threading.Event()
        sender = threading.Thread(target=self._send_requests, args=(ended,), name="requesting", daemon=True)
        try:
            self._worker.start()
            sender.start()
            threading.Thread(target=self._watch, args=(ended,), name="watching", daemon=True).start()
            for reply in self._worker.replies():
                self._silence = 0
                if isinstance(reply, messages.Failed) and reply.call is None:
                    return reply.cause
                self._hear(reply)
        except OSError as error:
            return f"The model's process could not be started: {error.strerror}."
        finally:
            ended.set()
            self.update_request()
            self._worker.end()
            with suppress(RuntimeError):  # It never started.
                sender.join()
        return _FROZE if self._silence >= _SILENT_SECONDS else _DIED

    def _watch(self, ended: threading.Event) -> None:
        """It counts its own seconds, so that a machine that has slept does not take that for silence."""
        self._silence = 0
        while not ended.wait(1):
            self._silence += 1
            if self._silence >= _SILENT_SECONDS:
                self._worker.kill()

    def _send_requests(self, ended: threading.Event) -> None:
        """In a thread of its own, since a process that hangs would let the pipe fill up."""
        self._worker.send(self._job)
        sent = None
        while True:
            with self._changed:
                while self._request is sent and not self._unsent and not ended.is_set():
                    self._changed.wait()
                calls, self._unsent, sent = self._unsent, [], self._request
            if ended.is_set():
                return
            for message in (sent, *calls):
                self._worker.send(message)

    def _hear(self, reply: Message) -> None:
        match reply:
            case messages.Proposals():
                self._take(reply)
                self._warn()
            case messages.EncoderStatus(status, in_full_use):
                self._status, self.encoder_in_full_use = status, in_full_use
            case messages.Assessed(stamp, summary):
                self.assessment = stamp, summary
            case messages.Done(result, int(number)) if call := self._calls.get(number):
                call.set_result(result)
            case messages.Failed(cause, int(number), refused) if call := self._calls.get(number):
                call.set_exception((InputError if refused else StorageError)(cause))
            case messages.Progress(task, done, total):
                _try(self._reporter.progress, task, done, total)
            case messages.Note(text, warning):
                _try(self._reporter.warn if warning else self._reporter.note, text)

    def _take(self, reply: messages.Proposals) -> None:
        with self._changed:
            if reply.request.questions != self._request.questions:
                return
            while self._unlearnt and self._unlearnt[0][0] <= reply.request.entry:
                self._unlearnt.popleft()
            self._answers, self._stepped_at = reply.answers, time.monotonic()
            self._proposed = reply.request.count if reply.request.hunt_changes == self._request.hunt_changes else 0
            if reply.failure:
                consequence = "Texts come in random order, and it tries again at each answer."
                self._fail(f"The model failed ({reply.failure}). {consequence}")
            else:
                self.proposals, self.most_audits, self._message = reply.proposals, reply.most_audits, None
            self._changed.notify_all()

    def _fail(self, message: str) -> None:
        self.proposals, self._message = [], message
        self._changed.notify_all()

    def _warn(self) -> None:
        """Never under the lock: a terminal that is paused would hold up requests."""
        if (message := self._message or "") not in ("", self._warned):
            _try(self._reporter.warn, message)
        self._warned = message


def _try(report: Callable[..., None], *details: object) -> None:
    with suppress(OSError, SystemExit):  # The terminal has gone, which Rich takes for a reason to exit.
        report(*details)


def _rounded(count: int) -> int:
    """A list that grows by one is not worth a step."""
    return -(-count // _QUEUE_LENGTH) * _QUEUE_LENGTH
