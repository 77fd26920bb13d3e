"""What the gated blend answers for texts that judge it, such that none has helped to make what it is judged by.

A held-out text gets the members, weights and gate that the other folds choose. A text that was answered after the
training gets the model's own. None of this needs the members themselves.
"""

from dataclasses import asdict
from typing import Any

import numpy as np

from tutelage.models.slow.blend import SlowModel
from tutelage.models.slow.gate import margins
from tutelage.models.slow.judging import HeldOut
from tutelage.models.slow.mixing import FOLDS, Mix
from tutelage.questions import Question
from tutelage.texts import text_key

Folds = dict[str, Any]
"""For one question, as it is saved: each fold's `mixes`, and by text its fold and its members' part of the scores."""


def short_key(text: str) -> str:
    return text_key(text).hex()[:12]


def cross_fit(held_out: HeldOut, texts: list[str]) -> Folds:
    fold_of = np.arange(len(texts)) % FOLDS
    mixes = [held_out.without(fold_of == fold).mix if len(texts) > 2 else None for fold in range(FOLDS)]
    parts = [mix.members_part(held_out.scores) if mix else np.zeros((len(texts), 0)) for mix in mixes]
    return {
        "mixes": [mix and asdict(mix) for mix in mixes],
        "texts": {
            short_key(text): [fold, *parts[fold][row].round(5).tolist()]
            for row, (text, fold) in enumerate(zip(texts, fold_of.tolist(), strict=True))
        },
    }


def fair_outputs(
    slow: SlowModel, name: str, question: Question, texts: list[str], scores: np.ndarray, outputs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """From the fast model's left-out `scores` and `outputs`, the blend's outputs, and which of them are known.

    A doubtful text keeps the fast model's if the members have learnt it or have not scored it yet. `name` is the
    question's in `slow`.
    """
    folds, answered = slow.history["folds"][name], set(slow.history["answered"])
    parts, known = np.zeros_like(scores, dtype=float), np.zeros(len(texts), dtype=bool)
    if name in slow.mixes:
        cached, known = slow.cached_parts(texts)
        parts = cached[name]
    fold_of = np.full(len(texts), FOLDS)
    for row, key in enumerate(map(short_key, texts)):
        if key in folds["texts"]:
            fold_of[row], *part = folds["texts"][key]
            parts[row], known[row] = part or 0, True
        elif key in answered:
            known[row] = False
    outputs, doubtful = outputs.copy(), np.zeros(len(texts), dtype=bool)
    fast_margins = margins(question, outputs)
    for fold, mix in enumerate([*(mix and Mix.restore(mix) for mix in folds["mixes"]), slow.mixes.get(name)]):
        if mix:
            doubtful |= (rows := (fold_of == fold) & (fast_margins <= slow.widest_margin(mix, None)))
            outputs[rows & known] = mix.outputs(question, scores[rows & known], parts[rows & known])
    return outputs, known | ~doubtful
