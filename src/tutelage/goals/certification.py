"""One attempt to certify a frozen model's predictions, for an accuracy goal or a precision goal.

The predictions never change. People's answers replace them one by one, so the wrong rows only get fewer, and every
check counts for good. The texts to ask are fixed a few at a time, before anyone answers them, so that neither timing
nor a team can bias the draw.
"""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple, Self

import numpy as np

from tutelage.goals.betting import Checks, row_chances
from tutelage.goals.goal import DOUBT, Goal, GoalProgress, Outputs, Responses
from tutelage.goals.planning import Plan, plan_answers, plan_checks
from tutelage.goals.risks import RiskCurve
from tutelage.questions import Answer

CHECK, CORRECTION = "check", "correction"  # The reasons for which texts are asked.
_STEPS_AT_A_TIME = 10
_CHECKS_AFTER_A_CHANGE = 5
_SURE_RISK = 0.35  # A precision goal covers the texts whose mean risk is this part of what it allows.
_MOST_CHECKS, _MOST_CORRECTIONS = 600, 1000  # An attempt that would need more has failed.


class Step(NamedTuple):
    position: int
    chance: float | None = None  # With which a check drew the text.
    stake: float = 0.0


@dataclass(frozen=True)
class _Findings:
    checks: Checks
    wrong: int  # Rows that were found wrong, and now have their answer.
    unknown: int  # Rows that are taken to be wrong.
    open_rows: int
    blank: np.ndarray  # Texts whose answer was taken back after the freeze, so that they have no label at all.
    confidences: np.ndarray  # Of the predictions that have met an answer, and which of those were wrong.
    mistakes: np.ndarray
    pending: list[Step]

    def corrected(self, curve: RiskCurve) -> RiskCurve:
        return curve.corrected(self.confidences, self.mistakes)


