"""Models. The estimators here take lists of strings and follow scikit-learn's conventions."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tutelage.models.estimators.baselines import LinearRegressor, NBLRClassifier, SVMClassifier, SVMRegressor
    from tutelage.models.estimators.kimcnn import KimCNNClassifier, KimCNNRegressor
    from tutelage.models.estimators.transformer import TransformerClassifier, TransformerRegressor
    from tutelage.models.fast_estimators import FastClassifier, FastRegressor

__all__ = [
    "FastClassifier",
    "FastRegressor",
    "KimCNNClassifier",
    "KimCNNRegressor",
    "LinearRegressor",
    "NBLRClassifier",
    "SVMClassifier",
    "SVMRegressor",
    "TransformerClassifier",
    "TransformerRegressor",
]

_MODULES = {"Fast": "fast_estimators", "KimCNN": "estimators.kimcnn", "Transformer": "estimators.transformer"}


def __getattr__(name: str) -> Any:
    if name in __all__:  # Imported on first use: the server has no need of scikit-learn.
        module = _MODULES.get(name.removesuffix("Classifier").removesuffix("Regressor"), "estimators.baselines")
        return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module 'tutelage.models' has no attribute {name!r}")
