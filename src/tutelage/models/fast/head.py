"""The fast model's head for one question, of any kind."""

from concurrent.futures import Executor, Future
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from tutelage.features.space import Features
from tutelage.models.calibration import Calibration
from tutelage.models.fast.coefficients import from_rows, to_rows
from tutelage.models.fast.head_settings import HeadSettings, SettingsChooser
from tutelage.models.fast.posterior import ScoreDraws
from tutelage.models.fast.priors import ReferenceSample
from tutelage.models.fast.ridge import EXACT_UP_TO, Adjustment, LinearMap, RidgeSystem
from tutelage.models.interfaces import Arrays
from tutelage.models.score import Score
from tutelage.questions import Answer, Question, from_json

_CHOOSE_AGAIN_AFTER = 0.05  # Growth in the number of answers.


@dataclass(frozen=True)
class Head:
    question: Question
    scores: LinearMap
    calibration: Calibration
    answers: int
    score: Score | None = None

    def outputs(self, features: Features) -> np.ndarray:
        return self.calibration.outputs(self.question, self.scores(features))

    def describe(self) -> dict[str, Any]:
        return {
            "name": self.question.name,
            "question": self.question.to_json(),
            "answers": self.answers,
            "score": self.score and asdict(self.score),
            "calibration": asdict(self.calibration),
            "groups": {name: coefficients.shape[0] for name, coefficients in self.scores.coefficients.items()},
        }

    def to_arrays(self, index: int) -> Arrays:
        arrays = {f"intercept/{index}": self.scores.intercept}
        for name, coefficients in self.scores.coefficients.items():
            arrays[f"rows/{index}/{name}"], arrays[f"coefficients/{index}/{name}"] = to_rows(coefficients)
        return arrays

    @classmethod
    def restore(cls, index: int, stored: dict[str, Any], arrays: Arrays) -> Self:
        question, intercept = from_json(stored["name"], stored["question"]), arrays[f"intercept/{index}"]
        if question.encode([]).shape[1] != len(intercept):
            raise ValueError("its labels do not match its arrays")
        coefficients = {
            name: from_rows(size, arrays[f"rows/{index}/{name}"], arrays[f"coefficients/{index}/{name}"])
            for name, size in stored["groups"].items()
        }
        scores, calibration = LinearMap(coefficients, intercept), Calibration(**stored["calibration"])
        return cls(question, scores, calibration, stored["answers"], Score.stored(stored))


class HeadTrainer:
    """Fits a head again and again as answers arrive.

    A fit solves one ridge regression, in milliseconds. Choosing its settings costs more, so that waits until the
    answers have grown by a twentieth. Given a `background` executor it runs there, and fits use the last settings.
    """

    def __init__(
        self,
        question: Question,
        reference: ReferenceSample,
        adjustment: Adjustment,
        background: Executor | None = None,
        *,
        use_guesses: bool = True,
    ) -> None:
        self._question, self._background = question, background
        self._chooser = SettingsChooser(question, reference, adjustment, use_guesses=use_guesses)
        self.names = self._chooser.names
        self._settings: HeadSettings | None = None
        self._coming: Future[HeadSettings] | None = None
        self._gram: np.ndarray | None = None
        self._gram_positions: list[int] = []
        self._system: RidgeSystem | None = None
        self._duals: dict[int, np.ndarray] = {}  # By text, of the last fit that had to iterate.

    def fit(self, answers: dict[int, Answer], features: Features) -> Head:
        """`answers` are by text, in the order of the rows of `features`. They must not change afterwards."""
        targets = self._question.encode(list(answers.values()))
        if not answers:
            self._system = None
            return Head(self._question, self._chooser.first_prior(), Calibration(), 0)
        settings = self._current_settings(answers, features)
        if settings is not self._settings:
            self._settings, self._gram, self._gram_positions = settings, settings.gram, list(settings.answers)
        positions = list(answers)
        only_added = positions[: len(self._gram_positions)] == self._gram_positions
        self._gram, self._gram_positions = settings.ridge.gram(features, self._gram if only_added else None), positions
        self._system = RidgeSystem(settings.ridge, features, targets, self._gram)
        resume = self._background and self._gram is None
        scores = self._resumed(self._system, settings.prior, positions) if resume else self._system.fit(settings.prior)
        return Head(self._question, scores, settings.calibration, len(answers), settings.score)

    def _resumed(self, system: RidgeSystem, prior: LinearMap, positions: list[int]) -> LinearMap:
        """One more answer moves the solution little, so the last one is the best start."""
        unknown = np.zeros(system.targets.shape[1])
        start = np.array([self._duals.get(position, unknown) for position in positions])
        duals = system.ridge.iterate(system.features, system.targets - prior(system.features), start)
        self._duals = dict(zip(positions, duals, strict=True))
        return prior + system.linear_map(duals)

    def draws(self, features: Features) -> ScoreDraws:
        """How else the latest fit might have scored these texts. There must be an answer."""
        assert self._system and self._settings
        return ScoreDraws(self._system, self._settings.prior, features)

    def forget_features(self) -> None:
        """The features of texts that it has seen have changed."""
        self._gram = self._coming = None

    def _current_settings(self, answers: dict[int, Answer], features: Features) -> HeadSettings:
        known = [self._settings] if self._settings else []
        if self._coming and self._coming.done():
            finished, self._coming = self._coming, None
            known.insert(0, finished.result())
        settings = next((candidate for candidate in known if self._holds(candidate, answers)), None)
        if settings and len(answers) < (1 + _CHOOSE_AGAIN_AFTER) * len(settings.answers) - 1e-9:
            return settings
        if settings and self._background:
            self._coming = self._coming or self._background.submit(self._chooser.choose, answers, features)
            return settings
        return self._chooser.choose(answers, features)

    def _holds(self, settings: HeadSettings, answers: dict[int, Answer]) -> bool:
        """A prior has absorbed the answers that it was chosen on, so it goes if one of them is changed or taken back.
        Thousands of answers have no prior, and choosing anew from them would keep someone who labels waiting."""
        if self._background and min(len(answers), len(settings.answers)) > EXACT_UP_TO:
            return True
        return all(answers.get(position) == given for position, given in settings.answers.items())
