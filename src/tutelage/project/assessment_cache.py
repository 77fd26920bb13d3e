"""The last assessment, kept in the cache, so that `status` need not repeat it."""

import hashlib
import json
from contextlib import suppress
from importlib.metadata import version
from typing import Any

from tutelage.audit_sample import FEWEST_AUDITED
from tutelage.errors import InputError
from tutelage.files import new_file
from tutelage.store import Store

Summary = dict[str, dict[str, Any]]
_FILE_NAME = "assessment.json"
_VERSION = version("tutelage")


def stamp(store: Store) -> str:
    """Differs once anything that an assessment rests on does."""
    with store.transaction():
        questions = [(own.question.to_json(), str(own.only_if), own.names) for own in store.catalogue.stored()]
        state = [_VERSION, store.log.last_id(), store.corpus.size(), questions, store.catalogue.setting("encoder")]
    return hashlib.sha256(json.dumps(state).encode()).hexdigest()[:24]


def too_few(audited: int, message: str | None = None) -> dict[str, Any]:
    message = (
        message or f"Too few answers to tell: {audited} of the {FEWEST_AUDITED} random audit answers that it takes."
    )
    unknown = dict.fromkeys(("estimate", "low", "high"))
    return {"accuracy": unknown, "audit": {"answers": audited, "message": message}, "curve": [], "advice": None}


def load(store: Store) -> Summary | None:
    with suppress(OSError, ValueError, LookupError, TypeError):
        kept = json.loads((store.cache_folder / _FILE_NAME).read_bytes())
        if kept["stamp"] == stamp(store):
            return {name: dict(own) for name, own in dict(kept["summary"]).items()}
    return None


def keep(store: Store, of: str, summary: Summary) -> None:
    with suppress(OSError, InputError):
        store.cache_folder.mkdir(exist_ok=True)
        with new_file(store.cache_folder / _FILE_NAME) as stream:
            stream.write(json.dumps({"stamp": of, "summary": summary}).encode())