@dataclass
class Certification:
    goal: Goal
    positions: np.ndarray  # Of the texts whose predictions it covers, the riskiest first.
    predictions: list[Answer]
    confidences: np.ndarray
    attempt: int
    curve: RiskCurve  # As it was at the freeze.
    steps: list[Step] = field(default_factory=list)

    @classmethod
    def freeze(cls, goal: Goal, responses: Responses, outputs: Outputs, attempt: int, risk_scale: float) -> Self:
        question, positions = responses.question, outputs.positions
        confidences, rows = question.confidence(outputs.values), responses.rows[positions]
        curve = first_curve(goal, confidences, risk_scale)
        order = covered(goal, curve.risks(confidences), rows)
        if goal.kind == "precision":  # A skipped text would count as wrong, and can be left blank instead.
            order = order[~np.isin(positions[order], list(responses.unknown))]
        predictions = question.decode(outputs.values[order])
        return cls(goal, positions[order], predictions, confidences[order], attempt, curve)

    @property
    def doubt(self) -> float:
        return attempt_doubt(self.attempt)

    def predictions_by_position(self) -> dict[int, Answer]:
        return dict(zip(self.positions.tolist(), self.predictions, strict=True))

    def progress(self, responses: Responses) -> GoalProgress:
        found = self._findings(responses)
        rows = int(responses.rows[self.positions].sum())
        at_start = found.checks.most_wrong(rows, self.doubt)
        most_wrong = min(max(at_start - found.wrong, 0), found.open_rows + found.unknown)
        most_wrong += int(responses.rows[found.blank].sum())
        scope = self._scope(responses, found)
        allowed, left = self._allowed(responses, found), None
        rechecks = self._rechecks(responses) if found.open_rows else 0
        if reached := most_wrong <= allowed:
            left = rechecks
        elif found.unknown <= allowed:
            left = self._plan(responses, found, found.corrected(self.curve)).answers + len(found.pending)
        details = {
            "phase": "checking",
            "attempt": self.attempt + 1,
            "checks": len(found.checks.stakes),
            "rechecks": rechecks,
            "corrected": found.wrong,
            "skipped": found.unknown,
            "rows": scope,
        }
        return GoalProgress(reached and not rechecks, 1 - most_wrong / scope if scope else None, left, details)

    def failure(self, responses: Responses) -> float | None:
        """If it is cheaper to learn on and try again: how much riskier the predictions proved than expected."""
        found = self._findings(responses)
        plan = self._plan(responses, found, found.corrected(self.curve.hopeful()))
        if self.goal.kind == "precision":
            failed = plan.checks > _MOST_CHECKS or plan.checks >= len(self._unplanned(responses)) > 0
        else:
            failed = plan.corrections > max(_MOST_CORRECTIONS, len(responses.answers)) and plan.checks > 0
        if not failed or not len(found.checks.stakes):
            return None
        return float(
            found.corrected(self.curve).risks(self.confidences).sum() / self.curve.risks(self.confidences).sum()
        )

    def next_texts(self, responses: Responses, count: int, rng: np.random.Generator) -> dict[int, str]:
        """Positions to ask, in order, and why. It adds steps until `count` are waiting, or none is left to add."""
        while len((found := self._findings(responses)).pending) < count and len(self._unplanned(responses)):
            self._add_steps(responses, found, rng)
        blank = dict.fromkeys(found.blank[responses.open[found.blank]].tolist(), CORRECTION)
        return blank | {step.position: CORRECTION if step.chance is None else CHECK for step in found.pending}

    def _add_steps(self, responses: Responses, found: _Findings, rng: np.random.Generator) -> None:
        # What was answered in some other way leaves the draw first, so that no check is spent on it.
        planned = {step.position for step in self.steps}
        self.steps += [Step(at) for at in self.positions[~responses.open[self.positions]].tolist() if at not in planned]
        curve = found.corrected(self.curve.hopeful())
        plan, left = self._plan(responses, found, curve), self._unplanned(responses)
        if plan.corrections and not self._rechecks(responses):
            self.steps += map(Step, self.positions[left[:_STEPS_AT_A_TIME]].tolist())
            return
        rows = responses.rows[self.positions[left]]
        chances = row_chances(curve.risks(self.confidences[left]), rows)
        for _ in range(min(_STEPS_AT_A_TIME, len(left))):
            chances /= rows @ chances
            drawn = rng.choice(len(left), p=rows * chances)
            stake = plan.stake * chances[chances > 0].min()
            self.steps.append(Step(int(self.positions[left[drawn]]), float(rows[drawn] * chances[drawn]), float(stake)))
            chances[drawn] = 0

    def _plan(self, responses: Responses, found: _Findings, curve: RiskCurve) -> Plan:
        if not len(left := self._unplanned(responses)):
            return Plan(0, 0, 0)
        allowed, checks = self._allowed(responses, found) - int(responses.rows[found.blank].sum()), found.checks
        factors = checks.factors(allowed + 1 + found.wrong)
        evidence = -np.log(self.doubt) - np.log(factors).sum()
        texts = curve.risks(self.confidences[left]), responses.rows[self.positions[left]]
        if self.goal.kind == "precision":
            return plan_checks(*texts, allowed - found.unknown, evidence)
        return plan_answers(*texts, allowed - found.unknown, evidence, float(np.sum(checks.stakes / factors)))

    def _findings(self, responses: Responses) -> _Findings:
        rows, index, is_open = responses.rows, self._index, responses.open
        answered = [at for at in responses.answers if at in index and at not in responses.unknown]
        given = [at for at in answered if responses.answers[at] is not None]
        right = responses.question.right(
            [responses.answers[at] for at in given], [self.predictions[index[at]] for at in given]
        )
        corrected = set(answered) - {at for at, is_right in zip(given, right, strict=True) if is_right}
        unknown = responses.unknown & index.keys()
        # Later steps wait for an open one, or the quickly answered would count sooner than the others.
        steps = list(takewhile(lambda step: not is_open[step.position], self.steps))
        wrong_rows = np.array([rows[at] * (at in corrected or at in unknown) for at, *_ in steps], dtype=float)
        drawn = [turn for turn, step in enumerate(steps) if step.chance]
        checks = Checks(
            stakes=np.array([steps[turn].stake for turn in drawn]),
            losses=wrong_rows[drawn] / np.array([steps[turn].chance for turn in drawn]),
            found_before=(wrong_rows.cumsum() - wrong_rows)[drawn],
        )
        blank = (rows > 0) & (self.goal.kind == "accuracy")  # A precision goal leaves texts blank on purpose.
        blank[self.positions] = blank[list(responses.answers)] = False
        return _Findings(
            checks,
            wrong=int(rows[list(corrected)].sum()),
            unknown=int(rows[list(unknown)].sum()),
            open_rows=int(rows[self.positions] @ is_open[self.positions]),
            blank=np.flatnonzero(blank),
            confidences=self.confidences[[index[at] for at in given]],
            mistakes=~right,
            pending=[step for step in self.steps if is_open[step.position]],
        )

    def _scope(self, responses: Responses, found: _Findings) -> int:
        """The rows that the target is a share of: all, or for a precision the predicted ones."""
        return found.open_rows + found.unknown if self.goal.kind == "precision" else int(responses.rows.sum())

    def _allowed(self, responses: Responses, found: _Findings) -> int:
        return allowed_wrong(self.goal, self._scope(responses, found))

    def _rechecks(self, responses: Responses) -> int:
        """A changed answer may mean that the labels are now understood differently."""
        if responses.since_change is None:
            return 0
        since = sum(step.position in responses.since_change for step in self.steps if step.chance)
        return max(0, _CHECKS_AFTER_A_CHANGE - since)

    def _unplanned(self, responses: Responses) -> np.ndarray:
        """Indices into `positions`."""
        left = responses.open[self.positions]
        left[[self._index[step.position] for step in self.steps]] = False
        return np.flatnonzero(left)

    @cached_property
    def _index(self) -> dict[int, int]:
        return {position: index for index, position in enumerate(self.positions.tolist())}


def first_curve(goal: Goal, confidences: np.ndarray, risk_scale: float) -> RiskCurve:
    make = RiskCurve.of_the_surest if goal.kind == "precision" and len(confidences) else RiskCurve.usual
    return make(confidences, goal.target, risk_scale)


def covered(goal: Goal, risks: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Which predictions an attempt would cover, the riskiest first: all, or for a precision the sure ones."""
    if goal.kind != "precision":
        return np.argsort(-risks * rows, kind="stable")
    order = np.argsort(risks, kind="stable")
    mean_risks = np.cumsum(risks[order] * rows[order]) / rows[order].cumsum()
    return order[mean_risks <= _SURE_RISK * (1 - goal.target)][::-1]


def attempt_doubt(attempt: int) -> float:
    """All attempts together stay within `DOUBT`."""
    return DOUBT * 0.9 * 0.1**attempt


def allowed_wrong(goal: Goal, rows: int) -> int:
    return int((1 - goal.target) * rows + 1e-9)
