"""How well the audit's intervals, thresholds and advice hold, with a labelled file in the person's place.

Only training files are used. Each run draws a corpus, labels it in a real project, and checks the project's figures:
the accuracy on texts kept out of the corpus, and all else on the corpus itself.
"""

import argparse
import csv
import json
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice, product
from pathlib import Path

import numpy as np
from common import read_rows, train_file
from threadpoolctl import threadpool_limits

from tutelage import ActiveLearner, InputError, Project
from tutelage.audit_sample import AuditOrder
from tutelage.features.pool import Pool
from tutelage.features.vectors import open_vectors
from tutelage.learner.audit_policy import AuditPolicy, AuditProgress
from tutelage.learner.chooser import Chooser
from tutelage.models.fast.predictor import FastTrainer
from tutelage.models.fast.priors import ReferenceSample
from tutelage.models.recipes import find_model
from tutelage.progress import Reporter
from tutelage.project.auditing import take_snapshot
from tutelage.project.searching import MeaningIndex
from tutelage.quality.audit import advice, summary
from tutelage.quality.audit.figures import Figures
from tutelage.strategies.catalogue import find_strategy
from tutelage.texts import text_key

BATCH = 100
KEPT_OUT = 2000  # Texts that only judge the accuracy.
PRECISION = 0.8
SEARCH = "You have won a free prize, call now"


class Data:
    """A training file's distinct rows."""

    def __init__(self, folder: Path, size: int, encoder: str, cache: Path) -> None:
        self.rows = list({text_key(row["text"]): row for row in read_rows(train_file(folder))}.values())
        self.labels, self.size = sorted({row["label"] for row in self.rows}), size
        self.vectors = open_vectors(encoder, [row["text"] for row in self.rows[:2000]], Reporter(), cache)

    def pool(self, rows: Sequence[dict[str, str]]) -> Pool:
        pool = Pool([row["text"] for row in rows])
        pool.use(self.vectors)
        pool.hold()
        return pool


class Corpus:
    """One random draw, whose features all cases share. Its last third has twice its share of the first label."""

    def __init__(self, data: Data, seed: int) -> None:
        self.labels, self.seed, self.rng = data.labels, seed, np.random.default_rng(seed)
        drawn = [data.rows[at] for at in self.rng.permutation(len(data.rows))[: data.size + KEPT_OUT]]
        # The audit order follows from the texts. Without a mark, every run would audit the same part of the file.
        drawn = [row | {"text": f"{row['text']} ({seed})"} for row in drawn]
        rows, kept_out = drawn[: data.size], drawn[data.size :]
        rows.sort(key=lambda row: self.rng.random() * (2 if row["label"] == self.labels[0] else 1))
        self.truth, self.pool = np.array([row["label"] for row in rows]), data.pool(rows)
        self.reference = ReferenceSample(self.pool)
        self.new_truth = np.array([row["label"] for row in kept_out])
        self.new_features = self.pool.space.transform([row["text"] for row in kept_out])
        # A column with a large, a middling and a small group, which goes with the label and the length.
        lengths = np.array([len(text) for text in self.pool.texts])
        marked = (self.truth == self.labels[-1]) & (self.rng.random(len(rows)) < 0.2) | (lengths % 20 == 0)
        self.group = np.where(marked, "marked", np.where(lengths > np.quantile(lengths, 0.7), "long", "short"))

    def write(self, folder: Path, positions: Iterable[int], labelled: Iterable[int] = ()) -> Path:
        labels = {at: self.truth[at] for at in labelled}
        with tempfile.NamedTemporaryFile("w", suffix=".csv", dir=folder, delete=False, encoding="utf-8") as stream:
            rows = ([self.pool.texts[at], self.group[at], labels.get(at, "")] for at in positions)
            csv.writer(stream, quoting=csv.QUOTE_ALL).writerows([["text", "group", "label"], *rows])
        return Path(stream.name)

    def sorted_start(self, positions: Iterable[int], count: int) -> list[int]:
        """Those that would come first in a file sorted by label."""
        return sorted(self.rng.permutation(list(positions)).tolist(), key=self.truth.__getitem__)[:count]


