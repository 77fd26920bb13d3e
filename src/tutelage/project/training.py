"""Train on a project's answers, and use its stored slow models where they serve."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from importlib.metadata import version
from itertools import compress
from typing import Any

import numpy as np

from tutelage.audit_sample import AuditOrder
from tutelage.errors import InputError
from tutelage.models.efforts import Effort, Rates
from tutelage.models.encoder_folder import EncoderFolder
from tutelage.models.model import Model
from tutelage.models.recipes import Recipe, find_model
from tutelage.models.saving.folder import FORMAT_VERSION, read_slow
from tutelage.models.slow.blend import BlendPredictor, SlowModel
from tutelage.models.slow.fair_outputs import short_key
from tutelage.models.training import Fit
from tutelage.progress import Reporter
from tutelage.project import assessment_cache
from tutelage.project.pooling import stored_examples, stored_guesses
from tutelage.project.stored_models import (
    GROWTH,
    GROWTH_TO_WAIT_FOR,
    WORKING_AHEAD,
    StoredModel,
    StoredModels,
    identity,
)
from tutelage.questions import Question
from tutelage.store import Store
from tutelage.store.positions import position_of
from tutelage.store.texts import StoredTexts
from tutelage.texts import text_key

_AUDITED_AHEAD = 30  # Texts.
_DOUBT_AHEAD = 0.75  # Texts that come this near to being doubtful may be so after a few more answers.
_STEP, _SCAN_STEP = 32, 512


class Training:
    """On the answers as they stand when it is made. The fast model is always fitted anew, and only once."""

    def __init__(self, store: Store, questions: Sequence[Question], reporter: Reporter) -> None:
        with store.transaction():
            read_standing, self._entry = store.log.fold(), store.log.last_id()
            self.encoder = str(store.catalogue.setting("encoder"))
            self._audit, audit_order = assessment_cache.load(store, of_any_models=True), AuditOrder.of(store.corpus)
            self._questions = {stored.question.name: stored for stored in store.catalogue.stored()}
            self._guessers = store.guesses.outline()
        standing, self._guesses = read_standing(), stored_guesses(store)
        self.examples = stored_examples(store, questions, standing)
        self._audited = {}  # By question, the answers in the audit sample of the whole corpus.
        audit_ids: dict[int, None] = {}  # Of that sample's texts, and of its next.
        for question in questions:
            entries = standing.of_question(question.name)
            sample = audit_order.extents[-1].stretch(entries)
            self._audited[question.name] = sum(question.current(entries[id_].value) is not None for id_ in sample)
            audit_ids |= dict.fromkeys(audit_order.ids[: len(sample) + _AUDITED_AHEAD])
        self._stored, self._cache, self._reporter = StoredModels(store), store.cache_folder, reporter
        self._audit_texts = StoredTexts(store).take([position_of(id_) for id_ in audit_ids])
        self._damaged: set[int] = set()
        self._loaded: dict[int, SlowModel] = {}  # By number, so that none is read twice, or read after being trained.

    def recipe(self, model: Any, encoder: str | None = None, seed: int = 0, effort: str = "normal") -> Recipe:
        return find_model(model, self.examples.questions, str(encoder or self.encoder), seed, effort)

    def train(self, recipe: Recipe) -> Model:
        """For any texts, so without the guesses."""
        fit = Fit.to_examples(self.examples, recipe, self._reporter, self._cache)
        model = fit.model(self._slow_for(fit))
        if self._guesses:
            self._reporter.note("This model is for texts with no guess, so it has learnt from the answers alone.")
        elif self._audit and recipe.fast and recipe.encoder == self.encoder:
            model.audit = {
                name: figures["accuracy"] | {"answers": figures["audit"]["answers"]}
                for name, figures in self._audit.items()
                if not figures["audit"]["message"]
            }
        return model

    def best(self, recipe: Recipe, growth: float = GROWTH_TO_WAIT_FOR) -> Model:
        """With the served slow model. One is trained first only if there is none, or the answers have grown so."""
        fit = Fit.to_examples(self.examples, recipe, self._reporter, self._cache, guesses=self._guesses)
        usual = (recipe.reader, recipe.effort, recipe.rates) == ("auto", Effort(), Rates())
        if not (recipe.slow and self._general(recipe) and usual):
            return fit.model(self._slow_for(fit))
        may_train = self._stored.wanted
        fresh = self._slow_for(fit) if (due := may_train and self._stored.due(fit.answers, growth)) else None
        with self._stored.locked():
            served = self._stored.served(self._stored.all()) if fit.fast_to_blend else None
            slow = self._load(served) if served else None
        if not slow and not may_train:
            self._reporter.note(
                "The fast model serves alone, as `label` last ran with --no-slow. `train` adds the slow one."
            )
            return fit.model(None)
        if not served or not slow:
            return fit.model(fresh if due else self._slow_for(fit))
        self._reporter.note(f"Using the slow part of the project's model {served.number}.")
        if not due and self._stored.due(fit.answers):
            self._reporter.note(
                "It has not learnt the newest answers, but its fast part has. `tutelage train` renews it."
            )
        if served.key is None and not due:
            self._reporter.warn("That one lacks its reader, which could not be had. `tutelage train` tries again.")
        return fit.model(slow)

    def work_ahead(self) -> None:
        """Train if that is due. Then let the served model score the texts that judge it, and those that an export
        would ask it about, the most doubtful first. Of a large project, those are the core's."""
        blend = self.best(self.recipe("auto"), GROWTH).predictor.gated()
        if not isinstance(blend, BlendPredictor):
            return
        blend.slow.try_out()
        if answered := set(blend.slow.history.get("answered", ())):
            blend.slow.parts([text for text in self._audit_texts if short_key(text) not in answered])
            self._stored.touch()
        given = zip(self.examples.texts, *self.examples.answers.values(), strict=True)
        texts = [text for text, *answers in given if None in answers]
        # The texts that another process is still encoding are left for a later run.
        encoded = blend.fast.space.sources[0].exact.has(list(map(text_key, texts)))
        texts = list(compress(texts, encoded & ~blend.slow.cached_parts(texts)[1]))
        scanned = (blend.doubt(texts[start : start + _SCAN_STEP]) for start in range(0, len(texts), _SCAN_STEP))
        doubt = np.hstack([[], *scanned])
        texts = [texts[row] for row in np.argsort(-doubt) if doubt[row] >= _DOUBT_AHEAD]
        for start in range(0, len(texts), _STEP):
            self._reporter.progress(WORKING_AHEAD, start, len(texts))
            blend.slow.parts(texts[start : start + _STEP])

    def _slow_for(self, fit: Fit) -> SlowModel | None:
        """One that has learnt just these answers. It is kept, and never trained twice."""
        if not fit.fast_to_blend:
            return None
        key, slow = self._key(fit), None
        try:
            with self._stored.locked():
                same = [stored for stored in self._stored.all() if stored.key == key]
                if slow := self._load(same[-1]) if same else None:
                    self._reporter.note(f"The project's model {same[-1].number} has learnt just these answers.")
                    self._stored.offer(same[-1], self._damaged)
        except InputError as error:
            self._reporter.warn(f"The project cannot serve this model. {error}")
        if not slow and (slow := fit.train_slow(self._audited)):
            self._keep(fit, slow, key)
        return slow

    def _key(self, fit: Fit) -> str:
        """Stands for all that decides a slow model. The names of questions and labels do not."""
        recipe, questions = fit.recipe, []
        for name, given in fit.answers.items():
            stored = self._questions[name]
            answers = [(position, stored.pack(answer)) for position, answer in given.items()]
            questions.append([identity(stored), answers, asdict(recipe.adjustments[name])])
        settings = [recipe.encoder, asdict(recipe.effort), asdict(recipe.rates), recipe.reader, recipe.seed]
        settings += self._guessers_of(fit)
        release = version("tutelage"), FORMAT_VERSION
        deciding = [release, self.examples.texts, questions, settings, self._general(recipe)]
        return hashlib.sha256(json.dumps(deciding).encode()).hexdigest()[:24]

    def _guessers_of(self, fit: Fit) -> list[list[int]]:
        return self._guessers if fit.pool.guesses else []

    def _general(self, recipe: Recipe) -> bool:
        """Only a model with all the project's questions and its encoder is served."""
        return len(self.examples.questions) == len(self._questions) and recipe.encoder == self.encoder

    def _load(self, stored: StoredModel) -> SlowModel | None:
        if stored.number not in self._loaded.keys() | self._damaged:
            folder = self._stored.path(stored.number)
            try:
                encoders = EncoderFolder(folder, self._cache, self._reporter, remember=True)
                slow = read_slow(folder, encoders, self._stored.cache_of(stored.number))
                slow = replace(slow, history=self._stored.history(stored.number))
                self._loaded[stored.number] = slow.renamed(self._stored.present_names(stored))
            except InputError as error:
                self._reporter.warn(f"Training anew, since the project's model cannot be used: {error}")
                self._damaged.add(stored.number)
        return self._loaded.get(stored.number)

    def _keep(self, fit: Fit, slow: SlowModel, key: str) -> None:
        record = {
            "key": key if slow.whole else None,  # Without its reader, it must not pass for the real thing.
            "effort": str(fit.recipe.effort),
            "encoder": fit.recipe.encoder,
            "general": self._general(fit.recipe),
            "entry": self._entry,
            "guessers": self._guessers_of(fit),
            "answers": {name: len(given) for name, given in fit.answers.items()},
            "identities": {name: identity(self._questions[name]) for name in fit.answers},
        }
        try:
            number = self._stored.add(fit.model(slow), record, slow.history, self._damaged).number
            self._loaded[number] = replace(slow, cache=self._stored.cache_of(number))
        except InputError as error:
            self._reporter.warn(f"The project cannot keep this model. {error}")
