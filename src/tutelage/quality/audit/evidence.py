"""What one question's figures are computed from: the model's outputs beside people's answers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tutelage.quality.audit.answers import Answers
from tutelage.quality.audit.model import AuditedModel
from tutelage.questions import Answer, LabelQuestion, Question, Rating


@dataclass(frozen=True)
class Scored:
    """Texts, with the outputs of a model that has not learnt them and any answers to them."""

    question: Question
    positions: np.ndarray
    outputs: np.ndarray
    truth: Sequence[Answer] = ()

    def __len__(self) -> int:
        return len(self.positions)

    @cached_property
    def predicted(self) -> list[Answer]:
        return self.question.decode(self.outputs)

    @cached_property
    def right(self) -> np.ndarray:
        return self.question.right(self.truth, self.predicted)

    @cached_property
    def confidence(self) -> np.ndarray:
        return self.question.confidence(self.outputs)

    @property
    def expected(self) -> np.ndarray:
        """What the model expects `amounts` to give for each text's answer."""
        if isinstance(self.question, Rating):
            return (self.outputs[:, :1] - self.question.low) / self.question.span
        assert isinstance(self.question, LabelQuestion)
        return self.question.probabilities(self.outputs)

    @cached_property
    def errors(self) -> np.ndarray:
        return amounts(self.question, self.truth) - self.expected


def amounts(question: Question, answers: Sequence[Answer]) -> np.ndarray:
    """From 0 to 1: a column per label, or one for a rating's place on its scale."""
    return question.indicators(answers) * 1.0 if isinstance(question, LabelQuestion) else question.encode(answers) + 0.5


class Evidence:
    def __init__(
        self,
        answers: Answers,
        model: AuditedModel,
        first_given: Mapping[int, Answer],
        skipped_texts: Sequence[str],
        applies: Callable[[], np.ndarray],
    ) -> None:
        """`first_given` has the audit answers that a review has changed since. `applies` says to which texts of the
        model's reference sample the question seems to apply."""
        self.question, self.answers, self.model, self.first_given = answers.question, answers, model, first_given
        (self._drawn, self.all_picked), self._applies = answers.drawn_and_picked(), applies
        # Audit texts are scored by fits that share their answers, so they vary more than independent draws: most
        # where the model has learnt little else, or has only n-grams. The factors are empirical.
        audit_share = len(answers.audited) / len(model.answers)
        self.worth = 1 / (1 + 0.5 * audit_share**2 + 0.3 * (not model.reference.has_encoder))
        self.audited = self._answered(answers.audited, model.audit_outputs)
        self.skipped = Scored(self.question, np.array(answers.skipped, dtype=int), model.outputs(skipped_texts))

    @cached_property
    def drawn(self) -> Scored:
        rows = np.flatnonzero(np.isin(self.audited.positions, self._drawn))
        return self._answered(self.audited.positions[rows].tolist(), self.audited.outputs[rows])

    @cached_property
    def picked(self) -> Scored:
        """Of `all_picked`, those that the model has room for."""
        positions = [position for position in self.all_picked if position in self.model.answers]
        return self._answered(positions, self.model.left_out_outputs(positions))

    @cached_property
    def is_open(self) -> np.ndarray:
        """For each text that the audit speaks for, whether it lacks an answer and is not known to need none."""
        is_open = np.ones(self.answers.sample.texts, dtype=bool)
        is_open[[at for at in (*self.answers.given, *self.answers.inapplicable) if at < len(is_open)]] = False
        return is_open

    @cached_property
    def unanswered(self) -> Scored:
        """A random sample of the open texts to which the question seems to apply."""
        positions = self.model.reference.positions
        rows = np.isin(positions, np.flatnonzero(self.is_open)) & self._applies()
        return Scored(self.question, positions[rows], self.model.reference_outputs[rows])

    @cached_property
    def unanswered_for_shares(self) -> Scored:
        rows = np.isin(self.model.reference.positions, self.unanswered.positions)
        return Scored(self.question, self.unanswered.positions, self.model.mean_reference_outputs()[rows])

    def open_weights(self, weights: np.ndarray) -> np.ndarray:
        """Those of the open texts, scaled down to the share of them that the question seems to apply to."""
        open_weights, positions = weights * self.is_open, self.model.reference.positions
        sampled = open_weights[positions[positions < len(weights)]].sum()
        open_weights = open_weights * (weights[self.unanswered.positions].sum() / sampled if sampled else 1.0)
        return open_weights[open_weights > 0]

    @cached_property
    def open_count(self) -> float:
        return float(self.open_weights(np.ones(len(self.is_open))).sum())

    def texts_reaching(self, confidence: float) -> tuple[float, float]:
        """About how many of the unanswered texts do, at least one, and how many of the picked ones."""
        left, picked = (
            count * np.sum(sample.confidence >= confidence) / max(len(sample), 1)
            for count, sample in ((self.open_count, self.unanswered), (len(self.all_picked), self.picked))
        )
        return max(left, 1), picked

    def _answered(self, positions: Sequence[int], outputs: np.ndarray) -> Scored:
        """Correcting answers only where the model disagrees would flatter it, so they count as first given."""
        truth = [self.first_given.get(position, self.answers.given[position]) for position in positions]
        return Scored(self.question, np.array(positions, dtype=int), outputs, truth)
