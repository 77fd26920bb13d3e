"""Former names."""

from typing import Any

from tutelage.models.convert import conversion


def convert(model: Any, *more: Any) -> None:
    conversion.convert(model.predictor, *more)
