"""The fast model, fitted so that every audit answer can judge it.

Its settings, prior and calibration are chosen without the answers that judge it. Given those, a ridge regression's
leave-one-out scores have a closed form, so each audit text is scored by a fit to every answer but its own.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tutelage.models.calibration import Calibration
from tutelage.models.fast.head import Head
from tutelage.models.fast.head_settings import SettingsChooser
from tutelage.models.fast.priors import ReferenceSample
from tutelage.models.fast.ridge import Adjustment, LinearMap, Ridge, RidgeSystem
from tutelage.questions import Answer, Question
from tutelage.questions.cells import label_key

_PRIOR_MATTERS_UP_TO = 1000  # Answers.


@dataclass(frozen=True)
class _Fit:
    head: Head
    system: RidgeSystem
    prior: LinearMap
    untuned: np.ndarray  # The rows that played no part in its settings.


@dataclass(frozen=True)
class EarlierOutputs:
    """Of the model of the first so many answers, for the audit sample and for the reference sample."""

    answers: int
    audit: np.ndarray
    reference: np.ndarray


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
        self._earlier: dict[int, EarlierOutputs] = {}

    @property
    def head(self) -> Head:
        return self._fits[0].head

    @cached_property
    def audit_outputs(self) -> np.ndarray:
        return self._left_out(self._fits, self._audit_rows)

    @cached_property
    def reference_outputs(self) -> np.ndarray:
        return self.head.outputs(self.reference.features)

    def outputs(self, texts: Sequence[str]) -> np.ndarray:
        return self.head.outputs(self.reference.space.transform(texts) if texts else self._features[:0])

    def left_out_outputs(self, positions: Sequence[int]) -> np.ndarray:
        """For answered texts, each from a fit without its answer."""
        return self._left_out(self._fits, self._rows(positions))

    def after(self, share: float) -> EarlierOutputs:
        """That share of the answers. Only the outputs are kept, since a model can take much memory."""
        count = max(1, round(share * len(self._kept)))
        if count == len(self._kept):
            return EarlierOutputs(self.head.answers, self.audit_outputs, self.reference_outputs)
        if count not in self._earlier:
            head = (fits := self._earlier_fits(count))[0].head
            audit, reference = self._left_out(fits, self._audit_rows), head.outputs(self.reference.features)
            self._earlier[count] = EarlierOutputs(head.answers, audit, reference)
        return self._earlier[count]

    def smoothed_outputs(self) -> np.ndarray:
        """Left-out outputs for every answer, to find slips. A smoother fit is less misled by the other slips, and a
        less sure one ranks them above the texts that are merely hard."""
        fit, ridge = self._fits[0], self._fits[0].system.ridge
        smoother = RidgeSystem(
            replace(ridge, noise=3 * ridge.noise, centre=None), self._features, fit.system.targets, fit.system.gram
        )
        scores = smoother.left_out_scores(fit.prior, np.arange(len(self._kept)))
        calibration = Calibration(3.0) if self.question.kind == "choice" else fit.head.calibration
        return calibration.outputs(self.question, scores[self._rows(list(self.answers))])

    def _rows(self, positions: Sequence[int]) -> np.ndarray:
        return np.array([self._row_of[position] for position in positions], dtype=int)

    @cached_property
    def _fits(self) -> list[_Fit]:
        return self._tuned_fits(len(self._kept))

    def _earlier_fits(self, count: int) -> list[_Fit]:
        """Tuning takes most of the time, so today's settings serve. Only an encoder's prior, which holds later answers
        and matters much while there are few, must be made anew."""
        if self.reference.has_encoder and count <= _PRIOR_MATTERS_UP_TO:
            return self._tuned_fits(count)
        fits = []
        for fit in self._fits:
            gram, ridge, features = fit.system.gram, fit.system.ridge, self._features[:count]
            gram = ridge.gram(features) if gram is None else gram[:count, :count]
            system = RidgeSystem(ridge, features, fit.system.targets[:count], gram)
            prior = system.level if self.reference.has_encoder else fit.prior
            fits.append(self._fit(system, prior, fit.head.calibration, fit.untuned[fit.untuned < count]))
        return fits

    def _tuned_fits(self, count: int) -> list[_Fit]:
        """One fit, or two where most are audit answers: then each half of those helps to tune for the other."""
        audited, features = np.unique(self._audit_rows[self._audit_rows < count]), self._features[:count]
        targets, fits = self.question.encode([self.answers[position] for position in self._kept[:count]]), []
        for untuned in [audited] if 2 * len(audited) <= count else [audited[::2], audited[1::2]]:
            ridge, calibration = Ridge.usual(self.reference.space.groups), Calibration()
            prior = LinearMap({}, np.zeros(targets.shape[1]))
            if len(rows := np.setdiff1d(np.arange(count), untuned)):
                answers = {self._kept[row]: self.answers[self._kept[row]] for row in rows}
                settings = self._chooser.choose(answers, features[rows])
                ridge, prior, calibration = settings.ridge, settings.prior, settings.calibration
            system = RidgeSystem(ridge, features, targets, ridge.gram(features))
            fits.append(self._fit(system, prior, calibration, untuned))
        return fits

    def _fit(self, system: RidgeSystem, prior: LinearMap, calibration: Calibration, untuned: np.ndarray) -> _Fit:
        answers = round(len(system.targets) * len(self.answers) / len(self._kept))
        return _Fit(Head(self.question, system.fit(prior), calibration, answers), system, prior, untuned)

    def _left_out(self, fits: list[_Fit], rows: np.ndarray) -> np.ndarray:
        outputs, learnt = fits[0].head.outputs(self._features[rows]), rows < len(fits[0].system.targets)
        for fit in reversed(fits):
            scored = learnt if fit is fits[0] else np.isin(rows, fit.untuned)
            if scored.any():
                distinct, where = np.unique(rows[scored], return_inverse=True)
                scores = fit.system.left_out_scores(fit.prior, distinct)[where]
                outputs[scored], learnt = fit.head.calibration.outputs(self.question, scores), learnt & ~scored
        return outputs


def _loose_key(text: str) -> str:
    return " ".join(re.findall(r"\w+", label_key(text))) or text
