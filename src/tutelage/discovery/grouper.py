"""Divide a pool's texts into groups, and place further texts in those."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from tutelage.discovery.clustering import cluster
from tutelage.discovery.group import MOST_GROUPED, TYPICAL, Group
from tutelage.discovery.phrases import PhraseFinder
from tutelage.discovery.vectors import shared_words, vectoriser
from tutelage.errors import InputError
from tutelage.features.blocks import unit
from tutelage.features.pool import REFERENCE_SIZE, Pool
from tutelage.features.vectors import VectorSource

_STEP = 2000
_READ_FOR_PHRASES = 300  # Texts of a group.


class Grouper:
    def __init__(self, pool: Pool, source: VectorSource | None) -> None:
        self.pool, self.source = pool, source
        self._vectorise = vectoriser(source, pool)
        self._held: dict[int, np.ndarray] = {}

    def divide(self, positions: Sequence[int], count: int) -> list[Group]:
        """The largest first. There are fewer than `count` only if the texts do not differ enough."""
        members = np.sort(positions)  # So that the result depends on the texts alone, and not on earlier groups.
        if not (vectors := self._vectors(members.tolist())).any(axis=1).all() and self.source:
            raise InputError("Some of these texts are still being encoded. Try again in a moment.")
        numbers = cluster(vectors, shared_words(self.pool.take(members)), count)
        parts = sorted((members[numbers == number].tolist() for number in np.unique(numbers)), key=len, reverse=True)
        return [self.described(part) for part in parts]

    def described(self, members: list[int]) -> Group:
        members = self._by_typicality(members)
        read = members[:: -(-len(members) // _READ_FOR_PHRASES)]
        return Group(members, self._phrase_finder.telling(self.pool.take(read)))

    def completed(self, groups: Sequence[Group], ready: Sequence[int]) -> list[Group]:
        """Those of these texts that are in no group join the nearest. Texts that have left the sample go."""
        sample = set(self.pool.order[:MOST_GROUPED].tolist())
        groups = [
            replace(group, members=[at for rank, at in enumerate(group.members) if at in sample or rank < TYPICAL])
            for group in groups
        ]
        placed = {position for group in groups for position in group.members}
        if not groups or not (new := [position for position in ready if position not in placed]):
            return groups
        nearest, completed = self._nearest(groups, self._vectors(new)), []
        for number, group in enumerate(groups):
            # The typical texts stay, since someone may be reading them.
            rest = group.members[TYPICAL:] + np.array(new)[nearest == number].tolist()
            completed.append(replace(group, members=group.members[:TYPICAL] + self._by_typicality(rest)))
        return completed

    def place(self, groups: Sequence[Group], positions: Sequence[int]) -> list[int]:
        """For each text, the number of the nearest group."""
        return list(self._nearest(groups, self._vectorise(self.pool.take(positions))).tolist())

    def _nearest(self, groups: Sequence[Group], vectors: np.ndarray) -> np.ndarray:
        held = [self._vectors(group.members) for group in groups]
        mean = np.concatenate(held).mean(axis=0)
        centres = unit(np.array([members.mean(axis=0) for members in held]) - mean)
        return np.argmax((vectors - mean) @ centres.T, axis=1)

    def _by_typicality(self, members: list[int]) -> list[int]:
        if not members:
            return []
        vectors = unit(self._vectors(members) - self._mean)
        return [members[row] for row in np.argsort(-vectors @ vectors.mean(axis=0), kind="stable")]

    def _vectors(self, positions: Sequence[int]) -> np.ndarray:
        """Zero for a text that is not encoded yet."""
        missing, fresh = [position for position in positions if position not in self._held], dict[int, np.ndarray]()
        for start in range(0, len(missing), _STEP):
            step = missing[start : start + _STEP]
            fresh.update(zip(step, self._vectorise(self.pool.take(step)), strict=True))
        self._held.update((position, vector) for position, vector in fresh.items() if vector.any())
        return np.array([fresh[at] if at in fresh else self._held[at] for at in positions])

    @cached_property
    def _mean(self) -> np.ndarray:
        return self._vectors(self.pool.order[:200].tolist()).mean(axis=0)

    @cached_property
    def _phrase_finder(self) -> PhraseFinder:
        return PhraseFinder(self.pool.sample(REFERENCE_SIZE))
