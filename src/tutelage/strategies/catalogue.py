"""From a strategy's name to a strategy that the questions and the model allow."""

from collections.abc import Sequence

from tutelage import specs
from tutelage.errors import InputError, quote
from tutelage.models.recipes import Recipe
from tutelage.questions import Question
from tutelage.strategies import coverage, disagreement, gradients, uncertainty, wrappers
from tutelage.strategies.auto import Auto
from tutelage.strategies.base import LABELS, Random, Strategy

_CLASSES: tuple[type[Strategy], ...] = (
    Auto,
    Random,
    uncertainty.Entropy,
    uncertainty.BreakingTies,
    uncertainty.LeastConfidence,
    disagreement.Contrastive,
    gradients.Badge,
    coverage.GreedyCoreset,
    coverage.LightweightCoreset,
    coverage.KMeans,
    coverage.ProbCover,
    disagreement.Bald,
    gradients.ExpectedGradientLength,
    coverage.Discriminative,
    disagreement.Committee,
    wrappers.Subsample,
    wrappers.Seals,
    wrappers.AnchorAL,
    wrappers.Balanced,
    uncertainty.LabelCardinality,
    uncertainty.LabelUncertainty,
    disagreement.PredictiveVariance,
    coverage.GreedyCoverage,
)
BUILT_IN = {kind.name: kind for kind in _CLASSES}

_KINDS = {"choice": "a choice", "multi": "multi-label questions", "rating": "ratings"}
_NEEDS = {
    "embeddings": "an embedding of each text",
    "samples": "samples of the model's doubt, such as dropout gives",
}


def find_strategy(strategy: str | Strategy, questions: Sequence[Question], recipe: Recipe) -> Strategy:
    if isinstance(strategy, str):
        strategy = _build(specs.parse(strategy), questions)
    elif not isinstance(strategy, Strategy):
        raise InputError(f"{quote(strategy)} is not a strategy. Give a name, or an instance of a Strategy.")
    _check(strategy, questions, recipe)
    return strategy


def serving(questions: Sequence[Question], recipe: Recipe) -> list[str]:
    """The built-in strategies that can serve these questions with this model."""
    return [name for name in BUILT_IN if not _objection(_build(specs.parse(name), questions), questions, recipe)]


def _build(spec: specs.Spec, questions: Sequence[Question]) -> Strategy:
    kind = specs.look_up("strategy", spec.name, BUILT_IN, "tutelage.strategies")
    if not (isinstance(kind, type) and issubclass(kind, Strategy)):
        raise InputError(f"The entry point of the strategy {quote(spec.name)} must be a subclass of Strategy.")
    if issubclass(kind, wrappers.Wrapper):
        usual = "breaking-ties" if any(question.kind in LABELS for question in questions) else "greedy-coverage"
        return specs.build(kind, spec, inner=_build(spec.inner or specs.parse(usual), questions))
    if spec.inner:
        names = ", ".join(name for name, built_in in BUILT_IN.items() if issubclass(built_in, wrappers.Wrapper))
        raise InputError(f"The strategy {spec.name} cannot wrap another. Before a colon, use one of {names}.")
    return specs.build(kind, spec)


def _check(strategy: Strategy, questions: Sequence[Question], recipe: Recipe) -> None:
    if objection := _objection(strategy, questions, recipe):
        raise InputError(f"{objection} Use one of {', '.join(serving(questions, recipe))}.")


def _objection(strategy: Strategy, questions: Sequence[Question], recipe: Recipe) -> str | None:
    if not any(question.kind in strategy.kinds for question in questions):
        return f"The strategy {strategy.name} cannot serve {_KINDS[questions[0].kind]}."
    for need in strategy.needs:
        if need not in _NEEDS or not recipe.offers(need):
            return f"The strategy {strategy.name} needs {_NEEDS.get(need, need)}, which {recipe.title} does not offer."
    return _objection(strategy.inner, questions, recipe) if isinstance(strategy, wrappers.Wrapper) else None