class Labelling:
    """A person who answers in batches what the learner and its audit policy deal."""

    def __init__(self, corpus: Corpus, folder: Path, size: int | None = None, imported: Iterable[int] = ()) -> None:
        self.corpus, file = corpus, corpus.write(folder, range(size or len(corpus.truth)), imported)
        self.project = Project.create(tempfile.mkdtemp(dir=folder), file, labels=corpus.labels, encoder="none")
        self.skips: Callable[[str], bool] = lambda label: False  # Of audit texts.
        self.asked: Counter[str] = Counter()
        self.start_learner()

    def start_learner(self) -> None:
        store, pool = self.project.store, self.corpus.pool
        questions, order = store.catalogue.questions(), AuditOrder.of(store.corpus)
        recipe, policy = (
            find_model("fast", questions, "none", 0),
            AuditPolicy([id_ - 1 for id_ in order.ids], order.texts),
        )
        strategy = find_strategy("auto", questions, recipe)
        self.chooser = Chooser(pool, questions, recipe, strategy, policy, seed=self.corpus.seed)
        for entry in store.log.current():
            self.chooser.record(entry.text_id - 1, "label", entry.value, entry.reason)
            self.chooser.close([entry.text_id - 1], "label")
        self.chooser.close(list(range(order.texts, len(pool.texts))), "label")

    def answer(self, count: int, *, audits_first: int = 0) -> None:
        chooser, wanted = self.chooser, self.asked["audit"] + audits_first
        for start in range(0, count, BATCH):
            size, progress = min(BATCH, count - start), AuditProgress(self.asked["audit"], self.asked["other"], wanted)
            chosen = chooser.propose(size, size) if self.asked["audit"] + size > wanted else []
            actions = defaultdict(list)  # Storing like answers together is several times quicker.
            for proposal in islice(chooser.audit.mix(chosen, chooser.open.__getitem__, progress), size):
                actions[str(self.corpus.truth[proposal.position]), proposal.reason].append(proposal.position)
            with self.project.store.transaction(write=True):
                for (label, reason), positions in actions.items():
                    self.give(positions, label, reason)

    def give(self, positions: list[int], label: str, reason: str) -> None:
        self.asked["audit" if reason == "audit" else "other"] += len(positions)
        skipped = [at for at in positions if reason == "audit" and self.skips(label)]
        for position in skipped:
            self.project.skip(position + 1, reason=reason)
        self.chooser.close(skipped, "label")
        if answered := [at for at in positions if at not in skipped]:
            self.project.answer_many([at + 1 for at in answered], {"label": label}, reason=reason)
        for position in answered:
            self.chooser.record(position, "label", label, reason)

    def figures(self) -> Figures:
        return Figures(self.project.store, self.corpus.pool, self.corpus.reference, take_snapshot(self.project.store))

    def true_accuracy(self, figures: Figures) -> float:
        """On new texts with the same mix of labels as the rows that the figures speak for."""
        corpus, evidence = self.corpus, figures.evidence()
        right = evidence.question.decode(evidence.model.head.outputs(corpus.new_features)) == corpus.new_truth
        mix = Counter(corpus.truth[: evidence.answers.sample.rows])
        return float(np.average([right[corpus.new_truth == label].mean() for label in mix], weights=list(mix.values())))

    def truly_exported(self, figures: Figures) -> float:
        """With the fast model as an export fits it, to all answers."""
        corpus, evidence = self.corpus, figures.evidence()
        (trainer := FastTrainer(corpus.pool, [evidence.question], {})).update({"label": evidence.answers.given})
        left = np.flatnonzero(evidence.is_open)
        wrong = evidence.question.decode(trainer.outputs(evidence.question, left, None)) != corpus.truth[left]
        return 1 - wrong.sum() / len(evidence.is_open)

    def check(self) -> Iterator[tuple[str, dict | None, float]]:
        """Each figure's name, its interval or None if that is withheld, and the truth."""
        corpus, figures = self.corpus, self.figures()
        try:
            evidence = figures.evidence()
        except InputError:
            yield from ((name, None, 0) for name in ("exported", "accuracy", "shares", "shares by column", "threshold"))
            return
        scores, left = summary.scores(evidence), np.flatnonzero(evidence.is_open)
        outputs = corpus.pool.map(evidence.model.head.outputs, left)
        right = evidence.question.decode(outputs) == corpus.truth[left]
        exported = figures.exported()
        yield "exported", None if exported["low"] is None else exported, self.truly_exported(figures)
        yield "accuracy", scores["accuracy"], self.true_accuracy(figures)
        if interval := scores["accuracy_unanswered"]:
            yield "accuracy on the unanswered", None if interval["low"] is None else interval, right.mean()
        truth, groups = (column[: evidence.answers.sample.rows] for column in (corpus.truth, corpus.group))
        for label, interval in figures.shares()[0]["shares"].items():
            yield "shares", interval, np.mean(truth == label)
        for group in figures.shares(by="group"):
            for label, interval in group["shares"].items():
                yield "shares by column", interval, np.mean(truth[groups == group["group"]] == label)
        threshold = figures.threshold(PRECISION)
        sure = right[evidence.question.confidence(outputs) >= (threshold["confidence"] or 2)]
        yield ("threshold", threshold["precision"], sure.mean()) if len(sure) else ("threshold", None, 0)


