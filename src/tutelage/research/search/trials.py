"""How any process turns one trial of some settings into its outcome."""

import time
from contextlib import nullcontext
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from tutelage.errors import InputError, counted, quote
from tutelage.features.pool import Pool
from tutelage.features.vectors import VectorSource, open_vectors
from tutelage.machine import cores
from tutelage.models.recipes import find_model
from tutelage.models.training import Fit, start_trainer
from tutelage.progress import Reporter
from tutelage.questions import Choice
from tutelage.research.jobs import Dataset, Job, direction, threads_for

Outcome = dict[str, Any]

PARTS = 5  # A single split judges on one of these.
_FEWEST_TEXTS = 10
_BLOCKS = 20


def make_folds(data: Dataset, folds: int | None, seed: int) -> list[list[int]]:
    """A fifth of the rows, or all of them in `folds` parts. For a choice, each part has like shares of the labels."""
    if len(data.texts) < (fewest := max(_FEWEST_TEXTS, folds or 0)):
        raise InputError(
            f"{quote(data.name)} has {counted(len(data.texts), 'answer')}, too few to tune on. Give {fewest} or more."
        )
    order = np.random.default_rng(seed).permutation(len(data.texts)).tolist()
    if isinstance(data.question, Choice):
        order.sort(key=lambda row: str(data.answers[row]))
    return [sorted(order[part :: folds or PARTS]) for part in range(folds or 1)]


def carry_out(folds: list[list[int]], limits: dict[str, float], job: Job, source: VectorSource | None) -> Outcome:
    """Each of the `folds` is the rows that one fit is judged on. A loss above its checkpoint's limit prunes."""
    began, pruner = time.perf_counter(), _Pruner(limits)
    try:
        with threads_for(job):
            outcome: Outcome = {"state": "finished", **_scores(job, folds, pruner, source)}
    except _Pruned:
        outcome = {"state": "pruned"}
    except Exception as error:  # Settings can break a model in any way, and that is a finding about them.
        outcome = failure(str(error) if isinstance(error, InputError) else repr(error))
    return (
        {"score": None, "message": None} | outcome | {"losses": pruner.losses, "seconds": time.perf_counter() - began}
    )


def failure(message: str) -> Outcome:
    return {"state": "failed", "score": None, "message": message, "losses": {}, "seconds": 0.0}


def _scores(job: Job, folds: list[list[int]], pruner: "_Pruner", source: VectorSource | None) -> Outcome:
    """On all judged texts, and on each of some blocks of them."""
    data, question = job.data, job.data.question
    recipe = find_model(job.run.model, [question], seed=job.run.seed)
    source = source or open_vectors(recipe.encoder, [], Reporter())
    truth, predicted, score = [], [], 0.0
    for pruner.fold, held_out in enumerate(folds, 1):
        rows = np.setdiff1d(np.arange(len(data.texts)), held_out)
        pool = Pool([data.texts[row] for row in rows])
        pool.use(source)
        trainer = start_trainer(recipe, pool, [question], pruner)
        trainer.update(answers := {question.name: {position: data.answers[row] for position, row in enumerate(rows)}})
        fit = Fit(trainer.predictor(), recipe, pool, answers, Reporter())
        with threadpool_limits(min(cores(), job.threads or cores())) if recipe.slow else nullcontext():
            predictor = fit.model(fit.train_slow()).predictor
        predicted += question.decode(predictor.outputs([data.texts[row] for row in held_out])[0])
        truth += [data.answers[row] for row in held_out]
        score = question.score(truth, predicted)[question.metric] or 0.0
        if not np.isfinite(score):
            raise InputError("Training diverged: its outputs are no longer numbers.")
        if pruner.fold < len(folds):
            pruner.check(f"fold {pruner.fold}", -direction(question.metric) * score)
    blocks = (slice(block, None, _BLOCKS) for block in range(min(_BLOCKS, len(truth))))
    by_block = [question.score(truth[block], predicted[block])[question.metric] or 0.0 for block in blocks]
    return {"score": score, "blocks": by_block}


class _Pruned(Exception):
    pass


class _Pruner(Reporter):
    """Networks are compared at thirds of their own schedules: epoch for epoch, a long one always starts worse."""

    def __init__(self, limits: dict[str, float]) -> None:
        self.fold = 0
        self.losses: dict[str, float] = {}
        self._limits = limits

    def epoch(self, done: int, total: int, best_loss: float) -> None:
        for third in (1, 2):
            if done < total and 3 * (done - 1) < third * total <= 3 * done:
                self.check(f"fold {self.fold}, third {third}", best_loss)

    def check(self, checkpoint: str, loss: float) -> None:
        self.losses[checkpoint] = loss
        if loss > self._limits.get(checkpoint, np.inf):
            raise _Pruned
