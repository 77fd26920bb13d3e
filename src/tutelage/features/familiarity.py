"""Which texts are unlike some known ones. A model's confidence cannot say: it only compares its own labels.

Each known text is measured against all the others, just as a new one will be. That shows what is usual.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from tutelage.features import ngrams
from tutelage.features.blocks import unit
from tutelage.features.groups import CHARACTERS, NGRAMS
from tutelage.features.vectors import VectorSource

FEWEST_TEXTS = 50  # Fewer cannot show that only 5% of like texts pass a limit.
MOST_TEXTS = 10_000
_USUAL_SHARE, _MOST_SHARE, _DOUBT = 0.03, 0.05, 0.1  # Like texts that are unfamiliar; the chance of more than the most.
_WORTH_A_WARNING = 0.07  # Of some texts.
_STEP = 512

# Hardly any like text is far off in style, yet it says little about a new subject. So it counts only in its far tail.
_STYLE_SLOPE, _STYLE_HANDICAP = 2.0, 2.0

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Familiarity:
    """With an encoder, a text has two distances. Without one, it has one: how rare its runs of characters are.

    That of *subject* is to the two nearest known texts, in the last layer. That of *style* is Mahalanobis', from the
    mean of the known texts, in the sum of all layers.
    """

    arrays: Arrays  # What it keeps of the known texts.
    source: VectorSource | None

    @classmethod
    def fit(cls, sample: Sequence[str], source: VectorSource | None, others: Sequence[str] = ()) -> Self | None:
        """`sample` is a fair one, and `others` are more known texts. All must differ. None if there are too few."""
        if len(sample) < FEWEST_TEXTS:
            return None
        texts = [*sample, *others][:MOST_TEXTS]
        if source:
            subjects, styles, found = _vectors(source, texts)
            if (sampled := int(found[: len(sample)].sum())) < FEWEST_TEXTS:
                return None
            arrays, distances = _fit_vectors(subjects[found], styles[found], sampled)
        else:
            counts = NGRAMS[CHARACTERS].vectors(texts)[0]
            arrays = {"frequencies": np.bincount(counts.indices, minlength=ngrams.BUCKETS).astype(np.uint16)}
            distances = _rarity(arrays["frequencies"] - 1.0, texts[: len(sample)])
        middle, high = np.quantile(distances, [0.5, 0.95], axis=0)
        slopes, offsets = np.array([[1, _STYLE_SLOPE], [0, -_STYLE_HANDICAP]])[:, : len(middle)]
        slopes = slopes / (high - middle + 1e-6)
        offsets = offsets - slopes * middle
        limit = max(_limit((distances * slopes + offsets).max(axis=1)), 1e-6)
        return cls(arrays | {"slopes": slopes / limit, "offsets": offsets / limit}, source)

    @classmethod
    def restore(cls, arrays: Arrays, source: VectorSource | None) -> Self:
        width = source.info.layer_width if source else 0
        needed = {"subjects": width, "mean": width, "whitening": width} if source else {"frequencies": ngrams.BUCKETS}
        needed |= dict.fromkeys(("slopes", "offsets"), 2 if source else 1)
        if any(arrays[name].shape[-1] != size for name, size in needed.items()):
            raise ValueError("what it keeps of its training texts does not fit its encoder")
        return cls(arrays, source)

    def unfamiliarity(self, texts: Sequence[str]) -> np.ndarray:
        """About 0 for a usual text, and above 1 for an unfamiliar one. It is NaN where the source has no vector."""
        if not len(texts):
            return np.zeros(0)
        if self.source:
            subjects, styles, found = _vectors(self.source, texts)
            style = _squared_lengths(styles - self.arrays["mean"], self.arrays["whitening"])
            distances = np.column_stack([_to_nearest(subjects, self._subjects), np.log(style + 1e-12)])
            distances[~found] = np.nan
        else:
            distances = _rarity(self.arrays["frequencies"], texts)
        return (distances * self.arrays["slopes"] + self.arrays["offsets"]).max(axis=1)

    def unfamiliar(self, texts: Sequence[str]) -> np.ndarray:
        return self.unfamiliarity(texts) > 1

    @cached_property
    def _subjects(self) -> np.ndarray:
        return self.arrays["subjects"].astype(np.float32)


def too_many(unfamiliar: int, texts: int) -> bool:
    """Whether so many unfamiliar texts are more than chance, and enough to matter."""
    return unfamiliar > _WORTH_A_WARNING * texts and bool(special.bdtrc(unfamiliar - 1, texts, _USUAL_SHARE) < 0.05)


def warning(unfamiliar: int, texts: int) -> str | None:
    if not too_many(unfamiliar, texts):
        return None
    which = f"{unfamiliar:,} of {texts:,} texts ({unfamiliar / texts:.0%}, where about {_USUAL_SHARE:.0%} is usual)"
    which = "The text is" if texts == 1 else f"{which} {'is' if unfamiliar == 1 else 'are'}"
    return f"{which} unlike the training texts. The model may be wrong on such texts, however confident it is."


def _vectors(source: VectorSource, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Those of subject and of style, and which were to be had."""
    parts = []
    for start in range(0, len(texts), _STEP):
        vectors, found = source.vectors(texts[start : start + _STEP])
        layers = vectors.reshape(len(vectors), source.info.layers, -1).astype(np.float32)
        parts.append((unit(layers[:, -1]), unit(layers.sum(axis=1)), found))
    subjects, styles, found = map(np.concatenate, zip(*parts, strict=True))
    return subjects, styles, found


