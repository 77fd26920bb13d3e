"""How pure `discover`'s groups are, beside BERTopic's on the same vectors, and what naming them is worth."""

import argparse
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
from common import read_rows, run_peer

from tutelage import ActiveLearner, discover
from tutelage.discovery.grouper import Grouper
from tutelage.discovery.vectors import vectoriser
from tutelage.features.pool import Pool
from tutelage.features.vectors import open_vectors
from tutelage.progress import Reporter
from tutelage.project.groups import examples_of
from tutelage.questions import Choice

SETS = {"banking77": (77, None), "agnews": (12, 3000)}  # Groups, and rows of the test file.


def describe(groups: list, truth: list[str]) -> str:
    """A text in the group -1 is in none. Purity is among the others."""
    pairs = Counter((group, label) for group, label in zip(groups, truth, strict=True) if group != -1)
    commonest = {group: count for (group, _), count in sorted(pairs.items(), key=lambda pair: pair[1])}
    purity, coverage = sum(commonest.values()) / pairs.total(), pairs.total() / len(truth)
    return f"{len(commonest)} groups, coverage {coverage:.3f}, purity {purity:.3f}"


def encoded(texts: list[str]) -> Pool:
    pool = Pool(texts)
    pool.use(open_vectors("auto", pool.sample(), Reporter()))
    pool.source.prepare(texts)
    return pool


def named_groups(pool: Pool, truth: list[str], count: int) -> None:
    """Each group is named after its commonest label. The share of all texts that the model then gets right."""
    labels, examples = tuple(sorted(set(truth))), {}
    for group in Grouper(pool, pool.source).divide(pool.order.tolist(), count):
        label = Counter(truth[position] for position in group.members).most_common(1)[0][0]
        examples[label] = examples.get(label, ()) + tuple(pool.take(examples_of(group)))
    pool.hold()
    for title, given in (("names alone", ()), ("named groups", tuple(examples.items()))):
        learner, right = ActiveLearner(pool, questions=[Choice("label", labels, examples=given)], model="fast"), []
        for answers in range(25, 101, 25):
            positions = learner.query(25)
            learner.teach(positions, [truth[position] for position in positions])
            right += [f"{answers} answers {np.mean(np.equal(learner.predict(), truth)):.3f}"] * (answers in (25, 100))
        print(f"  {title}:", ", ".join(right), flush=True)


def peer(python: Path, pool: Pool, truth: list[str], count: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "texts.npz"), texts=pool.texts, vectors=vectoriser(pool.source, pool)(pool.texts))
        for title, groups in run_peer(python, "bertopic_peer.py", path, groups=count).items():
            print(f"  BERTopic, {title}:", describe(groups, truth), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peer", type=Path, help="the Python of an environment that has BERTopic")
    parser.add_argument("--timed", type=Path, help="a file whose first 10,000 texts are grouped against the clock")
    arguments = parser.parse_args()
    for name, (count, size) in SETS.items():
        rows = read_rows(arguments.data / name / "test.csv")[:size]
        pool, truth = encoded([row["text"] for row in rows]), [row["label"] for row in rows]
        print(name, "\n  Tutelage:", describe(discover(pool.texts, count)["assigned"], truth), flush=True)
        named_groups(pool, truth, count)
        if arguments.peer:
            peer(arguments.peer, pool, truth, count)
    if arguments.timed:
        texts = encoded([row["text"] for row in read_rows(arguments.timed)[:10_000]]).texts
        for count in (12, 77):
            began, used = time.perf_counter(), time.process_time()
            discover(texts, count)
            seconds = f"{time.perf_counter() - began:.1f} s, {time.process_time() - used:.1f} s of processor time"
            print(f"{len(texts):,} encoded texts in {count} groups: {seconds}", flush=True)
