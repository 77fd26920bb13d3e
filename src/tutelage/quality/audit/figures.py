"""All that the audit says about a project at one time. Each part is worked out when it is first asked for."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from tutelage.audit_sample import FEWEST_AUDITED
from tutelage.errors import InputError, counted, quote
from tutelage.features.pool import Pool
from tutelage.models.fast.predictor import FastPredictor
from tutelage.models.fast.priors import ReferenceSample
from tutelage.models.model import Model
from tutelage.quality.audit import advice, exported, review, shares, summary, thresholds
from tutelage.quality.audit.answers import Answers, Snapshot, exported_figure, unmeasured
from tutelage.quality.audit.evidence import Evidence, Scored
from tutelage.quality.audit.model import AuditedModel
from tutelage.questions import Answer, Question, find
from tutelage.store import Store
from tutelage.store.positions import position_of, text_id_at

Blend = Callable[[Question, list[str], np.ndarray, np.ndarray], np.ndarray | None]
"""From answered texts, and the fast model's left-out scores and outputs for them, to what `Figures.blended` gives."""


class Figures:
    def __init__(self, store: Store, pool: Pool, reference: ReferenceSample, snapshot: Snapshot) -> None:
        self._store, self._pool, self._reference, self._passed_over = store, pool, reference, snapshot.passed_over
        self.stamp, self.complete = snapshot.stamp, not snapshot.passed_over
        self._questions = [stored.question for stored in snapshot.stored]
        self._conditions = {stored.question.name: stored.only_if for stored in snapshot.stored}
        standing, order = snapshot.standing, snapshot.order.up_to(len(pool.texts))  # An import may have come between.
        self._answers = {question.name: Answers(question, standing, order) for question in self._questions}
        self.tally = {name: answers.given for name, answers in self._answers.items()}
        name = next((source.info.name for source in reference.space.sources), None)
        self.encoder = Path(name).name if name and Path(name).is_absolute() else name
        self._models: dict[str, AuditedModel] = {}
        self._evidence: dict[str, Evidence] = {}
        self._rows: dict[int, np.ndarray] = {}

    def summary(self, blend: Blend | None = None) -> dict[str, dict[str, Any]]:
        """By question, what `status` adds to the counts."""
        return {
            name: {"exported": self.exported(name, blend)}
            | summary.scores(self.evidence(name))
            | advice.progress(self.evidence(name))
            if len(answers.audited) >= FEWEST_AUDITED
            else unmeasured(len(answers.audited), skipped=len(answers.skipped))
            for name, answers in self._answers.items()
        }

    def exported(self, name: str | None = None, blend: Blend | None = None) -> dict[str, Any]:
        """The share of the rows that an export would get right, with the fast model or the project's blend."""
        evidence = self.evidence(name)
        if condition := self._conditions[evidence.question.name]:
            return exported_figure(
                message=f"Which rows get a prediction depends on {quote(condition.question)}, so the audit cannot tell "
                "how many an export gets right."
            )
        return exported.estimate(evidence, self._rows_of_texts(evidence), self.blended(name, blend))

    def blended(self, name: str | None, blend: Blend | None) -> np.ndarray | None:
        """Its outputs for the audit texts, as if it had not learnt them. None if the fast model serves alone."""
        evidence = self.evidence(name)
        texts, model = self._pool.take(evidence.answers.audited), evidence.model
        return blend(evidence.question, texts, model.audit_scores, model.audit_outputs) if blend else None

    def shares(self, name: str | None = None, by: str | None = None) -> list[dict[str, Any]]:
        """For the whole corpus, or for each value of a column. Every row counts, duplicates too."""
        evidence = self.evidence(name)
        sample = evidence.answers.sample
        if by is None:
            found = shares.estimate(evidence, sparse.csr_array(self._rows_of_texts(evidence)[None]))
            return [{"group": None, **shares.described(evidence.question, found, 0)}]
        titles, members = shares.groups(self._store.corpus.column(by, sample.rows), sample.texts)
        found = shares.estimate(evidence, members)
        return [{"group": title, **shares.described(evidence.question, found, at)} for at, title in enumerate(titles)]

    def unanswered(self, name: str, most: int) -> Scored:
        """The open ones among so many random texts. Small groups need more than the reference sample."""
        evidence, positions = self.evidence(name), self._pool.order[:most]
        positions = positions[np.isin(positions, np.flatnonzero(evidence.is_open))]
        return Scored(evidence.question, positions, self._pool.map(evidence.model.mean_outputs, positions))

    def threshold(self, precision: float, name: str | None = None) -> dict[str, Any]:
        thresholds.check_precision(precision)
        evidence = self.evidence(name)
        found, left = thresholds.threshold(evidence, precision), int(evidence.is_open.sum())
        answered = sum(position < len(evidence.is_open) for position in evidence.answers.given)
        return found | {"covered_with_answers": (answered + left * found["covered"]) / (answered + left)}

    def review(self, name: str | None = None) -> list[dict[str, Any]]:
        """The most doubtful first."""
        names = self._answers if name is None else [find(self._questions, name).name]
        enough = [name for name in names if len(self._answers[name].given) >= review.FEWEST_TO_REVIEW]
        found = [doubt for name in enough for doubt in review.doubted(self._answers[name], self._model(name))]
        return sorted(found, key=lambda doubt: -doubt["doubt"])

    def model(self) -> Model:
        """The one that the thresholds hold for, on all rows."""
        for name, answers in self._answers.items():
            if not answers.covers_all_rows:
                raise InputError(
                    f"The audit of {quote(name)} does not cover the rows that were added. It needs "
                    f"{counted(len(answers.sample.missing), 'more answer')}: `tutelage label` asks those texts first."
                )
        heads = [self.evidence(name).model.head for name, answers in self._answers.items() if answers.given]
        return Model(FastPredictor(self._reference.space_for(*(head.question for head in heads)), heads))

    def _rows_of_texts(self, evidence: Evidence) -> np.ndarray:
        """How many rows hold each text that the audit speaks for."""
        sample = evidence.answers.sample
        if sample.rows not in self._rows:
            rows = np.ones(sample.texts)
            for text_id, copies in self._store.corpus.copies(sample.rows).items():
                rows[position_of(text_id)] = copies
            self._rows[sample.rows] = rows
        return self._rows[sample.rows]

    def _model(self, name: str) -> AuditedModel:
        if name not in self._models:
            answers = self._answers[name]
            learnt = {at: answer for at, answer in answers.given.items() if text_id_at(at) not in self._passed_over}
            learnt |= {at: answers.given[at] for at in answers.audited}
            texts = dict(zip(learnt, self._pool.take(list(learnt)), strict=True))
            self._models[name] = AuditedModel(answers.question, self._reference, texts, learnt, answers.audited)
        return self._models[name]

    def evidence(self, name: str | None = None) -> Evidence:
        answers = self._answers[name := find(self._questions, name).name]
        if len(answers.audited) < FEWEST_AUDITED:
            raise InputError(
                f"{quote(name)} has {counted(len(answers.audited), 'audit answer')}, and this needs {FEWEST_AUDITED}. "
                "Label on, or ask for more audit questions on the Quality page."
            )
        if name not in self._evidence:
            first_given, skipped = self._first_given(answers), self._pool.take(answers.skipped)
            self._evidence[name] = Evidence(
                answers, self._model(name), first_given, skipped, partial(self._applies, name)
            )
        return self._evidence[name]

    def _first_given(self, answers: Answers) -> dict[int, Answer]:
        """The audit answers that a review has changed, as they were before."""
        question, found = answers.question, {}
        for position in (at for at in answers.audited if answers.entries[at].reason == "review"):
            opinions = self._store.log.opinions(text_id_at(position), without=["review"])
            former = next((entry.value for entry in reversed(opinions) if entry.question == question.name), None)
            if (answer := question.current(former)) is not None and answer != answers.given[position]:
                found[position] = answer
        return found

    def _applies(self, name: str) -> np.ndarray:
        """For each text of the reference sample, by the answer to the other question or else by its prediction."""
        positions, condition = self._reference.positions.tolist(), self._conditions[name]
        if not condition or not (other := self._answers[condition.question]).given:
            return np.ones(len(positions), dtype=bool)
        guesses = other.question.decode(self._model(condition.question).reference_outputs)
        holds = [condition.holds(other.given.get(at, guess)) for at, guess in zip(positions, guesses, strict=True)]
        return np.array(holds) & self._applies(condition.question)
