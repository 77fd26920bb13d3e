"""A model that uses the features in its cache and adds none. A million texts' worth would take gigabytes."""

from dataclasses import replace
from typing import Any

from tutelage.models.fast.predictor import FastPredictor
from tutelage.models.slow.blend import BlendPredictor
from tutelage.models.slow.reader_model import ReaderModel


def _Borrowed(source: Any) -> Any:
    return source.storing_nothing()


def storing_nothing(predictor: Any) -> Any:
    if isinstance(predictor, FastPredictor):
        return predictor.storing_nothing()
    if not isinstance(predictor, BlendPredictor):
        return predictor
    members = {
        name: member.storing_nothing() if isinstance(member, ReaderModel) else member
        for name, member in predictor.slow.members.items()
    }
    return BlendPredictor(predictor.fast.storing_nothing(), replace(predictor.slow, members=members))
