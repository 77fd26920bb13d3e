"""What a question's held-out answers decide: which members pay for their time, their weights, and the gate."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Self

import numpy as np

from tutelage.models.calibration import Calibration
from tutelage.models.slow import mixing
from tutelage.models.slow.gate import Gate
from tutelage.models.slow.mixing import COSTS, FAST, TUNED, Mix, Scores
from tutelage.models.slow.verdicts import Verdict
from tutelage.questions import Answer, Question

_PRICE = 0.005  # The share of the squared error that a member must save for each unit of its cost.
_CAUTION = 0.5  # Standard errors, which are taken off a gain before it is believed.
_TINY = 0.01  # Of squared error. The held-out answers may all be alike, and then there is next to none.

Members = frozenset[str]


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
        """The members that lower the squared error most, once their cost and the part of luck are allowed for."""
        alone = self._errors[Members()]

        def worth(members: Members) -> float:
            gains, cost = alone - self._errors[members], sum(COSTS[name] for name in members)
            return float(gains.mean() - _CAUTION * gains.std() / len(gains) ** 0.5 - _PRICE * cost * alone.mean())

        weighted = [members for members in self._errors if members <= self._weights(members).keys()]
        return max(weighted, key=worth)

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
            "tuned": self._score(self.scores[TUNED], Calibration()),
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

    def _weights(self, members: Members) -> dict[str, float]:
        return Mix.fit(self._of(members), self._targets, self.centre).weights

    def _fitted(self, members: Members) -> Mix:
        mix = Mix.fit(self._of(members), self._targets, self.centre)
        return mix.calibrated(self.question, self.scores, self._targets, self.of_fast)

    def _change(self, before: Members, after: Members) -> float:
        return float((self._errors[after].sum() + _TINY) / (self._errors[before].sum() + _TINY) - 1)

    def _score(self, scores: np.ndarray, calibration: Calibration) -> float | None:
        question = self.question
        return question.score(self.answers, question.decode(calibration.outputs(question, scores)))[question.metric]
