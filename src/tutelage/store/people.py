"""The people who have a personal link."""

import hashlib
from dataclasses import dataclass

from tutelage.store.catalogue import Catalogue
from tutelage.store.database import Database

OWNER, ANNOTATOR = "owner", "annotator"


@dataclass(frozen=True)
class Person:
    name: str
    role: str
    revoked: bool = False


class People:
    def __init__(self, database: Database, catalogue: Catalogue) -> None:
        self._transaction, self._catalogue = database.transaction, catalogue

    def all(self) -> list[Person]:
        with self._transaction() as db:
            found = db.execute("SELECT name, role, token_digest IS NULL FROM people ORDER BY name")
            return [Person(name, role, bool(revoked)) for name, role, revoked in found]

    def with_token(self, token: str) -> Person | None:
        with self._transaction() as db:
            found = db.execute("SELECT name, role FROM people WHERE token_digest = ?", (_digest(token),)).fetchone()
        return Person(*found) if found else None

    def set(self, name: str, role: str, token: str | None) -> None:
        """A new token replaces the person's link, and None revokes it."""
        with self._transaction(write=True) as db:
            for (digest,) in db.execute("SELECT token_digest FROM people WHERE name = ?", (name,)).fetchall():
                if digest:
                    ended = {digest: [name, "replaced" if token else "revoked"]}
                    self._catalogue.set("ended_links", self._ended_links() | ended)
            db.execute("INSERT OR REPLACE INTO people VALUES (?, ?, ?)", (name, role, token and _digest(token)))

    def why_ended(self, token: str) -> str | None:
        """For a token that once worked, "revoked" or "replaced"."""
        return ended[1] if (ended := self._ended_links().get(_digest(token))) else None

    def revocations(self, name: str) -> int:
        return list(self._ended_links().values()).count([name, "revoked"])

    def _ended_links(self) -> dict[str, list[str]]:
        """By digest: whose it was, and why it ended."""
        return self._catalogue.setting("ended_links") or {}


def _digest(token: str) -> str:
    """Tokens are long and random, so they need no salt."""
    return hashlib.sha256(token.encode()).hexdigest()
