"""An encoder's vectors for texts: from a cache where it has them, and otherwise from the encoder."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from tutelage.errors import EncoderError
from tutelage.features.encoders.encoder import Encoder, EncoderInfo, choose_encoder
from tutelage.features.sketches import Sketches
from tutelage.files import user_cache
from tutelage.progress import Reporter
from tutelage.store.caches import claim
from tutelage.store.vectors import VectorCache
from tutelage.texts import text_key


class VectorSource:
    """Two switches decide what happens to a text that the cache lacks.

    It may encode if it is given an `Encoder`. Given only an `EncoderInfo`, it reports such a text as not found.
    It may store what it encodes unless `may_store` is false, which is for texts that come once and would fill the disk.
    Without a `folder`, a source that stores uses the user's cache, and any other uses no cache.
    """

    def __init__(
        self,
        encoder: Encoder | EncoderInfo,
        folder: Path | None = None,
        reporter: Reporter | None = None,
        *,
        may_store: bool = True,
    ) -> None:
        self.encoder = None if isinstance(encoder, EncoderInfo) else encoder
        self.info = encoder if isinstance(encoder, EncoderInfo) else encoder.info
        self._stores = may_store and self.encoder is not None
        self._folder = folder or (user_cache() if self._stores else None)
        self._kind, self._reporter = (self.encoder or Encoder).kind, reporter or Reporter()
        self._latest: tuple[list[str], np.ndarray] | None = None
        if self._folder:
            # A project's vectors grow only with its texts. Those in the user's cache would grow with every new file.
            claim(self, [self.exact.path, self.sketches.cache.path], may_start_again=folder is None)

    @cached_property
    def exact(self) -> VectorCache:
        assert self._folder
        return VectorCache(self._folder / f"{self._kind}-{self.info.variant}.db", self.info.width)

    @cached_property
    def sketches(self) -> Sketches:
        return Sketches(self.exact.path.parent, self.info)

    def storing_nothing(self) -> "VectorSource":
        return VectorSource(self.encoder or self.info, self._folder, may_store=False)

    def vectors(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """A row per text, and which of them were to be had. The other rows are zero."""
        if self.encoder and not self._folder:
            # A model and its test for unfamiliar texts ask for the same batch in turn.
            if (latest := self._latest) is None or latest[0] != list(texts):
                latest = self._latest = list(texts), self.encoder.encode(texts)
            return latest[1], np.ones(len(texts), dtype=bool)
        vectors, found = self.exact.get(keys := [text_key(text) for text in texts])
        # Models learn from a source that stores, so that one never makes do with a sketch.
        if not self._stores and self._kind == Encoder.kind:
            self.sketches.fill(keys, vectors, found)
        if self.encoder is None or found.all():
            return vectors, found
        missing = [text for text, known in zip(texts, found, strict=True) if not known]
        if self._stores:
            self.prepare(missing)
            vectors[~found], stored = self.exact.get([text_key(text) for text in missing])
            if not stored.all():
                raise EncoderError(f"{self.exact.path} was deleted while in use. Run the command again.")
        else:
            vectors[~found] = self.encoder.encode(missing)
        return vectors, np.ones_like(found)

    def prepare(self, texts: Sequence[str]) -> None:
        """Encode and store the texts that the cache lacks, if this source may do both."""
        if not (self.encoder and self._stores):
            return
        by_key, step = {text_key(text): text for text in texts}, self.encoder.step
        missing = [key for key, known in zip(by_key, self.exact.has(list(by_key)), strict=True) if not known]
        for start in (*range(0, len(missing), step), len(missing)):
            if len(missing) > step:
                self._reporter.progress(self.encoder.task, start, len(missing))
            # Lengths are sorted within a step only, so that progress is even and the time remaining means something.
            if keys := missing[start : start + step]:
                self.exact.put(keys, self.encoder.encode([by_key[key] for key in keys]))

    def rest(self) -> None:
        """Free the encoder's memory until it is next needed."""
        if self.encoder:
            self.encoder.rest()


def open_vectors(
    name: str, sample: Sequence[str], reporter: Reporter, folder: Path | None = None, *, fall_back: bool = False
) -> VectorSource | None:
    """The vectors that `--encoder` asks for. `sample` decides the language.

    With `fall_back`, an encoder that was left to `auto` and cannot be had gives a warning and none.
    """
    if name == "none":
        return None
    try:
        return VectorSource(Encoder(choose_encoder(name, sample, reporter), reporter), folder, reporter)
    except EncoderError as error:
        if name != "auto" or not fall_back:
            raise
        reporter.warn(f"{error} Going on with n-grams alone, which is less accurate.")
        return None
