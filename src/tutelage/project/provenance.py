"""The columns that say how each row came by its answer: who said what, and whether chance picked its text."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tutelage.audit_sample import AuditOrder
from tutelage.project.origins import with_origins
from tutelage.quality.audit.answers import Answers
from tutelage.questions import Answer, Question
from tutelage.store.entries import Entry
from tutelage.store.standing import Standing


@dataclass(frozen=True)
class Column:
    name: str
    cells: Mapping[int, Any]  # By text id.
    usual: Any = None  # For the other texts,
    up_to: int = 0  # as far as this id.

    def cell(self, text_id: int) -> Any:
        return self.cells.get(text_id, self.usual if 0 < text_id <= self.up_to else None)


def provenance_columns(
    question: Question,
    standing: Standing,
    opinions: Sequence[Entry],
    order: AuditOrder,
    check_chances: Mapping[int, float],
    left_out: Mapping[int, Answer],
) -> Iterator[Column]:
    """`opinions` are those before any review or settling. `left_out` has predictions for the audit texts."""
    name, by_coder = question.name, defaultdict[str, dict[int, Any]](dict)
    for entry in opinions:
        if entry.question == name and entry.value is not None:
            by_coder[entry.annotator][entry.text_id] = question.write_cell(entry.value)
    for coder, cells in sorted(by_coder.items()):
        yield Column(f"{name}_by_{coder}", cells)
    origins = with_origins(standing.of_question(name).values(), opinions)
    yield Column(f"{name}_origin", {entry.text_id: origin for entry, origin in origins})
    sample = Answers(question, standing, order).sample
    yield Column(f"{name}_audit", dict.fromkeys(sample.stretch, True), False, order.texts)
    added = dict.fromkeys(range(sample.texts + 1, order.texts + 1), 0.0)
    yield Column(f"{name}_audit_chance", added, len(sample.stretch) / max(1, sample.texts), order.texts)
    if left_out:
        yield Column(f"{name}_left_out", {text_id: question.write_cell(each) for text_id, each in left_out.items()})
    if check_chances:
        yield Column(f"{name}_check_chance", check_chances)
