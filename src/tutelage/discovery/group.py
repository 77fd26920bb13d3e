"""A group of texts, and what a person has made of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tutelage.questions.cells import label_key

MOST_GROUPED = 10_000  # Texts that groups are found among: the start of a pool's shuffled order.
MOST_GROUPS = 1000
TYPICAL = 3
_PHRASES_IN_NAME = 2


@dataclass(frozen=True)
class Group:
    members: list[int]  # Positions in the pool, the most typical first.
    phrases: list[str]
    name: str = ""
    id: int = 0  # Among a project's groups. None is used twice, so a change that comes late cannot hit another group.
    description: str = ""
    chosen: bool = False  # To become a label. It stays as it is when the others are found anew.


def usual_count(texts: int) -> int:
    """As many groups as a person takes in at a glance, and fewer for a small file."""
    return max(1, min(12, round(texts**0.5 / 2)))


def named(groups: Sequence[Group], others: Sequence[Group] = ()) -> list[Group]:
    """Each that has no name gets one from its phrases, which none of these or the others has."""
    taken, result = {label_key(group.name) for group in (*groups, *others)}, []
    for group in groups:
        if not group.name:
            names = [" / ".join(group.phrases[:size]) for size in (_PHRASES_IN_NAME, _PHRASES_IN_NAME + 1)]
            names += [f"{names[0] or 'group'} {number}" for number in range(1 + bool(names[0]), len(taken) + 3)]
            group = replace(group, name=next(name for name in names if name and label_key(name) not in taken))
            taken.add(label_key(group.name))
        result.append(group)
    return result
