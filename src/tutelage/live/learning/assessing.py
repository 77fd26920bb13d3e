"""Keep the project's assessment fresh in the background, without taking much of the learner's time."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from tutelage.errors import InputError
from tutelage.live.messages import Assessed, Message
from tutelage.models.fast.priors import ReferenceSample
from tutelage.project import assessment_cache
from tutelage.project.auditing import summarise
from tutelage.project.stored_models import StoredModels
from tutelage.quality.audit.answers import unmeasured
from tutelage.quality.audit.figures import Figures
from tutelage.store import Store

_LOOK_EVERY_SECONDS = 0.5
_START_SECONDS = 5
_REST = 8  # While answers keep coming, it rests so many times as long as it has worked.
_PAUSE_SECONDS = 6  # Longer than most people take for a text.


@dataclass(frozen=True)
class Basis:
    """What an assessment rests on. Equal ones give equal figures."""

    stamp: str  # Of the answers.
    reference: ReferenceSample
    whole: bool  # Every answered text has its features.
    final: bool  # The features will get no better.
    make_figures: Callable[[], Figures] = field(compare=False)


class AssessingJob:
    def __init__(self, store: Store, basis: Callable[[], Basis | None], send: Callable[[Message], None]) -> None:
        self._store, self._basis, self._send = store, basis, send
        self._lock = threading.Lock()
        self._latest: tuple[Basis, Figures] | None = None
        self._summarised: tuple[Basis, str] | None = None  # With the stamp of the slow models.
        self._kept_stamp = assessment_cache.stamp(store) if assessment_cache.load(store) else None
        threading.Thread(target=self._run, name="assessing", daemon=True).start()

    def figures(self) -> Figures:
        """Of the answers as they stand now."""
        deadline = time.monotonic() + _START_SECONDS
        while (basis := self._basis()) is None:
            if time.monotonic() > deadline:
                raise InputError("The model is still starting. Try again in a moment.")
            time.sleep(0.1)
        return self._figures_on(basis)

    def _figures_on(self, basis: Basis) -> Figures:
        with self._lock:
            if not self._latest or self._latest[0] != basis:
                self._latest = basis, basis.make_figures()
            return self._latest[1]

    def _run(self) -> None:
        seen, changed_at, worked, worked_at = None, 0.0, 0.0, 0.0
        while True:
            time.sleep(_LOOK_EVERY_SECONDS)
            try:
                if basis := self._basis():
                    now = time.monotonic()
                    seen, changed_at = basis.stamp, changed_at if basis.stamp == seen else now
                    if (now - changed_at > _PAUSE_SECONDS or now - worked_at > _REST * worked) and self._assess(basis):
                        worked, worked_at = time.monotonic() - now, time.monotonic()
            except Exception as error:  # Nothing that befalls it may disturb the labelling.
                self._fail(error)
                time.sleep(10)

    def _fail(self, error: Exception) -> None:
        message = f"The accuracy could not be measured ({error!r}). It is tried again."
        self._summarised = self._kept_stamp = None
        with suppress(InputError):  # The store may be what failed.
            names = [question.name for question in self._store.catalogue.questions()]
            self._send(Assessed(None, dict.fromkeys(names, unmeasured(0, message))))

    def _assess(self, basis: Basis) -> bool:
        # What was kept from last time rests on the best features.
        if (basis.stamp == self._kept_stamp and not basis.final) or not basis.whole:
            return False
        if (basis, models := assessment_cache.models_stamp(self._store)) == self._summarised:
            return False
        summary = summarise(figures := self._figures_on(basis), StoredModels(self._store))
        self._summarised = basis, models
        self._send(Assessed(figures.stamp, summary))
        if basis.final and figures.complete:
            assessment_cache.keep(self._store, figures.stamp, models, summary)
        return True
