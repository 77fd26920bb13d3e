"""The active learner: `query` and `teach`. The page and the simulation both call this and nothing else."""

from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from tutelage.data.text_table import as_texts
from tutelage.errors import InputError, counted, quote
from tutelage.features.embeddings import open_embeddings
from tutelage.features.pool import Pool
from tutelage.models.fast.predictor import FastPredictor
from tutelage.models.model import Model
from tutelage.models.recipes import find_model
from tutelage.models.slow.blend import blended
from tutelage.models.slow.efforts import find_effort
from tutelage.models.slow.training import train_slow
from tutelage.models.trainer import Trainer, start_trainer
from tutelage.progress import Reporter
from tutelage.questions import DEFAULT_NAME, Answer, LabelQuestion, Question, declare, find
from tutelage.stopping import Rule, find_rule
from tutelage.strategies.auto import Auto
from tutelage.strategies.base import Pick, Random, Strategy
from tutelage.strategies.candidates import Candidates, Scene
from tutelage.strategies.catalogue import find_strategy
from tutelage.strategies.hunt import Hunt
from tutelage.strategies.shortlist import Shortlist

_ANSWERS_BEFORE_SUGGESTING = 5  # Earlier guesses would distract more than they help.
_STOP_SET = 1000
ALL_IN_SIGHT = 1000  # As many new answers as make the shortlist look as far as it ever does.


@dataclass(frozen=True)
class Proposal:
    """A text to ask, why, and the model's guess and confidence by question."""

    position: int
    reason: str
    suggestions: dict[str, tuple[Answer, float]]


