"""How a whole corpus is labelled: with or without a cascade, here or on a cluster."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np

from tutelage.errors import InputError
from tutelage.models.cascade.distilling import DISAGREEMENT, FEWEST_UNASKED, check_disagreement, distil
from tutelage.models.cascade.predictor import CascadePredictor
from tutelage.models.model import Model
from tutelage.models.passing import storing_nothing
from tutelage.models.workers import Workers, chunked
from tutelage.progress import Reporter
from tutelage.research.simulation.executors import check_executor
from tutelage.research.simulation.ray_workers import ray_workers


@dataclass
class Predicting:
    """With `cascade` None, there is one only for many texts and a slow model, or if `disagreement` is given."""

    cascade: bool | None = False
    disagreement: float | None = None
    executor: str = "local"
    address: str | None = None
    workers: int | None = None

    def __post_init__(self) -> None:
        check_executor(self.executor, self.address, self.workers)
        if self.workers and self.executor == "local":
            raise InputError("Here the encoders use every core already. Add --executor ray, or leave out --workers.")
        if self.disagreement is not None:
            check_disagreement(self.disagreement)
            if self.cascade is False:
                raise InputError("The disagreement is the cascade's. Turn that on, or leave it out.")
            self.cascade = True

    def outputs(
        self, model: Model, to_sample: Iterable[str], chunks: Iterable[list[str]], reporter: Reporter
    ) -> Generator[list[np.ndarray], None, None]:
        """For each chunk, the outputs by question. `to_sample` is read to its end first, if at all."""
        on_ray = self.executor == "ray"
        with (
            ray_workers(model, self.address, self.workers, reporter)
            if on_ray
            else nullcontext(Workers(model.predictor))
        ) as workers:
            predictor = CascadePredictor(model.predictor)
            if self.cascade is not False:
                share = self.disagreement or DISAGREEMENT
                predictor = distil(workers, to_sample, share, reporter, asked=bool(self.cascade))
            yield from predictor.stream(chunks, workers)
        if predictor.route.stages:
            reporter.note(predictor.summary())

    def of_project(
        self, model: Model, texts: dict[int, str], answered: set[int], reporter: Reporter
    ) -> Iterator[list[np.ndarray]]:
        """`texts` are by id. The model has memorised the answered ones, so no student learns or is judged on those."""
        everything, done = list(texts.values()), 0
        if len(texts) >= FEWEST_UNASKED or self.cascade or self.executor == "ray":
            model = Model(storing_nothing(model.predictor))
        else:  # Few enough to cache, which makes the next export quick.
            model.predictor.prepare(everything)
        unanswered = (text for text_id, text in texts.items() if text_id not in answered)
        for outputs in self.outputs(model, unanswered, chunked(everything), reporter):
            yield outputs
            reporter.progress("Predicting", done := done + len(outputs[0]), len(texts))
