"""A machine's guesses at one question, as a source of features."""

from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np

from tutelage.features.blocks import Block
from tutelage.features.groups import Expectation, Group
from tutelage.questions import Answer, Question
from tutelage.texts import text_key

KeyedGuess = tuple[bytes, Answer | None, float | None]  # A text's key, any guess, and how sure its maker was.

_KEY = "S16"
_USUAL_WEIGHT = 0.05
_SURENESS = 0.8  # How much that counts, beside the guess.


class GuessSource:
    """A text's vector is its guess as `Question.encode` gives it, that times its sureness, and the sureness.

    Guesses are found by their text, in about 25 bytes each, so they go wherever a model is given texts.
    """

    def __init__(self, question: Question, guesser: str, guesses: Iterable[KeyedGuess]) -> None:
        self.question, self.name = question, f"guesses at {question.name!r} by {guesser!r}"
        keys, codes, confidences = bytearray(), [], []
        distinct: dict[str, tuple[int, Answer]] = {}
        for key, answer, confidence in guesses:
            if answer is not None:
                keys += key
                codes.append(distinct.setdefault(str(answer), (len(distinct), answer))[0])
                confidences.append(np.nan if confidence is None else confidence)
        self._keys, rows = np.unique(np.frombuffer(keys, dtype=_KEY), return_index=True)
        self._codes = np.array(codes, dtype=np.int32)[rows]
        self._sureness = _standard_ranks(np.array(confidences)[rows])
        self._targets = question.encode([answer for _, answer in distinct.values()]).astype(np.float32)
        shares = np.bincount(self._codes, minlength=len(distinct)) / max(len(self), 1)
        self.mean = (shares @ self._targets).astype(np.float32)
        self.length = float(np.sqrt(shares @ ((self._targets - self.mean) ** 2).sum(axis=1))) or 1.0

    @classmethod
    def of_texts(
        cls, question: Question, guesser: str, rows: Iterable[tuple[str, Answer | None, float | None]]
    ) -> Self:
        return cls(question, guesser, ((text_key(text), answer, confidence) for text, answer, confidence in rows))

    def __len__(self) -> int:
        return len(self._keys)

    def group(self, sample: Sequence[str], meaning: Block) -> Group:
        return Group(self.name, self, Expectation.fit(*self.vectors(sample), meaning), _USUAL_WEIGHT)

    def vectors(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        keys = np.array([text_key(text) for text in texts], dtype=_KEY)
        rows = np.minimum(np.searchsorted(self._keys, keys), len(self) - 1)
        found = self._keys[rows] == keys
        guesses = (self._targets[self._codes[rows]] - self.mean) * found[:, None] / np.float32(self.length)
        sureness = np.float32(_SURENESS) * (self._sureness[rows] * found)[:, None]
        return np.hstack([guesses, guesses * sureness, sureness]), found


def _standard_ranks(confidences: np.ndarray) -> np.ndarray:
    """With mean 0 and deviation 1, and 0 where there is none. Ranks, since language models say 0.99 for nearly all."""
    ranks, known = np.zeros(len(confidences), dtype=np.float32), ~np.isnan(confidences)
    values, where, counts = np.unique(confidences[known], return_inverse=True, return_counts=True)
    if len(values) > 1:
        middles = (counts.cumsum() - counts / 2)[where]
        ranks[known] = np.clip((middles - middles.mean()) / middles.std(), -3, 3)
    return ranks
