"""The fast model, fitted so that every audit answer can judge it.

Its settings, prior and calibration are chosen without the answers that judge it. Given those, a ridge regression's
leave-one-out scores have a closed form, so each audit text is scored by a fit to every answer but its own.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tutelage.features.space import Features
from tutelage.models.calibration import Calibration
from tutelage.models.fast.head import Head
from tutelage.models.fast.head_settings import SettingsChooser
from tutelage.models.fast.priors import ReferenceSample
from tutelage.models.fast.ridge import Adjustment, LinearMap, Ridge, RidgeSystem
from tutelage.questions import Answer, Question
from tutelage.questions.cells import label_key

_PRIOR_MATTERS_UP_TO = 1000  # Answers.
_CLEAR_SURPLUS = 5  # With many labels, some have more audit answers than others by chance.


@dataclass(frozen=True)
class _Fit:
    system: RidgeSystem
    prior: LinearMap
    calibration: Calibration
    untuned: np.ndarray  # The rows that played no part in its settings.


class AuditedModel:
    def __init__(
        self,
        question: Question,
        reference: ReferenceSample,
        texts: Sequence[str] | Mapping[int, str],
        answers: Mapping[int, Answer],
        audit: Sequence[int],
    ) -> None:
        """`answers` are by position in `texts`, oldest first, and `audit` is those of them that are a random sample."""
        self.question, self.reference, self.answers = question, reference, answers
        self._chooser = SettingsChooser(question, reference, Adjustment())
        # Of texts that differ only in case or punctuation, one is learnt from, or the others would give it away.
        keys = {position: _loose_key(texts[position]) for position in (*audit, *answers)}
        firsts: dict[str, int] = {}
        for position, key in keys.items():
            firsts.setdefault(key, position)
        self._kept = [position for position in answers if firsts[keys[position]] == position]
        rows = {position: row for row, position in enumerate(self._kept)}
        self._row_of = {position: rows[firsts[key]] for position, key in keys.items()}
        self._features = reference.space.transform([texts[position] for position in self._kept])
        self._audit_rows = self._rows(audit)

    @cached_property
    def head(self) -> Head:
        return self._head(self._fits[0])

    @cached_property
    def audit_outputs(self) -> np.ndarray:
        return self._left_out(self._fits, self._audit_rows)

    @cached_property
    def audit_scores(self) -> np.ndarray:
        """What `audit_outputs` were before their calibration."""
        return self._left_out_scores(self._fits, self._audit_rows)[0]

    @cached_property
    def reference_outputs(self) -> np.ndarray:
        return self.head.outputs(self.reference.features)

    def outputs(self, texts: Sequence[str]) -> np.ndarray:
        return self.head.outputs(self.reference.space.transform(texts) if texts else self._features[:0])

    def mean_reference_outputs(self) -> np.ndarray:
        """Averaged over the fits that score the audit texts, since only that is what their errors can correct."""
        return np.mean(self._each_fits_reference_outputs, axis=0)

    def mean_reference_confidence(self) -> np.ndarray:
        return np.mean(list(map(self.question.confidence, self._each_fits_reference_outputs)), axis=0)

    def mean_outputs(self, features: Features) -> np.ndarray:
        """Likewise for any texts."""
        return np.mean([self._head(fit).outputs(features) for fit in self._fits], axis=0)

    def left_out_outputs(self, positions: Sequence[int]) -> np.ndarray:
        """For answered texts, each from a fit without its answer."""
        return self._left_out(self._fits, self._rows(positions))

    def audit_outputs_after(self, share: float) -> tuple[int, np.ndarray]:
        """How many answers that share of them is, and the outputs of their model."""
        fits = self._fits_after(share)
        return self._answers_in(fits[0]), self.audit_outputs if share == 1 else self._left_out(fits, self._audit_rows)

    def reference_outputs_at_half(self) -> np.ndarray:
        return self._head(self._half_fits[0]).outputs(self.reference.features)

    def smoothed_outputs(self) -> np.ndarray:
        """Left-out outputs for every answer, to find slips. A smoother fit is less misled by the other slips, and a
        less sure one ranks them above the texts that are merely hard."""
        fit, ridge = self._fits[0], self._fits[0].system.ridge
        smoother = RidgeSystem(
            replace(ridge, noise=3 * ridge.noise, centre=None), self._features, fit.system.targets, fit.system.gram
        )
        scores = smoother.left_out_scores(fit.prior, np.arange(len(self._kept)))
        calibration = Calibration(3.0) if self.question.kind == "choice" else fit.calibration
        return calibration.outputs(self.question, scores[self._rows(list(self.answers))])

    def _rows(self, positions: Sequence[int]) -> np.ndarray:
        return np.array([self._row_of[position] for position in positions], dtype=int)

    @cached_property
    def _fits(self) -> list[_Fit]:
        return self._tuned_fits(len(self._kept))

    @cached_property
    def _each_fits_reference_outputs(self) -> list[np.ndarray]:
        return [self.reference_outputs, *(self._head(fit).outputs(self.reference.features) for fit in self._fits[1:])]

    @cached_property
    def _half_fits(self) -> list[_Fit]:
        return self._earlier_fits(0.5)

    def _fits_after(self, share: float) -> list[_Fit]:
        return self._fits if share == 1 else self._half_fits if share == 0.5 else self._earlier_fits(share)

    def _earlier_fits(self, share: float) -> list[_Fit]:
        """Tuning takes most of the time, so today's settings serve. Only an encoder's prior, which holds later answers
        and matters much while there are few, must be made anew."""
        count = max(1, round(share * len(self._kept)))
        if self.reference.has_encoder and count <= _PRIOR_MATTERS_UP_TO:
            return self._tuned_fits(count)
        fits = []
        for fit in self._fits:
            gram, ridge, features = fit.system.gram, fit.system.ridge, self._features[:count]
            gram = ridge.gram(features) if gram is None else gram[:count, :count]
            system = RidgeSystem(ridge, features, fit.system.targets[:count], gram)
            prior = system.level if self.reference.has_encoder else fit.prior
            fits.append(_Fit(system, prior, fit.calibration, fit.untuned[fit.untuned < count]))
        return fits

    def _tuned_fits(self, count: int) -> list[_Fit]:
        """One fit, or two where the audit answers are needed to tune: then each half of them helps for the other."""
        audited, features = np.unique(self._audit_rows[self._audit_rows < count]), self._features[:count]
        targets, fits = self.question.encode([self.answers[position] for position in self._kept[:count]]), []
        for untuned in [audited[::2], audited[1::2]] if _needed_to_tune(targets, audited) else [audited]:
            ridge, calibration = Ridge.usual(self.reference.space_for(self.question).groups), Calibration()
            prior = LinearMap({}, np.zeros(targets.shape[1]))
            if len(rows := np.setdiff1d(np.arange(count), untuned)):
                answers = {self._kept[row]: self.answers[self._kept[row]] for row in rows}
                settings = self._chooser.choose(answers, features[rows])
                ridge, prior, calibration = settings.ridge, settings.prior, settings.calibration
            system = RidgeSystem(ridge, features, targets, ridge.gram(features))
            fits.append(_Fit(system, prior, calibration, untuned))
        return fits

    def _answers_in(self, fit: _Fit) -> int:
        return round(len(fit.system.targets) * len(self.answers) / len(self._kept))

    def _head(self, fit: _Fit) -> Head:
        return Head(self.question, fit.system.fit(fit.prior), fit.calibration, self._answers_in(fit))

    def _left_out(self, fits: list[_Fit], rows: np.ndarray) -> np.ndarray:
        scores, by_second = self._left_out_scores(fits, rows)
        outputs = fits[0].calibration.outputs(self.question, scores)
        outputs[by_second] = fits[-1].calibration.outputs(self.question, scores[by_second])
        return outputs

    def _left_out_scores(self, fits: list[_Fit], rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """And which are the second fit's. It scores the rows that it was not tuned on, and the first all others."""
        distinct, where = np.unique(rows, return_inverse=True)
        first, *second = fits
        scores = np.zeros((len(distinct), first.system.targets.shape[1]))
        by_second = np.isin(distinct, second[0].untuned if second else [])
        if (later := distinct >= len(first.system.targets)).any():
            scores[later] = first.system.fit(first.prior)(self._features[distinct[later]])
        for fit, scored in zip(fits, (~later & ~by_second, by_second), strict=False):
            if scored.any():
                scores[scored] = fit.system.left_out_scores(fit.prior, distinct[scored])
        return scores[where], by_second[where]


def _needed_to_tune(targets: np.ndarray, audited: np.ndarray) -> bool:
    """Whether these rows are most of the answers, or clearly most of one kind, as after a sorted file's first half."""
    kinds = np.hstack([targets > 0, targets <= 0])
    surplus = 2 * kinds[audited].sum(axis=0) - kinds.sum(axis=0)
    return 2 * len(audited) > len(targets) or bool(surplus.max() >= _CLEAR_SURPLUS)


def _loose_key(text: str) -> str:
    return " ".join(re.findall(r"\w+", label_key(text))) or text
