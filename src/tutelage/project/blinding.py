"""Columns that people must not see while they judge the model or each other."""

from collections.abc import Iterable

from tutelage.errors import InputError, listing, quote
from tutelage.goals.certification import CHECK, CORRECTION
from tutelage.questions.cells import label_key
from tutelage.store import Store
from tutelage.store.entries import AUDIT
from tutelage.texts import column_named

BLIND = (AUDIT, CHECK, CORRECTION, "overlap")  # By reason. Nobody must be able to tell a correction from a check.


def hidden_columns(store: Store) -> list[str]:
    """Those that someone has chosen, and always those of guesses."""
    return [*chosen_columns(store), *guess_columns(store)]


def guess_columns(store: Store) -> list[str]:
    """With those of their confidences."""
    guessed = [guesser.name for guesser in store.guesses.guessers() if guesser.files_read is not None]
    keys = {label_key(name + end) for name in guessed for end in ("", "_confidence")}
    return [column for column in store.corpus.columns() if label_key(column) in keys] if keys else []


def chosen_columns(store: Store) -> list[str]:
    return list(store.catalogue.setting("hidden_columns") or ())


def hide_columns(store: Store, names: Iterable[str] | None) -> None:
    """In place of those that were chosen before. None leaves those."""
    if names is None:
        return
    with store.transaction(write=True):
        columns, chosen = store.corpus.columns(), []
        for name in [names] if isinstance(names, str) else names:
            if (column := column_named(columns, str(name))) is None:
                raise InputError(f"There is no column {quote(name)} to hide. Name one of {listing(columns)}.")
            if any(column in source.text_columns for source in store.corpus.sources()):
                raise InputError(f"The column {quote(column)} holds the texts. Hide another.")
            chosen.append(column)
        store.catalogue.set("hidden_columns", list(dict.fromkeys(chosen)))
