"""A project's groups as they are stored, and how they become labels."""

import json
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np

from tutelage.discovery.group import Group
from tutelage.errors import InputError
from tutelage.project.editing import Editor
from tutelage.questions import LabelQuestion
from tutelage.questions.cells import label_key
from tutelage.store import Store
from tutelage.store.positions import position_of, text_id_at

_EXAMPLES = 40  # Per group.
_TYPICAL_SHARE = 0.8  # The rest of a group lies near other groups.


@dataclass(frozen=True)
class Grouping:
    groups: list[Group] = field(default_factory=list)
    found_among: int = 0  # Texts. Those that were encoded later have only joined the nearest group.
    edited: bool = False
    last_id: int = 0

    def find(self, group_id: int) -> Group:
        for group in self.groups:
            if group.id == group_id:
                return group
        raise InputError("That group is gone, perhaps through a change in another tab. Choose one that is there now.")

    def updated(self, changed: Iterable[Group]) -> "Grouping":
        by_id = {group.id: group for group in changed}
        return replace(self, groups=[by_id.get(group.id, group) for group in self.groups])


def load_groups(store: Store) -> Grouping:
    with store.transaction():
        key = _key(store)
        facts, groups = store.catalogue.setting(key) or {}, store.catalogue.long_setting(key)
        members = map(position_of, store.catalogue.long_setting(f"members of {key}"))
    return Grouping([Group(list(islice(members, group.pop("members"))), **group) for group in groups], **facts)


def save_groups(store: Store, grouping: Grouping) -> None:
    with store.transaction(write=True):
        key, groups = _key(store), grouping.groups
        store.catalogue.set(key, {name: value for name, value in vars(grouping).items() if name != "groups"})
        store.catalogue.set_long(key, [vars(group) | {"members": len(group.members)} for group in groups])
        store.catalogue.set_long(f"members of {key}", [text_id_at(at) for group in groups for at in group.members])


def make_labels(store: Store, group_ids: Sequence[int], question: str | None) -> None:
    """Each group becomes the label of its name, or joins it. Some of its texts become that label's examples."""
    with store.transaction(write=True):
        grouping, editor = load_groups(store), Editor(store)
        groups = [grouping.find(group_id) for group_id in group_ids]
        for group in groups:
            asked = store.catalogue.find(question).question
            if not (isinstance(asked, LabelQuestion) and asked.names.get(label_key(group.name)) in asked.labels):
                editor.add_label(group.name, question)
            stored = store.catalogue.find(question)
            assert isinstance(stored.question, LabelQuestion)
            label = stored.question.offered(group.name)
            if group.description not in (description := stored.descriptions.get(label, "")):
                editor.describe_label(label, f"{description} {group.description}", question)
            examples = sorted({*stored.example_ids.get(label, ()), *map(text_id_at, examples_of(group))})
            revision = {"examples": json.dumps(examples), "revised_after": store.log.last_id()}
            store.catalogue.update_label(stored.label_ids[label], **revision)
        # The labels now hold what was chosen, so the groups are free to be found anew.
        save_groups(store, grouping.updated(replace(group, chosen=False) for group in groups))


def examples_of(group: Group) -> list[int]:
    """Positions, spread evenly from the group's heart to near its edge."""
    places = np.linspace(0, _TYPICAL_SHARE * len(group.members), _EXAMPLES, endpoint=False).astype(int)
    return [group.members[place] for place in np.unique(places)]


def _key(store: Store) -> str:
    """Each choice of text columns has its own groups, since it gives the texts other ids."""
    return f"groups {zlib.crc32(store.corpus.sources()[0].text_column.encode()):08x}"
