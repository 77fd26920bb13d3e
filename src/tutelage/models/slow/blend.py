"""The slow model, and the predictor that blends it with a fast one."""

from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from tutelage.features.encoders.hub import EncoderFiles
from tutelage.models.fast.predictor import FastPredictor
from tutelage.models.slow.mixing import FAST, READER, Mix
from tutelage.models.slow.reading import Reading
from tutelage.questions import Question


class Member(Protocol):
    @property
    def files(self) -> EncoderFiles: ...

    def scores(self, texts: list[str]) -> list[np.ndarray]:
        """Per question, on the scale of `Question.encode`."""

    def describe(self) -> dict[str, Any]: ...

    def to_arrays(self) -> dict[str, np.ndarray]: ...


@dataclass(frozen=True)
class SlowModel:
    questions: list[str] = field(default_factory=list)  # In the order of the members' scores.
    members: dict[str, Member] = field(default_factory=dict)
    mixes: dict[str, Mix] = field(default_factory=dict)  # Only for the questions where the blend was better.
    verdicts: dict[str, dict[str, Any]] = field(default_factory=dict)
    whole: bool = True  # False if its reader could not be had.


@dataclass(frozen=True)
class BlendPredictor:
    fast: FastPredictor
    slow: SlowModel

    @property
    def questions(self) -> list[Question]:
        return self.fast.questions

    def prepare(self, texts: list[str]) -> None:
        self.fast.prepare(texts)
        if isinstance(reading := self.slow.members.get(READER), Reading):
            reading.source.prepare(texts)

    def outputs(self, texts: list[str]) -> list[np.ndarray]:
        features = self.fast.featuriser(texts)
        slow = {
            name: dict(zip(self.slow.questions, member.scores(texts), strict=True))
            for name, member in self.slow.members.items()
        }
        outputs = []
        for head in self.fast.heads:
            name, scores, calibration = head.question.name, head.scores(features), head.calibration
            if mix := self.slow.mixes.get(name):
                scores = mix.scores({FAST: scores} | {member: own[name] for member, own in slow.items()})
                calibration = mix.calibration
            outputs.append(calibration.outputs(head.question, scores))
        return outputs


def blended(fast: FastPredictor, slow: SlowModel) -> FastPredictor | BlendPredictor:
    """One that was judged and left out stays, without its members, so that its verdict is kept."""
    return BlendPredictor(fast, slow) if slow.verdicts else fast
