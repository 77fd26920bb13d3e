"""What goals change about the questions that are asked, and what they want to know of the choosing model."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from tutelage.audit_sample import FEWEST_AUDITED
from tutelage.goals.goal import Outputs, Responses
from tutelage.goals.pursuit import Pursuit
from tutelage.learner.proposal import Proposal
from tutelage.models.trainer import Trainer
from tutelage.questions import Question
from tutelage.strategies.hunt import Hunt

_MOST_UNLEARNT = 200  # Answers that a model is tried on, every few answers.


@dataclass(frozen=True)
class GoalQuestions:
    first: list[Proposal]  # Checks and corrections. They come before the model's choices, with no suggestion.
    hunt: Hunt | None
    most_audits: int | None  # Checks say more than an audit would, so one is kept only for a first figure.
    reserved_too: bool  # An accuracy needs the hard texts answered, even those that are reserved for the audit.


def goal_questions(
    pursuits: Iterable[tuple[Pursuit, Responses]], count: int, rng: np.random.Generator
) -> GoalQuestions:
    """At least `count` texts for each goal that is being checked."""
    unmet = [(pursuit, responses) for pursuit, responses in pursuits if not pursuit.progress(responses).met]
    reasons: dict[int, str] = {}
    for pursuit, responses in unmet:
        reasons |= pursuit.next_texts(responses, count, rng)
    hunts = (Hunt.of(responses.question, label) for pursuit, responses in unmet if (label := pursuit.goal.label))
    hunt = next(hunts, None)
    most_audits = 0 if reasons or hunt else FEWEST_AUDITED if unmet else None
    first = [Proposal(position, reason) for position, reason in reasons.items()]
    return GoalQuestions(first, hunt, most_audits, any(pursuit.goal.kind == "accuracy" for pursuit, _ in unmet))


def unlearnt_outputs(trainer: Trainer, question: Question, withheld: list[int]) -> Outputs:
    positions = np.array(withheld[:_MOST_UNLEARNT], dtype=int)
    return Outputs(positions, trainer.outputs(question, positions, None))
