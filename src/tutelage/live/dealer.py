"""Who is asked about which text: second opinions, audit questions and the learner's proposals, none to two at once."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from tutelage.learner.audit_policy import AuditPolicy, AuditProgress
from tutelage.learner.proposal import Proposal
from tutelage.live.ledger import Ledger, in_overlap
from tutelage.store.positions import position_of, text_id_at

HOLD_SECONDS = 120  # From a person's last request. An open page makes one every few seconds.
_GRACE_SECONDS = 10  # For a text that has left someone's list, and may just have reached their screen.
_AWAY_SECONDS = 300  # Without an answer. Later checks wait for earlier ones, so an unattended page gives them up.


@dataclass(frozen=True)
class Rules:
    overlap: int = 1
    overlap_share: float = 1.0
    audits_wanted: int = 0  # In all. Until there are so many, every question is an audit question.
    most_audits: int | None = None  # Of the others. A hunt has none, and a goal few.
    checks: frozenset[int] = frozenset()  # The positions that a goal waits for.


class Dealer:
    def __init__(self, ledger: Ledger, audit_order: Sequence[int]) -> None:
        self._hands: dict[str, list[int]] = {}
        self._holds: dict[int, dict[str, float]] = {}  # By text and person, when it expires.
        self._passed: dict[str, set[int]] = {}
        self._last_active: dict[str, float] = {}
        self.follow(ledger, audit_order)

    def follow(self, ledger: Ledger, audit_order: Sequence[int]) -> None:
        """After the questions or the texts have changed. The holds go on."""
        self._ledger, self._audit = ledger, AuditPolicy([position_of(text_id) for text_id in audit_order])

    def deal(
        self, name: str, count: int, showing: int | None, proposals: Iterable[Proposal], rules: Rules
    ) -> list[Proposal]:
        """They are held for this person, in place of those dealt before."""
        self._expire()
        if not self._hands.get(name):
            self._last_active[name] = time.monotonic()
        hand = list(islice(self._second_opinions(name, rules), count))
        hand += islice(self._new_texts(name, proposals, rules), count - len(hand))
        self._hold(name, _GRACE_SECONDS)
        self._hands[name] = [text_id_at(proposal.position) for proposal in hand] + (
            [] if showing is None else [showing]
        )
        self.renew(name)
        return hand

    def renew(self, name: str) -> None:
        self._hold(name, HOLD_SECONDS)

    def release(self, name: str, text_id: int, *, passed: bool = False) -> None:
        self._last_active[name] = time.monotonic()
        self._holds.get(text_id, {}).pop(name, None)
        self._hands[name] = [held for held in self._hands.get(name, ()) if held != text_id]
        (self._passed.setdefault(name, set()).add if passed else self._passed.get(name, set()).discard)(text_id)

    def release_all(self, name: str) -> None:
        self._hands.pop(name, None)
        for holders in self._holds.values():
            holders.pop(name, None)

    def held_by_others(self, name: str) -> int:
        self._expire()
        return sum(
            text_id not in self._ledger.done and bool(holders.keys() - {name})
            for text_id, holders in self._holds.items()
        )

    def _hold(self, name: str, seconds: float) -> None:
        for text_id in self._hands.get(name, ()):
            self._holds.setdefault(text_id, {})[name] = time.monotonic() + seconds

    def _expire(self) -> None:
        now = time.monotonic()
        for text_id, holders in list(self._holds.items()):
            self._holds[text_id] = {name: end for name, end in holders.items() if end > now}
            if not self._holds[text_id]:
                del self._holds[text_id]
        for name, hand in self._hands.items():
            self._hands[name] = [text_id for text_id in hand if name in self._holds.get(text_id, ())]

    def _others(self, name: str, text_id: int) -> set[str]:
        return self._holds.get(text_id, {}).keys() - {name}

    def _second_opinions(self, name: str, rules: Rules) -> Iterator[Proposal]:
        """With no suggestion, since the model has learnt the first opinion."""
        passed = self._passed.get(name, ())
        for text_id, heard in self._ledger.annotators.items() if rules.overlap > 1 else ():
            wanted = len(heard) < rules.overlap and name not in heard and text_id not in passed
            if (
                wanted
                and len(heard | self._others(name, text_id)) < rules.overlap
                and in_overlap(text_id, rules.overlap_share)
            ):
                yield Proposal(position_of(text_id), "overlap")

    def _new_texts(self, name: str, proposals: Iterable[Proposal], rules: Rules) -> Iterator[Proposal]:
        def is_free(position: int) -> bool:
            holders = self._others(name, text_id := text_id_at(position))
            return text_id not in self._ledger.done and not (holders - away if position in rules.checks else holders)

        away = {other for other, then in self._last_active.items() if time.monotonic() - then > _AWAY_SECONDS}
        ledger = self._ledger
        progress = AuditProgress(len(ledger.audited), len(ledger.chosen), rules.audits_wanted, rules.most_audits)
        return self._audit.mix(proposals, is_free, progress)
