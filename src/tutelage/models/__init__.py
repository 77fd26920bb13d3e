"""Models. The estimators here take lists of strings and follow scikit-learn's conventions."""

from typing import TYPE_CHECKING, Any

from tutelage.errors import InputError, quote

if TYPE_CHECKING:
    from tutelage.models.estimators import FastClassifier, FastRegressor

__all__ = ["FastClassifier", "FastRegressor"]

_MODELS = ("auto", "fast")


def check_model(name: str) -> None:
    if name not in _MODELS:
        raise InputError(f"There is no model {quote(name)}. Use one of {', '.join(_MODELS)}.")


def __getattr__(name: str) -> Any:
    if name in __all__:  # Imported on first use: the server has no need of scikit-learn.
        from tutelage.models import estimators

        return getattr(estimators, name)
    raise AttributeError(f"module 'tutelage.models' has no attribute {name!r}")
