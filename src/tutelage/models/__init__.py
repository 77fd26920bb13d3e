"""Models. The estimators here take lists of strings and follow scikit-learn's conventions."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tutelage.models.baselines import LinearRegressor, NBLRClassifier, SVMClassifier, SVMRegressor
    from tutelage.models.estimators import FastClassifier, FastRegressor
    from tutelage.models.neural.kimcnn import KimCNNClassifier, KimCNNRegressor
    from tutelage.models.neural.transformer import TransformerClassifier, TransformerRegressor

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

_HOMES = {"Fast": "estimators", "KimCNN": "neural.kimcnn", "Transformer": "neural.transformer"}


def __getattr__(name: str) -> Any:
    if name in __all__:  # Imported on first use: the server has no need of scikit-learn.
        home = _HOMES.get(name.removesuffix("Classifier").removesuffix("Regressor"), "baselines")
        return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module 'tutelage.models' has no attribute {name!r}")
