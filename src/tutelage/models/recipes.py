"""From a model's name, or a caller's own estimator, to something that can be trained."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from tutelage import specs
from tutelage.errors import InputError, quote
from tutelage.features.encoders.hub import check_name
from tutelage.models.efforts import Effort, Rates, find_effort
from tutelage.models.estimators import catalogue
from tutelage.models.fast.ridge import Adjustment
from tutelage.progress import Reporter
from tutelage.questions import Question, Rating

FAST = catalogue.FAST
PLAN_SETTINGS, RATES = ("effort", "minutes", "reader"), tuple(Rates.__annotations__)
SLOW_SETTINGS = (*PLAN_SETTINGS, *RATES)
NEURAL = ("kimcnn", "transformer")
# What a strategy can need, and the method of an estimator that provides it.
_METHODS = {"embeddings": "embed", "samples": "sample_predictions"}


@dataclass(frozen=True)
class Recipe:
    """An untrained model: the fast one, or an estimator per question. A caller's own estimator has no `name`."""

    name: str | None
    encoder: str
    estimators: dict[str, Any] = field(default_factory=dict)
    adjustments: dict[str, Adjustment] = field(default_factory=dict)
    effort: Effort = field(default_factory=Effort)
    rates: Rates = field(default_factory=Rates)
    reader: str = "auto"
    seed: int = 0

    @property
    def fast(self) -> bool:
        return self.name in FAST

    @property
    def slow(self) -> bool:
        """Whether a slow model is to join the fast one."""
        return self.name == "auto" and self.encoder != "none"

    @property
    def title(self) -> str:
        return self.name or type(next(iter(self.estimators.values()))).__name__

    def offers(self, need: str) -> bool:
        return all(hasattr(estimator, _METHODS[need]) for estimator in self.estimators.values())

    def check_effort(self, effort: str, reporter: Reporter) -> None:
        if effort != "normal" and not self.slow:
            reporter.warn(f"--effort {effort} changes nothing for {self.title}: it is for auto, with an encoder.")

    def within(self, minutes: float | None, reporter: Reporter) -> "Recipe":
        """With that time budget, if one is given."""
        if minutes is None:
            return self
        effort = find_effort(self.effort.name, minutes)
        if not self.slow:
            reporter.warn(f"--minutes changes nothing for {self.title}: it is for auto, with an encoder.")
        return replace(self, effort=effort)

    def check_can_be_saved(self) -> None:
        catalogue.check_can_be_saved(self.name, list(self.estimators.values()))


def find_model(
    model: Any, questions: Sequence[Question], encoder: str = "auto", seed: int = 0, effort: str = "normal"
) -> Recipe:
    """`encoder` and `seed` go to the estimators that take them, unless the model's own settings say otherwise."""
    check_name(encoder)
    find_effort(effort)
    if not isinstance(model, str):
        return _of_estimator(model, questions, encoder, seed)
    spec = specs.parse(model)
    if spec.inner:
        raise InputError(f"Cannot read the model {quote(model, 200)}. Write NAME or NAME(setting=value).")
    if spec.name in FAST:
        return _fast_recipe(spec, questions, encoder, seed, effort)
    estimators = {question.name: catalogue.new_estimator(spec.name, question) for question in questions}
    # A setting goes to those of the family that have it: svm's `calibrate` means nothing to its regressor.
    members = [make() for make in catalogue.makers(spec.name).values() if make]
    specs.check_names(spec, list(dict.fromkeys(name for member in members for name in member.get_params())))
    for question in questions:
        estimator = estimators[question.name]
        known = estimator.get_params()
        given = _shared_settings(known, encoder, seed) | {k: v for k, v in spec.settings.items() if k in known}
        estimator.set_params(**specs.check_settings(type(estimator), given, spec.name))
        _check_suits(estimator, question)
    return Recipe(spec.name, "none", estimators)


def fast_part(spec: specs.Spec) -> specs.Spec:
    """`auto` without its slow model."""
    return specs.Spec(
        "fast", {name: value for name, value in sorted(spec.settings.items()) if name not in SLOW_SETTINGS}
    )


def _fast_recipe(spec: specs.Spec, questions: Sequence[Question], encoder: str, seed: int, effort: str) -> Recipe:
    factors = list(Adjustment.__annotations__)
    specs.check_names(spec, ["encoder", *factors, *(SLOW_SETTINGS if spec.name == "auto" else ())])
    given = {name: value for name, value in spec.settings.items() if name in factors}
    adjustment = Adjustment(**specs.check_settings(Adjustment, given, spec.name))
    rates = {name: value for name, value in spec.settings.items() if name in RATES}
    return Recipe(
        spec.name,
        check_name(str(spec.settings.get("encoder", encoder))),
        adjustments={question.name: adjustment for question in questions},
        effort=find_effort(spec.settings.get("effort", effort), spec.settings.get("minutes")),
        rates=Rates(**specs.check_settings(Rates, rates, spec.name)),
        reader=check_name(str(spec.settings.get("reader", "auto"))),
        seed=seed,
    )


def _shared_settings(known: Iterable[str], encoder: str, seed: int) -> dict[str, Any]:
    seeds: dict[str, Any] = {name: seed for name in known if name.split("__")[-1] == "random_state"}
    return seeds | ({"encoder": encoder} if "encoder" in known and encoder != "auto" else {})


def check_model_name(name: str) -> None:
    catalogue.makers(name)


def _of_estimator(estimator: Any, questions: Sequence[Question], encoder: str, seed: int) -> Recipe:
    from sklearn.base import clone

    if isinstance(estimator, type) or not all(hasattr(estimator, method) for method in ("fit", "get_params")):
        raise InputError(f"{quote(estimator)} is not a model. Give a name, or a scikit-learn estimator on texts.")
    if type(estimator).__module__ == "tutelage.models.fast_estimators":  # Those wrap the fast model itself.
        settings = {name: value for name, value in estimator.get_params().items() if str(value) != "auto"}
        return _fast_recipe(specs.Spec("fast", settings), questions, encoder, seed, "normal")
    unset = [name for name, value in estimator.get_params().items() if value is None or str(value) == "auto"]
    estimator = clone(estimator).set_params(**_shared_settings(unset, encoder, seed))
    for question in questions:
        _check_suits(estimator, question)
    return Recipe(catalogue.name_of(estimator), "none", {question.name: clone(estimator) for question in questions})


def _check_suits(estimator: Any, question: Question) -> None:
    from tutelage.models.estimators.base import TextEstimator

    rating = isinstance(question, Rating)
    if hasattr(estimator, "predict_proba") == rating:
        way_out = "a regressor" if rating else "a classifier with predict_proba; CalibratedClassifierCV adds that"
        raise InputError(f"{type(estimator).__name__} cannot learn {quote(question.name)}. Give {way_out}.")
    if isinstance(estimator, TextEstimator):
        estimator.check()