Checkpoints = Iterator[tuple[str, Labelling]]


def plain(corpus: Corpus, folder: Path) -> Checkpoints:
    (run := Labelling(corpus, folder)).answer(300)
    yield "plain", run


def mostly_answered(corpus: Corpus, folder: Path) -> Checkpoints:
    (run := Labelling(corpus, folder)).answer(3 * len(corpus.truth) // 5)
    yield "mostly answered", run


def sorted_import(corpus: Corpus, folder: Path) -> Checkpoints:
    """The file's order means nothing to a project, so a sorted file is one whose answered rows would sort first."""
    size = len(corpus.truth)
    run = Labelling(corpus, folder, imported=corpus.sorted_start(range(size), 2 * size // 5))
    run.answer(200, audits_first=100)
    yield "sorted import", run


def sorted_bulk(corpus: Corpus, folder: Path) -> Checkpoints:
    (run := Labelling(corpus, folder)).answer(50, audits_first=50)
    bulk = np.array(corpus.sorted_start(np.flatnonzero(run.chooser.open), len(corpus.truth) // 3))
    for label in np.unique(corpus.truth[bulk]):
        run.give(bulk[corpus.truth[bulk] == label].tolist(), str(label), "list")
    run.answer(60, audits_first=60)
    yield "sorted bulk answers after the audit began", run


def selective_skips(corpus: Corpus, folder: Path) -> Checkpoints:
    """The audit texts of a third of the labels are skipped: in every other run all of them, and else three in ten."""
    run, avoided = Labelling(corpus, folder), corpus.labels[-max(1, len(corpus.labels) // 3) :]
    run.skips = lambda label: label in avoided and (corpus.seed % 2 or corpus.rng.random() < 0.3)
    run.answer(150, audits_first=150)
    yield "selective skips", run


def added_rows(corpus: Corpus, folder: Path) -> Checkpoints:
    size = len(corpus.truth)
    (run := Labelling(corpus, folder, 2 * size // 3)).answer(100, audits_first=100)
    run.project.add(corpus.write(folder, range(2 * size // 3, size)))
    yield "added rows, at once", run
    done = run.project.store.log.current().done
    missing = len(AuditOrder.of(run.project.store.corpus).sample(done, done).missing)
    run.start_learner()
    run.answer(missing, audits_first=missing)
    yield "added rows, after the missing audit texts", run


CASES = {
    case.__name__: case for case in (plain, mostly_answered, sorted_import, sorted_bulk, selective_skips, added_rows)
}


def coverage(data: Data, seed: int, folder: Path, cases: Iterable[str]) -> Iterator[tuple[str, float]]:
    corpus = Corpus(data, seed)
    for title, run in chain.from_iterable(CASES[case](corpus, folder) for case in cases):
        found = defaultdict(list)
        for name, interval, truth in run.check():
            found[name, "withheld"].append(interval is None)
            if interval:
                found[name, "held"].append(interval["low"] - 1e-9 <= truth <= interval["high"] + 1e-9)
                found[name, "width"].append(interval["high"] - interval["low"])
                found[name, "estimate less truth"].append(interval["estimate"] - truth)
        yield from ((f"{title}: {name}: {measure}", np.mean(values)) for (name, measure), values in found.items())


def stopping(data: Data, seed: int, folder: Path) -> Iterator[tuple[str, float]]:
    run, stop, answers = Labelling(Corpus(data, seed), folder), False, 100
    run.answer(answers)
    while not stop and answers < 1000:
        run.answer(100)
        answers, stop = answers + 100, advice.advise((figures := run.figures()).evidence())["stop"]
    yield from {"stops by 1,000": stop, "answers": answers, "accuracy": run.true_accuracy(figures)}.items()
    run.answer(2000 - answers)
    yield "accuracy at 2,000", run.true_accuracy(run.figures())


def review(data: Data, seed: int, folder: Path) -> Iterator[tuple[str, float]]:
    (run := Labelling(corpus := Corpus(data, seed), folder)).answer(500)
    flipped = corpus.rng.choice(list(run.project.answers()), 25, replace=False).tolist()
    for text_id in flipped:
        others = [label for label in corpus.labels if label != corpus.truth[text_id - 1]]
        run.project.answer(text_id, {"label": str(corpus.rng.choice(others))})
    yield (
        "of the flipped, in the first 25",
        np.mean([doubt["text_id"] in flipped for doubt in run.figures().review()[:25]]),
    )


def hunt(data: Data, seed: int, folder: Path) -> Iterator[tuple[str, float]]:
    """The rarest label is cut to 0.5%. The person answers ten hits of a search by meaning, then hunts."""
    rare, rng = Counter(row["label"] for row in data.rows).most_common()[-1][0], np.random.default_rng(seed)
    others, rare_rows = ([row for row in data.rows if (row["label"] == rare) == side] for side in (False, True))
    kept = rng.choice(rare_rows, round(len(others) / 199), replace=False).tolist()
    rows = rng.permutation(others + kept).tolist()
    learner = ActiveLearner(pool := data.pool(rows), data.labels, seed=seed)
    asked = np.argsort(-MeaningIndex(pool).likeness(SEARCH))[:10].tolist()
    learner.teach(asked, [rows[at]["label"] for at in asked])
    yield from {"rare texts": len(kept), "found by the search": sum(rows[at]["label"] == rare for at in asked)}.items()
    while len(asked) < 150:
        asked += learner.hunt(rare, 5)
        learner.teach(asked[-5:], [rows[at]["label"] for at in asked[-5:]])
    share = sum(rows[at]["label"] == rare for at in asked) / len(kept)
    yield from {"found": share, "80% found": share >= 0.8}.items()


MEASURES = {measure.__name__: measure for measure in (coverage, stopping, review, hunt)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=MEASURES)
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--runs", type=int, default=1, help="for each set")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--pool", type=int, default=1500, help="rows in a corpus; `stopping` needs over 2,000")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES, help="of `coverage`")
    parser.add_argument("--encoder", default="auto")
    parser.add_argument("--log", type=Path, help="a file to which each run's results are added, as a line of JSON")
    options, results = parser.parse_args(), defaultdict(lambda: defaultdict(list))
    measure = partial(coverage, cases=options.cases) if options.measure == "coverage" else MEASURES[options.measure]
    with tempfile.TemporaryDirectory() as cache, threadpool_limits(1):
        sets = {path.name: Data(path, options.pool, options.encoder, Path(cache)) for path in options.data}
        for seed, (title, data) in product(range(options.seed, options.seed + options.runs), sets.items()):
            with tempfile.TemporaryDirectory() as folder:
                found = {name: float(value) for name, value in measure(data, seed, Path(folder))}
            for (name, value), key in product(found.items(), (title, "all sets")):
                results[key][name].append(value)
            if options.log:
                with options.log.open("a") as stream:
                    print(json.dumps({"set": title, "seed": seed, **found}), file=stream)
    for title in [*sets, "all sets"] if len(sets) > 1 else sets:
        print(title)
        for name, values in sorted(results[title].items()):
            print(f"  {name}: {np.mean(values):.3f} over {len(values)} runs")


if __name__ == "__main__":
    main()
