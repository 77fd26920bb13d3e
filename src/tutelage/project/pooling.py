"""A project's texts as a pool, however many they are: none is read until it is needed."""

from collections.abc import Iterable, Sequence

import numpy as np

from tutelage.data.examples import Examples
from tutelage.features.pool import HUGE, Pool, shuffled
from tutelage.questions import Question
from tutelage.store import Store
from tutelage.store.entries import Entry
from tutelage.store.positions import position_of
from tutelage.store.texts import StoredTexts

CORE = 20_000
"""The start of a pool's shuffled order. It is all that models see of the unanswered texts, and is encoded exactly."""


class _StoredPool(Pool):
    texts: StoredTexts

    def take(self, positions: Sequence[int] | np.ndarray) -> list[str]:
        """By the page, where a list would be read text by text."""
        return self.texts.take(positions)


def stored_pool(store: Store) -> Pool:
    texts = StoredTexts(store)
    order = shuffled(len(texts))
    huge = np.isin(order, texts.longer_than(HUGE, order[:CORE]))
    return _StoredPool(texts, np.concatenate([order[~huge], order[huge]]))


def stored_examples(store: Store, questions: Sequence[Question], standing: Iterable[Entry]) -> Examples:
    """All texts; of a large project, the core and those with an answer."""
    column = store.corpus.sources()[0].text_column
    given, pool = {(position_of(entry.text_id), entry.question): entry.value for entry in standing}, stored_pool(store)
    positions = list(range(len(pool.texts)))
    if large := len(positions) > CORE:
        positions = list(dict.fromkeys([*pool.order[:CORE].tolist(), *sorted(position for position, _ in given)]))
    answers = {
        question.name: [question.current(given.get((position, question.name))) for position in positions]
        for question in questions
    }
    return Examples(pool.take(positions), list(questions), answers, column, shuffled=large)
