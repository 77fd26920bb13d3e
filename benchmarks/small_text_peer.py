"""The same work done by small-text. It runs in a virtual environment of its own, without Tutelage."""

import argparse
import json
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import small_text
import torch
from timing import read, since_launch, timed


def transformer(arguments: argparse.Namespace, classes: int) -> tuple[Any, Callable]:
    """Its defaults, but for the settings given."""
    from transformers import AutoTokenizer

    settings = {"device": "cpu", "num_epochs": arguments.epochs, "mini_batch_size": 12, "lr": arguments.rate}
    model = small_text.TransformerModelArguments(arguments.encoder, show_progress_bar=False)
    tokenizer = AutoTokenizer.from_pretrained(arguments.encoder)
    dataset = partial(small_text.TransformersDataset.from_arrays, tokenizer=tokenizer, max_length=arguments.tokens)
    return small_text.TransformerBasedClassificationFactory(model, classes, settings), dataset


def setfit(arguments: argparse.Namespace, classes: int) -> tuple[Any, Callable]:
    model = small_text.SetFitModelArguments(
        arguments.encoder, num_iterations=arguments.pairs, show_progress_bar=False, seed=0
    )
    factory = small_text.SetFitClassificationFactory(model, classes, {"device": "cpu", "max_length": arguments.tokens})
    return factory, small_text.TextDataset.from_arrays


def one_round(arguments: argparse.Namespace) -> dict:
    """Fit the labelled rows, choose 25 more, and score the model. small-text starts every round from the pretrained
    weights, so rounds in separate processes are the rounds of one run."""
    (texts, labels), (test_texts, truth) = read(arguments.data / "train.csv"), read(arguments.data / "test.csv")
    classes, y = np.unique(labels, return_inverse=True)
    np.random.seed(0)  # noqa: NPY002 - small-text draws from the global generators.
    torch.manual_seed(0)
    factory, dataset = (setfit if arguments.pairs else transformer)(arguments, len(classes))
    pool = dataset(texts, y, target_labels=np.arange(len(classes)))
    strategy = small_text.BreakingTies()
    if arguments.candidates:
        strategy = small_text.query_strategies.SubsamplingQueryStrategy(strategy, arguments.candidates)
    learner = small_text.PoolBasedActiveLearner(factory, strategy, pool)
    result: dict[str, Any] = {"start": since_launch(), "labelled": arguments.labelled}
    with timed(result, "fit"):
        learner.initialize(np.array(arguments.labelled))
    if not arguments.last:
        result["candidates"] = min(
            (arguments.candidates or len(y)) + len(arguments.labelled), len(y)
        )  # It scores both.
        with timed(result, "query"):
            result["chosen"] = learner.query(25).tolist()
    if not arguments.unscored:
        test = dataset(test_texts, np.searchsorted(classes, truth), target_labels=np.arange(len(classes)))
        result["accuracy"] = float((classes[learner.classifier.predict(test)] == truth).mean())
    return result


def svm(arguments: argparse.Namespace) -> dict:
    """The study's protocol with its SVM: the final accuracy of five runs."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    (texts, labels), (test_texts, truth) = read(arguments.data / "train.csv"), read(arguments.data / "test.csv")
    classes, y = np.unique(labels, return_inverse=True)
    vectoriser = TfidfVectorizer(max_features=50_000, ngram_range=(1, 2)).fit(texts)
    pool, test = (
        small_text.SklearnDataset(vectoriser.transform(part), part_y, target_labels=np.arange(len(classes)))
        for part, part_y in ((texts, y), (test_texts, np.searchsorted(classes, truth)))
    )
    finals: dict[str, list[float]] = {"breaking-ties": [], "random": []}
    for name, strategy in zip(finals, (small_text.BreakingTies, small_text.RandomSampling), strict=True):
        for seed in range(5):
            np.random.seed(seed)  # noqa: NPY002 - small-text draws from the global generator.
            factory = small_text.SklearnClassifierFactory(small_text.ConfidenceEnhancedLinearSVC(), len(classes))
            learner = small_text.PoolBasedActiveLearner(factory, strategy(), pool)
            learner.initialize(small_text.random_initialization_stratified(y, 25))
            for _ in range(20):
                learner.update(y[learner.query(25)])
            finals[name].append(float((learner.classifier.predict(test) == test.y).mean()))
    return {name: f"{np.mean(scores):.3f} ± {np.std(scores):.3f}" for name, scores in finals.items()}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["round", "svm"])
    parser.add_argument("data", type=Path, help="a folder with train.csv and test.csv")
    parser.add_argument("--encoder")
    parser.add_argument("--labelled", type=json.loads, help="the rows of train.csv to fit, as a JSON list")
    parser.add_argument("--tokens", type=int)
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--rate", type=float, default=2e-5)
    parser.add_argument("--pairs", type=int, help="use SetFit, with this many pairs of each kind per text")
    parser.add_argument("--candidates", type=int, help="choose among so many random texts; by default among all")
    parser.add_argument("--last", action="store_true", help="choose no more texts")
    parser.add_argument("--unscored", action="store_true", help="do not score the model")
    parsed = parser.parse_args()
    print(json.dumps((one_round if parsed.job == "round" else svm)(parsed), ensure_ascii=False))
