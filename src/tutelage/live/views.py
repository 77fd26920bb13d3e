"""A text as one person may see it."""

from typing import Any

from tutelage.learner import Proposal
from tutelage.questions.cells import label_key
from tutelage.store import Store
from tutelage.store.log import CONDITION, FINAL, State
from tutelage.store.people import OWNER, Person


def view(store: Store, text_id: int, person: Person, served: Proposal | None, *, blind: bool) -> dict[str, Any]:
    """`blind` leaves out what other people have answered, so that a second opinion is an independent one."""
    with store.transaction():
        text, entries = store.corpus.text(text_id), store.log.standing(text_id)
        (cells, copies), notes = store.corpus.context(text_id), store.notes.of(text_id)
        answer_columns = {label_key(question.name) for question in store.catalogue.questions()}
        if blind and entries:
            own = [entry for entry in store.log.opinions(text_id) if entry.annotator == person.name]
            entries = list(
                {entry.question: entry for entry in [*(e for e in entries if e.reason == "import"), *own]}.values()
            )
    mine = next((own for own in notes if own["annotator"] == person.name), {})
    reason = served.reason if served else entries[0].reason if entries else "manual"
    suggestions = served.suggestions if served else {}
    return {
        "id": text_id,
        "text": text,
        "columns": {name: cell for name, cell in cells.items() if label_key(name) not in answer_columns},
        "copies": copies,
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
