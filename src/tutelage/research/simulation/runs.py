"""How any process turns a run into its scores and times."""

import threading
import time
from functools import cached_property
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from tutelage.compute.executor import report
from tutelage.features.guesses import GuessSource
from tutelage.features.pool import Pool
from tutelage.features.space import Features
from tutelage.features.vectors import VectorSource, open_vectors
from tutelage.learner import ActiveLearner
from tutelage.machine import cores
from tutelage.models.fast.predictor import FastPredictor
from tutelage.models.model import Model
from tutelage.models.recipes import find_model
from tutelage.progress import Reporter
from tutelage.research.jobs import Dataset, Job, Run, threads_for
from tutelage.research.simulation.goal_runs import pursue
from tutelage.research.simulation.starts import starting_texts

Figures = dict[str, Any]

_SLOW_TASKS, _SLOW_STEPS = 4, 200  # For progress: a slow model takes as long as some 200 rounds.
_latest_features: dict[tuple[int, str, str], "_DataFeatures"] = {}


def steps_of(run: Run) -> int:
    """Where its progress ends."""
    return len(run.labels) + _SLOW_STEPS * len(run.slow_at)


def carry_out(job: Job, source: VectorSource | None) -> Figures:
    """It reports its run and its steps so far. The features are kept: the next job often has the same data."""
    run, data = job.run, job.data
    recipe = find_model(run.model, [data.question])
    with threads_for(job):
        key = threading.get_ident(), run.data, run.files if recipe.fast else ""
        if not (features := _latest_features.get(key)):
            forget_features()
            source = source or open_vectors(recipe.encoder, [], Reporter())
            features = _latest_features[key] = _DataFeatures(data, source)
        if recipe.fast:
            features.pool.hold()
        return _simulate(run, data, features)


def forget_features() -> None:
    _latest_features.clear()


class _DataFeatures:
    def __init__(self, data: Dataset, source: VectorSource | None) -> None:
        self.pool, self._test_texts = Pool(data.texts), data.test_texts
        self.pool.use(source)
        self.pool.use_guesses([GuessSource.of_texts(data.question, each.column, each.rows) for each in data.guesses])

    def test_outputs(self, model: Model) -> np.ndarray:
        if isinstance(model.predictor, FastPredictor):
            return model.predictor.heads[0].outputs(self._test_features)
        return model.predictor.outputs(self._test_texts)[0]

    @cached_property
    def _test_features(self) -> Features:
        return self.pool.space.transform(self._test_texts)


class _Progress(Reporter):
    """Reports a run's steps. It hears of a slow model's reading, fine-tuning, reading the test texts and predicting."""

    def __init__(self, run: Run) -> None:
        self._run, self._steps = run, 0
        self._shares: dict[tuple[str, int], float] = {}

    def progress(self, task: str, done: int, total: int) -> None:
        self._shares[task, total] = done / total
        report((self._run, self._steps + int(_SLOW_STEPS * min(sum(self._shares.values()) / _SLOW_TASKS, 1))))

    def end_round(self, slow: bool) -> None:
        self._steps, self._shares = self._steps + 1 + slow * _SLOW_STEPS, {}
        report((self._run, self._steps))


def _simulate(run: Run, data: Dataset, features: _DataFeatures) -> Figures:
    learner = ActiveLearner(
        features.pool,
        questions=[data.question],
        model=run.model,
        strategy=run.strategy or "random",
        seed=run.seed,
        audit=run.audit,
        goal=run.goal or (),
    )
    if run.goal:
        return pursue(learner, run, data)
    progress = _Progress(run)
    figures: Figures = {"scores": [], "query_seconds": [], "fit_seconds": [], "stops": {}, "slow": {}}
    for labels, size in zip(run.labels, np.diff(run.labels, prepend=0).tolist(), strict=True):
        began = time.perf_counter()
        if labels == size and run.start != "auto":
            positions = starting_texts(run.start, data.question, data.answers, size, run.seed)
        else:
            positions = learner.query(size)
        asked = time.perf_counter()
        learner.teach(positions, [data.answers[position] for position in positions])
        model = learner.model
        figures["query_seconds"].append(asked - began)
        figures["fit_seconds"].append(time.perf_counter() - asked)
        score = data.score(features.test_outputs(model))
        if labels in run.slow_at:
            with threadpool_limits(cores()):
                began, model = time.perf_counter(), learner.train(_reporter=progress)
                figures["slow"][str(labels)] = {"seconds": time.perf_counter() - began, "fast": score}
                score = data.score(model.outputs(data.test_texts, progress)[data.question.name])
        figures["scores"].append(score)
        figures["stops"] |= {
            rule: labels for rule in run.stop if rule not in figures["stops"] and learner.should_stop(rule)
        }
        progress.end_round(labels in run.slow_at)
    return figures
