"""The earlier answers that a new or redefined label most likely touches.

The fast model cannot find them: it has learnt those very answers, and so that such texts lack the label. They are held
against the labels' names, descriptions and examples, and against the texts that have got the label since.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from tutelage.discovery.coverage import is_catch_all
from tutelage.features.blocks import inner
from tutelage.features.pool import Pool
from tutelage.features.space import Features
from tutelage.models.fast.priors import ReferenceSample
from tutelage.questions import Answer, LabelQuestion, Multi
from tutelage.store.catalogue import StoredQuestion
from tutelage.store.entries import Entry, State
from tutelage.store.positions import position_of

_MOST_HELD = 5000  # The latest answers.
# Likeness is in deviations over the corpus. A text is like a label from the first on, and clearly so from the second.
_LIKE, _CLEARLY_LIKE = 0.5, 1.0


def second_looks(
    stored: StoredQuestion, standing: Mapping[int, Entry], pool: Pool, reference: ReferenceSample
) -> list[dict[str, Any]]:
    """`standing` is by text id, oldest first. A text comes once, with the `label` that touches it most."""
    question = stored.question
    assert isinstance(question, LabelQuestion)
    entries = [entry for entry in standing.values() if entry.state != State.NOT_APPLICABLE][-_MOST_HELD:]
    if not entries:
        return []
    features = reference.space.transform(pool.take([position_of(entry.text_id) for entry in entries]))
    by_hints, found = reference.names(question), dict[int, dict[str, Any]]()
    scores, usual = (
        by_hints(texts) if by_hints else np.zeros((len(texts), len(question.labels)))
        for texts in (features, reference.features)
    )
    scores, usual = scores / (usual.std(axis=0) + 1e-9), usual / (usual.std(axis=0) + 1e-9)
    for label, revised_after in stored.revised_after.items():
        column = question.labels.index(label)
        since = [row for row, entry in enumerate(entries) if entry.id > revised_after and label in _labels(entry)]
        if since:
            scores[:, column] = _with_answers(scores[:, column], usual[:, column], features, since, reference.features)
    for label, revised_after in stored.revised_after.items():
        for entry, likeness in zip(entries, scores, strict=True):
            for lead, expected in _doubt(question, label, entry, likeness) if entry.id <= revised_after else ():
                if lead > found.get(entry.text_id, {"lead": 0})["lead"]:
                    about = {"text_id": entry.text_id, "question": question.name, "answer": entry.value}
                    found[entry.text_id] = about | {"expected": expected, "label": label, "lead": lead}
    return list(found.values())


def _labels(entry: Entry) -> list[str]:
    return [entry.value] if isinstance(entry.value, str) else entry.value if isinstance(entry.value, list) else []


def _with_answers(
    scores: np.ndarray, usual: np.ndarray, features: Features, rows: list[int], sample: Features
) -> np.ndarray:
    """Add the likeness to these rows of `features`. `usual` are the sample's scores."""
    to_rows, usually = (
        inner(texts.meaning, features.meaning[rows[-100:]]).mean(axis=1) for texts in (features, sample)
    )
    to_rows, usually = ((values - usually.mean()) / (usually.std() + 1e-9) for values in (to_rows, usually))
    return np.asarray((scores + to_rows) / ((usual + usually).std() + 1e-9))


def _doubt(question: LabelQuestion, label: str, entry: Entry, likeness: np.ndarray) -> Iterator[tuple[float, Answer]]:
    """If the label may change the answer: how strongly, and to what. `likeness` is the text's, to each label."""
    given, to_label = _labels(entry), float(likeness[question.labels.index(label)])
    if label in given:
        best = question.labels[int(likeness.argmax())]
        if isinstance(question, Multi) and to_label < 0:
            yield -to_label, [other for other in given if other != label]
        elif to_label < 0 and likeness.max() > _CLEARLY_LIKE and not is_catch_all(label):
            yield -to_label, best
    elif isinstance(question, Multi):
        if to_label > _CLEARLY_LIKE:
            yield to_label, question.validate([*given, label])
    elif not given or given[0] not in question.labels or is_catch_all(given[0]):
        if to_label > _CLEARLY_LIKE:
            yield to_label, label
    elif to_label > _LIKE:
        yield to_label - max(0.0, float(likeness[question.labels.index(given[0])])), label
