"""How many texts are predicted: with or without the gate, here or on a cluster."""

from collections.abc import Generator, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from tutelage.compute.placement import Placement
from tutelage.errors import InputError
from tutelage.models.model import Model
from tutelage.models.slow.gate import DISAGREEMENT, NO_GATE, check_disagreement
from tutelage.prediction.packed_model import remote_outputs
from tutelage.progress import Reporter

_MOST_CACHED = 10_000  # Texts.


@dataclass
class PredictionOptions:
    """A blend is gated unless `cascade` is False. If it is True, the disagreement alone sets the gate."""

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
        elif self.cascade:
            self.disagreement = DISAGREEMENT

    def outputs(
        self, model: Model, reporter: Reporter, chunks: Iterable[list[str]], *, unfamiliar: bool = False
    ) -> Generator[list[np.ndarray], None, None]:
        """For each chunk, the outputs by question. With `unfamiliar`, a last array says which texts are."""
        gated = None if self.cascade is False else model.predictor.gated(self.disagreement)
        if gated:
            reporter.note(
                "Using a cascade: the slow model reads only the doubtful texts. --no-cascade has it read all."
            )
        elif self.cascade:
            reporter.warn(NO_GATE)
        of_chunk = partial(_outputs, bool(gated), self.disagreement, unfamiliar)
        with self.placement.open(reporter) as executor:
            if executor.remote:
                yield from remote_outputs(model, of_chunk, executor, chunks)
            else:
                yield from map(partial(of_chunk, model), chunks)

    def prepared(self, model: Model, texts: list[str]) -> Model:
        """For a project's model: few texts are added to its cache, which makes the next export quick. Many are not."""
        if self.placement.on_ray and model.predictor.uses_guesses:
            raise InputError(
                "The project's guesses cannot go to a cluster. Leave out --executor ray, or to do without them, "
                "use `tutelage train` and `tutelage predict`."
            )
        if len(texts) >= _MOST_CACHED or self.placement.on_ray:
            return Model(model.predictor.storing_nothing())
        model.predictor.prepare(texts)
        return model


def _outputs(
    gated: bool, disagreement: float | None, unfamiliar: bool, model: Model, texts: list[str]
) -> list[np.ndarray]:
    outputs = ((gated and model.predictor.gated(disagreement)) or model.predictor).outputs(texts)
    return [*outputs, model.unfamiliar(texts)] if unfamiliar else outputs
