"""BERTopic's groups for texts and their vectors. `groups.py` runs this in an environment of its own."""

import argparse
import json

import numpy as np
from bertopic import BERTopic
from bertopic.dimensionality import BaseDimensionalityReduction
from sklearn.cluster import KMeans
from umap import UMAP

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("file")
parser.add_argument("--groups", type=int)
arguments = parser.parse_args()
with np.load(arguments.file) as stored:
    texts, vectors = stored["texts"].tolist(), stored["vectors"]

# BERTopic's own settings for UMAP, with a seed. It runs once for all the variants.
reduced = UMAP(n_neighbors=15, n_components=5, min_dist=0.0, metric="cosine", random_state=0).fit_transform(vectors)


class Reduced(BaseDimensionalityReduction):
    def transform(self, _: np.ndarray) -> np.ndarray:
        return reduced


def groups(**settings: object) -> list[int]:
    return BERTopic(umap_model=Reduced(), **settings).fit_transform(texts, vectors)[0]


found = {
    "defaults": groups(),
    "nr_topics": groups(nr_topics=arguments.groups + 1),  # The texts in no group count as a topic.
    "k-means": groups(hdbscan_model=KMeans(arguments.groups, n_init=3, random_state=0)),
}
print(json.dumps({title: list(map(int, numbers)) for title, numbers in found.items()}))
