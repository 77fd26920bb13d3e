"""Questions that are answered with labels: choice and multi-label."""

import json
import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any, ClassVar, Self

import numpy as np

from tutelage import limits
from tutelage.errors import InputError, listing, quote
from tutelage.questions.base import Answer, Question, is_name, ratio
from tutelage.questions.cells import cell_text, label_key, read_vector, split_labels, unwrapped, value_key

# Tried in turn. Any of these may also be part of a name, so they separate only labels that the question has.
_SEPARATORS = (
    "[,|\n\N{FULLWIDTH COMMA}\N{IDEOGRAPHIC COMMA}\N{ARABIC COMMA}]+",
    "/",
    "#",
    r"\+",
    "&",
    r",? and |,",
    r"\s+",
)
_MOST_PIECES = 12  # Of one label.
_MOST_REMEMBERED = 10_000
_MANY_LABELS = 10


@dataclass(frozen=True)
class LabelQuestion(Question):
    labels: tuple[str, ...]
    own_labels: int | None = field(default=None, compare=False, repr=False)  # Any later ones only count as mistakes.
    retired: tuple[str, ...] = field(default=(), compare=False, repr=False)  # Still valid, but no longer offered.
    former: tuple[tuple[str, str], ...] = field(default=(), compare=False, repr=False)  # Old names, and today's.
    # What a model knows of a label before any answer, in pairs with the label. Examples are texts, but no answers.
    descriptions: tuple[tuple[str, str], ...] = field(default=(), compare=False, repr=False)
    examples: tuple[tuple[str, tuple[str, ...]], ...] = field(default=(), compare=False, repr=False)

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
        former = {label_key(old): new for old, new in self.former}
        return former | {label_key(label): label for label in self.retired} | self._by_key

    @cached_property
    def _by_value(self) -> dict[str, str]:
        return {value_key(key): label for key, label in self.names.items()}

    @cached_property
    def _index(self) -> dict[str, int]:
        return {label: index for index, label in enumerate((*self.labels, *self.retired))}

    @property
    def hints(self) -> tuple[object, ...]:
        return (*self.descriptions, *self.examples)

    def current(self, answer: Answer | None) -> Answer | None:
        if isinstance(answer, list):
            return [label for label in answer if label not in self.retired]
        return None if answer in self.retired else answer

    def _named(self, text: str) -> str | None:
        return self.names.get(label_key(text)) or self._by_value.get(value_key(text))

    def has_label(self, text: str) -> bool:
        return self._named(text) is not None

    def _known(self, label: object) -> str:
        if isinstance(label, str) and (known := self._named(label)):
            return known
        raise InputError(f"{quote(label)} is not a label of {quote(self.name)}. Use one of {listing(self.labels)}.")

    def _labels_in(self, cell: object) -> list[str]:
        """As they are spelt in the cell. Some may be no labels of this question."""
        if not isinstance(cell, list) and self.has_label(text := cell_text(cell)):
            return [text]
        if vector := self.vector_in(cell):
            labels = self.labels[: self.own_labels]
            if len(vector) != len(labels):
                raise InputError(
                    f"{quote(cell)} marks labels by position, but has {len(vector)} positions where {quote(self.name)} "
                    f"has {len(labels)} labels. Name one label for each position with --question."
                )
            return list(compress(labels, vector))
        return [label for text in split_labels(cell) for label in self._separated(text)]

    def vector_in(self, cell: object) -> list[bool] | None:
        """Which positions a cell such as [1, 0, 0] sets, unless it lists labels that are called 0 and 1."""
        if not (vector := read_vector(cell)) or self.has_label(cell_text(cell)):
            return None
        return None if len(set(vector)) == len(vector) and all(map(self.has_label, split_labels(cell))) else vector

    def _separated(self, text: str) -> list[str]:
        for name in (text, unwrapped(text)):
            if self.has_label(name):
                return [name]
        splits = (self._split_at(separator, unwrapped(text)) for separator in _SEPARATORS)
        return next(filter(None, splits), None) or [text]

    def _split_at(self, separator: str, text: str) -> list[str] | None:
        """Into labels of this question, each as long as can be, since one may hold the separator."""
        pieces, labels, start = re.split(f"({separator})", text.strip(",| ")), [], 0
        while start < len(pieces):
            for end in range(min(len(pieces), start + 2 * _MOST_PIECES - 1), start, -2):
                if self.has_label(label := "".join(pieces[start:end]).strip(" '\"")):
                    break
            else:
                return None
            labels.append(label)
            start = end + 1
        return labels

    def literal_answer(self, cell: object) -> Answer | None:
        if isinstance(cell, str) and cell in self._literal_answers:
            return self._literal_answers[cell]
        if (answer := super().literal_answer(cell)) is not None:
            former = {value_key(old) for old, _ in self.former}
            if self.vector_in(cell) or (former and former & set(map(value_key, self._labels_in(cell)))):
                answer = None
        if isinstance(cell, str) and len(self._literal_answers) < _MOST_REMEMBERED:
            self._literal_answers[cell] = answer
        return answer

    @cached_property
    def _literal_answers(self) -> dict[str, Answer | None]:
        """An export asks about the same few cells in every row."""
        return {}

    def offered(self, label: object) -> str:
        if (known := self._known(label)) in self.retired:
            raise InputError(f"{quote(known)} is retired. Add it again first.")
        return known

    @abstractmethod
    def indicators(self, answers: Sequence[Any]) -> np.ndarray:
        """One boolean column per label."""

    def widened(self, cells: Sequence[object]) -> Question:
        return self.admitting([label for cell in cells for label in self._labels_in(cell)])

    def admitting(self, labels: Sequence[str]) -> Self:
        more = {value_key(label): label for label in labels if not self.has_label(label)}.values()
        return replace(self, labels=(*self.labels, *more), own_labels=self.own_labels or len(self.labels))

    def probabilities(self, outputs: np.ndarray) -> np.ndarray:
        return outputs[:, : len(self.labels)]

    def unseen(self, answers: Sequence[Any]) -> list[str]:
        """The labels that none of the answers uses."""
        return [self.labels[index] for index in np.flatnonzero(self.indicators(answers).sum(axis=0) == 0)]

    def summarise(self, answers: Sequence[Any]) -> dict[str, Any]:
        answers = [answer for answer in map(self.current, answers) if answer is not None]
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

    @property
    def is_choice_among_many(self) -> bool:
        return len(self.labels) >= _MANY_LABELS

    def validate(self, answer: object) -> str:
        return self._known(answer)

    def read_cell(self, cell: object) -> str:
        labels = self._labels_in(cell)
        if len(labels) > 1 and all(map(self.has_label, labels)):
            raise InputError(
                f"{quote(cell)} holds several labels, but {quote(self.name)} takes one. "
                f"Keep one, or ask it as in --question {self.name}=multi:a,b,c."
            )
        return self._known(labels[0] if len(labels) == 1 else cell_text(cell))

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
        labels = {value_key(label): label for label in self.labels[: self.own_labels]}
        pairs = (("1", "0"), ("yes", "no"), ("true", "false"))
        return next((labels[yes] for yes, no in pairs if labels.keys() == {yes, no}), None)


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

    def _named(self, text: str) -> str | None:
        """Here 2,0 is two labels, not a number."""
        return self.names.get(label_key(text)) if "," in text else super()._named(text)

    def read_cell(self, cell: object) -> list[str]:
        return self.validate(self._labels_in(cell))

    def write_cell(self, answer: Answer) -> str:
        assert isinstance(answer, list)
        joined = ";".join(answer)
        reads_back = split_labels(joined) == answer and (len(answer) == 1 or not self.has_label(joined))
        return joined if answer and reads_back else json.dumps(answer, ensure_ascii=False)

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
