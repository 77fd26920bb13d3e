"""The costly part of fitting a head: choosing its ridge settings, its prior and its calibration from the answers."""

from dataclasses import dataclass

import numpy as np

from tutelage.features.groups import Expectation
from tutelage.features.landmarks import LANDMARKS
from tutelage.features.space import Features
from tutelage.models.calibration import Calibration, can_balance
from tutelage.models.fast.guess_prior import FEWEST_JUDGING, GuessPrior
from tutelage.models.fast.priors import ReferenceSample, name_strength
from tutelage.models.fast.ridge import INTERCEPT, Adjustment, LinearMap, Ridge, RidgeSystem, Solver, Spreads
from tutelage.models.score import Score
from tutelage.questions import Answer, Question

_NAMES_ALONE = 0.08  # How much the likeness to the labels' names counts before the first answer.
_NAMES_AMONG_MANY = 2.0  # A factor on their fitted strength, or labels that have no answer yet would seldom win.
_FOLDS = 5
_ENOUGH_HELD_OUT = 1000
_SELF_TRAINING = 0.8  # The share of a self-trained prior that comes from the reference sample.


@dataclass(frozen=True)
class HeadSettings:
    answers: dict[int, Answer]  # That they were chosen on.
    ridge: Ridge
    gram: np.ndarray | None  # Of those answers' texts, under that ridge.
    prior: LinearMap
    calibration: Calibration
    score: Score | None = None


