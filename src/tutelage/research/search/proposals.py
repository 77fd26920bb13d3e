"""What to try next. A proposal depends on the seed and the trials so far alone, so a resumed search is the same."""

import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, FloatDistribution, IntDistribution

from tutelage.research.search.spaces import Point, grid_values, rounded

Dimensions = dict[str, BaseDistribution]
Tried = Sequence[tuple[Point, float | None]]  # With the loss, or None for a trial that was pruned or failed.

RANDOM_START = 5
_DRAWS = 200


def propose(
    method: str, dimensions: Dimensions, tried: Tried, running: Sequence[Point], trials: int, seed: int
) -> Point | None:
    """A point that is new, or None once there is none. A grid is made as fine as `trials` allow."""
    taken = [*(point for point, _ in tried), *running]
    rng = np.random.default_rng([seed, len(taken)])
    if method == "grid":
        return _from_grid(grid(dimensions, trials), taken, rng)
    with _quiet():
        if method == "bayes" and sum(loss is not None for _, loss in tried) >= RANDOM_START:
            # A trial without a result counts as the worst, or its region would stay unknown and so attractive.
            worst = max(loss for _, loss in tried if loss is not None)
            known = [(point, worst if loss is None else loss) for point, loss in tried]
            sampler = optuna.samplers.GPSampler(seed=int(rng.integers(2**32)), n_startup_trials=1)
            study = _study(dimensions, [*known, *((point, worst) for point in running)], sampler)
            if (point := _ask(study, dimensions)) not in taken:
                return point
        study = _study(dimensions, [], optuna.samplers.RandomSampler(int(rng.integers(2**32))))
        return next((point for _ in range(_DRAWS) if (point := _ask(study, dimensions)) not in taken), None)


def grid(dimensions: Dimensions, trials: int) -> dict[str, list]:
    """Two values per range at least; then the ranges take turns to get one more, while the grid fits the trials."""
    counts = {name: 2 for name, kind in dimensions.items() if isinstance(kind, IntDistribution | FloatDistribution)}
    values = {name: grid_values(dimension, 2) for name, dimension in dimensions.items()}
    while counts:
        name = min(counts, key=counts.__getitem__)
        finer = values | {name: grid_values(dimensions[name], counts[name] + 1)}
        if len(finer[name]) <= len(values[name]) or math.prod(map(len, finer.values())) > trials:
            del counts[name]
        else:
            values, counts[name] = finer, counts[name] + 1
    return values


def importance(dimensions: Dimensions, tried: Tried) -> dict[str, float] | None:
    """Each dimension's share in the differences between finished trials, by fANOVA. None where they are too few."""
    finished = [(point, loss) for point, loss in tried if loss is not None]
    if len(finished) < RANDOM_START or len({loss for _, loss in finished}) < 2:
        return None
    with _quiet():
        evaluator = optuna.importance.FanovaImportanceEvaluator(seed=0)
        shares = optuna.importance.get_param_importances(_study(dimensions, finished, None), evaluator=evaluator)
    return {name: float(share) for name, share in shares.items()}


def _from_grid(values: dict[str, list], taken: Sequence[Point], rng: np.random.Generator) -> Point | None:
    """In random order, so that a search that ends early has still seen all parts of it."""
    on_grid = sum(all(point[name] in axis for name, axis in values.items()) for point in taken)
    while on_grid < math.prod(map(len, values.values())):
        if (point := {name: axis[rng.integers(len(axis))] for name, axis in values.items()}) not in taken:
            return point
    return None


def _study(dimensions: Dimensions, known: Tried, sampler: optuna.samplers.BaseSampler | None) -> optuna.Study:
    study = optuna.create_study(sampler=sampler)
    for point, loss in known:
        study.add_trial(optuna.trial.create_trial(params=point, distributions=dimensions, value=loss))
    return study


def _ask(study: optuna.Study, dimensions: Dimensions) -> Point:
    return {name: rounded(value, dimensions[name]) for name, value in study.ask(dimensions).params.items()}


@contextmanager
def _quiet() -> Iterator[None]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        optuna.logging.set_verbosity(verbosity)
