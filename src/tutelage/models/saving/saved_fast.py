"""The fast model's part of a saved model."""

from dataclasses import asdict
from typing import Any

import numpy as np

from tutelage.features.encoders.encoder import Encoder
from tutelage.features.ngrams import BUCKETS
from tutelage.features.pool import Featuriser
from tutelage.features.space import CHARACTERS, WORDS, FeatureSpace
from tutelage.models.calibration import Calibration
from tutelage.models.fast.head import Head
from tutelage.models.fast.predictor import FastPredictor
from tutelage.models.fast.ridge import LinearMap
from tutelage.models.saving.saved_encoders import Encoders
from tutelage.models.score import Score
from tutelage.questions import from_json


def describe(predictor: FastPredictor) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    space, source = predictor.featuriser.space, predictor.featuriser.source
    arrays: dict[str, np.ndarray] = {}
    for group, rarity in space.rarity.items():
        seen = np.flatnonzero(rarity < rarity.max())  # Most n-gram buckets are never seen, and so are the rarest.
        arrays |= {f"rarest/{group}": rarity.max(keepdims=True), f"seen/{group}": seen, f"rarity/{group}": rarity[seen]}
    if space.mean is not None and space.deviation is not None:
        arrays |= {"mean": space.mean, "deviation": space.deviation}
    for index, head in enumerate(predictor.heads):
        arrays[f"intercept/{index}"] = head.scores.intercept
        for group, coefficients in head.scores.coefficients.items():
            used = np.flatnonzero(coefficients.any(axis=1))
            arrays |= {f"rows/{index}/{group}": used, f"coefficients/{index}/{group}": coefficients[used]}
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
    rarity = {group: np.repeat(arrays[f"rarest/{group}"], BUCKETS) for group in (WORDS, CHARACTERS)}
    for group, values in rarity.items():
        values[arrays[f"seen/{group}"]] = arrays[f"rarity/{group}"]
    space, source = FeatureSpace(rarity), None
    if encoder := description["encoder"]:
        space = FeatureSpace(rarity, arrays["mean"], arrays["deviation"])
        source = encoders.embeddings(Encoder, encoder)
    return FastPredictor(Featuriser(space, source), heads)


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