class SettingsChooser:
    """It changes nothing that it is given, so it can run in another thread."""

    def __init__(
        self, question: Question, reference: ReferenceSample, adjustment: Adjustment, *, use_guesses: bool = True
    ) -> None:
        self.names = reference.names(question)
        own = [source for source in reference.space.guesses if use_guesses and source.question == question]
        self._guesses = GuessPrior(question, own)
        self._question, self._reference, self._adjustment = question, reference, adjustment

    def first_prior(self) -> LinearMap:
        """Before any answer."""
        nothing = LinearMap({}, np.zeros(self._question.encode([]).shape[1]))
        return self._guesses.before_answers(self.names.scaled(_NAMES_ALONE) if self.names else nothing)

    def choose(self, answers: dict[int, Answer], features: Features) -> HeadSettings:
        question, given = self._question, list(answers.values())
        targets, space = question.encode(given), self._reference.space_for(question)
        guesses = self._guesses.useful(Ridge.usual(space.without_guesses().groups), features, targets)
        groups = space.without_guesses(but=guesses.sources).groups
        # A new text shares few n-grams with the answered ones, so its words move its scores far less than the labels'
        # shares of the answers do, and the commonest label would win nearly every text. So the fit is centred, and
        # the calibration puts back just enough of the shares. An encoder's groups say enough about a text without that.
        # So do guesses, if most texts have one.
        guessed = any(isinstance(group.statistics, Expectation) and group.statistics.coverage > 0.5 for group in groups)
        balanced = not self._reference.has_encoder and not guessed and can_balance(question, targets)
        centre = self._reference.centre if balanced else None
        system = RidgeSystem.from_evidence(groups, features, targets, Spreads(), self._adjustment, centre)
        if guessed and len(targets) < FEWEST_JUDGING:
            return HeadSettings(answers, system.ridge, system.gram, self.first_prior(), Calibration())
        folds = np.array_split(np.random.default_rng(0).permutation(len(targets)), min(_FOLDS, len(targets)))
        folds = folds[: -(-_ENOUGH_HELD_OUT // len(folds[0]))]
        held_out = np.concatenate(folds)
        if system.gram is None:
            # Thousands of answers outweigh any prior, and need no correction for how they were chosen.
            prior = system.level
            scores = pool_scores = np.concatenate([system.held_out_scores(prior, fold) for fold in folds])
        else:
            priors = _Priors(question, self._reference, self.names, guesses, system, list(answers))
            if len(targets) == 1:
                prior = priors.linear_map(self_trained=False)
                return HeadSettings(answers, system.ridge, system.gram, prior, Calibration())
            by_prior = np.concatenate([priors.held_out(fold) for fold in folds], axis=1)
            best = int(((by_prior - targets[held_out]) ** 2).sum(axis=(1, 2)).argmin())
            prior, scores = priors.linear_map(self_trained=bool(best)), by_prior[best]
            # A model is surer of its training texts, so those in the sample count with their held-out scores.
            labelled, sample = np.array(list(answers))[held_out], self._reference.positions
            fresh = priors.fitted_on_sample(prior)[~np.isin(sample, list(answers))]
            pool_scores = np.concatenate([fresh, scores[np.isin(labelled, sample)]])
        calibrate = Calibration.balanced if balanced else Calibration.fit
        calibration = calibrate(question, scores, targets[held_out], pool_scores)
        truth = [given[row] for row in held_out]
        score = Score.of(question, truth, calibration.outputs(question, scores), "cross-validation")
        return HeadSettings(answers, system.ridge, system.gram, prior, calibration, score)


class _Priors:
    """The prior from the labels' names and, with an encoder, a self-trained one.

    They are tried on inner products alone: coefficients per feature cost far more, and only the winner needs them.
    """

    def __init__(
        self,
        question: Question,
        reference: ReferenceSample,
        names: LinearMap | None,
        guesses: GuessPrior,
        system: RidgeSystem,
        positions: list[int],
    ) -> None:
        assert system.gram is not None
        self._question, self._reference, self._names, self._system = question, reference, names, system
        self._name_factor = _NAMES_AMONG_MANY if LANDMARKS in system.ridge.weights else 1
        self._gram, self._all = system.gram, np.arange(len(positions))
        self._shift = system.ridge.shift(system.features)
        self._likeness, self._sample_likeness = (
            names(features) if names else np.zeros((len(features), system.targets.shape[1]))
            for features in (system.features, reference.features)
        )
        self._guesses, self._guessed = guesses, guesses.each(system.features)
        self._sample_guessed = guesses.each(reference.features)
        if reference.has_encoder:
            self._smoother, products = reference.smoother(question), reference.products(positions, system.features)
            self._to_sample = system.ridge.weighted(products) + np.float32(INTERCEPT)
            self._smoother_to_sample = self._smoother.ridge.weighted(products) + np.float32(INTERCEPT)

    def held_out(self, fold: np.ndarray) -> list[np.ndarray]:
        """Under each prior, the scores of some rows from a prior and a fit that they played no part in."""
        rows, targets = np.setdiff1d(self._all, fold), self._system.targets
        solve = self._system.ridge.exact_solver(self._gram[np.ix_(rows, rows)])
        level, strength, trust = self._base(rows, solve)
        priors = [level + strength * self._likeness]
        if self._reference.has_encoder:
            duals, centre = self._self_train(rows, solve, level, strength, trust)
            priors.append(
                _SELF_TRAINING * (self._smoother_to_sample @ duals + centre) + (1 - _SELF_TRAINING) * priors[0]
            )
        priors = [prior + self._guessed @ trust for prior in priors]
        kernel = self._gram[np.ix_(fold, rows)] + np.float32(INTERCEPT) + self._shift[:, rows]
        return [prior[fold] + kernel @ solve(targets[rows] - prior[rows]) for prior in priors]

    def linear_map(self, *, self_trained: bool) -> LinearMap:
        level, strength, trust = self._base(self._all, self._system.solve)
        base = LinearMap({}, np.full(self._system.targets.shape[1], level))
        if self._names:
            base += self._names.scaled(strength)
        if not self_trained:
            return base + self._guesses.scores(trust)
        duals, centre = self._self_train(self._all, self._system.solve, level, strength, trust)
        smoothed = self._smoother.ridge.expand(self._reference.features, duals) + LinearMap({}, centre)
        return smoothed.scaled(_SELF_TRAINING) + base.scaled(1 - _SELF_TRAINING) + self._guesses.scores(trust)

    def fitted_on_sample(self, prior: LinearMap) -> np.ndarray:
        system, sample = self._system, self._reference.features
        if not self._reference.has_encoder:
            return system.fit(prior)(sample)
        return prior(sample) + self._to_sample.T @ system.solve(system.targets - prior(system.features))

    def _base(self, rows: np.ndarray, solve: Solver) -> tuple[float, float, np.ndarray]:
        """The targets' mean, how much the likeness to names counts, and how much each guesser does."""
        targets = self._system.targets[rows]
        level = float(targets.mean())
        trust = self._guesses.trust(solve, self._guessed[rows], targets - level)
        rest = targets - level - self._guessed[rows] @ trust
        strength = name_strength(solve, self._likeness[rows], rest) if self._names else 0.0
        return level, strength * self._name_factor, trust

    def _self_train(
        self, rows: np.ndarray, solve: Solver, level: float, strength: float, trust: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Predict the sample's answers from these rows, and smooth what the guesses leave to be said of them."""
        guessed = self._sample_guessed @ trust
        duals = solve(
            self._system.targets[rows] - level - strength * self._likeness[rows] - self._guessed[rows] @ trust
        )
        scores = level + strength * self._sample_likeness + guessed + self._to_sample[rows].T @ duals
        predicted = self._question.decode(Calibration().outputs(self._question, scores))
        return self._smoother.imitate(self._question.encode(predicted) - guessed)
