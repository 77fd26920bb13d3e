"""What a label is like before any answer: from its name, its description, and the group that it was made from.

Each is some texts under weights, with a column per label. The weighted sum of their features is the labels' direction.
"""

import re
from collections import Counter

import numpy as np

from tutelage.features.blocks import Block, inner, stack
from tutelage.features.groups import CHARACTERS, UPPER
from tutelage.features.landmarks import LANDMARKS
from tutelage.features.space import Features, FeatureSpace
from tutelage.models.fast.coefficients import product, weighted_sum
from tutelage.models.fast.ridge import LinearMap
from tutelage.questions import Choice, LabelQuestion, Question

_MOST_EXAMPLES = 2000
_LIKEST_SHARE = 0.3  # Of the sample, divided among the labels.
_TYPICAL_WEIGHT = 2.0  # Of a label's typical texts, beside its name and description.
_NOISE = 3.0


def label_texts(question: Question) -> list[str]:
    """All that `likeness` needs the features of."""
    if not isinstance(question, LabelQuestion):
        return []
    return [text for _, text in (*_phrases(question), *_examples(question))]


def likeness(question: Question, space: FeatureSpace, sample: Features) -> LinearMap | None:
    """Scores each text by its likeness to each label, with mean 0 and deviation 1 over the sample."""
    if not isinstance(question, LabelQuestion):
        return None
    phrases, examples = _phrases(question), _examples(question)
    if not examples and not any(letter.isalpha() for _, phrase in phrases for letter in phrase):
        return None
    by_meaning = UPPER in sample.groups
    group = LANDMARKS if space.has_landmarks else UPPER if by_meaning else CHARACTERS
    texts, of_sample = space.transform([text for _, text in phrases]).groups[group], sample.groups[group]
    weights = _memberships([column for column, _ in phrases], len(question.labels))
    if len(question.labels) > 1 and (by_meaning or isinstance(question, Choice)):
        weights -= weights.mean(axis=1, keepdims=True)  # What all phrases share is only that they are phrases.
    if examples or (question.descriptions and by_meaning):
        by_phrases = product(of_sample, weighted_sum(texts, weights))
        columns = [column for column, _ in examples]
        # A sentence about a label is unlike the texts that have it. Those most like it show what they really look like.
        likest = _likest(by_phrases, set(columns)) if by_meaning else []
        given = space.transform([text for _, text in examples]).groups[group] if examples else of_sample[:0]
        typical = stack([given, of_sample[np.array([row for _, row in likest], dtype=int)]])
        duals = _told_apart(typical, columns + [column for column, _ in likest], len(question.labels))
        by_typical = product(of_sample, weighted_sum(typical, duals))
        texts = stack([texts, typical])
        weights = np.vstack([weights / (by_phrases.std() + 1e-6), _TYPICAL_WEIGHT * duals / (by_typical.std() + 1e-6)])
    directions = weighted_sum(texts, weights)
    scores = product(of_sample, directions)
    if scores.std() < 1e-6:
        return None
    return LinearMap({group: directions}, -scores.mean(axis=0)).scaled(1 / scores.std())


def _phrases(question: LabelQuestion) -> list[tuple[int, str]]:
    """Each with its label's column. `late_delivery` and `lateDelivery` read "late delivery"."""
    names = [re.sub(r"_+|(?<=[a-z])(?=[A-Z])", " ", label).strip() or label for label in question.labels]
    # A name such as class3 or B would only blur its description.
    stems = [" ".join(re.findall(r"[^\W\d]{2,}|[^\x00-\x7f]", name.lower())) for name in names]
    uses, descriptions, phrases = Counter(stems), dict(question.descriptions), []
    for column, (label, name, stem) in enumerate(zip(question.labels, names, stems, strict=True)):
        if label not in descriptions or (stem and uses[stem] == 1):
            phrases.append((column, name))
        if label in descriptions:
            phrases.append((column, descriptions[label]))
    return phrases


def _examples(question: LabelQuestion) -> list[tuple[int, str]]:
    step = 1 + sum(len(texts) for _, texts in question.examples) // _MOST_EXAMPLES
    return [(question.labels.index(label), text) for label, texts in question.examples for text in texts[::step]]


def _memberships(columns: list[int], labels: int) -> np.ndarray:
    """Weights that give each label the mean of its texts."""
    marks = np.eye(labels, dtype=np.float32)[columns]
    return marks / np.maximum(marks.sum(axis=0), 1)


def _likest(scores: np.ndarray, passed_over: set[int]) -> list[tuple[int, int]]:
    """For each other column, that column with each of its highest rows."""
    count = max(1, int(_LIKEST_SHARE * len(scores) / scores.shape[1]))
    columns = [column for column in range(scores.shape[1]) if column not in passed_over and scores[:, column].any()]
    return [(column, row) for column in columns for row in np.argsort(-scores[:, column])[:count].tolist()]


def _told_apart(texts: Block, columns: list[int], labels: int) -> np.ndarray:
    """The weights of a ridge regression from these texts to their labels."""
    marks = np.eye(labels, dtype=np.float32)[columns]
    if len(set(columns)) > 1:
        marks -= marks.mean(axis=0)
    return np.linalg.solve(inner(texts, texts) + _NOISE * np.eye(len(columns), dtype=np.float32), marks)
