"""What texts are compared by when they are grouped."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse

from tutelage.discovery.phrases import content_words
from tutelage.features import ngrams
from tutelage.features.blocks import unit
from tutelage.features.groups import Moments, fit_moments
from tutelage.features.pool import REFERENCE_SIZE, Pool
from tutelage.features.vectors import VectorSource

Vectoriser = Callable[[Sequence[str]], np.ndarray]  # A row per text, which is zero if the text is not encoded yet.

_MOMENTS_SAMPLE = 200  # As few as the page has encoded when it shows the first groups.
_TOPICS = 100


def vectoriser(source: VectorSource | None, pool: Pool) -> Vectoriser:
    """The encoder's last layer: the others sort texts by length and style. With no encoder, the main axes of words."""
    if source:
        layers = source.info.layers
        last = Moments(slice(0, layers), *fit_moments(source, pool.sample(_MOMENTS_SAMPLE), layers)).of_last_layer()
        return lambda texts: last.scale(*source.vectors(texts))
    from sklearn.utils.extmath import randomized_svd

    counts = _word_counts(pool.sample(REFERENCE_SIZE))
    used, rarity = _shared(counts), ngrams.inverse_frequencies(counts)
    if not len(used):
        return lambda texts: np.zeros((len(texts), 1), dtype=np.float32)
    axes = randomized_svd(unit(ngrams.tf_idf(counts, rarity)[:, used]), _TOPICS, random_state=0)[2].T
    return lambda texts: unit(ngrams.tf_idf(_word_counts(texts), rarity)[:, used] @ axes)


def shared_words(texts: Sequence[str]) -> sparse.csr_array:
    """A row of unit length per text, of the words that it has in common with another of these."""
    counts = _word_counts(texts)
    return unit(ngrams.tf_idf(counts, ngrams.inverse_frequencies(counts))[:, _shared(counts)])


def _word_counts(texts: Sequence[str]) -> sparse.csr_array:
    return ngrams.word_counts([" ".join(content_words(text)) for text in texts])


def _shared(counts: sparse.csr_array) -> np.ndarray:
    return np.flatnonzero(np.bincount(counts.indices) > 1)
