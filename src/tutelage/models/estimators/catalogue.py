"""The models by name: the built-in estimators, and those of other packages' entry points."""

from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from typing import Any

from tutelage import specs
from tutelage.errors import InputError, quote
from tutelage.questions import Question

FAST = ("auto", "fast")  # These are built on the fast model, and have no estimator.
# Each model's module, classifier and regressor. They are imported on first use: the server needs no scikit-learn.
_BUILT_IN = {
    "svm": ("baselines", "SVMClassifier", "SVMRegressor"),
    "nblr": ("baselines", "NBLRClassifier", None),
    "linear": ("baselines", None, "LinearRegressor"),
    "kimcnn": ("kimcnn", "KimCNNClassifier", "KimCNNRegressor"),
    "transformer": ("transformer", "TransformerClassifier", "TransformerRegressor"),
}


def makers(name: str) -> Mapping[str, Callable[[], Any] | None]:
    """By kind of question, what makes the model's estimator."""
    if name in _BUILT_IN:
        module, *classes = _BUILT_IN[name]
        labels, rating = (getattr(import_module(f"{__package__}.{module}"), kind) if kind else None for kind in classes)
        return {"choice": labels, "multi": labels, "rating": rating}
    found = specs.look_up("model", name, {known: {} for known in (*FAST, *_BUILT_IN)}, "tutelage.models")
    if not isinstance(found, Mapping):
        raise InputError(f"The entry point of the model {quote(name)} must be a dictionary of estimators by kind.")
    return found


def new_estimator(name: str, question: Question) -> Any:
    if not (make := makers(name).get(question.kind)):
        able = [*FAST, *(other for other in _BUILT_IN if makers(other)[question.kind])]
        raise InputError(
            f"The model {name} cannot learn {quote(question.name)}, a {question.kind} question. "
            f"Use one of {', '.join(able)}."
        )
    return make()


def name_of(estimator: Any) -> str | None:
    """None unless it is a built-in one."""
    return next((name for name in _BUILT_IN if type(estimator) in makers(name).values()), None)


def check_can_be_saved(name: str | None, estimators: Sequence[Any]) -> None:
    if not name or not all(hasattr(estimator, "to_arrays") for estimator in estimators):
        title = name or next((type(estimator).__name__ for estimator in estimators), "that was given")
        raise InputError(
            f"The model {title} cannot be saved, since nothing is pickled. It needs an entry point in "
            "tutelage.models, and the methods to_arrays and from_arrays."
        )
