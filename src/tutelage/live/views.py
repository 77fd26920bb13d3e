"""A text as one person may see it."""

from collections.abc import Mapping
from typing import Any

from tutelage.learner import Proposal
from tutelage.questions.cells import label_key
from tutelage.store import Store
from tutelage.store.log import CONDITION, FINAL, Entry, State
from tutelage.store.people import OWNER, Person


def views(store: Store, served: Mapping[int, Proposal | None], person: Person, *, blind: bool) -> list[dict[str, Any]]:
    """`blind` leaves out what other people have answered, so that a second opinion is an independent one."""
    entries: dict[int, list[Entry]] = {text_id: [] for text_id in served}
    with store.transaction():
        texts, notes = store.corpus.in_context(list(served)), store.notes.of(list(served))
        answer_columns = {label_key(question.name) for question in store.catalogue.questions()}
        for entry in store.log.standing_of(list(served)):
            entries[entry.text_id].append(entry)
        for text_id in [own for own in served if blind and entries[own]]:
            imported = (entry for entry in entries[text_id] if entry.reason == "import")
            own = (entry for entry in store.log.opinions(text_id) if entry.annotator == person.name)
            entries[text_id] = list({entry.question: entry for entry in [*imported, *own]}.values())
    return [
        {
            "id": text_id,
            "text": texts[text_id][0],
            "columns": {
                name: cell for name, cell in texts[text_id][1].items() if label_key(name) not in answer_columns
            },
            "copies": texts[text_id][2],
            **_said(entries[text_id], [own for own in notes if own["text_id"] == text_id], person, proposal),
        }
        for text_id, proposal in served.items()
    ]


def _said(entries: list[Entry], notes: list[dict[str, Any]], person: Person, served: Proposal | None) -> dict[str, Any]:
    mine = next((own for own in notes if own["annotator"] == person.name), {})
    reason = served.reason if served else entries[0].reason if entries else "manual"
    suggestions = served.suggestions if served else {}
    return {
        "reason": "manual" if reason == CONDITION or (reason in FINAL and person.role != OWNER) else reason,
        "answers": {entry.question: entry.value for entry in entries if entry.state == State.ANSWERED},
        "not_applicable": [entry.question for entry in entries if entry.state == State.NOT_APPLICABLE],
        "skipped": any(entry.state == State.SKIPPED for entry in entries),
        "suggestions": {
            name: {"value": own, "confidence": round(sure, 4)} for name, (own, sure) in suggestions.items()
        },
        "flagged": mine.get("flagged", False),
        "note": mine.get("note", ""),
        "others_notes": [
            {key: own[key] for key in ("annotator", "flagged", "note")}
            for own in notes
            if own is not mine and person.role == OWNER
        ],
    }
