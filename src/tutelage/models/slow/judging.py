"""What a question's held-out answers decide: which members pay for their time, their weights, and the gate."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import combinations
from typing import Self

import numpy as np

from tutelage.models.calibration import Calibration
from tutelage.models.slow import mixing
from tutelage.models.slow.gate import Gate
from tutelage.models.slow.mixing import COSTS, FAST, TUNED, Mix, Scores
from tutelage.models.slow.verdicts import Verdict
from tutelage.questions import Answer, Question

_PRICE = 0.002  # The share of the squared error that a member must save for each unit of its cost.
_USUAL_GAIN, _GAIN_SPREAD = 0.05, 0.06  # The share that a member is expected to save, before any answer is seen.
_TINY = 0.01  # Of squared error. The held-out answers may all be alike, and then there is next to none.

Members = frozenset[str]


def _price(members: Members) -> float:
    return _PRICE * sum(COSTS[name] for name in members)


@dataclass(frozen=True)
class HeldOut:
    """One question's held-out answers, and each model's scores for their texts."""

    question: Question
    answers: list[Answer]
    scores: Scores
    centre: np.ndarray  # The mean target of the other answers.
    of_fast: Calibration
    unanswered: np.ndarray  # The fast model's outputs for a sample of the texts that have no answer.

    def without(self, rows: np.ndarray) -> Self:
        answers = [answer for answer, gone in zip(self.answers, rows, strict=True) if not gone]
        return replace(self, answers=answers, scores={name: found[~rows] for name, found in self.scores.items()})

    @cached_property
    def kept(self) -> Members:
        """Of the members that have paid for their time here, the most promising, and the other if it adds enough."""
        paying = [members for members in self._errors if self._pays(members)]
        singles = sorted((members for members in paying if len(members) == 1), key=partial(self._promise, Members()))
        best = singles[-1] if singles else Members()
        return next((both for both in paying if len(both) > 1 and self._promise(best, both) > 0), best)

    @cached_property
    def mix(self) -> Mix | None:
        """None if the fast model serves alone."""
        if not self.kept:
            return None
        mix = self._fitted(self.kept)
        fast = self.of_fast.outputs(self.question, self.scores[FAST])
        blend = mix.calibration.outputs(self.question, self._blends[self.kept])
        return replace(mix, gate=Gate.fit(self.question, fast, blend, np.vstack([fast, self.unanswered])))

    def verdict(self, keys: list[str]) -> Verdict:
        """Its scores are those of the kept members, or of all if none is kept. `keys` name the answers."""
        members = Members(self.scores.keys() - {FAST})
        judged = self.kept or members
        return {
            "kept": bool(self.kept),
            "metric": self.question.metric,
            "fast": self._score(self.scores[FAST], self.of_fast),
            "blend": self._score(self._blends[judged], self._fitted(judged).calibration),
            "tuned": self._score(self.scores[TUNED], Calibration(slope=1e4)),  # Labels from one half on, as converted.
            "error_change": self._change(Members(), judged),
            "parts": {
                name: {"kept": name in self.kept, "error_change": self._change(self.kept - {name}, self.kept | {name})}
                for name in sorted(members)
            },
            "errors": dict(zip(keys, self._errors[self.kept].round(6).tolist(), strict=True)),
        }

    @cached_property
    def _targets(self) -> np.ndarray:
        return self.question.encode(self.answers)

    @cached_property
    def _blends(self) -> dict[Members, np.ndarray]:
        """Of every set of members. Each text's scores are under weights that it played no part in."""
        names = sorted(self.scores.keys() - {FAST})
        sets = [Members(chosen) for size in range(len(names)) for chosen in combinations(names, size + 1)]
        blends = {members: mixing.cross_fitted(self._of(members), self._targets, self.centre) for members in sets}
        return {Members(): mixing.best_scaled(self.scores[FAST], self._targets, self.centre)} | blends

    @cached_property
    def _errors(self) -> dict[Members, np.ndarray]:
        return {members: mixing.squared_errors(found, self._targets) for members, found in self._blends.items()}

    def _of(self, members: Members) -> Scores:
        return {name: found for name, found in self.scores.items() if name == FAST or name in members}

    def _pays(self, members: Members) -> bool:
        weights = Mix.fit(self._of(members), self._targets, self.centre).weights
        return members <= weights.keys() and -self._change(Members(), members) > _price(members)

    def _promise(self, before: Members, after: Members) -> float:
        """The gain less the price. On sixty answers, luck is as large as that, so it is drawn to the usual gain."""
        alone, added = self._errors[Members()], after - before
        gains = (self._errors[before] - self._errors[after]) / (alone.mean() + _TINY / len(alone))
        trust = _GAIN_SPREAD**2 / (_GAIN_SPREAD**2 + gains.var() / len(gains))
        return float(trust * gains.mean() + (1 - trust) * _USUAL_GAIN * len(added) - _price(added))

    def _fitted(self, members: Members) -> Mix:
        mix = Mix.fit(self._of(members), self._targets, self.centre)
        return mix.calibrated(self.question, self.scores, self._targets, self.of_fast)

    def _change(self, before: Members, after: Members) -> float:
        return float((self._errors[after].sum() + _TINY) / (self._errors[before].sum() + _TINY) - 1)

    def _score(self, scores: np.ndarray, calibration: Calibration) -> float | None:
        question = self.question
        return question.score(self.answers, question.decode(calibration.outputs(question, scores)))[question.metric]
