"""A library learner's goals, whose state lives in memory. A project keeps its own in its database."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from tutelage.goals.certification import Certification, Step
from tutelage.goals.goal import Outputs, Responses, parse_goals
from tutelage.goals.pursuit import Pursuit
from tutelage.goals.risks import RiskCurve
from tutelage.learner.chooser import Chooser
from tutelage.learner.goal_policy import GoalQuestions, goal_questions, unlearnt_outputs
from tutelage.models.trainer import Trainer
from tutelage.questions import Answer, find


class GoalTracker:
    def __init__(self, specs: Iterable[str], chooser: Chooser, reasons: dict[int, str], seed: int) -> None:
        """`reasons` says why each text was last proposed."""
        self._chooser, self._reasons, self._rng = chooser, reasons, np.random.default_rng([seed, 1])
        self.pursuits = {goal.question: Pursuit(goal) for goal in parse_goals(specs, chooser.questions)}
        self._rows = np.bincount(chooser.pool.original, minlength=len(chooser.askable)) * chooser.askable
        self._since_change: dict[str, set[int]] = {}

    def note(self, position: int, question: str, answer: Answer | None) -> None:
        """Before the answer is recorded."""
        if self._chooser.answers[question].get(position, answer) != answer:
            self._since_change[question] = set()
        elif question in self._since_change:
            self._since_change[question].add(position)

    def responses(self, question: str) -> Responses:
        answers: dict[int, Answer | None] = dict(self._chooser.answers[question])
        skipped = set(np.flatnonzero(self._chooser.askable & ~self._chooser.open_for(question)).tolist()) - set(answers)
        reasons = {position: self._reasons.get(position, "manual") for position in answers}
        asked = find(self._chooser.questions, question)
        return Responses(asked, self._rows, answers, reasons, skipped, self._since_change.get(question))

    def questions(self, count: int, trained_on_all: Callable[[], Trainer]) -> GoalQuestions:
        """A model that has become good enough is frozen first."""
        pursuits = [(pursuit, self.responses(name)) for name, pursuit in self.pursuits.items()]
        for pursuit, responses in pursuits:
            if pursuit.is_learning(responses) and responses.answers and self._is_good_enough(pursuit, responses):
                rest = responses.unanswered
                pursuit.freeze(responses, Outputs(rest, trained_on_all().outputs(responses.question, rest, None)))
        return goal_questions(pursuits, count, self._rng)

    def _is_good_enough(self, pursuit: Pursuit, responses: Responses) -> bool:
        trainer, question, positions = self._chooser.trainer(), responses.question, self._chooser.pool.reference
        unlearnt = unlearnt_outputs(trainer, question, self._chooser.withheld(question.name))
        return pursuit.judge_model(responses, Outputs(positions, trainer.outputs(question, positions, None)), unlearnt)

    def to_json(self) -> dict[str, Any]:
        pursuits = {}
        for name, pursuit in self.pursuits.items():
            frozen, changed = pursuit.certification, self._since_change.get(name)
            pursuits[name] = {
                "attempt": pursuit.attempt,
                "risk_scale": pursuit.risk_scale,
                "forecast": pursuit.forecast,
                "frozen": frozen and [frozen.positions.tolist(), frozen.predictions, frozen.confidences.tolist()],
                "curve": frozen and list(frozen.curve),
                "steps": [list(step) for step in frozen.steps] if frozen else [],
                "since_change": None if changed is None else sorted(changed),
            }
        return {"rng": self._rng.bit_generator.state, "pursuits": pursuits}

    def restore(self, stored: dict[str, Any]) -> None:
        """From `to_json` of a tracker with the same goals."""
        self._rng.bit_generator.state, self._since_change = stored["rng"], {}
        for name, kept in stored["pursuits"].items():
            goal, frozen = self.pursuits[name].goal, None
            if kept["frozen"]:
                positions, predictions, confidences = kept["frozen"]
                arrays = np.array(positions, dtype=int), predictions, np.array(confidences)
                steps = [Step(*step) for step in kept["steps"]]
                frozen = Certification(goal, *arrays, kept["attempt"], RiskCurve(*kept["curve"]), steps)
            self.pursuits[name] = Pursuit(goal, frozen, kept["attempt"], kept["risk_scale"], kept["forecast"])
            if kept["since_change"] is not None:
                self._since_change[name] = set(kept["since_change"])
