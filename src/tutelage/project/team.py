"""Several annotators: their links, their overlap, and how far they agree."""

import secrets
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import asdict
from numbers import Integral, Real
from typing import Any

from tutelage.errors import InputError, listing, quote
from tutelage.project.coder_columns import read_coders
from tutelage.quality.agreement import agreement
from tutelage.questions import Question, Rating
from tutelage.questions.base import is_name
from tutelage.store import Store
from tutelage.store.entries import CONDITION, FINAL, Entry, State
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
            roles = {person.name: person.role for person in self._store.people.all()}
            if name not in roles:
                raise InputError(f"{quote(name)} has no link. Those who do: {listing(roles) or 'nobody'}.")
            self._store.people.set(name, roles[name], None)

    def people(self) -> list[dict[str, Any]]:
        """Everyone who has a link or has answered. `role` is None without a link."""
        opinions = self._store.log.opinions()
        answered = {(entry.annotator, entry.text_id) for entry in opinions if entry.state != State.SKIPPED}
        texts = Counter(name for name, _ in answered)
        people = {name: {"name": name, "role": None, "revoked": False} for name in texts}
        people |= {person.name: asdict(person) for person in self._store.people.all()}
        return [people[name] | {"texts": texts[name]} for name in sorted(people)]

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

    def agreement(self, coders: Iterable[str] = ()) -> dict[str, dict[str, Any]]:
        """By question: Krippendorff's `alpha` on the `texts` with several answers, and Cohen's kappa for `pairs`.

        Settling answers do not count. `coders` are imported columns, as `[QUESTION=]COLUMN`, to compare in place of
        the project's annotators.
        """
        units = defaultdict(list)
        for (_, name), votes in _votes(self._store.log.rival_opinions(without=FINAL)).items():
            units[name].append({vote.annotator: vote.value for vote in votes if vote.value is not None})
        asked = [(question, units[question.name]) for question in self._store.catalogue.questions()]
        imported = read_coders(self._store, [coders] if isinstance(coders, str) else coders)
        return {question.name: agreement(question, answers) for question, answers in (*asked, *imported)}

    def disagreements(self) -> list[dict[str, Any]]:
        """Those not settled yet."""
        questions = {question.name: question for question in self._store.catalogue.questions()}
        return [
            {
                "text_id": text_id,
                "question": name,
                "answers": [{"annotator": vote.annotator, "value": vote.value} for vote in votes],
            }
            for (text_id, name), votes in _votes(self._store.log.rival_opinions()).items()
            if _differ(questions[name], votes) and all(vote.reason not in FINAL for vote in votes)
        ]


def _votes(opinions: list[Entry]) -> dict[tuple[int, str], list[Entry]]:
    """By text and question."""
    votes = defaultdict(list)
    for entry in opinions:
        if entry.state != State.SKIPPED and entry.reason != CONDITION:
            votes[entry.text_id, entry.question].append(entry)
    return votes


def _differ(question: Question, votes: list[Entry]) -> bool:
    """Ratings within a tenth of the scale agree."""
    numbers = [vote.value for vote in votes if isinstance(vote.value, int | float)]
    if isinstance(question, Rating) and len(numbers) == len(votes):
        return not question.right([min(numbers)], [max(numbers)])[0]
    return any(vote.value != votes[0].value for vote in votes)
