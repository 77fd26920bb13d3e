"""Encode a pool in the background: feed the worker process, the most needed texts first."""

import shutil
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from tutelage.errors import InputError, StorageError
from tutelage.features.encoders.encoder import EncoderInfo
from tutelage.features.pool import REFERENCE_SIZE, Pool
from tutelage.features.vectors import VectorSource
from tutelage.live.messages import Encode, Message, Note, OpenEncoder, Progress
from tutelage.live.process import WorkerDied, WorkerProcess
from tutelage.progress import Reporter
from tutelage.project.pooling import CORE
from tutelage.store.vectors import BlobCache
from tutelage.texts import text_key

FIRST_SAMPLE = 200  # Enough encoded texts to start using the encoder.
_BATCH_TEXTS, _BATCH_CHARACTERS = 64, 20_000  # About half a second's work, so that urgent texts soon get their turn.
_SURVEY_TEXTS = 2000  # Looked up in the cache at a time.
_RESTARTS = 3
_IDLE_SECONDS = 2
_LINGER_SECONDS = 180  # Searches come in bursts.
_LEAST_FREE_BYTES = 500_000_000  # A cache must never cost an answer its room.


class EncodingJob:
    def __init__(self, pool: Pool, encoder: str, cache: Path, reporter: Reporter, changed: Callable[[], None]) -> None:
        self.source: VectorSource | None = None
        """A new object means that the cache had to start again."""
        self.encoded = np.zeros(len(pool.texts), dtype=bool)
        self.urgent = np.zeros(0, dtype=int)
        self.sharing = False  # Whether the slow model is training, which gets only the time that nothing else wants.
        self.state = "off" if encoder == "none" else "loading"
        self._pool, self._encoder, self._cache = pool, encoder, cache
        self._reporter, self._changed = reporter, changed
        self._surveyed = np.zeros_like(self.encoded)
        self._looked = self._done = 0  # How far along the pool's order it has looked, and found all encoded.
        self._finding = True
        self._phrases: dict[str, bool] = {}  # Texts from outside the pool, and whether they are encoded.
        self._markers: dict[Path, tuple[BlobCache, bytes]] = {}  # If a file's first entry is gone, it was deleted.
        self._asked, self._linger_until = threading.Event(), 0.0
        self._deaths = 0
        self._name: str | None = None
        self._downloaded = 0.0
        self._message: str | None = None
        self._worker = WorkerProcess("encode")
        self._thread = threading.Thread(target=self._run, name="encoding", daemon=True)

    def start(self) -> None:
        if self.state != "off":
            self._thread.start()

    def status(self) -> dict[str, Any]:
        encoded = int(np.count_nonzero(self.encoded))
        progress = {"downloading": self._downloaded, "encoding": encoded / len(self.encoded)}.get(self.state)
        encoder = {"state": self.state, "name": self._name, "progress": progress, "message": self._message}
        return {"encoded": encoded, "encoder": encoder}

    def request(self, phrases: Sequence[str]) -> None:
        for phrase in phrases:
            self._phrases.setdefault(phrase, False)
        self._asked.set()

    def knows(self, phrases: Sequence[str]) -> bool:
        return all(self._phrases.get(phrase) for phrase in phrases)

    def encode(self, phrase: str) -> None:
        """Return once it is in the cache."""
        self._linger_until = time.monotonic() + _LINGER_SECONDS
        self.request([phrase])
        while not self.knows([phrase]):
            if self.state == "failed" or self._worker.stopped.wait(0.01):
                raise StorageError("The search could not be encoded. Try again.")

    def stop(self) -> None:
        self._worker.stop()
        self._asked.set()

    def _run(self) -> None:
        while not self._worker.stopped.is_set():
            try:
                self._work()
            except WorkerDied:
                self._deaths += 1
                if self._deaths > _RESTARTS:
                    return self._fail("The encoder's process keeps stopping, perhaps for lack of memory.")
                continue
            except Exception as error:
                return self._fail(str(error) if isinstance(error, InputError) else f"The encoder failed ({error!r}).")
            finally:
                self._worker.end()  # Also when all is done, for the memory that it holds.
            while self._cache_is_intact() and not self._missing_phrases() and not self._missing(self.urgent).size:
                if self._pause():
                    break
        return None

    def _work(self) -> None:
        if not (intact := self._cache_is_intact()):
            self.state = "loading"
        self._worker.start()
        sample = [text[:1000] for text in self._pool.sample()]
        info = EncoderInfo(**self._ask(OpenEncoder(self._encoder, sample, str(self._cache))))
        if not intact:
            self._begin(info)
        while self._cache_is_intact():
            if phrases := self._missing_phrases():
                self._ask(Encode(phrases))
                self._phrases.update(dict.fromkeys(phrases, True))
            elif not self._advance():
                if self.state == "encoding":
                    self._reporter.progress("Encoding texts", len(self.encoded), len(self.encoded))
                self.state = "ready"
                if time.monotonic() > self._linger_until or self._pause():
                    return self._changed()
            self._changed()
        return None

    def _begin(self, info: EncoderInfo) -> None:
        self.source, self.state, self._name = None, "loading", info.name  # Any download is over.
        self._markers, self._looked, self._done = {}, 0, 0
        self.encoded, self._surveyed = np.zeros_like(self.encoded), np.zeros_like(self.encoded)
        self._phrases.update(dict.fromkeys(list(self._phrases), False))
        source, first = VectorSource(info, self._cache), self._pool.sample(1)
        self._ask(Encode(first))
        self._mark(source.exact, text_key(first[0]))
        self._survey(source, np.concatenate([self._pool.order[:REFERENCE_SIZE], self.urgent]))
        self.source = source

    def _advance(self) -> bool:
        """Look a little further, and encode one batch. False once there is nothing left to do."""
        assert self.source
        order, urgent = self._pool.order, self.urgent
        self._survey(self.source, urgent)
        # It runs ahead only while it finds texts from earlier, so that those are counted and used.
        if self._finding or self._looked - self._done < _SURVEY_TEXTS:
            self._finding = self._survey(self.source, order[self._looked : self._looked + _SURVEY_TEXTS])
            self._looked = min(self._looked + _SURVEY_TEXTS, len(order))
        while self._done < self._looked and self.encoded[order[self._done]]:
            self._done += 1
        ahead = order[self._done : min(self._looked, self._done + 50 * _BATCH_TEXTS)]
        if len(first := self._missing(np.concatenate([order[:FIRST_SAMPLE], urgent]))):
            self._encode(np.concatenate([first, ahead[: max(0, CORE - self._done)]]), sketch=False)
        elif len(ahead):
            if self._done >= REFERENCE_SIZE and shutil.disk_usage(self._cache).free < _LEAST_FREE_BYTES:
                self._tell("The disk is nearly full, so no more texts are encoded. Make room, and start again.")
                return False
            self._encode(ahead if self._done >= CORE else ahead[: CORE - self._done], sketch=self._done >= CORE)
        return self._done < len(order)

    def _encode(self, positions: np.ndarray, *, sketch: bool) -> None:
        assert self.source
        batch = list(dict.fromkeys(self._missing(positions)[:_BATCH_TEXTS].tolist()))
        texts = self._pool.take(batch)
        size = int(np.searchsorted(np.cumsum([len(text) for text in texts]), _BATCH_CHARACTERS)) + 1
        self.state = "encoding"
        self._reporter.progress("Encoding texts", int(np.count_nonzero(self.encoded)), len(self.encoded))
        self._ask(Encode(texts[:size], sketch, most_lanes=1 if self.sharing else None))
        if sketch:
            self._mark(self.source.sketches.cache, text_key(texts[0]))
        self.encoded[batch[:size]], self._deaths = True, 0

    def _survey(self, source: VectorSource, positions: np.ndarray) -> bool:
        """Find out which of these texts the cache holds from earlier, and say whether it holds any."""
        positions = positions[~self._surveyed[positions] & ~self.encoded[positions]]
        keys = [text_key(text) for text in self._pool.take(positions)]
        for cache in (source.exact, source.sketches.cache):
            if (found := cache.has(keys)).any():
                self.encoded[positions[found]] = True
                self._mark(cache, keys[int(found.argmax())])
        self._surveyed[positions] = True
        return not len(positions) or bool(self.encoded[positions].any())

    def _missing(self, positions: np.ndarray) -> np.ndarray:
        return positions[~self.encoded[positions]]

    def _missing_phrases(self) -> list[str]:
        return [phrase for phrase, known in list(self._phrases.items()) if not known]

    def _mark(self, cache: BlobCache, key: bytes) -> None:
        self._markers.setdefault(cache.path, (cache, key))

    def _cache_is_intact(self) -> bool:
        with suppress(InputError):
            return self.source is not None and all(cache.has([key])[0] for cache, key in self._markers.values())
        return False

    def _pause(self) -> bool:
        """Until something is requested, or a little while has passed. True if the job has been stopped."""
        self._asked.wait(_IDLE_SECONDS)
        self._asked.clear()
        return self._worker.stopped.is_set()

    def _ask(self, request: Message) -> Any:
        return self._worker.ask(request, self._hear)

    def _hear(self, reply: Note | Progress) -> None:
        if isinstance(reply, Note):
            self._tell(reply.text)
        elif self.source is None:  # Its batches are too small to report on, so this is a download.
            self.state, self._downloaded = "downloading", reply.done / reply.total
            self._reporter.progress(reply.task, reply.done, reply.total)
        self._changed()

    def _tell(self, message: str) -> None:
        if message != self._message:
            self._message = message
            self._reporter.note(message)

    def _fail(self, cause: str) -> None:
        if self._worker.stopped.is_set():
            return
        self.source, self.state = None, "failed"
        self._message = f"{cause} Labelling goes on with n-grams alone, which learn more slowly."
        self._reporter.warn(self._message)
        self._changed()
