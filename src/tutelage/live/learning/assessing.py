"""Keep the project's assessment fresh in the background, without taking much of the learner's time."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from tutelage.errors import InputError
from tutelage.live.learning.coach import Footing
from tutelage.project import assessment_cache
from tutelage.project.insight import Insight
from tutelage.store import Store

Look = tuple[str, Footing, Callable[[], Insight]]  # The project's stamp, and a way to an insight into it.
_LOOK_EVERY_SECONDS = 0.5
_START_SECONDS = 5
_REST = 8  # While answers keep coming, it rests so many times as long as it has worked.
_PAUSE_SECONDS = 6  # Longer than most people take for a text.


class AssessingJob:
    def __init__(
        self,
        store: Store,
        look: Callable[[], Look | None],
        publish: Callable[[str | None, assessment_cache.Summary], None],
    ) -> None:
        self._store, self._look, self._publish = store, look, publish
        self._lock = threading.Lock()
        self._insight: tuple[Insight, Footing] | None = None
        self._summarised: tuple[str, Footing] | None = None
        self._kept = assessment_cache.stamp(store) if assessment_cache.load(store) else None
        threading.Thread(target=self._run, name="assessing", daemon=True).start()

    def insight(self) -> Insight:
        """Of the answers as they stand now."""
        deadline = time.monotonic() + _START_SECONDS
        while (look := self._look()) is None:
            if time.monotonic() > deadline:
                raise InputError("The model is still starting. Try again in a moment.")
            time.sleep(0.1)
        return self._insight_for(look)

    def _insight_for(self, look: Look) -> Insight:
        stamp, footing, make = look
        with self._lock:
            if not self._insight or (self._insight[0].stamp, self._insight[1]) != (stamp, footing):
                self._insight = make(), footing
            return self._insight[0]

    def _run(self) -> None:
        seen, changed_at, worked, worked_at = None, 0.0, 0.0, 0.0
        while True:
            time.sleep(_LOOK_EVERY_SECONDS)
            try:
                if look := self._look():
                    now = time.monotonic()
                    seen, changed_at = look[0], changed_at if look[0] == seen else now
                    if (now - changed_at > _PAUSE_SECONDS or now - worked_at > _REST * worked) and self._assess(look):
                        worked, worked_at = time.monotonic() - now, time.monotonic()
            except Exception as error:  # Nothing that befalls it may disturb the labelling.
                self._fail(error)
                time.sleep(10)

    def _fail(self, error: Exception) -> None:
        message = f"The accuracy could not be measured ({error!r}). It is tried again."
        self._summarised = self._kept = None
        with suppress(InputError):  # The store may be what failed.
            self._publish(
                None, {own.name: assessment_cache.too_few(0, message) for own in self._store.catalogue.questions()}
            )

    def _assess(self, look: Look) -> bool:
        stamp, footing, _ = look
        # What was kept from last time rests on the best features.
        if self._summarised == (stamp, footing) or (stamp == self._kept and not footing.final) or not footing.whole:
            return False
        summary = (insight := self._insight_for(look)).summary()
        self._summarised = stamp, footing
        self._publish(insight.stamp, summary)
        if footing.final and insight.complete:
            assessment_cache.keep(self._store, insight.stamp, summary)
        return True
