"""A model that uses the features in its cache and adds none. A million texts' worth would take gigabytes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tutelage.features.embeddings import Embeddings, PassingEmbeddings
from tutelage.features.encoders.encoder import Encoder
from tutelage.features.pool import Featuriser
from tutelage.features.sketches import Sketches
from tutelage.models.fast.predictor import FastPredictor
from tutelage.models.model import Predictor
from tutelage.models.slow.blend import BlendPredictor
from tutelage.models.slow.reading import Reading
from tutelage.texts import text_key


class _Borrowed(PassingEmbeddings):
    def __init__(self, source: Embeddings) -> None:
        super().__init__(source._encoder)
        self._cache = source._cache
        self._sketches = Sketches(source._cache.path.parent, source.info) if type(source._encoder) is Encoder else None

    def vectors(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        vectors, found = self._cache.get(keys := [text_key(text) for text in texts])
        if self._sketches:
            self._sketches.fill(keys, vectors, found)
        if not found.all():
            vectors[~found], found[~found] = super().vectors([texts[at] for at in np.flatnonzero(~found).tolist()])
        return vectors, found


def storing_nothing(predictor: Predictor) -> Predictor:
    if isinstance(predictor, FastPredictor):
        return _fast(predictor)
    if not isinstance(predictor, BlendPredictor):
        return predictor
    members = {
        name: replace(own, source=_Borrowed(own.source)) if isinstance(own, Reading) else own
        for name, own in predictor.slow.members.items()
    }
    return BlendPredictor(_fast(predictor.fast), replace(predictor.slow, members=members))


def _fast(fast: FastPredictor) -> FastPredictor:
    if not isinstance(source := fast.featuriser.source, Embeddings):
        return fast
    return replace(fast, featuriser=Featuriser(fast.featuriser.space, _Borrowed(source)))
