"""Train on a project's answers, and use what its shelf holds already."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

from tutelage.errors import InputError
from tutelage.models.model import Model
from tutelage.models.recipes import Recipe, find_model
from tutelage.models.saving import saved
from tutelage.models.slow.blend import BlendPredictor
from tutelage.models.training import train
from tutelage.progress import Reporter
from tutelage.project import assessment_cache
from tutelage.project.pooling import stored_examples
from tutelage.project.stored_models import Record, StoredModels
from tutelage.questions import Question
from tutelage.store import Store


class Training:
    """On the answers as they stand when it is made."""

    def __init__(self, store: Store, questions: Sequence[Question], reporter: Reporter) -> None:
        with store.transaction():
            standing = store.log.standing_now()
            self.encoder = str(store.catalogue.setting("encoder"))
            self._audit = assessment_cache.load(store)
            self._entry, self._all_questions = store.log.last_id(), set(questions) == set(store.catalogue.questions())
        self.examples = stored_examples(store, questions, standing)
        self._shelf, self._cache, self._reporter = StoredModels(store), store.cache_folder, reporter
        self._damaged: set[int] = set()

    def recipe(self, model: Any, encoder: str | None = None, seed: int = 0, effort: str = "normal") -> Recipe:
        return find_model(model, self.examples.questions, str(encoder or self.encoder), seed, effort)

    def train(self, recipe: Recipe) -> Model:
        model = self._train(recipe)
        if self._audit and recipe.fast and recipe.encoder == self.encoder:
            model.audit = {
                name: own["accuracy"] | {"answers": own["audit"]["answers"]}
                for name, own in self._audit.items()
                if not own["audit"]["message"]
            }
        return model

    def _train(self, recipe: Recipe) -> Model:
        """A slow model is kept, and never trained twice on the same."""
        if not recipe.slow:
            return train(self.examples, recipe, self._reporter, cache=self._cache)
        asked = [question.to_json() for question in self.examples.questions]
        identity = [version("tutelage"), self.examples.texts, asked, self.examples.answers, asdict(recipe)]
        key = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:24]
        same = [record for record in self._shelf.records() if record["key"] == key]
        if same and (model := self._read(same[-1])):
            self._reporter.note(f"The project's model {same[-1]['number']} has learnt just these answers.")
            self._keep(model, recipe, key, same[-1])
        else:
            self._keep(model := train(self.examples, recipe, self._reporter, cache=self._cache), recipe, key, None)
        return model

    def best(self, recipe: Recipe) -> Model:
        """A fresh fast model with the served slow one, which is trained first only if that is due."""
        if not (recipe.slow and self._general(recipe) and recipe.reader == "auto" and recipe.effort.name == "normal"):
            return self.train(recipe)
        trained = self.train(recipe) if self._shelf.due() else None
        served = self._shelf.served(self._shelf.records())
        if not served or not (stored := self._read(served)):
            return trained or self.train(recipe)
        self._reporter.note(f"Using the slow part of the project's model {served['number']}.")
        if served["key"] is None and not trained:
            self._reporter.warn("That one lacks its reader, which could not be had. `tutelage train` tries again.")
        assert isinstance(stored.predictor, BlendPredictor)
        return train(self.examples, recipe, self._reporter, cache=self._cache, slow=stored.predictor.slow)

    def _general(self, recipe: Recipe) -> bool:
        return self._all_questions and recipe.encoder == self.encoder

    def _read(self, record: Record) -> Model | None:
        if record["number"] not in self._damaged:
            try:
                return saved.read(self._shelf.path(record["number"]), self._reporter, self._cache)
            except InputError as error:
                self._reporter.warn(f"Training anew, since the project's model cannot be used: {error}")
                self._damaged.add(record["number"])
        return None

    def _keep(self, model: Model, recipe: Recipe, key: str, known: Record | None) -> None:
        if not isinstance(model.predictor, BlendPredictor):
            return
        record = {
            "key": key
            if model.predictor.slow.whole
            else None,  # Without its reader, it must not pass for the real thing.
            "effort": recipe.effort.name,
            "encoder": recipe.encoder,
            "general": self._general(recipe),
            "entry": self._entry,
            "answers": {own.name: len(self.examples.answered(own)[0]) for own in self.examples.questions},
        }
        try:
            if known:
                self._shelf.offer(known, unopposed=bool(self._damaged))
            else:
                self._shelf.add(model, record, unopposed=bool(self._damaged))
        except InputError as error:
            self._reporter.warn(f"The project cannot keep this model. {error}")
