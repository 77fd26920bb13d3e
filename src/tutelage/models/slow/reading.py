"""Former names."""

from typing import Any

import numpy as np

from tutelage.features.groups import dense_groups
from tutelage.features.space import FeatureSpace
from tutelage.models.slow.reader_model import _LAYOUT, ReaderModel

Reading = ReaderModel


def apply(head: Any, features: Any) -> Any:
    return head(features)


def fit_head(features: Any, targets: Any) -> Any:
    groups = dense_groups(None, _LAYOUT, *np.zeros((2, 6, 1)))  # type: ignore[arg-type]
    return ReaderModel(FeatureSpace(groups), []).fit_head(features, targets)
