"""A project's texts as a pool, however many they are: none is read until it is needed."""

import time
from collections.abc import Iterable, Sequence

import numpy as np

from tutelage.data.examples import Examples
from tutelage.features.guesses import GuessSource
from tutelage.features.pool import HUGE, Pool, shuffled
from tutelage.questions import Question
from tutelage.store import Store
from tutelage.store.entries import Entry
from tutelage.store.positions import position_of
from tutelage.store.texts import StoredTexts

CORE = 20_000
"""The start of a pool's shuffled order. It is all that models see of the unanswered texts, and is encoded exactly."""
_REST_SECONDS = 30


class StoredPool(Pool):
    texts: StoredTexts

    def __init__(self, store: Store) -> None:
        texts = StoredTexts(store)
        order = shuffled(len(texts))
        huge = np.isin(order, texts.longer_than(HUGE, order[:CORE]))
        super().__init__(texts, np.concatenate([order[~huge], order[huge]]))
        self._store, self._revision, self._next_read = store, "", 0.0

    @property
    def has_latest_guesses(self) -> bool:
        return self._revision == self._store.guesses.revision()

    @property
    def guesses_are_due(self) -> bool:
        """While a language model is being asked they change all the time, and each reading makes a new model."""
        return time.monotonic() > self._next_read and not self.has_latest_guesses

    def read_guesses(self) -> None:
        if not self.has_latest_guesses:
            began, self._revision = time.monotonic(), self._store.guesses.revision()
            self.use_guesses(stored_guesses(self._store))
            self._next_read = began + max(_REST_SECONDS, 20 * (time.monotonic() - began))

    def take(self, positions: Sequence[int] | np.ndarray) -> list[str]:
        """By the page, where a list would be read text by text."""
        return self.texts.take(positions)


def stored_pool(store: Store) -> StoredPool:
    """With the project's guesses."""
    pool = StoredPool(store)
    pool.read_guesses()
    return pool


def stored_guesses(store: Store) -> list[GuessSource]:
    sources = []
    for guesser in store.guesses.guessers():
        question, guesses = guesser.stored.question, store.guesses.of(guesser)
        current = ((key, question.current(guess.answer), guess.confidence) for key, guess in guesses)
        sources.append(GuessSource(question, guesser.name, current))
    return [source for source in sources if len(source)]


def stored_examples(store: Store, questions: Sequence[Question], standing: Iterable[Entry]) -> Examples:
    """All texts; of a large project, the core and those with an answer."""
    column = store.corpus.sources()[0].text_column
    given, pool = {(position_of(entry.text_id), entry.question): entry.value for entry in standing}, StoredPool(store)
    positions = list(range(len(pool.texts)))
    if large := len(positions) > CORE:
        positions = list(dict.fromkeys([*pool.order[:CORE].tolist(), *sorted(position for position, _ in given)]))
    answers = {
        question.name: [question.current(given.get((position, question.name))) for position in positions]
        for question in questions
    }
    return Examples(pool.take(positions), list(questions), answers, column, shuffled=large)
