"""How well the shares by group hold, with a labelled file in the person's place.

Only training files are used. Each run draws a corpus, answers what the learner and its audit policy deal, and compares
the shares with the truth, beside those that each group's own audit answers give.
"""

import argparse
import json
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, product
from pathlib import Path

import numpy as np
from common import read_rows, train_file
from threadpoolctl import threadpool_limits

from tutelage import Project
from tutelage.audit_sample import AuditOrder
from tutelage.features.pool import Pool
from tutelage.features.vectors import open_vectors
from tutelage.learner.audit_policy import AuditPolicy, AuditProgress
from tutelage.learner.chooser import Chooser
from tutelage.models.fast.priors import ReferenceSample
from tutelage.models.recipes import find_model
from tutelage.progress import Reporter
from tutelage.project.auditing import take_snapshot
from tutelage.quality.audit import shares
from tutelage.quality.audit.evidence import Evidence, amounts
from tutelage.quality.audit.figures import Figures
from tutelage.questions import infer
from tutelage.strategies.catalogue import find_strategy
from tutelage.texts import text_key

BATCH = 100
TARGETS = ("label", "labels", "offense_rating")
SIZES = np.array([40, 25, 15, 10, 7, 3]) / 100


class Data:
    """Some of a training file's distinct rows."""

    def __init__(self, folder: Path, rows: slice, encoder: str, cache: Path) -> None:
        found = list({text_key(row["text"]): row for row in read_rows(train_file(folder))}.values())[rows]
        cells = [row[next(name for name in TARGETS if name in row)] for row in found]
        self.texts, self.question = [row["text"] for row in found], infer("label", cells)
        self.answers = [self.question.read_cell(cell) for cell in cells]
        self.vectors = open_vectors(encoder, self.texts[:2000], Reporter(), cache)


def labelled(data: Data, drawn: np.ndarray, answers: int, folder: Path, seed: int) -> Evidence:
    pool, questions = Pool([data.texts[at] for at in drawn]), [data.question]
    pool.use(data.vectors)
    pool.hold()
    # The stored texts decide only the audit order, which must differ from run to run.
    rows = [{"text": f"{seed} {text}"} for text in pool.texts]
    project = Project.create(folder / "p", rows, questions=questions, encoder="none")
    order, recipe = AuditOrder.of(project.store.corpus), find_model("fast", questions, "none", 0)
    policy = AuditPolicy([id_ - 1 for id_ in order.ids], order.texts)
    chooser = Chooser(pool, questions, recipe, find_strategy("auto", questions, recipe), policy, seed=seed)
    for done in range(0, answers, BATCH):
        progress = AuditProgress(done // 5, done - done // 5)
        dealt = list(islice(policy.mix(chooser.propose(BATCH, BATCH), chooser.open.__getitem__, progress), BATCH))
        with project.store.transaction(write=True):
            for proposal in dealt:
                answer = data.answers[drawn[proposal.position]]
                project.answer(proposal.position + 1, {"label": answer}, reason=proposal.reason)
                chooser.record(proposal.position, "label", answer, proposal.reason)
    return Figures(project.store, pool, ReferenceSample(pool), take_snapshot(project.store)).evidence()


def columns(texts: list[str], truth: np.ndarray, rng: np.random.Generator) -> Iterator[tuple[str, np.ndarray]]:
    """Ways to put the rows into groups. The last three do so by the true labels, and by nothing else in the text."""

    def by_odds(log_odds: np.ndarray) -> np.ndarray:
        return (log_odds + rng.gumbel(size=log_odds.shape)).argmax(axis=1)

    marks = truth if truth.shape[1] > 1 else (truth - truth.mean()) / truth.std() / 2
    yield "all rows", np.zeros(len(texts), dtype=int)
    yield "at random", rng.choice(len(SIZES), len(texts), p=SIZES)
    lengths = np.array([len(text) for text in texts])
    yield "by length", np.searchsorted(np.quantile(lengths, SIZES.cumsum()[:-1]), lengths)
    yield "another mix of labels in each", by_odds(np.log(SIZES) + marks @ rng.normal(0, 0.7, (marks.shape[1], 6)))
    yield "12 months with trends", by_odds(np.outer(marks @ rng.normal(0, 0.7, marks.shape[1]), np.linspace(-1, 1, 12)))
    spike = np.zeros((len(texts), 12))
    spike[:, 5] = 2 * marks[:, rng.choice(truth.shape[1], p=truth.sum(axis=0) / truth.sum())]
    yield "12 months, one with a surge", by_odds(spike)


def each_alone(evidence: Evidence, members: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The means, lows and highs that a group's own audit answers give."""
    found = []
    for weights in members:
        answered = weights * ~evidence.is_open
        known, left = answered @ truth, weights @ evidence.is_open
        unknown = shares.audited_means(evidence, weights, known / max(answered.sum(), 1))
        found.append((known + left * unknown) / weights.sum())
    return np.stack(found, axis=1)


def compare(evidence: Evidence, texts: list[str], truth: np.ndarray, seed: int) -> Iterator[tuple[str, float]]:
    for title, column in columns(texts, truth, np.random.default_rng(seed)):
        members = shares.members_of(np.unique(column, return_inverse=True)[1], np.arange(len(texts)), len(texts))
        true_shares, found = members @ truth / members.sum(axis=1)[:, None], shares.estimate(evidence, members)
        methods = {
            "steadied": (found.means, found.low, found.high),
            "alone": each_alone(evidence, members.toarray(), truth),
        }
        for method, (means, low, high) in methods.items():
            held = (low - 1e-9 <= true_shares) & (true_shares <= high + 1e-9)
            furthest = np.abs(true_shares - truth.mean(axis=0)).argmax()
            measures = {"held": held.mean(), "held where the truth is furthest from all rows": held.flat[furthest]}
            measures |= {"error": np.abs(means - true_shares).mean(), "width": (high - low).mean()}
            yield from ((f"{title}: {measure}: {method}", float(value)) for measure, value in measures.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--runs", type=int, default=1, help="for each set")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--pool", type=int, default=1500, help="rows in a corpus, drawn from a third more")
    parser.add_argument("--answers", type=int, default=300)
    parser.add_argument("--encoder", default="auto")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the encoded texts")
    parser.add_argument("--log", type=Path, help="a file to which each run's results are added, as a line of JSON")
    options, results = parser.parse_args(), defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as cache, threadpool_limits(1):
        rows, kept = slice(4 * options.pool // 3), options.cache or Path(cache)
        sets = {path.name: Data(path, rows, options.encoder, kept) for path in options.data}
        for seed, (title, data) in product(range(options.seed, options.seed + options.runs), sets.items()):
            drawn = np.random.default_rng(seed).permutation(len(data.texts))[: options.pool]
            truth = amounts(data.question, [data.answers[at] for at in drawn])
            with tempfile.TemporaryDirectory() as folder:
                evidence = labelled(data, drawn, options.answers, Path(folder), seed)
                found = dict(compare(evidence, [data.texts[at] for at in drawn], truth, seed))
            for (name, value), key in product(found.items(), (title, "all sets")):
                results[key][name].append(value)
            if options.log:
                with options.log.open("a") as stream:
                    print(json.dumps({"set": title, "seed": seed, **found}), file=stream)
    for title in [*sets, "all sets"] if len(sets) > 1 else sets:
        print(title)
        for name, values in results[title].items():
            print(f"  {name}: {np.mean(values):.4f} over {len(values)} runs")


if __name__ == "__main__":
    main()