class ActiveLearner:
    """Chooses which texts to label, and learns from the answers.

    Give `labels` for one choice, or `questions` such as `["topic=multi:a,b", "urgency=rating:0..5"]`. A text is named
    by its position in `texts`. Duplicates are asked once and blank texts never. Equal seeds give equal questions.

    >>> learner = ActiveLearner(texts, labels=["billing", "bug"])
    >>> positions = learner.query(10)
    >>> learner.teach(positions, [ask(texts[position]) for position in positions])
    >>> learner.predict()
    """

    def __init__(
        self,
        texts: Iterable[str] | Pool,
        labels: Iterable[str | int] | None = None,
        *,
        questions: Iterable[str | Question] = (),
        model: Any = "auto",
        strategy: str | Strategy = "auto",
        encoder: str = "auto",
        seed: int = 0,
    ) -> None:
        labels = labels if labels is None or isinstance(labels, str) else list(labels)
        self._questions = declare(labels, questions)
        # Questions know labels as strings. A caller who numbers the classes gets the numbers back.
        self._numbers = {str(label): label for label in labels or () if not isinstance(label, str)}
        if not self._questions:
            raise InputError('There is nothing to ask. Give labels=["a", "b"], or questions.')
        if encoder is None:
            raise InputError('encoder=None is ambiguous. Give "auto" for the usual one, or "none" for n-grams alone.')
        self._recipe = find_model(model, self._questions, str(encoder), seed)
        self._strategy = find_strategy(strategy, self._questions, self._recipe)
        self._pool = texts if isinstance(texts, Pool) else Pool(as_texts(texts))
        if not isinstance(texts, Pool):
            self._pool.use(open_embeddings(self._recipe.encoder, self._pool.sample(), Reporter()))
        self._rng = np.random.default_rng(seed)
        self._shortlist = Shortlist(self._pool, self._rng)
        self._trainer: Trainer | None = None
        self._rules: dict[tuple[str, str], Rule] = {}
        # Only the live loop tunes in the background: elsewhere results must not depend on timing.
        self._background: Executor | None = None
        self._answers: dict[str, dict[int, Answer]] = {question.name: {} for question in self._questions}
        self._askable = np.zeros(len(self._pool.texts), dtype=bool)
        self._askable[self._pool.order] = True
        self._open = {question.name: self._askable.copy() for question in self._questions}
        self._reserved: list[int] = []  # For the audit sample. They are proposed last.
        self._taught_since_query = 0

    def query(self, n: int = 1) -> list[int]:
        """The positions of the best `n` texts to ask now, or of all that are left. Nothing is reserved."""
        if self._at_random_now:
            return self._at_random(n).tolist()
        candidates, picks = self._pick(n, new_answers=self._taught_since_query)
        return candidates._positions[[pick.row for pick in picks]].tolist()

    def hunt(self, label: str | int, n: int = 1, question: str | None = None) -> list[int]:
        """Like `query`, but the texts that are likeliest to have a label: the way to find a rare one."""
        candidates, picks = self._pick(n, ALL_IN_SIGHT, Hunt.of(find(self._questions, question), str(label)))
        return candidates._positions[[pick.row for pick in picks]].tolist()

    def teach(self, positions: Iterable[int], answers: Iterable[Any]) -> None:
        """Record one answer per position: a label, a list of labels, a number, or a dictionary of those by question.

        A new answer replaces the old one, and None takes it back. If any is refused, none is recorded.
        """
        if isinstance(answers, str | Mapping) or not isinstance(answers, Iterable):
            raise InputError("Expected one answer per position. Put a single answer in a list.")
        originals, answers = self._originals(positions), list(answers)
        if len(originals) != len(answers):
            raise InputError(
                f"Got {counted(len(originals), 'position')} and {counted(len(answers), 'answer')}. Give one of each."
            )
        checked = [
            (position, name, None if value is None else self._validate(name, value))
            for position, answer in zip(originals, answers, strict=True)
            for name, value in self._by_question(answer).items()
        ]
        for position, name, value in checked:
            self._open[name][position] = value is None
            if value is None:
                self._answers[name].pop(position, None)
            else:
                self._answers[name][position] = value
        self._taught_since_query += len(originals)

    def skip(self, positions: Iterable[int], question: str | None = None) -> None:
        """Stop asking about these texts, for one question or for all. Their answers, if any, stay."""
        originals = self._originals(positions)
        for asked in self._questions if question is None else [find(self._questions, question)]:
            self._open[asked.name][originals] = False

    def predict(self, texts: Iterable[str] | None = None, question: str | None = None) -> list[Any]:
        """The model's answers for `texts`, by default the learner's own."""
        answers = self.model.predict(self._pool.texts if texts is None else texts, question)
        if not self._numbers or question not in (None, DEFAULT_NAME):
            return answers
        own = self._own_label
        return [a | {DEFAULT_NAME: own(a[DEFAULT_NAME])} if isinstance(a, dict) else own(a) for a in answers]

    def predict_proba(self, texts: Iterable[str] | None = None, question: str | None = None) -> np.ndarray:
        return self.model.predict_proba(self._pool.texts if texts is None else texts, question)

    def should_stop(self, rule: str = "kappa", question: str | None = None) -> bool:
        """Whether a stopping rule holds. Call it after every batch: most rules compare the model with earlier ones."""
        asked = find(self._questions, question)
        if (key := (rule, asked.name)) not in self._rules:
            self._rules[key] = find_rule(rule, asked)
        watched = self._pool.order[:_STOP_SET]
        return self._rules[key].holds(
            len(self._answers[asked.name]), lambda: self._trained().outputs(asked, watched, None)
        )

    @property
    def model(self) -> Model:
        """The model as it stands, without a slow one. Later answers do not change it."""
        return Model(self._trained().predictor())

    def train(self, effort: str | None = None, *, _reporter: Reporter | None = None) -> Model:
        """The best model for the answers so far. For `auto` that adds the slow model, which takes minutes."""
        recipe = self._recipe if effort is None else replace(self._recipe, effort=find_effort(effort))
        predictor = self._trained().predictor()
        if recipe.slow and isinstance(predictor, FastPredictor):
            slow = train_slow(recipe, self._pool, predictor, self._answers, _reporter or Reporter())
            predictor = blended(predictor, slow)
        return Model(predictor)

    @property
    def labelled(self) -> list[int]:
        """The positions that have an answer."""
        return list(dict.fromkeys(position for given in self._answers.values() for position in given))

    def unseen_labels(self, question: str | None = None) -> list[Any]:
        """The labels that no answer has used yet. The model knows them by name only."""
        asked = find(self._questions, question)
        unseen = self._unseen(asked)
        return list(map(self._own_label, unseen)) if asked.name == DEFAULT_NAME else unseen

    def _unseen(self, question: Question) -> list[str]:
        answers = list(self._answers[question.name].values())
        return question.unseen(answers) if isinstance(question, LabelQuestion) else []

    def _own_label(self, label: str) -> Any:
        return self._numbers.get(label, label)

    def _validate(self, name: str, answer: Any) -> Answer:
        numbered = name == DEFAULT_NAME and str(answer) in self._numbers
        return find(self._questions, name).validate(str(answer) if numbered else answer)

    def _propose(self, n: int, new_answers: int = 1, hunt: Hunt | None = None) -> list[Proposal]:
        """More of the pool is looked at after more answers; the live loop keeps to one's worth, so as to catch up."""
        candidates, picks = self._pick(n, new_answers, hunt)
        rows = [pick.row for pick in picks]
        suggestions: list[dict[str, tuple[Answer, float]]] = [{} for _ in picks]
        for belief in candidates.beliefs:
            question = belief._question
            if picks and len(self._answers[question.name]) >= _ANSWERS_BEFORE_SUGGESTING:
                outputs = belief._outputs[rows]
                guesses = zip(question.decode(outputs), question.confidence(outputs).tolist(), strict=True)
                for suggestion, guess in zip(suggestions, guesses, strict=True):
                    suggestion[question.name] = guess
        return [
            Proposal(int(candidates._positions[pick.row]), pick.reason, suggestion)
            for pick, suggestion in zip(picks, suggestions, strict=True)
        ]

    def _pick(self, n: int, new_answers: int, hunt: Hunt | None = None) -> tuple[Candidates, list[Pick]]:
        trainer, features = self._trained(), None
        strategy, at_random = hunt or self._strategy, self._at_random_now and not hunt
        if at_random:
            positions = self._at_random(n)
        elif self._shortlisted or hunt:
            positions, features = self._shortlist.draw(self._eligible(n, hunt is None), new_answers, at_least=n)
        else:
            positions = np.flatnonzero(self._left(n))
            if self._recipe.fast:
                self._pool.hold()
        self._taught_since_query = 0
        candidates = Candidates(
            Scene(trainer, self._questions, self._answers, self._open, self._rng), positions, features
        )
        if at_random or not len(positions) or not n:
            return candidates, [Pick(row, "random") for row in range(min(n, len(positions)))]
        picks = strategy._picks(candidates, min(n, len(positions)))
        if features is not None:
            self._shortlist.keep(positions, features, strategy._priorities(candidates, picks))
        return candidates, picks

    @property
    def _at_random_now(self) -> bool:
        """Only `auto` has a way to start. The others all make the same random start under one seed."""
        unanswered = not any(self._answers.values())
        return isinstance(self._strategy, Random) or (unanswered and not isinstance(self._strategy, Auto))

    @property
    def _shortlisted(self) -> bool:
        """Other cases see the whole pool, as published. The page cannot wait for that."""
        text_by_text = self._recipe.fast and self._strategy._text_by_text
        return text_by_text or isinstance(self._strategy, Auto) or self._background is not None

    def _trained(self) -> Trainer:
        if self._trainer is None or self._trainer.outdated:
            self._trainer = None  # Frees the old features before the new are made.
            self._shortlist.forget()
            self._trainer = start_trainer(self._recipe, self._pool, self._questions, Reporter(), self._background)
        self._trainer.update(self._answers)
        return self._trainer

    def _left(self, n: int) -> np.ndarray:
        if isinstance(n, bool) or not isinstance(n, Integral) or n < 0:
            raise InputError(f"Cannot ask for {quote(n)} texts. Give a whole number, 0 or more.")
        return np.logical_or.reduce(list(self._open.values()))

    def _eligible(self, n: int, reserving: bool) -> np.ndarray:
        """The texts left to ask: those that have all their features and are not reserved, while there are enough."""
        left = self._left(n)
        ready = left & self._pool.ready
        free = ready.copy()
        free[self._reserved if reserving else []] = False
        return next((own for own in (free, ready) if np.count_nonzero(own) >= n), left)

    def _at_random(self, n: int) -> np.ndarray:
        left = np.flatnonzero(self._left(n))
        return self._rng.choice(left, min(n, len(left)), replace=False)

    def _originals(self, positions: Iterable[int]) -> list[int]:
        if not isinstance(positions, Iterable):
            raise InputError("Expected a list of positions. Put a single position in a list.")
        originals: list[int] = []
        for position in positions:
            if isinstance(position, bool) or not isinstance(position, Integral):
                raise InputError(f"{quote(position)} is not a position. Give whole numbers, as `query` does.")
            if not 0 <= position < len(self._pool.texts) or not self._askable[self._pool.original[position]]:
                raise InputError(f"There is no text at position {position}. Use the positions that `query` gives.")
            originals.append(int(self._pool.original[position]))
        return originals

    def _by_question(self, answer: Any) -> Mapping[str, Any]:
        if isinstance(answer, Mapping):
            return answer
        if answer is None:
            return dict.fromkeys(self._answers)
        if len(self._questions) > 1:
            raise InputError("There are several questions. Give each text a dictionary of answers by question.")
        return {self._questions[0].name: answer}
