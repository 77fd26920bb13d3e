"""Texts as the token ids that a pretrained encoder expects."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from tutelage.errors import EncoderError, InputError
from tutelage.features.encoders import hub
from tutelage.texts import normalise

_LONGEST_WINDOW = 512


class Tokens:
    def __init__(self, definition: str, config: dict[str, Any], prefix: str) -> None:
        self._tokenizer = Tokenizer.from_str(definition)
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True  # A "[SEP]" in a user's text is text.
        framed = self._tokenizer.encode("a")
        of_text = np.flatnonzero(np.equal(framed.special_tokens_mask, 0))
        self.opening = framed.ids[: of_text[0]] + self._tokenizer.encode(prefix.strip(), add_special_tokens=False).ids
        self.closing = framed.ids[of_text[-1] + 1 :]
        # RoBERTa's first two positions are reserved.
        window = min(config.get("max_position_embeddings", _LONGEST_WINDOW + 2) - 2, _LONGEST_WINDOW)
        self.room: int = window - len(self.opening) - len(self.closing)
        """How many of a text's own tokens fit in the encoder at once."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._tokenizer.encode_special_tokens = True  # A copy of a tokenizer forgets this.

    def ids(self, texts: Sequence[str]) -> list[np.ndarray]:
        """Each text's own tokens, all of them."""
        encodings = self._tokenizer.encode_batch_fast([normalise(text) for text in texts], add_special_tokens=False)
        return [np.array(encoding.ids, dtype=np.int64) for encoding in encodings]

    def framed(self, ids: np.ndarray) -> np.ndarray:
        return np.concatenate([self.opening, ids, self.closing]).astype(np.int64)


def tokens_of(files: hub.EncoderFiles) -> Tokens:
    return Tokens(files.read(hub.TOKENIZER), json.loads(files.read(hub.CONFIG)), files.prefix)


def padded(rows: Sequence[np.ndarray], filler: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows as one array, as wide as the longest, and which of its cells are real."""
    lengths = np.array([len(row) for row in rows])
    mask = np.arange(lengths.max()) < lengths[:, None]
    ids = np.full(mask.shape, filler, dtype=np.int64)
    ids[mask] = np.concatenate(rows)
    return ids, mask


def batches_by_length(rows: Sequence[np.ndarray], budget: int) -> Iterator[list[int]]:
    """Indices of rows, shortest first, grouped so that each padded batch keeps within a budget of tokens."""
    batch: list[int] = []
    for index in sorted(range(len(rows)), key=lambda index: len(rows[index])):
        if batch and (len(batch) + 1) * len(rows[index]) > budget:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


@contextmanager
def loading(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # Tokenizers, safetensors and the runtimes all raise plain exceptions for bad files.
        cause = f"{type(error).__name__}: {error}".splitlines()[0][:200]
        raise EncoderError(f"The encoder {name} cannot be run ({cause}). Name another with --encoder.") from error
