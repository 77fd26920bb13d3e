"""The model that chooses the next texts. Its callers have checked all that they tell it."""

from concurrent.futures import Executor

import numpy as np

from tutelage.features.pool import Pool
from tutelage.learner.audit_policy import AuditPolicy
from tutelage.learner.proposal import Proposal
from tutelage.models.recipes import Recipe
from tutelage.models.trainer import Answers, Trainer
from tutelage.models.training import start_trainer
from tutelage.progress import Reporter
from tutelage.questions import Answer, Question
from tutelage.store.entries import chosen_by
from tutelage.strategies.auto import Auto
from tutelage.strategies.base import Random, Strategy, scores_text_by_text, select_rows
from tutelage.strategies.candidates import Candidates, QueryState
from tutelage.strategies.hunt import Hunt
from tutelage.strategies.shortlist import Shortlist

_ANSWERS_BEFORE_SUGGESTING = 5  # Earlier guesses would distract more than they help.


class Chooser:
    def __init__(
        self,
        pool: Pool,
        questions: list[Question],
        recipe: Recipe,
        strategy: Strategy,
        audit: AuditPolicy,
        *,
        seed: int = 0,
        live: Executor | None = None,
    ) -> None:
        """With `live`, a person is waiting: only a shortlist is scored, and settings are chosen in that executor.

        Results then depend on timing.
        """
        self.pool, self.questions, self.audit = pool, questions, audit
        self.answers: Answers = {question.name: {} for question in questions}
        """All of them, those that the audit withholds from the model too."""
        self._learnt: Answers = {question.name: {} for question in questions}
        self._recipe, self._strategy, self._live = recipe, strategy, live
        self._rng = np.random.default_rng(seed)
        self._shortlist = Shortlist(pool, self._rng)
        self._trainer: Trainer | None = None
        self.askable = np.zeros(len(pool.texts), dtype=bool)
        self.askable[pool.order] = True
        self._open = {question.name: self.askable.copy() for question in questions}

    def record(self, position: int, question: str, answer: Answer | None, reason: str) -> None:
        """None takes an answer back, and the question is asked again."""
        self._open[question][position] = answer is None
        learnt = None if self.audit.withholds(position, reason) else answer
        for answers, kept in ((self.answers[question], answer), (self._learnt[question], learnt)):
            if kept is None:
                answers.pop(position, None)
            else:
                answers[position] = kept

    def close(self, positions: list[int], question: str) -> None:
        """Stop asking the question about these texts."""
        self._open[question][positions] = False

    def withheld(self, question: str) -> list[int]:
        """The answered texts that the audit keeps from the model, oldest first. Any thread may ask."""
        return [position for position in list(self.answers[question]) if position not in self._learnt[question]]

    def open_for(self, question: str) -> np.ndarray:
        return self._open[question]

    @property
    def open(self) -> np.ndarray:
        """Which texts have a question left."""
        return np.logical_or.reduce(list(self._open.values()))

    @property
    def labelled(self) -> list[int]:
        return list(dict.fromkeys(position for answers in self.answers.values() for position in answers))

    def trainer(self) -> Trainer:
        """Up to date with the answers that it may learn."""
        if self._trainer is None or self._trainer.outdated:
            self._trainer = None  # Frees the old features before the new are made.
            self._shortlist.forget()
            self._trainer = start_trainer(self._recipe, self.pool, self.questions, Reporter(), self._live)
        self._trainer.update(self._learnt)
        return self._trainer

    def propose(
        self, count: int, new_answers: int, hunt: Hunt | None = None, *, reserved_too: bool = False
    ) -> list[Proposal]:
        """The best texts to ask. The shortlist takes in more of the pool after more `new_answers`."""
        eligible = self._eligible(count, reserved_too=reserved_too or hunt is not None)
        if hunt is None and self._chooses_at_random:
            left = np.flatnonzero(eligible)
            reasons = dict.fromkeys(self._rng.choice(left, min(count, len(left)), replace=False).tolist(), "random")
        else:
            reasons = self._choose(hunt or self._strategy, eligible, count, new_answers)
        suggestions = self._suggestions(list(reasons)) if self._live and reasons else {}
        return [Proposal(position, reason, suggestions.get(position, {})) for position, reason in reasons.items()]

    def _choose(self, strategy: Strategy, eligible: np.ndarray, count: int, new_answers: int) -> dict[int, str]:
        """Positions, the best first, and why."""
        state, features = QueryState(self.trainer(), self.questions, self._learnt, self._open, self._rng), None
        if self._uses_shortlist(strategy):
            positions, features = self._shortlist.draw(eligible, new_answers, at_least=count)
        else:
            positions = np.flatnonzero(eligible)
            if self._recipe.fast:
                self.pool.hold()
        if not len(positions) or not count:
            return {}
        candidates = Candidates(state, positions, features)
        rows = select_rows(strategy, candidates, min(count, len(positions)))
        if features is not None:
            if candidates.priorities is None:
                candidates.priorities = self._rng.random(len(candidates))
                candidates.priorities[rows] = np.inf
            self._shortlist.keep(positions, features, candidates.priorities)
        return {int(positions[row]): candidates.reasons.get(row, chosen_by(strategy.name)) for row in rows}

    def _suggestions(self, positions: list[int]) -> dict[int, dict[str, tuple[Answer, float]]]:
        trainer, features = self.trainer(), self._shortlist.features(np.array(positions))
        suggestions: dict[int, dict[str, tuple[Answer, float]]] = {position: {} for position in positions}
        for question in self.questions:
            if len(self._learnt[question.name]) >= _ANSWERS_BEFORE_SUGGESTING:
                outputs = trainer.outputs(question, np.array(positions), features)
                guesses = zip(question.decode(outputs), question.confidence(outputs).tolist(), strict=True)
                for position, guess in zip(positions, guesses, strict=True):
                    suggestions[position][question.name] = guess
        return suggestions

    @property
    def _chooses_at_random(self) -> bool:
        """Only `auto` has a way to start. The others all make the same random start under one seed."""
        unanswered = not any(self._learnt.values())
        return isinstance(self._strategy, Random) or (unanswered and not isinstance(self._strategy, Auto))

    def _uses_shortlist(self, strategy: Strategy) -> bool:
        """Other cases see the whole pool, as published."""
        text_by_text = self._recipe.fast and scores_text_by_text(strategy)
        return text_by_text or isinstance(strategy, Auto | Hunt) or self._live is not None

    def _eligible(self, count: int, *, reserved_too: bool) -> np.ndarray:
        """The texts left to ask: those that have all their features and are not reserved, while there are enough."""
        left = self.open
        ready = left & self.pool.ready
        unreserved = ready.copy()
        unreserved[[] if reserved_too else list(self.audit.reserved)] = False
        return next((texts for texts in (unreserved, ready) if np.count_nonzero(texts) >= count), left)
