"""The same work done by small-text. It runs in a virtual environment of its own, without Tutelage."""

import argparse
import csv
import json
import time
import warnings
from pathlib import Path

import numpy as np
import small_text


def read(path: Path) -> tuple[list[str], np.ndarray]:
    with path.open(encoding="utf-8", newline="") as stream:
        rows = list(csv.DictReader(stream))
    return [row["text"] for row in rows], np.array([row["label"] for row in rows])


def one_round(arguments: argparse.Namespace) -> dict:
    """Its defaults, but for the settings that both sides share."""
    from transformers import AutoTokenizer

    (texts, labels), (test_texts, truth) = read(arguments.data / "train.csv"), read(arguments.data / "test.csv")
    classes, y = np.unique(labels, return_inverse=True)
    tokenizer, targets = AutoTokenizer.from_pretrained(arguments.encoder), np.arange(len(classes))

    def dataset(own_texts: list[str], own_y: np.ndarray) -> small_text.TransformersDataset:
        return small_text.TransformersDataset.from_arrays(
            own_texts, own_y, tokenizer, target_labels=targets, max_length=arguments.tokens
        )

    began = time.perf_counter()
    settings = {"device": "cpu", "num_epochs": arguments.epochs, "mini_batch_size": 12, "lr": 2e-5}
    factory = small_text.TransformerBasedClassificationFactory(
        small_text.TransformerModelArguments(arguments.encoder, show_progress_bar=False), len(classes), settings
    )
    learner = small_text.PoolBasedActiveLearner(factory, small_text.BreakingTies(), dataset(texts, y))
    learner.initialize(np.arange(arguments.labels))
    fitted = time.perf_counter()
    learner.query(25)
    seconds = {"fit": fitted - began, "query": time.perf_counter() - fitted}
    predicted = learner.classifier.predict(dataset(test_texts, np.searchsorted(classes, truth)))
    return seconds | {"accuracy": float((classes[predicted] == truth).mean())}


def svm(arguments: argparse.Namespace) -> dict:
    """The study's protocol with its SVM: the final accuracy of five runs."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    (texts, labels), (test_texts, truth) = read(arguments.data / "train.csv"), read(arguments.data / "test.csv")
    classes, y = np.unique(labels, return_inverse=True)
    vectoriser = TfidfVectorizer(max_features=50_000, ngram_range=(1, 2)).fit(texts)
    pool, test = (
        small_text.SklearnDataset(vectoriser.transform(own), own_y, target_labels=np.arange(len(classes)))
        for own, own_y in ((texts, y), (test_texts, np.searchsorted(classes, truth)))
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
    for option in ("--labels", "--epochs", "--tokens"):
        parser.add_argument(option, type=int)
    parsed = parser.parse_args()
    print(json.dumps((one_round if parsed.job == "round" else svm)(parsed), ensure_ascii=False))
