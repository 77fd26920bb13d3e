"""The way to one goal: learn until the model seems good enough, freeze it, and check. If that fails, learn on."""

from dataclasses import dataclass

import numpy as np

from tutelage.goals.certification import Certification, allowed_wrong, attempt_doubt, covered, first_curve
from tutelage.goals.goal import Goal, GoalProgress, Outputs, Responses
from tutelage.goals.planning import Plan, plan_answers, plan_checks
from tutelage.goals.recall import recall_progress
from tutelage.goals.risks import RiskCurve

_FEWEST_TO_FORECAST = 20  # Answers.
_FEWEST_TO_FREEZE = {"accuracy": 50, "precision": 150}  # Corrections can mend an early model only for an accuracy.


@dataclass
class Pursuit:
    goal: Goal
    certification: Certification | None = None
    attempt: int = 0
    risk_scale: float = 1.0  # What failed attempts found: the mistakes, against those expected.
    forecast: int | None = None  # Of the answers in all, while the model learns.

    def progress(self, responses: Responses) -> GoalProgress:
        if self.goal.kind == "recall":
            return recall_progress(self.goal, responses)
        if self.certification:
            return self.certification.progress(responses)
        rows, unanswered = int(responses.rows.sum()), int(responses.rows[responses.unanswered].sum())
        left = None if self.forecast is None else max(1, self.forecast - len(responses.answers))
        details = {"phase": "learning", "attempt": self.attempt + 1, "skipped": 0}
        if self.goal.kind == "precision":
            return GoalProgress(not unanswered, None, left if unanswered else 0, details)
        allowed, skipped = allowed_wrong(self.goal, rows), responses.unknown_rows
        left = 0 if unanswered <= allowed else left if skipped <= allowed else None
        return GoalProgress(left == 0, 1 - unanswered / rows, left, details | {"skipped": skipped})

    def is_learning(self, responses: Responses) -> bool:
        """Whether it waits for a better model. An attempt that has failed is given up here."""
        if self.certification and not self.progress(responses).met and (scale := self.certification.failure(responses)):
            self.certification, self.attempt, self.risk_scale = None, self.attempt + 1, self.risk_scale * scale
        return self.goal.kind != "recall" and self.certification is None

    def judge_model(self, responses: Responses, sample: Outputs, unlearnt: Outputs) -> bool:
        """Renew the forecast, and say whether to freeze the model now.

        `sample` has its outputs for some random texts, and `unlearnt` those for answered ones that were kept from it.
        """
        is_open, answers = responses.open, len(responses.answers)
        in_sample = np.flatnonzero(is_open[sample.positions])
        if answers < _FEWEST_TO_FORECAST or not len(in_sample):
            return False
        like_all = in_sample[np.arange(is_open.sum()) * len(in_sample) // is_open.sum()]
        confidences = responses.question.confidence(sample.values)[like_all]
        curve, rows = first_curve(self.goal, confidences, self.risk_scale), responses.rows[sample.positions][like_all]
        order, evidence = covered(self.goal, curve.risks(confidences), rows), -np.log(attempt_doubt(self.attempt))
        confidences, rows, has_learnt = confidences[order], rows[order], answers >= _FEWEST_TO_FREEZE[self.goal.kind]
        if self.goal.kind == "precision":
            allowed = allowed_wrong(self.goal, int(rows.sum()))
            checks = plan_checks(curve.risks(confidences), rows, allowed, evidence).checks
            ready = has_learnt and 0 < 2 * checks <= len(order)
            self.forecast = answers + checks if ready else None  # Nothing says how soon enough will be sure.
            return ready
        allowed = allowed_wrong(self.goal, int(responses.rows.sum())) - responses.unknown_rows
        tried, hopeful = _confidences_and_mistakes(responses, unlearnt), curve.hopeful()

        def plan(risks: RiskCurve) -> Plan:
            return plan_answers(risks.risks(confidences), rows, allowed, evidence)

        self.forecast = answers + plan(curve.corrected(*tried)).answers
        # Freezing too soon costs more than freezing too late, so a few lucky answers do not bring it forward.
        return has_learnt and not (plan(hopeful).corrections or plan(hopeful.corrected(*tried)).corrections)

    def freeze(self, responses: Responses, outputs: Outputs) -> None:
        """`outputs` are for all texts that had no answer when the model was fitted."""
        self.certification = Certification.freeze(self.goal, responses, outputs, self.attempt, self.risk_scale)

    def next_texts(self, responses: Responses, count: int, rng: np.random.Generator) -> dict[int, str]:
        """The checks and corrections to ask first, by position. There are none while the model learns or hunts."""
        if self.certification is None or self.progress(responses).met:
            return {}
        return self.certification.next_texts(responses, count, rng)


def _confidences_and_mistakes(responses: Responses, outputs: Outputs) -> tuple[np.ndarray, np.ndarray]:
    question, answers = responses.question, [responses.answers.get(at) for at in outputs.positions.tolist()]
    values = outputs.values[[answer is not None for answer in answers]]
    right = question.right([answer for answer in answers if answer is not None], question.decode(values))
    return question.confidence(values), ~right
