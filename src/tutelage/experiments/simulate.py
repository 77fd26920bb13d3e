"""Active learning with a labelled file in the person's place."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from tutelage.dataset import Examples
from tutelage.errors import InputError, counted, listing
from tutelage.features.embeddings import open_embeddings
from tutelage.features.pool import Pool
from tutelage.learner import ActiveLearner
from tutelage.models import check_model
from tutelage.questions import Question
from tutelage.reporting import Reporter
from tutelage.strategies import find_strategy
from tutelage.texts import text_key


@dataclass(frozen=True)
class Protocol:
    initial: int = 25
    batch: int = 25
    budget: int = 525
    runs: int = 5
    seed: int = 0

    def __post_init__(self) -> None:
        if self.budget < self.initial:
            raise InputError(f"--budget {self.budget} is below --initial {self.initial}. Raise it, or lower --initial.")

    def label_counts(self, pool_size: int) -> list[int]:
        last = min(self.budget, pool_size)
        return [*range(self.initial, last, self.batch), last]


def area_under_curve(labels: Sequence[int], scores: np.ndarray) -> np.ndarray:
    """The trapezoid area along the last axis, divided by the span of labels. A single point is its own area."""
    return np.trapezoid(scores, labels) / (labels[-1] - labels[0]) if len(labels) > 1 else scores[..., 0]


def only_question(examples: Examples) -> Question:
    if len(examples.questions) > 1:
        names = listing(question.name for question in examples.questions)
        raise InputError(f"A simulation asks one question, not {names}. Choose one with --target.")
    return examples.questions[0]


def simulate(
    train: Examples,
    test: Examples,
    models: Sequence[str],
    strategies: Sequence[str],
    encoder: str,
    protocol: Protocol,
    reporter: Reporter,
) -> list[dict[str, Any]]:
    """One result per model and strategy, as `simulate --json` prints them."""
    question = only_question(train)
    for model, strategy in product(models, strategies):
        check_model(model)
        find_strategy(strategy, [question])
    (pool_rows, hidden), (test_rows, truth) = train.answered(question), test.answered(question)
    pool, test_texts = Pool([train.texts[row] for row in pool_rows]), [test.texts[row] for row in test_rows]
    counts = protocol.label_counts(len(pool.texts))
    if counts[-1] < protocol.budget:
        reporter.warn(f"The pool has only {counted(counts[-1], 'labelled text')}, so the runs end there.")
    pool_keys = set(map(text_key, pool.texts))
    if shared := sum(text_key(text) in pool_keys for text in test_texts):
        reporter.warn(
            f"The pool holds {shared:,} of the {len(test_texts):,} test texts too, which flatters the scores."
        )
    pool.use(open_embeddings(encoder, pool.sample(), reporter))
    if pool.source:
        pool.source.prepare(pool.texts + test_texts)
    test_features = pool.featuriser(test_texts)

    def run(model: str, strategy: str, seed: int) -> Iterator[float]:
        learner = ActiveLearner(pool, questions=[question], model=model, strategy=strategy, seed=seed)
        for size in np.diff(counts, prepend=0).tolist():
            positions = learner.query(size)
            learner.teach(positions, [hidden[position] for position in positions])
            predicted = question.decode(learner.model._heads[0].outputs(test_features))
            yield only_question(test).score(truth, predicted)[question.metric] or 0.0

    results = []
    for model, strategy in product(dict.fromkeys(models), dict.fromkeys(strategies)):
        scores: list[float] = []
        for seed in range(protocol.seed, protocol.seed + protocol.runs):
            for score in run(model, strategy, seed):
                scores.append(score)
                reporter.progress(f"Simulating {model}, {strategy}", len(scores), protocol.runs * len(counts))
        curves = np.reshape(scores, (protocol.runs, len(counts)))
        results.append(
            {
                "model": model,
                "strategy": strategy,
                "metric": question.metric,
                "final": _spread(curves[:, -1]),
                "auc": _spread(area_under_curve(counts, curves)),
                "curve": [{"labels": count, **_spread(column)} for count, column in zip(counts, curves.T, strict=True)],
                "runs": curves.tolist(),
                "encoder": pool.source.info.name if pool.source else None,
            }
        )
    return results


def _spread(values: np.ndarray) -> dict[str, float]:
    return {"mean": float(values.mean()), "std": float(values.std())}
