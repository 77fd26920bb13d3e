"""Distances between embeddings, dense or sparse."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from tutelage.features.blocks import Block, inner, squared_lengths


def products(block: Block, row: int) -> np.ndarray:
    """Every row's inner product with one of them."""
    return block @ (block[[row]].toarray()[0] if sparse.issparse(block) else block[row])


def distances(left: Block, right: Block) -> np.ndarray:
    squares = squared_lengths(left)[:, None] + squared_lengths(right) - 2 * inner(left, right)
    return np.sqrt(np.maximum(squares, 0))


def distances_to_row(block: Block) -> Callable[[int], np.ndarray]:
    squares = squared_lengths(block)
    return lambda row: np.sqrt(np.maximum(squares + squares[row] - 2 * products(block, row), 0))


def highest(values: np.ndarray, count: int) -> np.ndarray:
    """The columns of each row's highest values, in no order."""
    count = min(count, values.shape[1])
    return np.argpartition(values, -count, axis=1)[:, -count:]


def farthest_first(
    nearest: np.ndarray, distance_to: Callable[[int], np.ndarray], count: int, rng: np.random.Generator
) -> list[int]:
    """Again and again, the row that is farthest from what is known or picked. `nearest` is that distance at first."""
    rows: list[int] = []
    for _ in range(count):
        rows.append(int(rng.choice(np.flatnonzero(nearest == nearest.max()))))
        nearest = np.minimum(nearest, distance_to(rows[-1]))
        nearest[rows[-1]] = -1
    return rows


def spread_out(
    first: int, squared_distance_to: Callable[[int], np.ndarray], count: int, rng: np.random.Generator
) -> list[int]:
    """k-means++ seeding: each further row is drawn in proportion to its squared distance from the nearest so far."""
    rows, nearest = [first], np.array(np.inf)
    while len(rows) < count:
        nearest = np.minimum(nearest, np.maximum(squared_distance_to(rows[-1]), 0))
        weights = nearest.astype(float) + 1e-30  # Where only copies are left, any of them.
        weights[rows] = 0
        rows.append(int(rng.choice(len(weights), p=weights / weights.sum())))
    return rows
