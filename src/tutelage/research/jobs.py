"""What a simulation's runs and a search's trials have in common: a model, its data, and the files that it reads."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

import numpy as np
from threadpoolctl import threadpool_limits

from tutelage import specs
from tutelage.data.guess_columns import GuessedRows
from tutelage.features.encoders import hub
from tutelage.features.encoders.encoder import fetch_encoder
from tutelage.features.encoders.reader import Reader
from tutelage.features.pool import Pool
from tutelage.features.vectors import open_vectors
from tutelage.files import digest
from tutelage.machine import cores
from tutelage.models.estimators.transformer import check_depth
from tutelage.models.fast.likeness import label_texts
from tutelage.models.networks import word_vectors
from tutelage.models.recipes import NEURAL, Recipe
from tutelage.models.slow.planning import Workload, choose_plan
from tutelage.progress import Reporter
from tutelage.questions import Answer, Question


@dataclass(frozen=True)
class Dataset:
    name: str
    question: Question
    texts: list[str]
    answers: list[Answer]
    test_question: Question  # It also admits the test answers that the pool lacks.
    test_texts: list[str]
    test_answers: list[Answer]
    guesses: tuple[GuessedRows, ...] = ()  # For the pool and the test texts.

    @cached_property
    def digest(self) -> str:
        content: list[object] = [self.question.to_json(), self.texts, self.answers, self.test_texts, self.test_answers]
        content += [guessed.rows for guessed in self.guesses]
        return hashlib.sha256(json.dumps([*content, *self.question.hints]).encode()).hexdigest()

    @property
    def everything_to_encode(self) -> list[str]:
        return self.texts + self.test_texts + label_texts(self.question)

    def score(self, outputs: np.ndarray) -> float:
        return self.test_question.score(self.test_answers, self.question.decode(outputs))[self.question.metric] or 0.0


@dataclass(frozen=True)
class Run:
    """Equal runs give equal scores."""

    data: str  # The data set's digest.
    model: str  # With every setting that is not the default, and its encoder by name.
    files: str  # Tells apart the encoders or word vectors that have had that name.
    strategy: str | None
    start: str
    labels: tuple[int, ...]
    stop: tuple[str, ...]
    seed: int
    slow_at: tuple[int, ...] = ()  # The label counts at which `auto` is scored with its slow model.
    audit: bool = False
    goal: str | None = None  # The run ends when it is met, or at its one label count.
    batch: int = 0  # Of a run with a goal.

    @classmethod
    def on_all(cls, data: Dataset, model: str, files: str, seed: int) -> Self:
        """One that trains on the whole pool at once."""
        return cls(data.digest, model, files, None, "random", (len(data.texts),), (), seed)

    def to_json(self) -> dict[str, Any]:
        """Runs that were stored before the optional settings existed keep their names."""
        return {name: value for name, value in asdict(self).items() if value or name not in ("audit", "goal", "batch")}

    @property
    def spec(self) -> specs.Spec:
        return specs.parse(self.model)

    @property
    def takes_a_machine(self) -> bool:
        """Other runs take one thread each, so their sums do not depend on how many cores a machine has."""
        return self.spec.name in ("transformer", "auto")


@dataclass(frozen=True)
class Job:
    run: Run
    data: Dataset
    threads: int | None = None  # The cores that it has been granted, where it shares a machine with other jobs.


def stored_name(*identity: object) -> str:
    """For a result that is kept to resume from. `identity` is all that decides that result."""
    return hashlib.sha256(json.dumps([version("tutelage"), *identity]).encode()).hexdigest()[:24]


def direction(metric: str) -> int:
    """1 where higher is better."""
    return -1 if metric == "rmse" else 1


def pin_files(data: Dataset, recipe: Recipe, reporter: Reporter) -> tuple[str | None, str]:
    """The encoder's name, `auto` resolved, and what identifies the files that the model reads.

    The encoder is fetched and the texts are encoded here, so that no two jobs do that.
    """
    if recipe.fast:
        source = open_vectors(recipe.encoder, Pool(data.texts).sample(), reporter)
        if source is None:
            return "none", ""
        source.prepare(data.everything_to_encode)
        return source.info.name, " ".join(map(str, asdict(source.info).values()))
    estimator = recipe.estimators[data.question.name]
    if recipe.name not in NEURAL:
        return getattr(estimator, "encoder", None), ""
    if vectors := getattr(estimator, "vectors", None):
        word_vectors.of_file(Path(vectors), data.texts, reporter)
        return None, digest(Path(vectors))
    files = fetch_encoder(str(estimator.encoder), data.texts, reporter)
    if recipe.name == "transformer":
        check_depth(estimator, files)
    return files.name, files.revision


def pin_slow(
    data: Dataset, recipe: Recipe, encoder: str, labels: int, reporter: Reporter
) -> tuple[dict[str, str], str]:
    """The slow model's settings for so many labels, with `auto` resolved, and what identifies its reader."""
    files = hub.fetch(encoder, reporter)
    plan = choose_plan(recipe, files, Workload.of(files, Pool(data.texts).sample(), labels), reporter)
    settings = {"effort": recipe.effort.name, "reader": plan.reader if plan else "none"}
    if settings["reader"] == "none":
        return settings, ""
    return settings, " " + Reader(settings["reader"], reporter).info.revision


@contextmanager
def threads_for(job: Job) -> Iterator[None]:
    run = job.run
    with ExitStack() as stack:
        if run.spec.name in NEURAL or (job.threads and run.takes_a_machine):
            import torch

            stack.callback(torch.set_num_threads, usual := torch.get_num_threads())
            torch.set_num_threads(min(cores(), job.threads or usual) if run.takes_a_machine else 1)
        if run.spec.name != "transformer":  # `auto` too, so that it asks just what `fast` asks.
            stack.enter_context(threadpool_limits(1))
        yield
