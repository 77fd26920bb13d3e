"""Keep the project's assessment fresh in the background, without taking much of the server's time."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from tutelage.errors import InputError
from tutelage.features.pool import Pool
from tutelage.models.priors import Reference
from tutelage.project import snapshots
from tutelage.project.insight import Insight
from tutelage.store import Store

Footing = tuple[Pool, Reference, bool]  # The last says that the features will get no better.
_LOOK_EVERY_SECONDS = 0.5
_REST = 8  # While answers keep coming, it rests so many times as long as it has worked.
_PAUSE_SECONDS = 6  # Longer than most people take for a text.


class AssessingJob:
    def __init__(self, store: Store, footing: Callable[[], Footing | None]) -> None:
        self._store, self._footing = store, footing
        self._lock, self._stopped = threading.Lock(), threading.Event()
        self._insight: tuple[Insight, Reference] | None = None
        self._summarised: Insight | None = None
        self.summary: snapshots.Summary = snapshots.load(store) or {}
        self.stamp = snapshots.stamp(store) if self.summary else None
        self._thread = threading.Thread(target=self._run, name="assessing", daemon=True)
        self._thread.start()

    def insight(self) -> Insight:
        """Of the answers as they stand now."""
        with self._lock:
            if (footing := self._footing()) is None:
                raise InputError("The model is still starting. Try again in a moment.")
            pool, reference, _ = footing
            if (
                not self._insight
                or self._insight[1] is not reference
                or self._insight[0].stamp != snapshots.stamp(self._store)
            ):
                self._insight = Insight(self._store, pool, reference), reference
            return self._insight[0]

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join(timeout=2)

    def _run(self) -> None:
        seen, changed_at, worked, worked_at = None, 0.0, 0.0, 0.0
        while not self._stopped.wait(_LOOK_EVERY_SECONDS):
            try:
                now, stamp = time.monotonic(), snapshots.stamp(self._store)
                seen, changed_at = stamp, changed_at if stamp == seen else now
                due = now - changed_at > _PAUSE_SECONDS or now - worked_at > _REST * worked
                if due and (footing := self._footing()) and self._assess(final=footing[2]):
                    worked, worked_at = time.monotonic() - now, time.monotonic()
            except Exception as error:  # Nothing that befalls it may disturb the labelling.
                self._fail(error)
                self._stopped.wait(10)

    def _fail(self, error: Exception) -> None:
        message = f"The accuracy could not be measured ({error!r}). It is tried again."
        with suppress(Exception):  # The store may be what failed, or be closed by now.
            self.summary = {own.name: snapshots.too_few(0, message) for own in self._store.catalogue.questions()}
            self._summarised = self.stamp = None

    def _assess(self, *, final: bool) -> bool:
        if (insight := self.insight()) is self._summarised:
            return False
        if not final and self._summarised is None and insight.stamp == self.stamp:
            return False  # What was kept from last time rests on better features.
        self.summary, self.stamp, self._summarised = insight.summary(), insight.stamp, insight
        if final:
            snapshots.keep(self._store, insight.stamp, self.summary)
        return True
