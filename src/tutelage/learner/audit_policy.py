"""When audit texts are asked, and which answers the choosing model must not learn.

A model that had learnt the audit answers would steer clear of texts like them. Leaving one out to judge it would then
leave a hole that no new text has, and the accuracy would come out too low.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from tutelage import audit_sample
from tutelage.features.pool import Pool
from tutelage.learner.proposal import Proposal
from tutelage.store.entries import AUDIT, HUNT

AUDIT_EVERY = 5
_MOST_RESERVED = 400


@dataclass(frozen=True)
class AuditProgress:
    audited: int  # Texts that were asked as audit questions.
    chosen: int  # Texts that the model chose.
    wanted: int = 0  # Audit questions that someone has asked for, in all. Until then, every question is one.
    most: int | None = None  # Of the others, in all. A hunt has none, and a goal few.


class AuditPolicy:
    def __init__(self, order: Sequence[int] = (), texts: int = 0) -> None:
        """`order` is the start of the audit order, as positions among so many `texts`. By default there is no audit."""
        self.order = order
        self.reserved = frozenset(order[: min(_MOST_RESERVED, texts // AUDIT_EVERY)])
        """No text among these is chosen for being hard."""

    @classmethod
    def of(cls, pool: Pool) -> Self:
        """The policy that a project with the same texts would have."""
        order = sorted(pool.order.tolist(), key=lambda position: audit_sample.place(pool.texts[position]))
        return cls(order[: audit_sample.MOST_AUDITED], len(order))

    def withholds(self, position: int, reason: str) -> bool:
        """Whether an answer is kept from the choosing model. A hunt's finds are too rare to do without."""
        return reason == AUDIT or (position in self.reserved and reason != HUNT)

    def mix(
        self, proposals: Iterable[Proposal], is_free: Callable[[int], bool], progress: AuditProgress
    ) -> Iterator[Proposal]:
        """The proposals with audit questions among them: each free position once, in the order to ask them."""
        dealt: set[int] = set()

        def can_deal(position: int) -> bool:
            return position not in dealt and is_free(position)

        chosen = (proposal for proposal in proposals if can_deal(proposal.position))
        audits = (Proposal(position, AUDIT) for position in self.order if can_deal(position))
        audited = progress.audited
        while True:
            quota = (progress.audited + progress.chosen + len(dealt) + 1) // AUDIT_EVERY
            quota = quota if progress.most is None else min(quota, progress.most)
            audit = next(audits, None) if audited < max(quota, progress.wanted) else None
            if (proposal := audit or next(chosen, None)) is None:
                return
            audited += audit is not None
            dealt.add(proposal.position)
            yield proposal
