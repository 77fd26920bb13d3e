"""Texts encoded per second by each runtime, beside sentence-transformers with the same model, in one run."""

import argparse
import os
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from common import read_rows, train_file
from sentence_transformers import SentenceTransformer

from tutelage.features.encoders.encoder import ENGLISH, Encoder
from tutelage.features.encoders.runtimes import RUNTIMES
from tutelage.progress import Reporter

PEER = "sentence-transformers"
STEP = 256  # As many texts as Tutelage sorts at a time. The peer gets them all at once, which favours it.


def contenders() -> dict[str, Callable[[list[str]], np.ndarray]]:
    """Each gives the last layer's mean, which is all that the peer computes."""
    peer = SentenceTransformer(ENGLISH)
    encoders = {PEER: lambda texts: peer.encode([f"query: {text}" for text in texts])}
    for runtime in RUNTIMES:
        os.environ["TUTELAGE_RUNTIME"] = runtime
        encoder = Encoder(ENGLISH, Reporter())
        encoders[runtime] = lambda texts, encoder=encoder: np.concatenate(
            [encoder.encode(texts[start : start + STEP]) for start in range(0, len(texts), STEP)]
        )[:, -encoder.info.layer_width :].astype(np.float32)
    return encoders


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, nargs="+", help="folders with train.csv")
    parser.add_argument("--texts", type=int, default=1024)
    parser.add_argument("--laps", type=int, default=2)
    arguments = parser.parse_args()
    print(f"This machine's own choice: {Encoder(ENGLISH, Reporter()).info.runtime}")
    encoders = contenders()
    for folder in arguments.sets:
        texts = [row["text"] for row in read_rows(train_file(folder))[: arguments.texts]]
        seconds, vectors = dict.fromkeys(encoders, np.inf), {}
        for _ in range(arguments.laps):
            for name, encode in encoders.items():
                encode(texts[:8])
                began = time.perf_counter()
                vectors[name] = encode(texts)
                seconds[name] = min(seconds[name], time.perf_counter() - began)
        for name in encoders:
            cosine = (vectors[name] * vectors[PEER]).sum(axis=1) / np.linalg.norm(vectors[name], axis=1)
            print(
                f"{folder.name:8} {name:22} {len(texts) / seconds[name]:5.0f} texts/s "
                f"{seconds[PEER] / seconds[name]:5.2f}×  lowest cosine to the peer {cosine.min():.4f}",
                flush=True,
            )
