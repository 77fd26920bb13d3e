"""One run: a plain specification, and how any process turns it into figures."""

import hashlib
import json
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from functools import cached_property
from importlib.metadata import version
from typing import Any, Self

import numpy as np
from threadpoolctl import threadpool_limits

from tutelage import specs
from tutelage.features.embeddings import open_embeddings
from tutelage.features.pool import Pool, VectorSource
from tutelage.features.space import Features
from tutelage.learner import ActiveLearner
from tutelage.machine import cores
from tutelage.models.fast.predictor import FastPredictor
from tutelage.models.model import Model
from tutelage.models.recipes import NEURAL, find_model
from tutelage.progress import Reporter
from tutelage.research.simulation.data import Dataset
from tutelage.research.simulation.starts import starting_texts

Figures = dict[str, Any]

_SLOW_TASKS, _STEPS_PER_TASK = 4, 50  # For progress: a slow model takes as long as some 200 rounds.


@dataclass(frozen=True)
class Run:
    """Equal runs give equal scores. One without a strategy trains on the whole pool at once."""

    data: str  # The data set's digest.
    model: str  # With every setting that is not the default, and its encoder by name.
    files: str  # Tells apart the encoders or word vectors that have had that name.
    strategy: str | None
    start: str
    labels: tuple[int, ...]
    stop: tuple[str, ...]
    seed: int
    slow_at: tuple[int, ...] = ()  # The label counts at which `auto` is scored with its slow model.

    @property
    def key(self) -> str:
        return hashlib.sha256(json.dumps([version("tutelage"), asdict(self)]).encode()).hexdigest()[:24]

    @property
    def steps(self) -> int:
        """How often it reports progress."""
        return len(self.labels) + _SLOW_TASKS * _STEPS_PER_TASK * len(self.slow_at)

    @property
    def spec(self) -> specs.Spec:
        return specs.parse(self.model)

    @property
    def family(self) -> str:
        return self.spec.name

    @property
    def takes_a_machine(self) -> bool:
        """Other runs take one thread each, so their sums do not depend on how many cores a machine has."""
        return self.family in ("transformer", "auto")


@dataclass(frozen=True)
class Job:
    run: Run
    data: Dataset


class Bench:
    """Carries out runs, keeping the features of the latest data set for the next."""

    def __init__(self) -> None:
        self._prepared: _Prepared | None = None

    def carry_out(self, job: Job, round_done: Callable[[], None], source: VectorSource | None = None) -> Figures:
        """`source` stands in for the fast model's encoder."""
        run, data = job.run, job.data
        recipe = find_model(run.model, [data.question])
        with threads_for(run):
            key = (run.data, run.files if recipe.fast else "")
            if self._prepared is None or self._prepared.key != key:
                self._prepared = None  # Frees the old features before the new are made.
                self._prepared = _Prepared(key, data, source or open_embeddings(recipe.encoder, [], Reporter()))
            if recipe.fast:
                self._prepared.pool.hold()
            return _simulate(run, data, self._prepared, round_done)


class _Prepared:
    def __init__(self, key: tuple[str, str], data: Dataset, source: VectorSource | None) -> None:
        self.key, self.pool, self._test_texts = key, Pool(data.texts), data.test_texts
        self.pool.use(source)

    def test_outputs(self, model: Model) -> np.ndarray:
        if isinstance(model.predictor, FastPredictor):
            return model.predictor.heads[0].outputs(self._test_features)
        return model.predictor.outputs(self._test_texts)[0]

    @cached_property
    def _test_features(self) -> Features:
        return self.pool.featuriser(self._test_texts)


class _SlowSteps(Reporter):
    """Turns the progress of reading, fine-tuning, reading the test texts and predicting into a run's steps."""

    def __init__(self, step_done: Callable[[], None]) -> None:
        self._step_done, self._done = step_done, 0
        self._shares: dict[tuple[str, int], float] = {}

    def progress(self, task: str, done: int, total: int) -> None:
        self._shares[task, total] = done / total
        while self._done < _STEPS_PER_TASK * min(sum(self._shares.values()), _SLOW_TASKS):
            self._done += 1
            self._step_done()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        if error is None:
            self.progress("the rest", _SLOW_TASKS, 1)


def _simulate(run: Run, data: Dataset, prepared: _Prepared, round_done: Callable[[], None]) -> Figures:
    learner = ActiveLearner(
        prepared.pool, questions=[data.question], model=run.model, strategy=run.strategy or "random", seed=run.seed
    )
    figures: Figures = {"scores": [], "query_seconds": [], "fit_seconds": [], "stops": {}, "slow": {}}
    for labels, size in zip(run.labels, np.diff(run.labels, prepend=0).tolist(), strict=True):
        began = time.perf_counter()
        if labels == size and run.start != "auto":
            positions = starting_texts(run.start, data.question, data.hidden, size, run.seed)
        else:
            positions = learner.query(size)
        asked = time.perf_counter()
        learner.teach(positions, [data.hidden[position] for position in positions])
        model = learner.model
        figures["query_seconds"].append(asked - began)
        figures["fit_seconds"].append(time.perf_counter() - asked)
        score = data.score(prepared.test_outputs(model))
        if labels in run.slow_at:
            with threadpool_limits(cores()), _SlowSteps(round_done) as steps:
                began, model = time.perf_counter(), learner.train(_reporter=steps)
                figures["slow"][str(labels)] = {"seconds": time.perf_counter() - began, "fast": score}
                score = data.score(model.outputs(data.test_texts, steps)[data.question.name])
        figures["scores"].append(score)
        figures["stops"] |= {
            rule: labels for rule in run.stop if rule not in figures["stops"] and learner.should_stop(rule)
        }
        round_done()
    return figures


@contextmanager
def threads_for(run: Run) -> Iterator[None]:
    with ExitStack() as stack:
        if run.family in NEURAL:
            import torch

            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(min(cores(), torch.get_num_threads()) if run.takes_a_machine else 1)
        if run.family != "transformer":  # `auto` too, so that it asks just what `fast` asks.
            stack.enter_context(threadpool_limits(1))
        yield
