"""Shares for groups that have too few audit answers to correct the model each by itself.

A group's correction is a shift in the model's log-odds, drawn towards that of all rows. How far it is drawn is learnt
from how much the groups' errors differ (Fay and Herriot 1979). Arrays have a row per group and a column per label.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

# The values that the data choose among, with how likely each is beforehand.
_SPREADS = {0.1: 3, 0.2: 3, 0.4: 2, 0.8: 1, 1.6: 0.5}  # Of the groups' shifts.
_AMPLIFIED = {0.0: 1, 0.25: 1, 0.5: 1, 0.75: 1, 1.0: 1, 1.25: 0.5}  # The part of `understatement` that is real.
_LABELS_DIFFER = 0.4  # In that part.
_LEAST_EXPLAINED = 0.15  # A weaker model sees too little for its differences to be scaled up in full.
_OFFSET_SPREAD = 1.0  # Beforehand, in log-odds.
_TINY = 1e-9


def label_offsets(expected: np.ndarray, given: np.ndarray, exclusive: bool) -> np.ndarray:
    """What to add to each label's log-odds, so that the model expects it about as often as it was given."""
    offsets = np.zeros(expected.shape[1])
    for _ in range(30):  # Newton's steps, halved since the labels of a choice pull on each other.
        now = shifted(expected, offsets, exclusive)
        pull = (given - now).sum(axis=0) - offsets / _OFFSET_SPREAD**2
        offsets += np.clip(pull / ((now * (1 - now)).sum(axis=0) + _OFFSET_SPREAD**-2), -2, 2) / 2
    return offsets


def shifted(expected: np.ndarray, offsets: np.ndarray, exclusive: bool) -> np.ndarray:
    """With `exclusive` labels, just one applies to a text."""
    expected = np.clip(expected, 1e-6, 1 - 1e-6, dtype=float)
    if exclusive:
        return special.softmax(np.log(expected) + offsets, axis=1)
    return special.expit(special.logit(expected) + offsets)


def understatement(differences: np.ndarray, texts: np.ndarray, explained: np.ndarray, rest: np.ndarray) -> np.ndarray:
    """What the model's `differences` between groups would lack, if only the mix of labels differed among them.

    A model that explains a quarter of a label's variance sees just a quarter of such a difference.
    """
    chance = explained / np.maximum(texts, _TINY)[:, None]
    beyond_chance = np.maximum(texts @ differences**2 - (np.count_nonzero(texts) - 1) * explained, 0) / texts.sum()
    real = differences * beyond_chance / (beyond_chance + chance + _TINY)
    return real * (1 / np.maximum(explained / (explained + rest + _TINY), _LEAST_EXPLAINED) - 1)


@dataclass(frozen=True)
class Errors:
    """The model's errors on the answered texts of each group."""

    shifts: np.ndarray  # In log-odds: what would make up for them.
    precision: np.ndarray  # Of those.
    worth: float = 1  # Of a label's evidence. That of a choice's last label follows from the others'.


def group_shifts(errors: Errors, implied: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and variance of each shift, beside the one that all groups share. `implied` is the understatement."""
    amplified, spreads = (grid.reshape(-1, 1, 1) for grid in np.meshgrid(list(_AMPLIFIED), list(_SPREADS)))
    beforehand = np.log(np.outer(list(_SPREADS.values()), list(_AMPLIFIED.values()))).ravel()
    usual, variance = amplified * implied, spreads**2 + (_LABELS_DIFFER * implied) ** 2
    weights = 1 / (variance + 1 / (errors.precision + _TINY))
    surprise = errors.shifts - usual
    total = weights.sum(axis=1, keepdims=True)
    surprise = surprise - (weights * surprise).sum(axis=1, keepdims=True) / total
    fit = (np.log(weights) - weights * surprise**2).sum(axis=(1, 2)) - np.log(total).sum(axis=(1, 2))
    chances = special.softmax(beforehand + errors.worth * fit / 2)
    means = usual + variance * weights * surprise
    variances = variance * (1 - variance * weights * (1 - weights / total))
    mean = np.tensordot(chances, means, 1)
    return mean, np.tensordot(chances, variances + (means - mean) ** 2, 1)


def adding_up(shares: np.ndarray, sizes: np.ndarray, overall: np.ndarray, exclusive: bool) -> np.ndarray:
    """The nearest shares whose mean is `overall`, by scaling groups and labels in turn."""
    if not exclusive:  # Each label is then a choice between yes and no.
        shares, overall = np.stack([shares, 1 - shares], axis=-1), np.stack([overall, 1 - overall], axis=-1)
    shares, sizes = np.maximum(shares, _TINY), sizes / sizes.sum()
    for _ in range(500):
        shares = shares / shares.sum(axis=-1, keepdims=True)
        if np.allclose(mean := np.tensordot(sizes, shares, 1), overall, rtol=0, atol=1e-12):
            break
        shares = shares * overall / np.maximum(mean, 1e-300)
    return shares if exclusive else shares[..., 0]
