"""A whole run of scikit-activeml on sentence embeddings. It runs in the peers' environment, without Tutelage."""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
from sentence_transformers import SentenceTransformer
from skactiveml.classifier import SklearnClassifier
from skactiveml.pool import UncertaintySampling
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from timing import read, since_launch, timed


def run(arguments: argparse.Namespace) -> dict:
    (texts, labels), (test_texts, truth) = read(arguments.data / "train.csv"), read(arguments.data / "test.csv")
    classes, y = np.unique(labels, return_inverse=True)
    encoder, scaler = SentenceTransformer(arguments.encoder, device="cpu"), StandardScaler()
    pool = scaler.fit_transform(encoder.encode(texts, prompt=arguments.prefix))
    model = SklearnClassifier(
        LogisticRegression(C=0.1, max_iter=1000), classes=np.arange(len(classes)), missing_label=-1, random_state=0
    )
    strategy = UncertaintySampling(method="margin_sampling", missing_label=-1, random_state=0)
    labelled, known = list(arguments.labelled), np.full(len(y), -1)
    known[labelled] = y[labelled]
    result: dict[str, Any] = {"start": since_launch(), "labelled": labelled}
    with timed(result, "rounds"):
        while len(labelled) < arguments.budget:
            labelled += strategy.query(pool, known, model, batch_size=25).tolist()
            known[labelled] = y[labelled]
    with timed(result, "fit"):
        model.fit(pool, known)
    predicted = model.predict(scaler.transform(encoder.encode(test_texts, prompt=arguments.prefix)))
    return result | {"accuracy": float((classes[predicted] == truth).mean())}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with train.csv and test.csv")
    parser.add_argument("--encoder", required=True)
    parser.add_argument("--prefix", help="what the encoder expects before each text")
    parser.add_argument("--labelled", type=json.loads, required=True, help="the starting rows, as a JSON list")
    parser.add_argument("--budget", type=int, required=True)
    print(json.dumps(run(parser.parse_args())))
