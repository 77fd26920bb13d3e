"""The last assessment, kept in the cache, so that `status` need not repeat it."""

import hashlib
import json
from contextlib import suppress
from importlib.metadata import version
from typing import Any

from tutelage.errors import InputError
from tutelage.files import new_file
from tutelage.project.stored_models import StoredModels
from tutelage.store import Store

Summary = dict[str, dict[str, Any]]
_FILE_NAME = "assessment.json"
_VERSION = version("tutelage"), 4  # The number goes up when the figures change within a version.


def stamp(store: Store) -> str:
    """Differs once anything that an assessment rests on does."""
    with store.transaction():
        questions = [
            (
                each.question.name,
                each.question.to_json(),
                str(each.only_if),
                each.names,
                each.descriptions,
                each.example_ids,
            )
            for each in store.catalogue.stored()
        ]
        state = [
            _VERSION,
            store.log.last_id(),
            store.corpus.size(),
            len(store.corpus.sources()),
            questions,
            store.guesses.revision(),
            store.catalogue.setting("encoder"),
        ]
    return hashlib.sha256(json.dumps(state).encode()).hexdigest()[:24]


def models_stamp(store: Store) -> str:
    """Differs once the slow model of an export may. Only the share of right rows rests on that."""
    models = StoredModels(store)
    return f"{models.changed_at()} {models.wanted}"


def load(store: Store, *, of_any_models: bool = False) -> Summary | None:
    with suppress(OSError, ValueError, LookupError, TypeError):
        kept = json.loads((store.cache_folder / _FILE_NAME).read_bytes())
        if kept["stamp"] == stamp(store) and (of_any_models or kept["models"] == models_stamp(store)):
            return {name: dict(figures) for name, figures in dict(kept["summary"]).items()}
    return None


def keep(store: Store, of: str, models: str, summary: Summary) -> None:
    with suppress(OSError, InputError):
        store.cache_folder.mkdir(exist_ok=True)
        with new_file(store.cache_folder / _FILE_NAME) as stream:
            stream.write(json.dumps({"stamp": of, "models": models, "summary": summary}).encode())
