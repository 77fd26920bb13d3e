"""A text as one person may see it."""

from collections.abc import Mapping
from typing import Any

from tutelage.learner.proposal import Proposal
from tutelage.project.annotator import Annotator
from tutelage.project.answering import States, by_text
from tutelage.project.blinding import BLIND, hidden_columns
from tutelage.project.guesses import guesses_as_columns
from tutelage.questions.cells import label_key
from tutelage.store import Store
from tutelage.store.entries import CONDITION, FINAL, IMPORT, State
from tutelage.store.people import OWNER, Person


def views(
    store: Store, dealt: Mapping[int, Proposal | None], person: Person, *, standing: bool
) -> list[dict[str, Any]]:
    """While texts get second opinions, other people's answers are left out, except for an owner with `standing`."""
    with store.transaction():
        texts, notes = store.corpus.in_context(list(dealt)), store.notes.of(list(dealt))
        names = [name for stored in store.catalogue.stored() for name in (stored.question.name, *stored.former_names)]
        states = by_text(store.log.standing_of(dealt))
        if store.catalogue.overlap()[0] > 1 and not (standing and person.role == OWNER):
            states = Annotator(store, person.name).unaided(states)
        hidden, guessed = set(map(label_key, hidden_columns(store))), guesses_as_columns(store, list(dealt))
    answer_columns = set(map(label_key, names))

    def columns(text_id: int, proposal: Proposal | None) -> dict[str, Any]:
        blind = proposal is not None and proposal.reason in BLIND
        left_out = answer_columns | hidden if blind else answer_columns
        shown = {name: cell for name, cell in texts[text_id][1].items() if label_key(name) not in left_out}
        return shown if blind else guessed.get(text_id, {}) | shown

    return [
        {
            "id": text_id,
            "text": texts[text_id][0],
            "columns": columns(text_id, proposal),
            "copies": texts[text_id][2],
            **_answers(states[text_id], person, proposal),
            **_marks([note for note in notes if note["text_id"] == text_id], person),
        }
        for text_id, proposal in dealt.items()
    ]


def _answers(states: States, person: Person, proposal: Proposal | None) -> dict[str, Any]:
    changes = sorted(states.values(), key=lambda change: change.reason == IMPORT)  # A person's reason says more.
    reason = proposal.reason if proposal else changes[0].reason if changes else "manual"
    suggestions = proposal.suggestions if proposal else {}
    return {
        "reason": "manual" if reason == CONDITION or (reason in FINAL and person.role != OWNER) else reason,
        "answers": {name: change.value for name, change in states.items() if change.state == State.ANSWERED},
        "not_applicable": [name for name, change in states.items() if change.state == State.NOT_APPLICABLE],
        "skipped": any(change.state == State.SKIPPED for change in changes),
        "suggestions": {
            name: {"value": value, "confidence": round(sure, 4)} for name, (value, sure) in suggestions.items()
        },
    }


def _marks(notes: list[dict[str, Any]], person: Person) -> dict[str, Any]:
    mine = next((note for note in notes if note["annotator"] == person.name), {})
    others = [note for note in notes if note is not mine and person.role == OWNER]
    return {
        "flagged": mine.get("flagged", False),
        "note": mine.get("note", ""),
        "others_notes": [{key: note[key] for key in ("annotator", "flagged", "note")} for note in others],
    }
