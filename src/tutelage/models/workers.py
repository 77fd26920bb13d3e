"""Where a model is applied to chunks of texts: in this process, or wherever a caller has put copies of it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from tutelage.models.model import Predictor

Result = TypeVar("Result")
_CHUNK_TEXTS, _CHUNK_CHARACTERS = 256, 10_000_000


class Workers:
    """These work in this process."""

    def __init__(self, predictor: Predictor) -> None:
        self.predictor = predictor

    def map(self, task: Callable[[Predictor, list[str]], Result], chunks: Iterable[list[str]]) -> Iterator[Result]:
        """Results in the order of the chunks, of which only a few are read ahead."""
        return (task(self.predictor, chunk) for chunk in chunks)


def chunked(texts: Sequence[str]) -> Iterator[list[str]]:
    """Fewer texts at a time where they are long."""
    start = size = 0
    for end, text in enumerate(texts, 1):
        size += len(text)
        if end - start == _CHUNK_TEXTS or size > _CHUNK_CHARACTERS or end == len(texts):
            yield list(texts[start:end])
            start, size = end, 0
