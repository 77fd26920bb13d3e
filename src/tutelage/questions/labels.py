"""Questions that are answered with labels: choice and multi-label."""

import json
import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from tutelage import limits
from tutelage.errors import InputError, listing, quote
from tutelage.questions.base import Answer, Question, is_name, ratio
from tutelage.questions.cells import as_label, cell_text, label_key, split_labels


@dataclass(frozen=True)
class LabelQuestion(Question):
    labels: tuple[str, ...]
    own_labels: int | None = field(default=None, compare=False, repr=False)  # Any later ones only count as mistakes.
    retired: tuple[str, ...] = field(default=(), compare=False, repr=False)  # Still valid, but no longer offered.
    former: tuple[tuple[str, str], ...] = field(default=(), compare=False, repr=False)  # Old names, and today's.

    fewest_labels: ClassVar[int]

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.fewest_labels <= len(self.labels) <= limits.LABELS:
            raise InputError(
                f"The question {quote(self.name)} needs {self.fewest_labels} to {limits.LABELS:,} labels, but has "
                f"{len(self.labels):,} ({listing(self.labels, 3) or 'none'}). "
                f"List them, as in --question {self.name}={self.kind}:a,b,c."
            )
        for label in self.labels:
            if not is_name(label):
                raise InputError(f"{quote(label)} cannot be a label of {quote(self.name)}. Use some text on one line.")
        if len(self._by_key) < len(self.labels):
            twice = next(key for key, count in Counter(map(label_key, self.labels)).items() if count > 1)
            raise InputError(f"The question {quote(self.name)} has the label {quote(twice)} twice. List it once.")

    @cached_property
    def _by_key(self) -> dict[str, str]:
        return {label_key(label): label for label in self.labels}

    @cached_property
    def names(self) -> dict[str, str]:
        """By the key of any name that a label has had."""
        return {
            label_key(old): new for old, new in (*self.former, *((own, own) for own in self.retired))
        } | self._by_key

    @cached_property
    def _index(self) -> dict[str, int]:
        return {label: index for index, label in enumerate((*self.labels, *self.retired))}

    def current(self, answer: Answer | None) -> Answer | None:
        if isinstance(answer, list):
            return [label for label in answer if label not in self.retired]
        return None if answer in self.retired else answer

    def _known(self, label: object) -> str:
        if isinstance(label, str) and label_key(label) in self.names:
            return self.names[label_key(label)]
        raise InputError(f"{quote(label)} is not a label of {quote(self.name)}. Use one of {listing(self.labels)}.")

    def offered(self, label: object) -> str:
        if (known := self._known(label)) in self.retired:
            raise InputError(f"{quote(known)} is retired. Add it again first.")
        return known

    @abstractmethod
    def indicators(self, answers: Sequence[Any]) -> np.ndarray:
        """One boolean column per label."""

    def widened(self, cells: Sequence[object]) -> Question:
        return self.admitting([label for cell in cells for label in split_labels(cell)])

    def admitting(self, labels: Sequence[str]) -> Self:
        found = {label_key(label): label for label in labels}
        more = [found[key] for key in found if key not in self._by_key]
        return replace(self, labels=(*self.labels, *more), own_labels=self.own_labels or len(self.labels))

    def probabilities(self, outputs: np.ndarray) -> np.ndarray:
        return outputs[:, : len(self.labels)]

    def unseen(self, answers: Sequence[Any]) -> list[str]:
        """The labels that none of the answers uses."""
        return [self.labels[index] for index in np.flatnonzero(self.indicators(answers).sum(axis=0) == 0)]

    def summarise(self, answers: Sequence[Any]) -> dict[str, Any]:
        answers = [own for own in map(self.current, answers) if own is not None]
        return {"counts": dict(zip(self.labels, self.indicators(answers).sum(axis=0).tolist(), strict=True))}

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, "labels": list(self.labels)}

    def __str__(self) -> str:
        return f"{self.name}={self.kind}:{','.join(self.labels)}"

    def f1_scores(self, hits: np.ndarray, marks: np.ndarray) -> dict[str, np.ndarray]:
        """`f1`, `macro_f1` and `micro_f1`, which are NaN where no label occurs.

        Along the last axis, `hits` counts each label's right predictions, and `marks` its true and predicted uses.
        """
        with np.errstate(invalid="ignore"):
            by_label = 2 * hits / marks
            macro = np.nansum(by_label, axis=-1) / (marks > 0).sum(axis=-1)
            micro = 2 * hits.sum(axis=-1) / marks.sum(axis=-1)
        headline = micro
        if isinstance(self, Choice):
            headline = by_label[..., self.labels.index(self.yes)] if self.yes else macro
        return {"f1": headline, "macro_f1": macro, "micro_f1": micro}

    def score(self, truth: Sequence[Any], predicted: Sequence[Any]) -> dict[str, Any]:
        actual, guessed = self.indicators(truth), self.indicators(predicted)
        hits, support, guesses = (actual & guessed).sum(axis=0), actual.sum(axis=0), guessed.sum(axis=0)
        labels = {
            label: {
                "precision": ratio(hits[index], guesses[index]),
                "recall": ratio(hits[index], support[index]),
                "f1": ratio(2 * hits[index], support[index] + guesses[index]),
                "support": int(support[index]),
            }
            for index, label in enumerate(self.labels)
        }
        overall = {
            name: None if np.isnan(value) else float(value)
            for name, value in self.f1_scores(hits, support + guesses).items()
        }
        accuracy = float((actual == guessed).all(axis=1).mean())
        return {"f1": overall.pop("f1"), "accuracy": accuracy, **overall, "labels": labels}


