"""How many texts are predicted: with or without a cascade, here or on a cluster."""

from collections.abc import Generator, Iterable
from dataclasses import dataclass

import numpy as np

from tutelage.compute.placement import Placement
from tutelage.errors import InputError
from tutelage.models.cascade.distilling import DISAGREEMENT, FEWEST_UNASKED, check_disagreement, distil
from tutelage.models.cascade.predictor import CascadePredictor
from tutelage.models.model import Model
from tutelage.models.workers import Workers
from tutelage.prediction.packed_model import remote_workers
from tutelage.progress import Reporter


@dataclass
class PredictionOptions:
    """With `cascade` None, there is one only for many texts and a slow model, or if `disagreement` is given."""

    cascade: bool | None
    disagreement: float | None
    placement: Placement

    def __post_init__(self) -> None:
        if self.placement.workers and not self.placement.on_ray:
            raise InputError("Here the encoders use every core already. Add --executor ray, or leave out --workers.")
        if self.disagreement is not None:
            check_disagreement(self.disagreement)
            if self.cascade is False:
                raise InputError("The disagreement is the cascade's. Turn that on, or leave it out.")
            self.cascade = True

    def outputs(
        self, model: Model, to_sample: Iterable[str], reporter: Reporter, chunks: Iterable[list[str]]
    ) -> Generator[list[np.ndarray], None, None]:
        """For each chunk, the outputs by question. A cascade is made from `to_sample`, which is read first."""
        with self.placement.open(reporter) as executor:
            workers = remote_workers(model, executor) if executor.remote else Workers(model.predictor)
            predictor = CascadePredictor(model.predictor)
            if self.cascade is not False:
                share = self.disagreement or DISAGREEMENT
                predictor = distil(workers, to_sample, share, reporter, asked=bool(self.cascade))
            yield from predictor.stream(chunks, workers)
        if predictor.route.stages:
            reporter.note(predictor.summary())

    def prepared(self, model: Model, texts: list[str]) -> Model:
        """For a project's model: few texts are added to its cache, which makes the next export quick. Many are not."""
        if len(texts) >= FEWEST_UNASKED or self.cascade or self.placement.on_ray:
            return Model(model.predictor.storing_nothing())
        model.predictor.prepare(texts)
        return model
