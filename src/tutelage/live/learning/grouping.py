"""The page's groups, in the learner's process: found among the texts that have been encoded so far."""

import threading
from typing import Any

import numpy as np

from tutelage.discovery.group import TYPICAL, Group
from tutelage.discovery.grouper import Grouper
from tutelage.errors import InputError
from tutelage.features.pool import Pool
from tutelage.live.learning.encoding import FIRST_SAMPLE, EncodingJob
from tutelage.project.browsing import Browser
from tutelage.project.regrouping import GroupEditor
from tutelage.store import Store
from tutelage.store.positions import text_id_at

_SHOWN_CHARACTERS = 400


class GroupingJob:
    def __init__(self, store: Store, pool: Pool, encoding: EncodingJob) -> None:
        self._store, self._pool, self._encoding = store, pool, encoding
        self._editor: GroupEditor | None = None
        self._lock = threading.Lock()

    def act(self, browser: Browser | None, question: str | None, action: str, arguments: list[Any]) -> dict[str, Any]:
        """The groups after an action: `show`, `refresh`, or a method of `GroupEditor`.

        With a `question` and a model, each says how far the labels cover it.
        """
        with self._lock:
            if not (editor := self._ready_editor()):
                if action not in ("show", "refresh"):
                    raise InputError("The encoder is still starting. Try again in a moment.")
                return {"groups": []}
            if action not in ("show", "refresh"):
                getattr(editor, action)(*arguments)
            encoded = self._encoding.encoded if editor.grouper.source else np.ones(len(self._pool.texts), dtype=bool)
            grouping = editor.catch_up(encoded, refresh=action == "refresh")
            listed = [self._listed(group) for group in grouping.groups]
            if browser and question is not None:
                for entry, coverage in zip(listed, browser.coverage(question, grouping.groups), strict=True):
                    entry["coverage"] = coverage
            return {
                "groups": listed,
                "found_among": grouping.found_among,
                "outdated": editor.is_outdated(grouping),
                "can_undo": editor.can_undo,
            }

    def _ready_editor(self) -> GroupEditor | None:
        encoding, source = self._encoding, self._encoding.source
        by_words = encoding.state in ("off", "failed")
        if not by_words and not (source and encoding.encoded[self._pool.order[:FIRST_SAMPLE]].all()):
            return None
        if not self._editor or self._editor.grouper.source is not source:
            self._editor = GroupEditor(self._store, Grouper(self._pool, source))
        return self._editor

    def _listed(self, group: Group) -> dict[str, Any]:
        typical = group.members[:TYPICAL]
        return {name: value for name, value in vars(group).items() if name != "members"} | {
            "size": len(group.members),
            "typical": [
                {"id": text_id_at(position), "text": text[:_SHOWN_CHARACTERS], "cut": len(text) > _SHOWN_CHARACTERS}
                for position, text in zip(typical, self._pool.take(typical), strict=True)
            ],
        }
