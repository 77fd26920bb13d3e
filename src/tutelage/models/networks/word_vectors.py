"""A vector per token: from a word2vec or GloVe file, or from an encoder's input embeddings."""

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from tutelage.data.formats.vectors import read_vectors
from tutelage.features.encoders import hub
from tutelage.features.encoders.tokens import Tokens, loading
from tutelage.models.arrays import Arrays, pack, unpack
from tutelage.models.memo import Memo
from tutelage.progress import Reporter
from tutelage.texts import normalise

PADDING = 0  # Its vector is zero. It stands for unknown words too.

_WORD = re.compile(r"\w+(?:['-]\w+)*|[^\w\s]")
_COMMON = 100_000  # Files list common words first. These are kept for later texts, beside the corpus's own.
_UNKNOWN_RANGE = 0.25  # Gives random vectors the spread of word2vec's.


class WordVectors:
    """`vocabulary` is a list of words or the definition of a tokenizer. Token n has row n + 1 of `table`."""

    def __init__(self, vocabulary: list[str] | str, table: np.ndarray) -> None:
        self.table, self._vocabulary = table, vocabulary
        self._tokens = Tokens(vocabulary, {}, "") if isinstance(vocabulary, str) else None
        self._rows = {} if isinstance(vocabulary, str) else {word: row for row, word in enumerate(vocabulary, 1)}
        self.ids = Memo(self._convert)

    def to_arrays(self) -> Arrays:
        return {"vocabulary": pack(self._vocabulary), "vectors": self.table}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(unpack(arrays["vocabulary"]), arrays["vectors"])

    def __deepcopy__(self, _: Any) -> Self:
        return self

    def _convert(self, texts: Sequence[str]) -> list[np.ndarray]:
        if self._tokens:
            return [ids + 1 for ids in self._tokens.ids(texts)]
        return [np.array([self._rows.get(word, PADDING) for word in _words(text)], dtype=np.int64) for text in texts]


def _words(text: str) -> list[str]:
    return _WORD.findall(normalise(text).lower())


def _with_padding(vectors: np.ndarray) -> np.ndarray:
    return np.concatenate([np.zeros_like(vectors[:1]), vectors]).astype(np.float32)


@lru_cache(maxsize=1)
def of_encoder(files: hub.EncoderFiles) -> WordVectors:
    import torch

    from tutelage.features.encoders.torch_runtime import load_encoder

    # Loading can draw random numbers, and only the first fit of a process loads.
    with loading(files.name), torch.random.fork_rng(devices=[]):
        vectors = load_encoder(files.folder).get_input_embeddings().weight.detach().numpy()
        vectors = vectors - vectors.mean(axis=0)
        vectors *= _UNKNOWN_RANGE / np.sqrt(3) / vectors.std()
        return WordVectors(files.read(hub.TOKENIZER), _with_padding(vectors))


def of_file(path: Path, corpus: Sequence[str], reporter: Reporter) -> WordVectors:
    vectors, found = _read(path, path.stat().st_mtime_ns, tuple(corpus))
    reporter.note(f"{path.name} has a vector for {found:.0%} of the texts' distinct words; the rest start at random.")
    return vectors


@lru_cache(maxsize=1)
def _read(path: Path, changed: int, corpus: tuple[str, ...]) -> tuple[WordVectors, float]:
    """Remembered, since a file can take minutes and every round of active learning asks for it."""
    wanted = dict.fromkeys(word for text in corpus for word in _words(text))
    known: dict[str, np.ndarray] = {}
    for word, vector in read_vectors(path, lambda index, word: index < _COMMON or word.lower() in wanted):
        if word.islower() or word.lower() not in known:
            known[word.lower()] = vector
    missing = [word for word in wanted if word not in known]
    table = np.array(list(known.values()))
    random = np.random.default_rng(0).uniform(-_UNKNOWN_RANGE, _UNKNOWN_RANGE, (len(missing), table.shape[1]))
    vectors = WordVectors([*known, *missing], _with_padding(np.concatenate([table, random], dtype=np.float32)))
    return vectors, 1 - len(missing) / max(1, len(wanted))
