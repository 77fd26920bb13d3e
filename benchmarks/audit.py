"""How well the audit sample's intervals, thresholds and advice hold, with a labelled file in the person's place.

Only training files are used. Accuracy is judged on texts kept out of the pool; shares and precision on the pool itself.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

import numpy as np
from common import read_rows, train_file
from threadpoolctl import threadpool_limits

from tutelage import ActiveLearner
from tutelage.audit_sample import AUDIT_EVERY, reserved
from tutelage.features.embeddings import open_embeddings
from tutelage.features.pool import Pool
from tutelage.models.fast.head import Head, HeadTrainer
from tutelage.models.fast.ridge import Adjustment
from tutelage.progress import Reporter
from tutelage.project.searching import MeaningIndex
from tutelage.quality.audit import advice, estimates
from tutelage.quality.audit.assessment import Assessment
from tutelage.texts import text_key

BATCH = 50
SEARCH = "You have won a free prize, call now"


class Corpus:
    def __init__(self, folder: Path, size: int) -> None:
        rows = list({text_key(row["text"]): row for row in read_rows(train_file(folder))}.values())
        rows = [rows[at] for at in np.random.default_rng(0).permutation(len(rows))[:size]]
        self.labels, self.truth = sorted({row["label"] for row in rows}), np.array([row["label"] for row in rows])
        self.pool = Pool([row["text"] for row in rows])
        self.pool.use(open_embeddings("auto", self.pool.sample(), Reporter()))
        self.pool.hold()


class Run:
    """A person who answers in batches, with the page's share of audit questions. A quarter of the texts only judge."""

    def __init__(self, corpus: Corpus, seed: int, audited: bool = True) -> None:
        self.corpus, self.learner = corpus, ActiveLearner(corpus.pool, corpus.labels, seed=seed)
        order, self.audited = np.random.default_rng([seed, 1]).permutation(len(corpus.truth)).tolist(), audited
        self.judging, self.order = order[: len(order) // 4], order[len(order) // 4 :]
        self.learner.skip(self.judging)
        self.learner._reserved = self.order[: reserved(len(self.order))] if audited else []
        self.answers: dict[int, str] = {}
        self.question = self.learner._questions[0]

    def accuracy(self) -> float:
        guesses = self.question.decode(self.corpus.pool.map(self.exported().outputs, np.array(self.judging)))
        return float(np.mean(guesses == self.corpus.truth[self.judging]))

    def answer_until(self, count: int, batch: int = BATCH) -> None:
        while len(self.answers) < count:
            audits = batch // AUDIT_EVERY if self.audited else 0
            audit = [at for at in self.order if at not in self.answers][:audits]
            self.learner.skip(audit)
            chosen = self.learner.query(batch - audits)
            self.learner.teach(chosen, self.corpus.truth[chosen].tolist())
            self.answers |= {at: str(self.corpus.truth[at]) for at in audit + chosen}

    def exported(self) -> Head:
        """The fast model of all answers."""
        trainer = HeadTrainer(self.question, self.learner._trained().reference, Adjustment())
        return trainer.fit(dict(self.answers), self.corpus.pool.features(list(self.answers)))

    def assess(self, answers: dict[int, str] | None = None) -> Assessment:
        audit = self.order[: next(rank for rank, at in enumerate(self.order) if at not in self.answers)]
        reference = self.learner._trained().reference
        return Assessment(self.question, reference, self.corpus.pool.texts, answers or self.answers, audit)


def coverage(corpus: Corpus, seed: int) -> dict:
    (run := Run(corpus, seed)).answer_until(500, 100)
    assessment, question = run.assess(), run.question
    everything, rest = np.arange(len(corpus.truth)), np.setdiff1d(run.order, list(run.answers))
    outputs = corpus.pool.map(assessment.head.outputs, everything)
    truth, on_new = estimates.right(question, corpus.truth.tolist(), outputs), run.accuracy()
    marks = estimates.right(question, assessment.truth, assessment.audit_outputs)
    accuracy = estimates.share(marks)

    def plain(amounts: np.ndarray) -> estimates.Weighted:
        return amounts, np.ones(len(amounts))

    sample = np.intersect1d(corpus.pool.reference, rest)
    errors = estimates.as_amounts(question, assessment.truth) - assessment.audit_outputs
    known = plain(estimates.as_amounts(question, list(run.answers.values())))
    _, low, high = estimates.corpus_means(known, plain(outputs[sample]), np.ones(len(rest)), plain(errors))
    shares, confidence = (
        estimates.as_amounts(question, corpus.truth[run.order].tolist()).mean(axis=0),
        question.confidence(outputs),
    )
    cut = estimates.threshold(0.95, (question.confidence(assessment.audit_outputs), marks), confidence[sample])
    kept = rest[confidence[rest] >= (cut["confidence"] or 2)]
    return {
        "accuracy covered": accuracy["low"] <= on_new <= accuracy["high"],
        "estimate less truth": accuracy["estimate"] - on_new,
        "unanswered texts less truth": truth[rest].mean() - on_new,
        "accuracy width": accuracy["high"] - accuracy["low"],
        "width at most .12": accuracy["high"] - accuracy["low"] <= 0.12,
        "shares covered": np.mean((low <= shares) & (shares <= high)),
        "share width": np.mean(high - low),
        "precision .95 reached": not len(kept) or truth[kept].mean() >= 0.95,
        "precision": truth[kept].mean() if len(kept) else np.nan,
        "coverage at .95": len(kept) / len(rest),
    }


def stopping(corpus: Corpus, seed: int) -> dict:
    run, trace = Run(corpus, seed), []
    for count in range(100, 1100, 100):
        run.answer_until(count)
        trace.append((count, run.accuracy(), advice.advise(run.assess())))
    run.answer_until(2000, 200)
    (plain := Run(corpus, seed, audited=False)).answer_until(500)
    count, accuracy, said = next((own for own in trace if own[2]["stop"]), trace[-1])
    print("   ", [(own[0], round(own[1], 3), round(100 * own[2]["gain"], 2)) for own in trace])
    return {
        "stops by 1,000": said["stop"],
        "answers": count,
        "accuracy": accuracy,
        "at 2,000": run.accuracy(),
        "at 500": trace[4][1],
        "at 500 with no audit": plain.accuracy(),
    }


def review(corpus: Corpus, seed: int) -> dict:
    (run := Run(corpus, seed)).answer_until(500)
    rng, answers = np.random.default_rng(seed), dict(run.answers)
    flipped = rng.choice(list(answers), 25, replace=False).tolist()
    answers |= {at: str(rng.choice([own for own in corpus.labels if own != answers[at]])) for at in flipped}
    assessment = run.assess(answers)
    doubts = estimates.doubts(assessment.question, list(answers.values()), assessment.held_out_outputs())
    return {
        "of the flipped, in the first 25": np.isin(np.array(list(answers))[np.argsort(-doubts)[:25]], flipped).mean()
    }


def hunt(folder: Path, seed: int) -> dict:
    """The rarest label is cut to 0.5%. The person answers ten hits of a search by meaning, then hunts."""
    rows = list({text_key(row["text"]): row for row in read_rows(train_file(folder))}.values())
    rare = Counter(row["label"] for row in rows).most_common()[-1][0]
    others, own = ([row for row in rows if (row["label"] == rare) == side] for side in (False, True))
    rng = np.random.default_rng(seed)
    kept = rng.choice(own, round(len(others) / 199), replace=False).tolist()
    rows = rng.permutation(others + kept).tolist()
    learner = ActiveLearner([row["text"] for row in rows], sorted({row["label"] for row in rows}), seed=seed)
    learner._pool.hold()
    asked = np.argsort(-MeaningIndex(learner._pool).likeness(SEARCH))[:10].tolist()
    learner.teach(asked, [rows[at]["label"] for at in asked])
    found_by_search = sum(rows[at]["label"] == rare for at in asked)
    while len(asked) < 150:
        asked += learner.hunt(rare, 5)
        learner.teach(asked[-5:], [rows[at]["label"] for at in asked[-5:]])
    share = sum(rows[at]["label"] == rare for at in asked) / len(kept)
    return {"rare texts": len(kept), "found by the search": found_by_search, "found": share, "80% found": share >= 0.8}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["coverage", "stopping", "review", "hunt"])
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--pool", type=int, default=8000)
    options = parser.parse_args()
    for folder in options.data:
        corpus = folder if options.measure == "hunt" else Corpus(folder, options.pool)
        measure = globals()[options.measure]
        with threadpool_limits(1):
            runs = [measure(corpus, seed) for seed in range(options.seed, options.seed + options.runs)]
        means = {key: round(float(np.nanmean([run[key] for run in runs])), 4) for key in runs[0]}
        print(folder.name, json.dumps(means), flush=True)


if __name__ == "__main__":
    main()
