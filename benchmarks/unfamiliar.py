"""How well a model tells texts that are unlike its training texts.

python benchmarks/unfamiliar.py DATA
"""

import argparse
from pathlib import Path

import numpy as np
from common import read_rows, train_file
from sklearn.metrics import roc_auc_score

from tutelage import ActiveLearner

SETS = ("banking77", "trec", "mr", "agnews", "goemotions")


def texts_of(file: Path, count: int) -> list[str]:
    texts = list(dict.fromkeys(row["text"] for row in read_rows(file)))
    return [texts[at] for at in np.random.default_rng(1).permutation(len(texts))[:count]]


def new_intents(folder: Path, seed: int, others: list[str]) -> str:
    train, test = read_rows(train_file(folder)), read_rows(folder / "test.csv")
    known = np.random.default_rng(seed).permutation(sorted({row["label"] for row in train}))[:60].tolist()
    train = [row for row in train if row["label"] in known]
    learner = ActiveLearner([row["text"] for row in train], known, model="fast")
    learner.teach(range(len(train)), [row["label"] for row in train])
    model, texts, new = (
        learner.model,
        [row["text"] for row in test],
        np.array([row["label"] not in known for row in test]),
    )
    scores = model.unfamiliarity(texts)
    return (
        f"AUROC {roc_auc_score(new, scores):.3f}; marked: like {np.mean(scores[~new] > 1):.1%}, "
        f"new intents {np.mean(scores[new] > 1):.1%}, other sets {model.unfamiliar(others).mean():.1%}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    tests = {name: texts_of(data / name / "test.csv", 500) for name in SETS}
    for seed in (10, 11, 12):
        others = [text for name in SETS[1:] for text in tests[name]]
        print(f"60 intents, seed {seed}:", new_intents(data / "banking77", seed, others), flush=True)
    for encoder in ("auto", "none"):
        print(f"Marked with encoder {encoder}, by set:", *SETS)
        for name in SETS:
            model = ActiveLearner(texts_of(train_file(data / name), 1000), ["a", "b"], encoder=encoder).model
            print(
                f"1,000 of {name}:", *(f"{model.unfamiliar(texts).mean():.1%}" for texts in tests.values()), flush=True
            )


if __name__ == "__main__":
    main()
