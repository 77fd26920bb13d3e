"""Find texts: by their words, their meaning, their other columns and what has been done with them."""

import re
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from tutelage.errors import InputError, listing, quote
from tutelage.project.annotator import known_id
from tutelage.questions import LabelQuestion
from tutelage.questions.cells import label_key
from tutelage.store import Store
from tutelage.store.entries import State
from tutelage.store.positions import position_of, text_id_at
from tutelage.store.texts import StoredTexts
from tutelage.texts import cell_as_text, column_named

if TYPE_CHECKING:
    from tutelage.features.pool import Pool
    from tutelage.features.space import FeatureSpace

STATES = ("open", "answered", "skipped", "flagged", "noted")
MOST_INDEXED = 50_000
_STEP = 1000


@dataclass(frozen=True)
class Query:
    words: str | None = None
    meaning: str | None = None
    like: int | None = None
    where: Mapping[str, Any] = field(default_factory=dict)
    state: str | None = None
    label: str | None = None
    question: str | None = None
    annotator: str | None = None  # Whose flags and notes; by default everyone's.
    among: Sequence[int] | None = None  # The ids of the only texts to look at, in the order to keep.


class MeaningIndex:
    """A short vector for each text of the pool's shuffled order, as far as those have been encoded."""

    def __init__(self, pool: "Pool") -> None:
        self.pool, self._lock = pool, threading.Lock()
        self._space: FeatureSpace | None = None
        self._blocks: list[tuple[np.ndarray, Any]] = []

    def likeness(self, text: str, encoded: np.ndarray | None = None) -> np.ndarray:
        """By position; minus infinity for a text that is not in the index. By default all count as `encoded`."""
        from tutelage.features.blocks import inner

        pool, found = self.pool, np.full(len(self.pool.texts), -np.inf)
        with self._lock:
            if self._space is not (space := pool.space):
                self._space, self._blocks = space, []
            known = np.concatenate([positions for positions, _ in self._blocks] or [pool.order[:0]])
            new = np.setdiff1d(
                (pool.order if encoded is None else pool.order[encoded[pool.order]])[:MOST_INDEXED], known
            )
            for positions in np.split(new, range(_STEP, len(new), _STEP)) if len(new) else ():
                self._blocks.append((positions, space.for_search(pool.take(positions))))
            if not abs((wanted := space.for_search([text]))[-1]).sum():
                raise InputError("That has no features yet to compare by. Search by words, or try again soon.")
            for positions, vectors in self._blocks:
                found[positions] = sum(inner(*pair)[:, 0] for pair in zip(vectors, wanted, strict=True))
        return found


def search(store: Store, query: Query, likeness: Callable[[str], np.ndarray]) -> np.ndarray:
    """Text ids: the most alike first if the query has a meaning, and otherwise in the files' order."""
    texts, like = StoredTexts(store), None if query.like is None else position_of(known_id(store, query.like))
    positions = np.flatnonzero(_filtered(store, len(texts), query))
    if query.among is not None:
        among = position_of(np.array(query.among, dtype=int))
        positions = among[np.isin(among, positions)]
    if phrases := _phrases(query.words or ""):
        pages = np.split(positions, range(_STEP, len(positions), _STEP))
        positions = np.concatenate([page[_holding(phrases, texts.take(page))] for page in pages])
    if like is not None and query.meaning:
        raise InputError("A search goes by one meaning. Give either the words for it or a text like it.")
    if example := texts[like] if like is not None else (query.meaning or "").strip():
        alike = likeness(example)[positions]
        keep = np.isfinite(alike) & (positions != like)
        positions = positions[keep][np.argsort(-alike[keep], kind="stable")]
    return text_id_at(positions)


def column_values(store: Store) -> dict[str, list[str]]:
    """The columns worth filtering by, each with its commonest values among the first rows."""
    sources, rows = store.corpus.sources(), list(islice(store.corpus.rows(), _STEP))
    taken = [column for source in sources for column in source.text_columns]
    taken += [name for stored in store.catalogue.stored() for name in (stored.question.name, *stored.former_names)]
    found = {}
    for column in (name for name in store.corpus.columns() if not column_named(taken, name)):
        cells = (row.cells.get(column) for row in rows)
        counts = Counter(cell_as_text(cell).strip() for cell in cells if not isinstance(cell, list | dict))
        found[column] = sorted(
            value for value, count in counts.most_common(100) if value and count > 1 and len(value) < 100
        )
    return found


def _holding(phrases: list[str], texts: list[str]) -> np.ndarray:
    return np.array([all(phrase in folded for phrase in phrases) for folded in map(_folded, texts)], dtype=bool)


def _folded(text: str) -> str:
    return text.lower() if text.isascii() and text.isprintable() and "  " not in text else label_key(text)


def _phrases(words: str) -> list[str]:
    """Each word must occur, and what stands in quotes must occur as it is."""
    return [label_key(quoted or word) for quoted, word in re.findall(r'["“„]([^"“”]+)["”“]|(\S+)', words)]


def _filtered(store: Store, size: int, query: Query) -> np.ndarray:
    """By position."""
    if query.state is not None and query.state not in STATES:
        raise InputError(f"There is no state {quote(query.state)}. Use one of {listing(STATES)}.")
    standing, kept = cache(store.log.current), np.ones(size, dtype=bool)

    def among(text_ids: Iterable[int]) -> np.ndarray:
        return np.isin(text_id_at(np.arange(size)), list(text_ids))

    for name, value in query.where.items():
        key = cache(_cell_key)
        wanted = key("" if value is None else str(value))
        kept &= among(text_id for text_id, cell in store.corpus.column(name) if key(cell) == wanted)
    if query.label is not None:
        question = store.catalogue.find(query.question).question
        if not isinstance(question, LabelQuestion):
            raise InputError(f"{quote(question.name)} is a rating. Name a question with labels.")
        label = question.names.get(label_key(query.label)) or question.offered(query.label)
        answers = standing().answers(question.name).items()
        kept &= among(id_ for id_, answer in answers if label in (answer if isinstance(answer, list) else [answer]))
    if query.state in ("flagged", "noted"):
        notes = (note for note in store.notes.of() if query.annotator in (None, note["annotator"]))
        kept &= among(note["text_id"] for note in notes if note["flagged" if query.state == "flagged" else "note"])
    elif query.state == "open":
        kept &= ~among(standing().done)
    elif query.state == "answered":
        kept &= among(standing().answered)
    elif query.state == "skipped":
        kept &= among(entry.text_id for entry in standing() if entry.state == State.SKIPPED)
    return kept


def _cell_key(cell: str) -> str:
    """Equal for 2, 2.0 and 2.00. Nothing is rounded, and the zeros in front of a code such as 007 count."""
    return re.sub(r"^(-?\d+)(?:\.0*|(\.\d*?)0+)$", r"\1\2", label_key(cell))
