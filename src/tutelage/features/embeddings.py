"""An encoder behind a cache: each text is encoded once, across runs and commands."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tutelage.errors import EncoderError
from tutelage.features.encoders.encoder import Encoder, EncoderInfo, choose_encoder
from tutelage.features.sketches import Sketches
from tutelage.files import user_cache
from tutelage.progress import Reporter
from tutelage.store.vectors import VectorCache
from tutelage.texts import text_key


def open_cache(folder: Path, info: EncoderInfo, features: str = Encoder.features) -> VectorCache:
    return VectorCache(folder / f"{features}-{info.variant}.db", info.layers * info.layer_width)


class Embeddings:
    def __init__(self, encoder: Encoder, folder: Path | None, reporter: Reporter) -> None:
        self.info, self.files = encoder.info, encoder.files
        self._encoder, self._reporter = encoder, reporter
        self._cache = open_cache(folder or user_cache(), encoder.info, encoder.features)

    def prepare(self, texts: Sequence[str]) -> None:
        """Encode and store the texts that are not stored yet."""
        by_key = {text_key(text): text for text in texts}
        missing = [key for key, known in zip(by_key, self._cache.has(list(by_key)), strict=True) if not known]
        for start in range(0, len(missing), self._encoder.step):
            self._progress(start, len(missing))
            # Lengths are sorted within a step only, so that progress is even and the time remaining means something.
            keys = missing[start : start + self._encoder.step]
            self._cache.put(keys, self._encoder.encode([by_key[key] for key in keys]))
        self._progress(len(missing), len(missing))

    def vectors(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """The texts' vectors, and which were to be had: here, all."""
        vectors, found = self._cache.get([text_key(text) for text in texts])
        if not found.all():
            missing = [text for text, known in zip(texts, found, strict=True) if not known]
            self.prepare(missing)
            vectors[~found], found[~found] = self._cache.get([text_key(text) for text in missing])
        if not found.all():
            raise EncoderError(f"{self._cache.path} was deleted while in use. Run the command again.")
        return vectors, found

    def rest(self) -> None:
        self._encoder.rest()

    def _progress(self, done: int, total: int) -> None:
        if total > self._encoder.step:
            self._reporter.progress(self._encoder.task, done, total)


class CachedVectors:
    """What a cache holds, exactly or as sketches. It encodes nothing."""

    def __init__(self, folder: Path, info: EncoderInfo) -> None:
        self.info, self.exact, self.sketches = info, open_cache(folder, info), Sketches(folder, info)

    def prepare(self, texts: Sequence[str]) -> None:
        pass

    def vectors(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        vectors, found = self.exact.get(keys := [text_key(text) for text in texts])
        self.sketches.fill(keys, vectors, found)
        return vectors, found


class PassingEmbeddings(Embeddings):
    """For texts that come once. A stream of them would fill the disk, so none is stored."""

    def __init__(self, encoder: Encoder) -> None:
        self.info, self.files, self._encoder = encoder.info, encoder.files, encoder

    def prepare(self, texts: Sequence[str]) -> None:
        pass

    def vectors(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        return self._encoder.encode(texts), np.ones(len(texts), dtype=bool)


def open_embeddings(
    name: str, sample: Sequence[str], reporter: Reporter, folder: Path | None = None, *, fall_back: bool = False
) -> Embeddings | None:
    """The embeddings that `--encoder` asks for. `sample` decides the language.

    With `fall_back`, an encoder that was left to `auto` and cannot be had gives a warning and none.
    """
    if name == "none":
        return None
    try:
        return Embeddings(Encoder(choose_encoder(name, sample, reporter), reporter), folder, reporter)
    except EncoderError as error:
        if name != "auto" or not fall_back:
            raise
        reporter.warn(f"{error} Going on with n-grams alone, which is less accurate.")
        return None
