"""What goals change about the questions that are asked."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from tutelage.audit_sample import FEWEST_AUDITED
from tutelage.goals.goal import Responses
from tutelage.goals.pursuit import Pursuit
from tutelage.learner.proposal import Proposal
from tutelage.strategies.hunt import Hunt


@dataclass(frozen=True)
class GoalQuestions:
    first: list[Proposal]  # Checks and corrections. They come before the model's choices, with no suggestion.
    hunt: Hunt | None
    most_audits: int | None  # Checks say more than an audit would, so one is kept only for a first figure.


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
    return GoalQuestions([Proposal(position, reason) for position, reason in reasons.items()], hunt, most_audits)
