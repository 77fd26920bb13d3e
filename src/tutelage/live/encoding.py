"""Encode a pool in the background: feed the worker process, the most needed texts first."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from tutelage.errors import InputError
from tutelage.features.embeddings import open_cache
from tutelage.features.encoder import EncoderInfo
from tutelage.features.pool import Pool
from tutelage.live.process import WorkerDied, WorkerProcess
from tutelage.reporting import Reporter
from tutelage.texts import text_key

FIRST_SAMPLE = 200  # Enough encoded texts to start using the encoder.
_BATCH_TEXTS, _BATCH_CHARACTERS = 64, 20_000  # About half a second's work, so that urgent texts soon get their turn.
_RESTARTS = 3
_IDLE_SECONDS = 2


class CachedVectors:
    """The server's view of the cache. It encodes nothing."""

    def __init__(self, folder: Path, info: EncoderInfo) -> None:
        self.info, self.cache = info, open_cache(folder, info)

    def prepare(self, texts: Sequence[str]) -> None:
        pass

    def vectors(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        return self.cache.get([text_key(text) for text in texts])


class EncodingJob:
    def __init__(
        self, pool: Pool, names: list[str], encoder: str, cache: Path, reporter: Reporter, changed: Callable[[], None]
    ) -> None:
        self.source: CachedVectors | None = None
        """Set once the labels' `names` are encoded. A new object means that the cache had to start again."""
        self.encoded = np.zeros(len(pool.texts), dtype=bool)
        self.urgent: Sequence[int] = ()
        self._pool, self._names, self._encoder, self._cache = pool, names, encoder, cache
        self._reporter, self._changed = reporter, changed
        self._state = "off" if encoder == "none" else "loading"
        self._name: str | None = None
        self._downloaded = 0.0
        self._message: str | None = None
        self._worker = WorkerProcess()
        self._thread = threading.Thread(target=self._run, name="encoding", daemon=True)
        if encoder != "none":
            self._thread.start()

    def status(self) -> dict[str, Any]:
        encoded = int(self.encoded.sum())
        progress = {"downloading": self._downloaded, "encoding": encoded / len(self.encoded)}.get(self._state)
        encoder = {"state": self._state, "name": self._name, "progress": progress, "message": self._message}
        return {"encoded": encoded, "encoder": encoder}

    def stop(self) -> None:
        self._worker.stop(self._thread)

    def _run(self) -> None:
        deaths = 0
        while not self._worker.stopped.is_set():
            try:
                self._encode_pool()
            except WorkerDied:
                deaths += 1
                if deaths > _RESTARTS:
                    return self._fail("The encoder's process keeps stopping, perhaps for lack of memory.")
                continue
            except Exception as error:
                return self._fail(str(error) if isinstance(error, InputError) else f"The encoder failed ({error!r}).")
            finally:
                self._worker.end()  # Also when all is done: it holds far more memory than the server.
            while not self._worker.stopped.wait(_IDLE_SECONDS) and self._cache_is_intact():
                pass
        return None

    def _encode_pool(self) -> None:
        self._state = "loading"
        self._worker.start("encode")
        sample = [text[:1000] for text in self._pool.sample()]
        info = EncoderInfo(**self._ask(encoder=self._encoder, sample=sample, cache=str(self._cache))["info"])
        self._state, self._name = "loading", info.name  # Any download is over.
        source = CachedVectors(self._cache, info)
        self._ask(texts=[*self._names, self._marker])
        self.source = None
        self.encoded = source.cache.has([text_key(text) for text in self._pool.texts])
        self.source = source
        self._changed()
        while batch := self._next_batch():
            self._state = "encoding"
            self._reporter.progress("Encoding texts", int(self.encoded.sum()), len(self.encoded))
            self._ask(texts=self._pool.take(batch))
            self.encoded[batch] = True
            self._changed()
            if not self._cache_is_intact():
                return
        if self._state == "encoding":
            self._reporter.progress("Encoding texts", len(self.encoded), len(self.encoded))
        self._state = "ready"

    def _next_batch(self) -> list[int]:
        order = self._pool.order
        wanted = np.concatenate([order[:FIRST_SAMPLE], np.array(self.urgent, dtype=int), order])
        batch = list(dict.fromkeys(wanted[~self.encoded[wanted]][:_BATCH_TEXTS].tolist()))
        characters = np.cumsum([len(self._pool.texts[position]) for position in batch])
        return batch[: int(np.searchsorted(characters, _BATCH_CHARACTERS)) + 1]

    @property
    def _marker(self) -> str:
        """The first text to be encoded: if it is gone from the cache, the cache was deleted."""
        return self._pool.sample(1)[0]

    def _cache_is_intact(self) -> bool:
        with suppress(InputError):
            return self.source is not None and bool(self.source.cache.has([text_key(self._marker)])[0])
        return False

    def _ask(self, **request: object) -> dict[str, Any]:
        return self._worker.ask(self._hear, **request)

    def _hear(self, reply: dict[str, Any]) -> None:
        if reply["event"] == "progress":  # Its batches are too small to report on, so this is a download.
            self._state, self._downloaded = "downloading", reply["done"] / reply["total"]
            self._reporter.progress(reply["task"], reply["done"], reply["total"])
        elif reply["message"] != self._message:
            self._message = reply["message"]
            self._reporter.note(reply["message"])

    def _fail(self, cause: str) -> None:
        if self._worker.stopped.is_set():
            return
        self.source, self._state = None, "failed"
        self._message = f"{cause} Labelling goes on with n-grams alone, which learn more slowly."
        self._reporter.warn(self._message)
        self._changed()
