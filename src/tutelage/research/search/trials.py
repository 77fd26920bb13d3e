"""One trial: a plain specification, and how any process turns it into an outcome."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from tutelage.errors import InputError, counted, quote
from tutelage.features.embeddings import open_embeddings
from tutelage.features.pool import Pool, VectorSource
from tutelage.models.recipes import find_model
from tutelage.models.trainer import start_trainer
from tutelage.progress import Reporter
from tutelage.questions import Choice
from tutelage.research.simulation.data import Dataset
from tutelage.research.simulation.results import direction
from tutelage.research.simulation.runs import Job, threads_for

Outcome = dict[str, Any]

_PARTS = 5  # A single split judges on one of these.
_FEWEST_TEXTS = 10


@dataclass(frozen=True)
class Trial:
    job: Job  # All its data's texts have answers, and it has no test texts.
    folds: list[list[int]]  # The rows that each fit is judged on.
    bars: dict[str, float]  # By checkpoint, the loss above which the trial is pruned.


def make_folds(data: Dataset, folds: int | None, seed: int) -> list[list[int]]:
    """A fifth of the rows, or all of them in `folds` parts. For a choice, each part has like shares of the labels."""
    if len(data.texts) < (fewest := max(_FEWEST_TEXTS, folds or 0)):
        raise InputError(
            f"{quote(data.name)} has {counted(len(data.texts), 'answer')}, too few to tune on. Give {fewest} or more."
        )
    order = np.random.default_rng(seed).permutation(len(data.texts)).tolist()
    if isinstance(data.question, Choice):
        order.sort(key=lambda row: str(data.hidden[row]))
    return [sorted(order[part :: folds or _PARTS]) for part in range(folds or 1)]


def carry_out(trial: Trial, source: VectorSource | None = None) -> Outcome:
    """`source` stands in for the fast model's encoder."""
    began, judge = time.perf_counter(), _Judge(trial.bars)
    try:
        with threads_for(trial.job.run):
            outcome: Outcome = {"state": "finished", "score": _score(trial, judge, source)}
    except _Pruned:
        outcome = {"state": "pruned"}
    except Exception as error:  # Settings can break a model in any way, and that is a finding about them.
        outcome = failure(str(error) if isinstance(error, InputError) else repr(error))
    return {"score": None, "message": None} | outcome | {"losses": judge.losses, "seconds": time.perf_counter() - began}


def failure(message: str) -> Outcome:
    return {"state": "failed", "score": None, "message": message, "losses": {}, "seconds": 0.0}


def _score(trial: Trial, judge: "_Judge", source: VectorSource | None) -> float:
    data, question = trial.job.data, trial.job.data.question
    recipe = find_model(trial.job.run.model, [question], seed=trial.job.run.seed)
    source = source or open_embeddings(recipe.encoder, [], Reporter())
    truth, predicted, score = [], [], 0.0
    for judge.fold, held_out in enumerate(trial.folds, 1):
        rows = np.setdiff1d(np.arange(len(data.texts)), held_out)
        pool = Pool([data.texts[row] for row in rows])
        pool.use(source)
        trainer = start_trainer(recipe, pool, [question], judge)
        trainer.update({question.name: {position: data.hidden[row] for position, row in enumerate(rows)}})
        predicted += question.decode(trainer.predictor().outputs([data.texts[row] for row in held_out])[0])
        truth += [data.hidden[row] for row in held_out]
        score = question.score(truth, predicted)[question.metric] or 0.0
        if not np.isfinite(score):
            raise InputError("Training diverged: its outputs are no longer numbers.")
        if judge.fold < len(trial.folds):
            judge.check(f"fold {judge.fold}", -direction(question.metric) * score)
    return score


class _Pruned(Exception):
    pass


class _Judge(Reporter):
    """Networks are compared at thirds of their own schedules: epoch for epoch, a long one always starts worse."""

    def __init__(self, bars: dict[str, float]) -> None:
        self.fold = 0
        self.losses: dict[str, float] = {}
        self._bars = bars

    def epoch(self, done: int, total: int, best_loss: float) -> None:
        for third in (1, 2):
            if done < total and 3 * (done - 1) < third * total <= 3 * done:
                self.check(f"fold {self.fold}, third {third}", best_loss)

    def check(self, checkpoint: str, loss: float) -> None:
        self.losses[checkpoint] = loss
        if loss > self._bars.get(checkpoint, np.inf):
            raise _Pruned
