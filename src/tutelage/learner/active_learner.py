"""The learner as the library and `simulate` call it: `query` and `teach`, with every argument checked."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import islice
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np

from tutelage.data.codebook import read_codebook, with_codebook
from tutelage.data.text_table import TextOption, as_texts, text_option
from tutelage.errors import InputError, counted, quote
from tutelage.features.encoders.hub import check_name
from tutelage.features.pool import Pool
from tutelage.features.vectors import open_vectors
from tutelage.learner import saved_learner
from tutelage.learner.audit_policy import AuditPolicy, AuditProgress
from tutelage.learner.chooser import Chooser
from tutelage.learner.given_guesses import checked_guesses, guess_sources
from tutelage.learner.goal_tracker import GoalTracker
from tutelage.learner.proposal import Proposal
from tutelage.models.efforts import find_effort
from tutelage.models.model import Model
from tutelage.models.recipes import Recipe, find_model
from tutelage.models.trainer import Trainer
from tutelage.models.training import Fit, start_trainer
from tutelage.progress import Reporter
from tutelage.questions import DEFAULT_NAME, Answer, LabelQuestion, Question, declare, find
from tutelage.stopping import Rule, find_rule
from tutelage.strategies.base import Strategy
from tutelage.strategies.catalogue import find_strategy
from tutelage.strategies.hunt import Hunt
from tutelage.strategies.shortlist import ALL_IN_SIGHT

_STOP_SET = 1000


class ActiveLearner:
    """Chooses which texts to label, and learns from the answers.

    Give `labels` for one choice, or `questions` such as `["topic=multi:a,b", "urgency=rating:0..5"]`. A text is named
    by its position in `texts`. Duplicates are asked once and blank texts never. Equal seeds give equal questions.
    `texts` may be a frame, whose column `text` names.
    With `audit`, every fifth question is a random one that the choosing model does not learn, as on the page.
    With a `goal` such as "accuracy=0.95", it asks what the goal needs, and `goals` says when that is met.
    `guesses` has a machine's answer or None for each text, and `guess_confidence` how sure it was.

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
        text: TextOption = None,
        codebook: Any = None,
        model: Any = "auto",
        strategy: str | Strategy = "auto",
        encoder: str = "auto",
        seed: int = 0,
        audit: bool = False,
        goal: str | Iterable[str] = (),
        guesses: Any = None,
        guess_confidence: Any = None,
    ) -> None:
        labels = labels if labels is None or isinstance(labels, str) else list(labels)
        self._questions = with_codebook(declare(labels, questions), read_codebook(codebook), Reporter())
        # Questions know labels as strings. A caller who numbers the classes gets the numbers back.
        self._numbers = {str(label): label for label in labels or () if not isinstance(label, str)}
        if not self._questions:
            raise InputError('There is nothing to ask. Give labels=["a", "b"], or questions.')
        if encoder is None:
            raise InputError('encoder=None is ambiguous. Give "auto" for the usual one, or "none" for n-grams alone.')
        self._recipe = find_model(model, self._questions, str(encoder), seed)
        self._strategy = find_strategy(strategy, self._questions, self._recipe)
        self._pool = texts if isinstance(texts, Pool) else Pool(as_texts(texts, text=text))
        if not isinstance(texts, Pool):
            self._pool.use(open_vectors(self._recipe.encoder, self._pool.sample(), Reporter()))
        self._text_column = text_option(text)
        self._settings: dict[str, Any] = {  # As they are saved. A caller's own objects are not.
            "model": model if isinstance(model, str) else None,
            "strategy": strategy if isinstance(strategy, str) else None,
            "encoder": check_name(str(encoder)),
            "seed": seed,
            "audit": bool(audit),
            "goal": [goal] if isinstance(goal, str) else list(goal or ()),
        }
        if guesses is not None or guess_confidence is not None:
            if not self._recipe.fast:
                raise InputError('Only the models "auto" and "fast" use guesses. Take one of those, or give none.')
            size = len(self._pool.texts)
            self._settings |= checked_guesses(guesses, guess_confidence, self._questions, size, self._validate)
        self._audit = AuditPolicy.of(self._pool) if audit else AuditPolicy()
        self._rules: dict[tuple[str, str], Rule] = {}
        self._reasons: dict[int, str] = {}  # Why each text was last proposed.
        self._start(seed)

    def query(self, n: int = 1) -> list[int]:
        """The positions of the best `n` texts to ask now, or of all that are left. Nothing is reserved."""
        goals, is_open = self._goals.questions(_count(n), self._trained), self._chooser.open
        proposals = goals.first
        if len(proposals) < n:
            new_answers = ALL_IN_SIGHT if goals.hunt else self._taught_since_query
            proposals = proposals + self._chooser.propose(n, new_answers, goals.hunt, reserved_too=goals.reserved_too)
        asked = [reason for position, reason in self._reasons.items() if not is_open[position] and reason != "hunt"]
        progress = AuditProgress(asked.count("audit"), len(asked) - asked.count("audit"), most=goals.most_audits)
        return self._ask(islice(self._chooser.audit.mix(proposals, is_open.__getitem__, progress), n))

    def hunt(self, label: str | int, n: int = 1, question: str | None = None) -> list[int]:
        """Like `query`, but the texts that are likeliest to have a label: the way to find a rare one."""
        hunt = Hunt.of(find(self._questions, question), str(label))
        return self._ask(self._chooser.propose(_count(n), ALL_IN_SIGHT, hunt))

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
            self._goals.note(position, name, value)
            self._chooser.record(position, name, value, self._reasons.get(position, "manual"))
        self._taught_since_query += len(originals)

    def skip(self, positions: Iterable[int], question: str | None = None) -> None:
        """Stop asking about these texts, for one question or for all. Their answers, if any, stay."""
        originals = self._originals(positions)
        for asked in self._questions if question is None else [find(self._questions, question)]:
            self._chooser.close(originals, asked.name)

    def add_label(self, label: str | int, question: str | None = None) -> None:
        """Offer one more label, unless it is there already. Earlier answers stay as they are."""
        asked = find(self._questions, question)
        if not isinstance(asked, LabelQuestion):
            raise InputError(f"{quote(asked.name)} is a rating, which has no labels. Name another question.")
        if not isinstance(label, str | Integral):
            raise InputError(f"{quote(label)} cannot be a label. Give a string or a whole number, one at a time.")
        if asked.has_label(str(label)):
            return
        wider, progress = replace(asked, labels=(*asked.labels, str(label))), self._progress()
        self._questions = [wider if known is asked else known for known in self._questions]
        if asked.name == DEFAULT_NAME and not isinstance(label, str):
            self._numbers[str(label)] = label
        progress["goals"]["pursuits"].pop(asked.name, None)  # Its checks were of a question without that label.
        self._resume(progress | {"rules": [rule for rule in progress["rules"] if rule["question"] != asked.name]})

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the texts, the answers and the settings to a JSON file. An earlier learner there is replaced.

        From here on, this learner asks just what one that is loaded from the file does.
        """
        progress = self._progress()
        state = {
            "settings": self._settings | {"seed": int(self._settings["seed"])},
            "questions": list(map(saved_learner.stored_question, self._questions)),
            "numbers": {name: np.asarray(number).item() for name, number in self._numbers.items()},
            "progress": progress,
            "text_column": self._text_column,
            "texts": list(self._pool.texts),
        }
        saved_learner.write(Path(path), state)
        self._resume(progress)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        model: Any = None,
        strategy: str | Strategy | None = None,
        encoder: str | None = None,
    ) -> Self:
        """Go on from `save`. The arguments replace those that were saved. Your own objects must be given again."""
        with saved_learner.opened(Path(path)) as state:
            given = {"model": model, "strategy": strategy, "encoder": encoder}
            settings = state["settings"] | {name: value for name, value in given.items() if value is not None}
            if lacking := [name for name in given if settings[name] is None]:
                raise InputError(f"A {lacking[0]} of your own is not saved in {path}. Give it again as {lacking[0]}=.")
            questions = map(saved_learner.restored_question, state["questions"])
            learner = cls(state["texts"], questions=list(questions), **settings)
            learner._numbers, learner._text_column = state["numbers"], state["text_column"]
            learner._resume(state["progress"])
        return learner

    def predict(
        self, texts: Iterable[str] | None = None, question: str | None = None, *, text: TextOption = None
    ) -> list[Any]:
        """The model's answers for `texts`, by default the learner's own."""
        answers = self.model.predict(self._pool.texts if texts is None else texts, question, text=text)
        if not self._numbers or question not in (None, DEFAULT_NAME):
            return answers
        if len(self._questions) > 1 and question is None:
            return [answer | {DEFAULT_NAME: self._as_given(answer[DEFAULT_NAME])} for answer in answers]
        return [self._as_given(answer) for answer in answers]

    def predict_proba(
        self, texts: Iterable[str] | None = None, question: str | None = None, *, text: TextOption = None
    ) -> np.ndarray:
        return self.model.predict_proba(self._pool.texts if texts is None else texts, question, text=text)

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
        return self._fit(self._recipe, Reporter()).model(None)

    def train(
        self, effort: str | None = None, *, minutes: float | None = None, _reporter: Reporter | None = None
    ) -> Model:
        """The best model for the answers so far. For `auto` that adds the slow model, which takes minutes."""
        recipe = self._recipe if effort is None else replace(self._recipe, effort=find_effort(effort))
        reporter = _reporter or Reporter()
        fit = self._fit(recipe.within(minutes, reporter), reporter)
        return fit.model(fit.train_slow())

    @property
    def goals(self) -> dict[str, dict[str, Any]]:
        """By question: the goal's `kind` and `target`, whether it is `met`, the `bound` so far, and `answers_left`."""
        return {
            name: pursuit.progress(self._goals.responses(name)).to_json(pursuit.goal)
            for name, pursuit in self._goals.pursuits.items()
        }

    def certified(self, question: str | None = None) -> list[Any]:
        """For each text its answer, or else the prediction that the met goal speaks of, or else None."""
        name = find(self._questions, question).name
        if not self.goals.get(name, {}).get("met"):
            raise InputError(f"{quote(name)} has no goal that is met. Give `goal`, and answer until `goals` says so.")
        frozen = self._goals.pursuits[name].certification
        labels = (frozen.predictions_by_position() if frozen else {}) | self._answers[name]
        found = [labels.get(original) for original in self._pool.original.tolist()]
        return [self._as_given(label) if name == DEFAULT_NAME and isinstance(label, str) else label for label in found]

    @property
    def labelled(self) -> list[int]:
        """The positions that have an answer."""
        return self._chooser.labelled

    def unseen_labels(self, question: str | None = None) -> list[Any]:
        """The labels that no answer has used yet. The model knows them by name only."""
        asked = find(self._questions, question)
        unseen = asked.unseen(list(self._answers[asked.name].values())) if isinstance(asked, LabelQuestion) else []
        return list(map(self._as_given, unseen)) if asked.name == DEFAULT_NAME else unseen

    def _start(self, seed: int) -> None:
        """With no answers."""
        if "guesses" in self._settings:
            self._pool.use_guesses(guess_sources(self._pool.texts, self._questions, self._settings))
        self._chooser = Chooser(self._pool, self._questions, self._recipe, self._strategy, self._audit, seed=seed)
        self._answers = self._chooser.answers
        self._full_trainer: Trainer | None = None
        self._goals = GoalTracker(self._settings["goal"], self._chooser, self._reasons, seed)
        self._taught_since_query = 0

    def _progress(self) -> dict[str, Any]:
        """All that has happened since the start, as JSON for `_resume`."""
        closed = {name: self._chooser.askable & ~self._chooser.open_for(name) for name in self._answers}
        return {
            "answers": {name: list(given.items()) for name, given in self._answers.items()},
            "closed": {name: np.flatnonzero(texts).tolist() for name, texts in closed.items()},
            "reasons": list(self._reasons.items()),
            "goals": self._goals.to_json(),
            "rules": [
                {"name": name, "question": question, "memory": rule.memory()}
                for (name, question), rule in self._rules.items()
            ],
        }

    def _resume(self, progress: dict[str, Any]) -> None:
        self._reasons, self._rules = dict(progress["reasons"]), {}
        # Under one seed, a learner that is saved after every batch would look at the same few texts each time.
        self._start(self._settings["seed"] + sum(map(len, progress["closed"].values())))
        for asked in self._questions:
            for position, answer in progress["answers"][asked.name]:
                self._chooser.record(
                    position, asked.name, asked.validate(answer), self._reasons.get(position, "manual")
                )
            self._chooser.close(progress["closed"][asked.name], asked.name)
        self._goals.restore(progress["goals"])
        for stored in progress["rules"]:
            rule = find_rule(stored["name"], find(self._questions, stored["question"]))
            rule.remember(stored["memory"])
            self._rules[stored["name"], stored["question"]] = rule

    def _fit(self, recipe: Recipe, reporter: Reporter) -> Fit:
        predictor = self._trained().predictor()
        return Fit(predictor, recipe, self._pool, self._answers, reporter, text_column=self._text_column)

    def _as_given(self, label: str) -> Any:
        return self._numbers.get(label, label)

    def _validate(self, name: str, answer: Any) -> Answer:
        numbered = name == DEFAULT_NAME and str(answer) in self._numbers
        return find(self._questions, name).validate(str(answer) if numbered else answer)

    def _ask(self, proposals: Iterable[Proposal]) -> list[int]:
        reasons = {proposal.position: proposal.reason for proposal in proposals}
        self._reasons |= reasons
        self._taught_since_query = 0
        return list(reasons)

    def _trained(self) -> Trainer:
        """On all answers, those that the audit keeps from the choosing model too."""
        if not self._chooser.audit.order:
            return self._chooser.trainer()
        if self._full_trainer is None:
            self._full_trainer = start_trainer(self._recipe, self._pool, self._questions, Reporter())
        self._full_trainer.update(self._answers)
        return self._full_trainer

    def _originals(self, positions: Iterable[int]) -> list[int]:
        if not isinstance(positions, Iterable):
            raise InputError("Expected a list of positions. Put a single position in a list.")
        originals: list[int] = []
        for position in positions:
            if isinstance(position, bool) or not isinstance(position, Integral):
                raise InputError(f"{quote(position)} is not a position. Give whole numbers, as `query` does.")
            if not 0 <= position < len(self._pool.texts) or not self._chooser.askable[self._pool.original[position]]:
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


def _count(n: int) -> int:
    if isinstance(n, bool) or not isinstance(n, Integral) or n < 0:
        raise InputError(f"Cannot ask for {quote(n)} texts. Give a whole number, 0 or more.")
    return int(n)
