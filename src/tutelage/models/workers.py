"""A model applied to chunks of texts, wherever an executor runs its tasks."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import repeat
from typing import TypeVar

from tutelage.compute.executor import Executor
from tutelage.models.interfaces import Predictor

Item = TypeVar("Item")
Result = TypeVar("Result")
_CHUNK_CHARACTERS = 10_000_000


@dataclass(frozen=True)
class Workers:
    predictor: Predictor
    executor: Executor = field(default_factory=Executor)
    load: object = None  # For another machine: a shared function that gives it the predictor.

    def map(self, task: Callable[[Predictor, list[str]], Result], chunks: Iterable[list[str]]) -> Iterator[Result]:
        """Results in the order of the chunks, of which only a few are read ahead."""
        load, task_there = self.load or (lambda: self.predictor), self.executor.share(task)
        return self.executor.map(_apply, repeat(task_there), repeat(load), chunks)


def _apply(task: Callable[[Predictor, list[str]], Result], load: Callable[[], Predictor], texts: list[str]) -> Result:
    return task(load(), texts)


def chunked(items: Iterable[Item], most: int = 256, text_of: Callable[[Item], str] = str) -> Iterator[list[Item]]:
    """Fewer at a time where texts are long."""
    chunk, size = [], 0
    for item in items:
        chunk.append(item)
        size += len(text_of(item))
        if len(chunk) == most or size > _CHUNK_CHARACTERS:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
