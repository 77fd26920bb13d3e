"""k-means, after each text has been drawn towards its nearest neighbours.

That turns a chain of close texts into one tight cluster, which k-means alone would cut up or join to another.
"""

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from tutelage.features.blocks import unit

_NEIGHBOURS = 8
_WORDS_WEIGHT = 0.2  # Of shared words, beside the vectors' cosine.
_DIMENSIONS = 100
_ROUNDS, _TEXTS_PER_ROUND = (1, 10), 4  # Small groups would be washed away by many rounds.
_STARTS = 3
_ROWS_AT_ONCE = 500


def cluster(vectors: np.ndarray, words: sparse.csr_array, count: int) -> np.ndarray:
    """A number below `count` for each row. Equal rows get equal numbers, so some numbers may go unused."""
    from sklearn.cluster import KMeans  # It takes a second, which the page's first question should not wait for.

    seen: dict[bytes, int] = {}
    originals = [seen.setdefault(vector.tobytes(), row) for row, vector in enumerate(vectors)]
    firsts, copies = np.unique(originals, return_inverse=True)
    if count == 1 or len(firsts) <= count:
        return copies % count
    vectors, size = unit(vectors[firsts] - vectors.mean(axis=0)), len(firsts)
    links = _neighbours(vectors, words[firsts], int(np.clip(size // count // 2, 1, _NEIGHBOURS)))
    points = start = unit(vectors @ np.linalg.eigh(vectors.T @ vectors)[1][:, -_DIMENSIONS:])
    for _ in range(np.clip(size // count // _TEXTS_PER_ROUND, *_ROUNDS)):
        points = unit(links @ points)
    points += np.float32(0.01) * start  # Texts with the same neighbours must not become one point.
    with threadpool_limits(1, "openmp"):  # Threads would add up in varying order.
        return np.asarray(KMeans(count, n_init=_STARTS, random_state=0).fit_predict(points))[copies]


def _neighbours(vectors: np.ndarray, words: sparse.csr_array, count: int) -> sparse.csr_array:
    """Links each row with itself and its nearest, in both directions."""
    size, by_word, nearest = len(vectors), words.T.tocsr(), []
    for start in range(0, size, _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        likeness = vectors[rows] @ vectors.T + np.float32(_WORDS_WEIGHT) * (words[rows] @ by_word).toarray()
        nearest.append(np.argpartition(likeness, -count - 1, axis=1)[:, -count - 1 :].copy())
    ends = np.repeat(np.arange(size), count + 1), np.concatenate(nearest).ravel()
    links = sparse.csr_array((np.ones(len(ends[0]), np.float32), ends), (size, size))
    return links + links.T
