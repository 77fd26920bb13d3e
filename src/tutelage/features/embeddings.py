"""Former names."""

from typing import Any

from tutelage.features.vectors import VectorSource, open_vectors

Embeddings, open_embeddings = VectorSource, open_vectors


def CachedVectors(folder: Any, info: Any) -> VectorSource:
    return VectorSource(info, folder)


def PassingEmbeddings(encoder: Any) -> VectorSource:
    return VectorSource(encoder, may_store=False)
