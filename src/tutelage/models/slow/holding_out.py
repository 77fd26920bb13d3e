"""Which answers the slow model is judged on: those that come first in the audit order.

As far as the audit sample reaches, they are a random sample. A project's successive models also hold out much the
same ones, so they can be compared.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from tutelage import audit_sample
from tutelage.errors import quote
from tutelage.features.pool import Pool
from tutelage.models.efforts import FEWEST_ANSWERS
from tutelage.models.trainer import Answers
from tutelage.progress import Reporter
from tutelage.questions import Answer, Question

_SHARE, _FEWEST, _MOST = 0.2, 10, 800


@dataclass(frozen=True)
class Split:
    """One question's answered texts, by position in the pool."""

    question: Question
    answers: dict[int, Answer]
    seen: list[int]
    held_out: list[int]
    at_random: int  # How many of the held-out ones are a random sample.

    def targets(self, positions: list[int]) -> np.ndarray:
        return self.question.encode([self.answers[position] for position in positions])


def held_out_count(answers: int) -> int:
    return int(np.clip(_SHARE * answers, _FEWEST, _MOST))


def hold_out(
    pool: Pool, questions: list[Question], answers: Answers, audited: Mapping[str, int] | None, reporter: Reporter
) -> list[Split]:
    """For the questions that a slow model can learn.

    `audited` counts each question's answers in the audit sample. Without it, that sample ends at the first text of
    the pool that has no answer.
    """
    ready = {
        question: given for question in questions if _can_learn(question, given := answers[question.name], reporter)
    }
    order = pool.order[audit_sample.in_order(pool.take(pool.order))].tolist() if ready else []
    held_out: set[int] = set()
    # All questions share an encoder, so a text is held out for all or for none.
    for given in sorted(ready.values(), key=len):
        lacking = held_out_count(len(given)) - len(held_out & given.keys())
        held_out.update([at for at in order if at in given and at not in held_out][: max(0, lacking)])
    splits = []
    for question, given in ready.items():
        sampled = audited[question.name] if audited else len(list(takewhile(given.__contains__, order)))
        # Texts that are held out for another question's sake leave gaps in the order, and do not count as random.
        at_random = len(list(takewhile(held_out.__contains__, [at for at in order if at in given][:sampled])))
        if (seen := sorted(given.keys() - held_out)) and len(seen) < len(given):
            splits.append(Split(question, given, seen, sorted(given.keys() & held_out), at_random))
    return splits


def _can_learn(question: Question, given: dict[int, Answer], reporter: Reporter) -> bool:
    if len(given) < FEWEST_ANSWERS:
        reporter.note(f"{quote(question.name)} has under {FEWEST_ANSWERS} answers, so the fast model serves alone.")
        return False
    if not (varied := len(set(map(str, given.values()))) > 1):
        reporter.note(f"All answers to {quote(question.name)} are the same, so the fast model serves alone.")
    return varied
