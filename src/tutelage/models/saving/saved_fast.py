"""The fast model's part of a saved model."""

from dataclasses import asdict
from typing import Any

import numpy as np

from tutelage.features.encoders.encoder import Encoder
from tutelage.features.groups import NGRAMS, Rarity, dense_groups, encoder_layout, joined_moments, ngram_groups
from tutelage.features.ngrams import BUCKETS
from tutelage.features.space import FeatureSpace
from tutelage.models.calibration import Calibration
from tutelage.models.fast.head import Head
from tutelage.models.fast.predictor import FastPredictor
from tutelage.models.fast.ridge import LinearMap
from tutelage.models.saving.saved_encoders import Encoders
from tutelage.models.score import Score
from tutelage.questions import from_json


def describe(predictor: FastPredictor) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    space = predictor.space
    (source,) = space.sources or [None]  # The format has room for one encoder.
    arrays = joined_moments(space.dense) if source else {}
    for group in space.groups:
        if isinstance(group.statistics, Rarity):
            name, rarity = group.name, group.statistics.weights
            seen = np.flatnonzero(rarity < rarity.max())  # Most n-gram buckets are never seen, and so are the rarest.
            arrays |= {
                f"rarest/{name}": rarity.max(keepdims=True),
                f"seen/{name}": seen,
                f"rarity/{name}": rarity[seen],
            }
    for index, head in enumerate(predictor.heads):
        arrays[f"intercept/{index}"] = head.scores.intercept
        for name, coefficients in head.scores.coefficients.items():
            used = np.flatnonzero(coefficients.any(axis=1))
            arrays |= {f"rows/{index}/{name}": used, f"coefficients/{index}/{name}": coefficients[used]}
    description = {
        "model": "fast",
        "encoder": asdict(source.info) if source else None,
        "heads": [
            {
                "name": head.question.name,
                "question": head.question.to_json(),
                "answers": head.answers,
                "score": head.score and asdict(head.score),
                "calibration": asdict(head.calibration),
                "groups": {group: len(values) for group, values in head.scores.coefficients.items()},
            }
            for head in predictor.heads
        ],
    }
    return description, arrays


def restore(description: dict[str, Any], arrays: dict[str, np.ndarray], encoders: Encoders) -> FastPredictor:
    heads = [_head(index, stored, arrays) for index, stored in enumerate(description["heads"])]
    rarity = {group: np.repeat(arrays[f"rarest/{group}"], BUCKETS) for group in NGRAMS}
    for group, values in rarity.items():
        values[arrays[f"seen/{group}"]] = arrays[f"rarity/{group}"]
    groups = ngram_groups(rarity)
    if encoder := description["encoder"]:
        source, mean = encoders.embeddings(Encoder, encoder), arrays["mean"]
        groups += dense_groups(source, encoder_layout(len(mean)), mean, arrays["deviation"])
    return FastPredictor(FeatureSpace(groups), heads)


def _head(index: int, stored: dict[str, Any], arrays: dict[str, np.ndarray]) -> Head:
    intercept = arrays[f"intercept/{index}"]
    coefficients = {}
    for group, size in stored["groups"].items():
        coefficients[group] = np.zeros((size, len(intercept)), dtype=np.float32)
        coefficients[group][arrays[f"rows/{index}/{group}"]] = arrays[f"coefficients/{index}/{group}"]
    question = from_json(stored["name"], stored["question"])
    if question.encode([]).shape[1] != len(intercept):
        raise ValueError("its labels do not match its arrays")
    return Head(
        question,
        LinearMap(coefficients, intercept),
        Calibration(**stored["calibration"]),
        stored["answers"],
        Score.stored(stored),
    )
