"""The few texts that are scored for each question, so that the cost of an answer does not grow with the pool."""

import numpy as np

from tutelage.features.pool import Pool
from tutelage.features.space import Features

_KEPT = 300
_FRESH_PER_ANSWER = 128
_FIRST_LOOK = 1500
_MOST_FRESH = 4000
ALL_IN_SIGHT = 1000  # As many new answers as make the shortlist look as far as it ever does.


class Shortlist:
    """The last high scorers, plus the next stretch of a shuffled tour of the pool."""

    def __init__(self, pool: Pool, rng: np.random.Generator) -> None:
        self._pool = pool
        self._tour, self._at = rng.permutation(pool.order), 0
        self._kept: tuple[np.ndarray, Features] | None = None

    def draw(self, eligible: np.ndarray, new_answers: int, at_least: int) -> tuple[np.ndarray, Features]:
        """Positions and their features. The stretch grows with the answers since the last draw."""
        fresh = _FIRST_LOOK if self._kept is None else min(_FRESH_PER_ANSWER * max(1, new_answers), _MOST_FRESH)
        positions, features = self._kept or (self._tour[:0], self._pool.features([]))
        still = eligible[positions]
        eligible = eligible.copy()
        eligible[positions] = False
        new = self._walk(eligible, max(fresh, at_least - int(still.sum())))
        positions = np.concatenate([positions[still], new])
        if self._pool.held:  # Stacking would copy them a second time.
            return positions, self._pool.features(positions)
        return positions, features[still] + self._pool.features(new)

    def _walk(self, eligible: np.ndarray, count: int) -> np.ndarray:
        """The tour's next so many eligible texts. It looks no further ahead than it must."""
        ahead = count
        while True:
            ahead = min(4 * ahead, len(self._tour))
            stretch = self._tour.take(np.arange(self._at, self._at + ahead), mode="wrap")
            stops = np.flatnonzero(eligible[stretch])[:count]
            if len(stops) == count or ahead == len(self._tour):
                self._at = (self._at + int(stops[-1]) + 1) % len(self._tour) if len(stops) else self._at
                return stretch[stops]

    def keep(self, positions: np.ndarray, features: Features, scores: np.ndarray) -> None:
        best = np.argsort(-scores, kind="stable")[:_KEPT]
        self._kept = positions[best], features[best]

    def features(self, positions: np.ndarray) -> Features:
        """Without computing them again, if all these texts were kept."""
        rows = {position: row for row, position in enumerate(self._kept[0].tolist())} if self._kept else {}
        if self._kept and rows.keys() >= set(positions.tolist()):
            return self._kept[1][np.array([rows[position] for position in positions.tolist()])]
        return self._pool.features(positions)

    def forget(self) -> None:
        self._kept = None