@dataclass(frozen=True)
class Choice(LabelQuestion):
    """Exactly one label applies."""

    kind = "choice"
    metric = "accuracy"
    fewest_labels = 2

    def validate(self, answer: object) -> str:
        return self._known(answer)

    def read_cell(self, cell: object) -> str:
        if isinstance(cell, list) and len(cell) == 1:
            cell = cell[0]
        return self._known(as_label(cell, self.names))

    def indicators(self, answers: Sequence[Any]) -> np.ndarray:
        return np.eye(len(self.labels), dtype=bool)[[self._index[answer] for answer in answers]]

    def encode(self, answers: Sequence[Any]) -> np.ndarray:
        return self.indicators(answers) - 1 / len(self.labels)

    def decode(self, outputs: np.ndarray) -> list[str]:
        return [self.labels[index] for index in outputs.argmax(axis=1)]

    def confidence(self, outputs: np.ndarray) -> np.ndarray:
        return outputs.max(axis=1)

    @property
    def yes(self) -> str | None:
        """The positive label, if this is a yes/no question or was one before it admitted stray labels."""
        own = set(list(self._by_key)[: self.own_labels])
        pairs = (("1", "0"), ("yes", "no"), ("true", "false"))
        return next((self._by_key[yes] for yes, no in pairs if own == {yes, no}), None)


@dataclass(frozen=True)
class Multi(LabelQuestion):
    """Any number of labels apply. An empty list says that none does."""

    kind = "multi"
    metric = "micro_f1"
    fewest_labels = 1

    def validate(self, answer: object) -> list[str]:
        if not isinstance(answer, list | tuple | set | frozenset | np.ndarray):
            raise InputError(f"{quote(self.name)} takes a list of labels, not {quote(answer)}. Put it in a list.")
        return sorted({self._known(label) for label in answer}, key=self._index.__getitem__)

    def read_cell(self, cell: object) -> list[str]:
        if label_key(cell_text(cell)) in self.names:
            return self.validate([cell_text(cell)])
        labels = split_labels(cell)
        # Commas and bars separate only declared labels: when labels are inferred, they may be part of a name.
        pieces = [[label] if label_key(label) in self.names else re.split("[,|]", label) for label in labels]
        return self.validate([as_label(label, self.names) for piece in pieces for label in piece])

    def write_cell(self, answer: Answer) -> str:
        assert isinstance(answer, list)
        joined = ";".join(answer)
        return joined if answer and split_labels(joined) == answer else json.dumps(answer, ensure_ascii=False)

    def indicators(self, answers: Sequence[Any]) -> np.ndarray:
        marks = np.zeros((len(answers), len(self.labels)), dtype=bool)
        for row, answer in enumerate(answers):
            marks[row, [self._index[label] for label in answer]] = True
        return marks

    def encode(self, answers: Sequence[Any]) -> np.ndarray:
        return self.indicators(answers) - 0.5

    def decode(self, outputs: np.ndarray) -> list[list[str]]:
        return [[self.labels[index] for index in np.flatnonzero(row)] for row in self._chosen(outputs)]

    def confidence(self, outputs: np.ndarray) -> np.ndarray:
        chosen, probabilities, none = self._chosen(outputs), self.probabilities(outputs), outputs[:, -1]
        this_set = np.where(chosen, probabilities, 1 - probabilities).prod(axis=1)
        any_set = np.maximum(1 - (1 - probabilities).prod(axis=1), 1e-12)
        return np.where(chosen.any(axis=1), (1 - none) * np.minimum(this_set / any_set, 1), none)

    def _chosen(self, outputs: np.ndarray) -> np.ndarray:
        """Per text, the set of likeliest labels with the best expected F1.

        A cut at one half would give most texts no label at all wherever labels are many or hard to tell apart.
        """
        probabilities = self.probabilities(outputs)
        order = np.argsort(-probabilities, axis=1, kind="stable")
        ranked = np.take_along_axis(probabilities, order, axis=1)
        sizes = np.arange(1, len(self.labels) + 1)
        found, expected = ranked.cumsum(axis=1), ranked.sum(axis=1, keepdims=True)
        # Given that a chosen label is right, the true set holds it and the expected share of the others.
        others = expected - (ranked**2).cumsum(axis=1) / np.maximum(found, 1e-12)
        expected_f1 = np.column_stack([outputs[:, -1], 2 * found / (sizes + 1 + others)])
        return order.argsort(axis=1) < expected_f1.argmax(axis=1)[:, None]
