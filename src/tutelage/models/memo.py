"""Remember what each text was turned into. Active learning reads the same pool in every round."""

from collections.abc import Callable, Sequence
from typing import Generic, Self, TypeVar

_Row = TypeVar("_Row")
_MOST, _MOST_CHARACTERS = 200_000, 50_000_000


class Memo(Generic[_Row]):
    """`convert` must give the same row for a text every time, so copies of an estimator share one memo."""

    def __init__(self, convert: Callable[[Sequence[str]], Sequence[_Row]]) -> None:
        self._convert = convert
        self._rows: dict[str, _Row] = {}
        self._characters = 0

    def __call__(self, texts: Sequence[str]) -> list[_Row]:
        if len(self._rows) > _MOST or self._characters > _MOST_CHARACTERS:
            self._rows, self._characters = {}, 0
        rows = self._rows
        if new := list(dict.fromkeys(text for text in texts if text not in rows)):
            rows.update(zip(new, self._convert(new), strict=True))
            self._characters += sum(map(len, new))
        return [rows[text] for text in texts]

    def __deepcopy__(self, _: object) -> Self:
        return self

    def __getstate__(self) -> dict[str, object]:
        """The user's texts stay out of a copy that goes to another process."""
        return {**vars(self), "_rows": {}, "_characters": 0}
