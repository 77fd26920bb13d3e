"""Find a project's groups, and split, merge and name them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tutelage.discovery.group import MOST_GROUPED, Group, named, usual_count
from tutelage.discovery.grouper import Grouper
from tutelage.errors import InputError, quote
from tutelage.project.groups import Grouping, load_groups, save_groups
from tutelage.questions.base import is_name
from tutelage.store import Store
from tutelage.texts import check_prose

_MOST_UNDONE = 50


class GroupEditor:
    """Every change is stored at once. It can be undone for as long as this object lives."""

    def __init__(self, store: Store, grouper: Grouper) -> None:
        self._store, self.grouper = store, grouper
        self._history: list[Grouping] = []
        self._saved = Grouping()

    @property
    def can_undo(self) -> bool:
        return bool(self._history)

    def catch_up(self, encoded: np.ndarray, *, refresh: bool) -> Grouping:
        """Take in the texts that have been encoded. With `refresh`, groups that nobody has edited are found anew."""
        pool = self.grouper.pool
        sample = pool.order[:MOST_GROUPED]
        ready, before = sample[encoded[sample]].tolist(), load_groups(self._store)
        if before != self._saved:  # Groups have become labels, which no undo here would take back.
            self._history, self._saved = [], before
        grouping = replace(before, groups=self.grouper.completed(before.groups, ready))
        if not grouping.groups or (refresh and not grouping.edited and self.is_outdated(grouping)):
            found = self.grouper.divide(ready, usual_count(len(pool.order)))
            grouping = _replacing(replace(grouping, found_among=len(ready)), grouping.groups, found)
        if grouping != before:
            with self._store.transaction(write=True):
                if load_groups(self._store) == before:  # Or the server has made labels of them meanwhile.
                    self._save(grouping)
        return grouping

    def is_outdated(self, grouping: Grouping) -> bool:
        """Whether so many texts have joined that the groups would come out better."""
        grouped = sum(len(group.members) for group in grouping.groups)
        complete = grouped >= len(self.grouper.pool.order[:MOST_GROUPED])
        return grouped > (1.1 if complete else 2) * grouping.found_among

    def find(self, count: int) -> None:
        """So many groups in all, among them the chosen ones as they are."""
        grouping = load_groups(self._store)
        loose = [group for group in grouping.groups if not group.chosen]
        if not loose:
            raise InputError("Ticked groups stay as they are. Untick some, or split and merge them one by one.")
        members = [position for group in loose for position in group.members]
        found = self.grouper.divide(members, max(1, count - len(grouping.groups) + len(loose)))
        grouped = sum(len(group.members) for group in grouping.groups)
        self._change(grouping, _replacing(replace(grouping, found_among=grouped), loose, found, at_end=True))

    def split(self, group_id: int) -> None:
        """The larger part of a chosen group keeps its name."""
        group = (grouping := load_groups(self._store)).find(group_id)
        parts = self.grouper.divide(group.members, 2)
        if len(parts) < 2:
            raise InputError(f"The texts of {quote(group.name)} are too few or too alike to be split.")
        if group.chosen:
            parts[0] = replace(group, members=parts[0].members, phrases=parts[0].phrases)
        self._change(grouping, _replacing(grouping, [group], parts))

    def merge(self, group_id: int, into: int) -> None:
        grouping = load_groups(self._store)
        groups = [grouping.find(into), grouping.find(group_id)]
        if group_id == into:
            raise InputError("A group cannot be merged into itself. Choose another.")
        merged = self.grouper.described(groups[0].members + groups[1].members)
        name = next((group.name for group in groups if group.chosen), groups[0].name)
        description = " ".join(dict.fromkeys(group.description for group in groups if group.description))
        merged = replace(merged, name=name, description=description, chosen=True)
        self._change(grouping, _replacing(grouping, groups, [merged]))

    def edit(self, group_ids: Sequence[int], changes: dict[str, Any]) -> None:
        """`changes` may hold `name`, `description` and `chosen`. An empty name brings back that of the phrases."""
        changes = {key: value if key == "chosen" else check_prose(value) for key, value in changes.items()}
        if changes.get("name") and not is_name(changes["name"]):
            raise InputError(f"{quote(changes['name'])} cannot name a group. Use some text on one line.")
        grouping = load_groups(self._store)
        edited = grouping.updated(replace(grouping.find(group_id), **changes) for group_id in group_ids)
        self._change(grouping, replace(edited, groups=named(edited.groups)))

    def undo(self) -> None:
        if not self._history or load_groups(self._store) != self._saved:
            raise InputError("There is no change to the groups to take back.")
        self._save(replace(self._history[-1], last_id=self._saved.last_id))
        self._history.pop()

    def _change(self, before: Grouping, after: Grouping) -> None:
        if after != before:
            self._save(replace(after, edited=True))
            self._history = [*self._history[-_MOST_UNDONE:], before]

    def _save(self, grouping: Grouping) -> None:
        save_groups(self._store, grouping)
        self._saved = grouping


def _replacing(grouping: Grouping, old: Sequence[Group], new: Sequence[Group], *, at_end: bool = False) -> Grouping:
    """The new groups get ids and names, and stand where the first of the old ones did."""
    gone = {group.id for group in old}
    kept = [group for group in grouping.groups if group.id not in gone]
    before = grouping.groups[: grouping.groups.index(old[0])] if old and not at_end else kept
    place = sum(group.id not in gone for group in before)
    new = [replace(group, id=id_) for id_, group in enumerate(named(new, kept), grouping.last_id + 1)]
    return replace(grouping, groups=[*kept[:place], *new, *kept[place:]], last_id=grouping.last_id + len(new))
