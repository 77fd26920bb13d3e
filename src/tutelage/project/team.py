"""Several annotators: their links, their overlap, and how far they agree."""

import secrets
from collections import Counter
from numbers import Integral, Real
from typing import Any

from tutelage.errors import InputError, listing, quote
from tutelage.quality.agreement import alpha
from tutelage.questions import Rating
from tutelage.questions.base import is_name
from tutelage.store import Store
from tutelage.store.log import CONDITION, FINAL, Entry, State
from tutelage.store.people import ANNOTATOR, OWNER

_MOST_OVERLAP, _LONGEST_NAME = 20, 100


class Team:
    """`project.team`."""

    def __init__(self, store: Store, owner: str) -> None:
        self._store, self._owner = store, owner

    def invite(self, name: str, role: str = ANNOTATOR) -> str:
        """A new token for this person, which replaces any earlier one. It cannot be shown again."""
        if not is_name(name) or len(name := name.strip()) > _LONGEST_NAME:
            raise InputError(f"{quote(name)} cannot name a person. Use up to {_LONGEST_NAME} characters on one line.")
        if name == self._owner:
            raise InputError(f"{quote(name)} is the name that your own answers have. Choose another.")
        if role not in (ANNOTATOR, OWNER):
            raise InputError(f"There is no role {quote(role)}. Use annotator or owner.")
        self._store.people.set(name, role, token := secrets.token_urlsafe(24))
        return token

    def revoke(self, name: str) -> None:
        """The link stops working at once. The answers stay."""
        with self._store.transaction(write=True):
            roles = {own.name: own.role for own in self._store.people.all()}
            if name not in roles:
                raise InputError(f"{quote(name)} has no link. Those who do: {listing(roles) or 'nobody'}.")
            self._store.people.set(name, roles[name], None)

    def people(self) -> list[dict[str, Any]]:
        """Everyone who has a link or has answered. `role` is None without a link."""
        said = {(own.annotator, own.text_id) for own in self._store.log.opinions() if own.state != State.SKIPPED}
        texts, linked = Counter(name for name, _ in said), {own.name: own for own in self._store.people.all()}
        return [
            {
                "name": name,
                "role": (own := linked.get(name)) and own.role,
                "revoked": bool(own and own.revoked),
                "texts": texts[name],
            }
            for name in sorted({*texts, *linked})
        ]

    @property
    def overlap(self) -> dict[str, Any]:
        annotators, share = self._store.catalogue.overlap()
        return {"annotators": annotators, "share": share}

    def set_overlap(self, annotators: int, share: float = 1.0) -> None:
        """Have that share of the answered texts answered by so many people."""
        if isinstance(annotators, bool) or not isinstance(annotators, Integral) or not 1 <= annotators <= _MOST_OVERLAP:
            raise InputError(f"{quote(annotators)} is no overlap. Give a whole number from 1 to {_MOST_OVERLAP}.")
        if not isinstance(share, Real) or not 0 < share <= 1:
            raise InputError(f"{quote(share)} is no share. Give a number above 0 and up to 1.")
        self._store.catalogue.set("overlap", [int(annotators), float(share)])

    def agreement(self) -> dict[str, dict[str, Any]]:
        """By question: Krippendorff's `alpha`, and the `texts` with several answers. Settling answers do not count."""
        units = self._units(self._store.log.opinions(without=FINAL))
        found = {}
        for question in self._store.catalogue.questions():
            own = (
                [entry.value for entry in unit if entry.value is not None]
                for (_, name), unit in units.items()
                if name == question.name
            )
            several = [unit for unit in own if len(unit) > 1]
            found[question.name] = {"alpha": alpha(question, several), "texts": len(several)}
        return found

    def disagreements(self) -> list[dict[str, Any]]:
        """Those not settled yet. Ratings within a tenth of the scale agree."""
        questions, found = {own.name: own for own in self._store.catalogue.questions()}, []
        for (text_id, name), unit in self._units(self._store.log.opinions()).items():
            question, values = questions[name], [own.value for own in unit]
            numbers = [own for own in values if isinstance(own, int | float)]
            if isinstance(question, Rating) and len(numbers) == len(values):
                differ = max(numbers) - min(numbers) > question.tolerance * question.span + 1e-9
            else:
                differ = any(own != values[0] for own in values)
            if differ and all(own.reason not in FINAL for own in unit):
                answers = [{"annotator": own.annotator, "value": own.value} for own in unit]
                found.append({"text_id": text_id, "question": name, "answers": answers})
        return found

    @staticmethod
    def _units(opinions: list[Entry]) -> dict[tuple[int, str], list[Entry]]:
        units: dict[tuple[int, str], list[Entry]] = {}
        for own in opinions:
            if own.state != State.SKIPPED and own.reason != CONDITION:
                units.setdefault((own.text_id, own.question), []).append(own)
        return units