def _fit_vectors(subjects: np.ndarray, styles: np.ndarray, sampled: int) -> tuple[Arrays, np.ndarray]:
    """What is kept, and the distances of the first so many texts from the others."""
    kept, count, mean = subjects.astype(np.float16), len(styles), styles.mean(axis=0)
    centred = (styles - mean).astype(float)
    spreads, axes = np.linalg.eigh(centred.T @ centred)
    shrunk = spreads + spreads.mean() * (0.05 + 50 / count) + 1e-9  # Few texts show few of the directions.
    whitening = (axes / np.sqrt(shrunk)).astype(np.float32)
    # Sherman and Morrison's formula takes a text out of the mean and the spread.
    within, growth = _squared_lengths(centred[:sampled], whitening), count / (count - 1)
    style = np.log(growth**2 * within / (1 - growth * within) + 1e-12)
    subject = _to_nearest(subjects[:sampled], kept.astype(np.float32), among_them=True)
    return {"subjects": kept, "mean": mean, "whitening": whitening}, np.column_stack([subject, style])


def _squared_lengths(centred: np.ndarray, whitening: np.ndarray) -> np.ndarray:
    return ((centred @ whitening) ** 2).sum(axis=1)


def _to_nearest(subjects: np.ndarray, known: np.ndarray, *, among_them: bool = False) -> np.ndarray:
    """One less the mean cosine with the two nearest. `among_them` says that these texts are the first known ones."""
    distances = np.ones(len(subjects))
    for start in range(0, len(subjects), _STEP):
        cosines = subjects[start : start + _STEP] @ known.T
        rows = np.arange(len(cosines))
        if among_them:
            cosines[rows, start + rows] = -np.inf
        for _ in range(2):
            nearest = cosines.argmax(axis=1)
            distances[start + rows] -= cosines[rows, nearest] / 2
            cosines[rows, nearest] = -np.inf
    return distances


def _rarity(frequencies: np.ndarray, texts: Sequence[str]) -> np.ndarray:
    """The mean over a text's runs of characters, given how many known texts have each."""
    counts = NGRAMS[CHARACTERS].vectors(texts)[0]
    counts.data = -np.log(frequencies[counts.indices] + 0.1)
    return (counts.sum(axis=1) / np.maximum(np.diff(counts.indptr), 1))[:, None]


def _limit(scores: np.ndarray) -> float:
    """The score that about the usual share of like texts pass. From few texts it is higher, to be safe."""
    count = len(scores)
    safe = int((special.bdtr(np.arange(count), count, _MOST_SHARE) <= _DOUBT).sum())
    return float(np.sort(scores)[-min(safe, int(_USUAL_SHARE * (count + 1)))])
