"""Fill a project's guesses from a language model. Each reply is stored as it comes, so none is asked for twice."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import islice
from numbers import Integral
from secrets import token_hex

import filelock
import numpy as np

from tutelage.chat.prompt import MOST_CHARACTERS, Prompt
from tutelage.chat.server import KEY_VARIABLE, ChatServer, RequestError
from tutelage.errors import InputError, StorageError, counted, quote
from tutelage.progress import Reporter
from tutelage.questions.base import is_name
from tutelage.reports.cells import duration
from tutelage.store import Store
from tutelage.store.catalogue import StoredQuestion
from tutelage.store.guesses import Guess
from tutelage.store.positions import position_of, text_id_at
from tutelage.store.texts import StoredTexts

GUESSED, UNUSABLE, FAILED = "guessed", "unusable", "failed"

_MADE_UP = "This message is made up, and only tests the connection. "
_WORTH_TIMING = 50  # Requests. For so many, the pace is measured once the server has loaded its model.
_FAILURES_IN_A_ROW = 5  # Then a made-up text shows whether the fault is the server's or the texts'.
_UNUSABLE_AT_FIRST = 50


@dataclass(frozen=True)
class _Job:
    """One question. The arrays are by position."""

    stored: StoredQuestion
    prompt: Prompt
    never_asked: np.ndarray
    outdated: np.ndarray  # Asked under another codebook.

    @property
    def wanted(self) -> np.ndarray:
        return self.never_asked | self.outdated


def ask_model(
    store: Store,
    url: str,
    model: str,
    questions: Sequence[str],
    limit: int | None,
    workers: int,
    reporter: Reporter,
    confirm: Callable[[], None] | None,
) -> dict[str, int]:
    """`Project.guess`. `confirm` is called before any text is sent, and may raise."""
    for name, number in (("limit", 1 if limit is None else limit), ("workers", workers)):
        if not isinstance(number, Integral) or number < 1:
            raise InputError(f"`{name}` cannot be {quote(number)}. Give a whole number, 1 or more.")
    if not is_name(model):
        raise InputError(f"{quote(model)} cannot be a model's name. Give the name that the server lists.")
    asked = [store.catalogue.find(name) for name in questions] or store.catalogue.stored()
    if not asked:
        raise InputError(f"{store.folder} has no question yet. Add one with `tutelage label`.")
    with closing(ChatServer(url, model)) as server, _sole_asker(store):
        texts = StoredTexts(store)
        jobs = [_job(store, stored, model, len(texts)) for stored in {each.id: each for each in asked}.values()]
        positions, run = _in_order(jobs), _Run(store, server, texts, workers, reporter)
        if len(positions):
            run.announce(jobs, positions[:limit])
            if confirm:
                confirm()
            run.ask(jobs, positions[:limit])
        else:
            reporter.note(f"{model} has been asked about every text already.")
        left = sum(int(job.wanted.sum()) for job in jobs) - run.outcomes[GUESSED] - run.outcomes[UNUSABLE]
    return {outcome: run.outcomes[outcome] for outcome in (GUESSED, UNUSABLE, FAILED)} | {"left": left}


@contextmanager
def _sole_asker(store: Store) -> Iterator[None]:
    try:
        lock = filelock.FileLock(store.folder / "guess.lock").acquire(timeout=0)
    except filelock.Timeout:
        raise InputError(f"Another `tutelage guess` is running on {store.folder}. Wait until it ends.") from None
    except OSError as error:
        raise StorageError(f"Cannot write in {store.folder}: {error.strerror}. Make it writable, or copy it.") from None
    with lock:
        yield


def _job(store: Store, stored: StoredQuestion, model: str, size: int) -> _Job:
    prompt = Prompt(stored.question, stored.descriptions, stored.guidelines)
    job = _Job(stored, prompt, np.ones(size, dtype=bool), np.zeros(size, dtype=bool))
    for guesser in store.guesses.guessers():
        for _, guess in store.guesses.of(guesser) if (guesser.stored.id, guesser.name) == (stored.id, model) else ():
            if (position := position_of(guess.text_id)) < size:
                job.never_asked[position], job.outdated[position] = False, guess.prompt not in (None, prompt.digest)
    return job


def _in_order(jobs: list[_Job]) -> np.ndarray:
    """At random, and unlike the audit's order or the pool's: the texts that judge the model must be no likelier to
    have a guess than the others."""
    order = np.random.default_rng(1).permutation(len(jobs[0].wanted))
    new, wanted = (
        np.any(marks, axis=0)[order] for marks in zip(*((j.never_asked, j.wanted) for j in jobs), strict=True)
    )
    return np.concatenate([order[new], order[wanted & ~new]])


class _Run:
    def __init__(self, store: Store, server: ChatServer, texts: StoredTexts, workers: int, reporter: Reporter) -> None:
        self._store, self._server, self._texts, self._workers, self._reporter = store, server, texts, workers, reporter
        self.outcomes = Counter[str]()
        self._examples: dict[str, str] = {}  # Of what went wrong, by outcome.
        self._failures_in_a_row = 0

    def announce(self, jobs: list[_Job], positions: np.ndarray) -> None:
        server, counts = self._server, [int(job.wanted[positions].sum()) for job in jobs]
        lengths = [len(text) for text in self._texts.take(positions[:200])]
        length, seconds = int(np.minimum(lengths, MOST_CHARACTERS).mean()), 0.0
        for job, count in zip(jobs, counts, strict=True):
            seconds += count and count * self._pace(job.prompt, length, count)
        characters = sum(
            count * (len(job.prompt.instructions) + length) for job, count in zip(jobs, counts, strict=True)
        )
        sentences = [
            f"{counted(len(positions), 'text')} and the codebook will be sent to {server.model} at {server.url}"
            + (f", with the key in {KEY_VARIABLE}." if server.has_key else "."),
            "That is on this machine, though a server may pass texts on, as Ollama does for its cloud models."
            if server.is_local
            else "They leave this machine" + (", unencrypted." if server.url.lower().startswith("http:") else "."),
            f"It takes {counted(sum(counts), 'request')}, roughly {characters // 4:,} tokens, and about "
            f"{duration(max(seconds, 1))}.",
        ]
        if again := sum(int(job.outdated[positions].sum()) for job in jobs):
            sentences.append(f"The codebook has changed, so {again:,} of the requests replace earlier replies.")
        if max(lengths) > MOST_CHARACTERS:
            sentences.append(f"Of a long text, {MOST_CHARACTERS:,} characters are sent: its start and its end.")
        self._reporter.note(" ".join(sentences))

    def _pace(self, prompt: Prompt, length: int, count: int) -> float:
        """Seconds per request, on made-up texts of that length. Each starts anew, or a cache would serve it."""
        filler = (_MADE_UP * (length // len(_MADE_UP) + 1))[: max(length, len(_MADE_UP))]
        made_up, began = [f"Test {token_hex(3)}. {filler}" for _ in range(self._workers + 1)], time.monotonic()
        self._server.probe(prompt, made_up.pop())
        if count < _WORTH_TIMING:
            return time.monotonic() - began
        with ThreadPoolExecutor(self._workers) as pool:
            began = time.monotonic()
            wait([pool.submit(self._server.ask, prompt, text) for text in made_up])
        return (time.monotonic() - began) / self._workers

    def ask(self, jobs: list[_Job], positions: np.ndarray) -> None:
        """However it ends, the requests that are under way are awaited and stored."""
        wanted = [job.wanted for job in jobs]
        waiting = ((job, int(at)) for at in positions for job, marks in zip(jobs, wanted, strict=True) if marks[at])
        total, running = sum(int(marks[positions].sum()) for marks in wanted), dict[Future[tuple[str, str]], _Job]()
        try:
            with ThreadPoolExecutor(self._workers) as pool:
                while True:
                    for job, position in islice(waiting, self._workers - len(running)):
                        running[pool.submit(self._ask_one, job, position)] = job
                    self._reporter.progress(f"Asking {self._server.model}", self.outcomes.total(), total)
                    if not running:
                        break
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        self._count(running.pop(future), *future.result())
        except InputError as error:
            raise InputError(f"{error} The replies so far are kept, and the same command resumes.") from None
        self._report()

    def _ask_one(self, job: _Job, position: int) -> tuple[str, str]:
        """The outcome, and what the server said. A failed request has cost nothing, so a later run tries it again."""
        try:
            reply = self._server.ask(job.prompt, self._texts[position])
        except RequestError as error:
            return FAILED, str(error)
        answer, confidence = job.prompt.read(reply)
        with self._store.transaction(write=True):
            guesser = self._store.guesses.guesser(job.stored, self._server.model)
            guess = Guess(text_id_at(position), answer, confidence, job.prompt.digest)
            self._store.guesses.put(guesser, [guess])
        return UNUSABLE if answer is None else GUESSED, reply.text

    def _count(self, job: _Job, outcome: str, said: str) -> None:
        self.outcomes[outcome] += 1
        self._examples.setdefault(outcome, said)
        self._failures_in_a_row = self._failures_in_a_row + 1 if outcome == FAILED else 0
        if self._failures_in_a_row == _FAILURES_IN_A_ROW:
            self._failures_in_a_row = 0
            self._server.ask(job.prompt, _MADE_UP)
        if self.outcomes[UNUSABLE] == _UNUSABLE_AT_FIRST and not self.outcomes[GUESSED]:
            raise InputError(
                f"None of the first {_UNUSABLE_AT_FIRST} replies, such as {quote(said)}, was an answer. "
                "Try another model."
            )

    def _report(self) -> None:
        outcomes, note, warn = self.outcomes, self._reporter.note, self._reporter.warn
        note(f"{self._server.model} answered {outcomes[GUESSED]:,} of {counted(outcomes.total(), 'request')}.")
        if outcomes[UNUSABLE]:
            example = quote(self._examples[UNUSABLE])
            warn(f"For {outcomes[UNUSABLE]:,} it refused or gave no valid answer, such as {example}. They stay blank.")
        if outcomes[FAILED]:
            warn(f"{outcomes[FAILED]:,} failed, and the same command tries them again. {self._examples[FAILED]}")
