"""Where a project stands: its accuracy, advice on stopping, the labels' shares and the answers that look wrong."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from tutelage import audit_sample
from tutelage.audit_sample import FEWEST_AUDITED
from tutelage.errors import InputError, counted, quote
from tutelage.features.pool import Pool
from tutelage.models.fast.predictor import FastPredictor
from tutelage.models.fast.priors import Reference
from tutelage.models.model import Model
from tutelage.project import assessment_cache
from tutelage.quality.audit import advice, estimates
from tutelage.quality.audit.assessment import Assessment
from tutelage.quality.audit.estimates import UNKNOWN
from tutelage.questions import Answer, LabelQuestion, Question, Rating, find
from tutelage.store import Store
from tutelage.store.catalogue import StoredQuestion
from tutelage.store.log import FINAL, Entry

MOST_GROUPS = 30
_FEWEST_TO_REVIEW = 20


@dataclass(frozen=True)
class Moment:
    """The questions and answers as they stood at one time."""

    stamp: str
    stored: Sequence[StoredQuestion]
    standing: list[Entry]
    audit_order: list[int]
    passed_over: frozenset[int] = frozenset()  # The ids of answered texts that the model has no room for.

    @classmethod
    def of(cls, store: Store) -> Self:
        with store.transaction():
            order, standing = store.corpus.in_audit_order(audit_sample.MOST_AUDITED), store.log.standing_now()
            stamp, stored = assessment_cache.stamp(store), store.catalogue.stored()
        return cls(stamp, stored, list(standing), order)


class Insight:
    """A text's position in the pool is its id less one."""

    def __init__(self, store: Store, pool: Pool, reference: Reference, moment: Moment) -> None:
        self._store, self._pool, self._reference = store, pool, reference
        self.stamp, self.complete, self._passed_over = moment.stamp, not moment.passed_over, moment.passed_over
        self._stored = {own.question.name: own for own in moment.stored}
        self._standing = [own for own in moment.standing if own.text_id <= len(pool.texts)]
        closed = {name: {own.text_id for own in self._standing if own.question == name} for name in self._stored}
        self._audit = {name: audit_sample.sample(moment.audit_order, own) for name, own in closed.items()}
        self._given: dict[str, dict[int, Answer]] = {}
        self.questions = [own.question for own in self._stored.values()]
        name = source.info.name if (source := reference.featuriser.source) else None
        self.encoder = Path(name).name if name and Path(name).is_absolute() else name
        self._reviewed = {(own.text_id, own.question) for own in self._standing if own.reason == "review"}
        self._sample = reference.positions, reference.features
        self._assessments: dict[str, Assessment] = {}

    def summary(self) -> dict[str, dict[str, Any]]:
        """By question, what `status` adds."""
        return {question.name: self._summary(question) for question in self.questions}

    def _summary(self, question: Question) -> dict[str, Any]:
        audited = len(self._audited(question))
        if audited < FEWEST_AUDITED:
            return assessment_cache.too_few(audited)
        own = self._assessment(question)
        found = estimates.scores(question, own.truth, own.audit_outputs)
        return found | {
            "audit": {"answers": audited, "message": None},
            "curve": advice.curve(own),
            "advice": advice.advise(own),
        }

    def shares(self, name: str | None = None, by: str | None = None) -> list[dict[str, Any]]:
        """For the whole corpus, or for each value of a column. Every row counts, duplicates too."""
        question = find(self.questions, name)
        self._require_audit(question)
        if by is None:
            weights = np.ones(len(self._pool.texts))
            for text_id, copies in self._store.corpus.copies().items():
                weights[text_id - 1 : text_id] = copies
            return [{"group": None, **self._means(question, weights)}]
        cells = [own for own in self._store.corpus.column(by) if own[0] <= len(self._pool.texts)]
        shown = {
            value: at for at, (value, _) in enumerate(Counter(value for _, value in cells).most_common(MOST_GROUPS))
        }
        weights = np.zeros((len(shown) + 1, len(self._pool.texts)), dtype=np.float32)
        np.add.at(weights, ([shown.get(value, -1) for _, value in cells], [text_id - 1 for text_id, _ in cells]), 1)
        groups = ((value, weights[at]) for at, value in enumerate([*shown, "(all others)"]))
        return [{"group": value, **self._means(question, own)} for value, own in groups if own.any()]

    def _means(self, question: Question, weights: np.ndarray) -> dict[str, Any]:
        own, (sample, outputs) = self._assessment(question), self._open_sample(question)
        unknown = np.ones(len(weights), dtype=bool)
        unknown[
            [
                entry.text_id - 1
                for entry in self._standing
                if entry.question == question.name and entry.value is not None
            ]
        ] = False
        unknown[self._inapplicable(question)] = False
        unknown_weights = weights[unknown & (weights > 0)] * self._applying(question, weights, unknown)

        def weighted(amounts: np.ndarray, positions: Any) -> estimates.Weighted:
            return amounts[weights[positions] > 0], weights[positions][weights[positions] > 0].astype(float)

        answers = self._answers(question)
        known = weighted(estimates.as_amounts(question, list(answers.values())), list(answers))
        errors = estimates.as_amounts(question, own.truth) - estimates.expected_amounts(question, own.audit_outputs)
        guessed, audited = weighted(estimates.expected_amounts(question, outputs), sample), weighted(errors, own.audit)
        rows = float(known[1].sum() + unknown_weights.sum())
        columns = [UNKNOWN] * errors.shape[1]
        if rows:
            means = estimates.corpus_means(known, guessed, unknown_weights[unknown_weights > 0], audited)
            means = question.low + question.span * means if isinstance(question, Rating) else means
            columns = [dict(zip(UNKNOWN, column, strict=True)) for column in means.T.tolist()]
        found: dict[str, Any] = {"rows": round(rows), "audited": len(audited[1])}
        if isinstance(question, LabelQuestion):
            return found | {"shares": dict(zip(question.labels, columns, strict=True))}
        return found | {"mean": columns[0]}

    def threshold(self, precision: float, name: str | None = None) -> dict[str, Any]:
        if isinstance(precision, bool) or not isinstance(precision, int | float) or not 0 < precision < 1:
            raise InputError(f"{quote(precision)} is no precision. Give a number between 0 and 1, such as 0.95.")
        question = find(self.questions, name)
        own = self._require_audit(question)
        marks = estimates.right(question, own.truth, own.audit_outputs)
        judged = question.confidence(own.audit_outputs), marks
        found = estimates.threshold(precision, judged, question.confidence(self._open_sample(question)[1]))
        answered = len(self._answers(question)) / max(1, len(self._pool.texts) - len(self._inapplicable(question)))
        return found | {"covered_with_answers": answered + (1 - answered) * found["covered"]}

    def review(self, name: str | None = None) -> list[dict[str, Any]]:
        """The answers that a model without them would not give, the most doubtful first."""
        found = []
        for question in self.questions if name is None else [find(self.questions, name)]:
            if len(self._answers(question)) < _FEWEST_TO_REVIEW:
                continue
            confirmed = {own.text_id for own in self._standing if own.question == question.name and own.reason in FINAL}
            answers, outputs = (assessment := self._assessment(question)).answers, assessment.held_out_outputs()
            doubts = estimates.doubts(question, list(answers.values()), outputs).tolist()
            found += [
                {"text_id": at + 1, "question": question.name, "answer": answer, "expected": guess, "doubt": doubt}
                for (at, answer), guess, doubt in zip(answers.items(), question.decode(outputs), doubts, strict=True)
                if doubt > 0 and at + 1 not in confirmed
            ]
        return sorted(found, key=lambda own: -own["doubt"])

    def model(self) -> Model:
        """The one that the thresholds hold for."""
        heads = [self._require_audit(question).head for question in self.questions if self._answers(question)]
        return Model(FastPredictor(self._reference.featuriser, heads))

    def _answers(self, question: Question) -> dict[int, Answer]:
        if (name := question.name) not in self._given:
            given = ((own.text_id - 1, question.current(own.value)) for own in self._standing if own.question == name)
            self._given[name] = {position: answer for position, answer in given if answer is not None}
        return self._given[name]

    def _audited(self, question: Question) -> list[int]:
        answers = self._answers(question)
        return [text_id - 1 for text_id in self._audit[question.name] if text_id - 1 in answers]

    def _assessment(self, question: Question) -> Assessment:
        if question.name not in self._assessments:
            answers = {at: own for at, own in self._answers(question).items() if at + 1 not in self._passed_over}
            texts, audited = dict(zip(answers, self._pool.take(list(answers)), strict=True)), self._audited(question)
            assessment = Assessment(question, self._reference, texts, answers, audited)
            assessment.truth = [self._unprompted(question, at, answers[at]) for at in audited]
            self._assessments[question.name] = assessment
        return self._assessments[question.name]

    def _unprompted(self, question: Question, position: int, answer: Answer) -> Answer:
        """An audit answer as it was before any review. Correcting only where the model disagrees would flatter it."""
        if (position + 1, question.name) not in self._reviewed:
            return answer
        earlier = [
            own for own in self._store.log.opinions(position + 1, without=["review"]) if own.question == question.name
        ]
        former = question.current(earlier[-1].value) if earlier else None
        return answer if former is None else former

    def _require_audit(self, question: Question) -> Assessment:
        if (audited := len(self._audited(question))) < FEWEST_AUDITED:
            raise InputError(
                f"{quote(question.name)} has {counted(audited, 'audit answer')}, and this needs {FEWEST_AUDITED}. "
                "Label on, or ask for more audit questions on the Quality page."
            )
        return self._assessment(question)

    def _inapplicable(self, question: Question) -> list[int]:
        return [
            own.text_id - 1 for own in self._standing if own.question == question.name and own.state == "not_applicable"
        ]

    def _open_sample(self, question: Question) -> tuple[np.ndarray, np.ndarray]:
        """Random texts with no answer, to which the question seems to apply, and the model's outputs for them."""
        positions, features = self._sample
        rows = ~np.isin(positions, [*self._answers(question), *self._inapplicable(question)]) & self._applies(question)
        return positions[rows], self._assessment(question).head.outputs(features)[rows]

    def _applies(self, question: Question) -> np.ndarray:
        """For each text of the sample, by the other question's answer or else its prediction."""
        positions, features = self._sample
        condition = self._stored[question.name].only_if
        if not condition or not (given := self._answers(other := self._stored[condition.question].question)):
            return np.ones(len(positions), dtype=bool)
        guesses = zip(positions.tolist(), other.decode(self._assessment(other).head.outputs(features)), strict=True)
        return np.array([condition.holds(given.get(at, guess)) for at, guess in guesses]) & self._applies(other)

    def _applying(self, question: Question, weights: np.ndarray, unknown: np.ndarray) -> float:
        """The share of the unknown rows that the question seems to apply to."""
        own = (weights * unknown)[self._sample[0]]
        return float(own @ self._applies(question) / own.sum()) if own.any() else 1.0
