"""The people who have a personal link."""

import hashlib
from dataclasses import dataclass

from tutelage.store.database import Database

OWNER, ANNOTATOR = "owner", "annotator"


@dataclass(frozen=True)
class Person:
    name: str
    role: str
    revoked: bool = False


class People:
    def __init__(self, database: Database) -> None:
        self._transaction = database.transaction

    def all(self) -> list[Person]:
        with self._transaction() as db:
            found = db.execute("SELECT name, role, token_digest IS NULL FROM people ORDER BY name")
            return [Person(name, role, bool(revoked)) for name, role, revoked in found]

    def with_token(self, token: str) -> Person | None:
        with self._transaction() as db:
            found = db.execute("SELECT name, role FROM people WHERE token_digest = ?", (_digest(token),)).fetchone()
        return Person(*found) if found else None

    def set(self, name: str, role: str, token: str | None) -> None:
        with self._transaction(write=True) as db:
            db.execute("INSERT OR REPLACE INTO people VALUES (?, ?, ?)", (name, role, token and _digest(token)))


def _digest(token: str) -> str:
    """Tokens are long and random, so they need no salt."""
    return hashlib.sha256(token.encode()).hexdigest()
