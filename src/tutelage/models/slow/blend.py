"""The slow model, and the predictor that blends it with a fast one."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Protocol, Self

import numpy as np

from tutelage.features.encoders.hub import EncoderFiles
from tutelage.features.encoders.reader import Reader
from tutelage.models.arrays import Arrays, nested, unnested
from tutelage.models.calibration import Calibration
from tutelage.models.encoder_folder import EncoderFolder
from tutelage.models.fast.predictor import FastPredictor
from tutelage.models.interfaces import READER_COST, TUNED_COST, Predictor, State
from tutelage.models.slow.mixing import FAST, READER, TUNED, Mix, Scores
from tutelage.models.slow.reader_model import ReaderModel
from tutelage.models.slow.verdicts import Verdict
from tutelage.questions import Question

_COSTS = {TUNED: TUNED_COST, READER: READER_COST}


class Member(Protocol):
    """One of the networks in a slow model."""

    @property
    def files(self) -> EncoderFiles: ...

    def scores(self, texts: list[str]) -> list[np.ndarray]:
        """Per question, on the scale of `Question.encode`."""

    def prepare(self, texts: list[str]) -> None: ...

    def storing_nothing(self) -> Self: ...

    def describe(self) -> dict[str, Any]: ...

    def to_arrays(self) -> Arrays: ...


@dataclass(frozen=True)
class SlowModel:
    """It knows labels only by their order, so they can be renamed."""

    questions: list[str] = field(default_factory=list)  # In the order of the members' scores.
    members: dict[str, Member] = field(default_factory=dict)
    mixes: dict[str, Mix] = field(default_factory=dict)  # Only for the questions where the blend was better.
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    whole: bool = True  # False if its reader could not be had.

    def scores(self, texts: list[str]) -> dict[str, Scores]:
        """By question, each member's."""
        found = {
            name: dict(zip(self.questions, member.scores(texts), strict=True)) for name, member in self.members.items()
        }
        return {question: {name: scores[question] for name, scores in found.items()} for question in self.questions}

    def renamed(self, names: Mapping[str, str]) -> Self:
        """`names` has the new name of every question."""
        mixes = {names[question]: mix for question, mix in self.mixes.items()}
        verdicts = {names[question]: verdict for question, verdict in self.verdicts.items()}
        return replace(self, questions=[names[question] for question in self.questions], mixes=mixes, verdicts=verdicts)

    def state(self) -> State:
        description = {
            "questions": self.questions,
            "members": {name: member.describe() for name, member in self.members.items()},
            "mixes": {name: asdict(mix) for name, mix in self.mixes.items()},
            "verdicts": self.verdicts,
        }
        parts = (nested(name, member.to_arrays()) for name, member in self.members.items())
        return description, {key: values for part in parts for key, values in part.items()}

    @classmethod
    def restore(cls, description: dict[str, Any], arrays: Arrays, encoders: EncoderFolder) -> Self:
        members = {
            name: _restore_member(name, stored, unnested(name, arrays), encoders)
            for name, stored in description["members"].items()
        }
        mixes = {
            name: Mix(mix["centre"], mix["weights"], Calibration(**mix["calibration"]))
            for name, mix in description["mixes"].items()
        }
        slow = cls(description["questions"], members, mixes, description["verdicts"])
        tried = slow.scores(["text"])  # Parts that do not fit together fail here, and not in the middle of an export.
        for name, mix in mixes.items():
            mix.scores(tried[name] | {FAST: np.array([mix.centre])})
        return slow


def _restore_member(name: str, stored: dict[str, Any], arrays: Arrays, encoders: EncoderFolder) -> Member:
    if name == READER:
        return ReaderModel.restore(encoders.embeddings(Reader, stored["encoder"]), arrays)
    if name != TUNED:
        raise ValueError(f"it has an unknown part, {name!r}")
    from tutelage.models.slow.shared_encoder import SharedEncoder

    return SharedEncoder.restore(encoders.files(stored["encoder"]), stored, arrays)


@dataclass(frozen=True)
class BlendPredictor(Predictor):
    fast: FastPredictor
    slow: SlowModel

    @property
    def questions(self) -> list[Question]:
        return self.fast.questions

    def outputs(self, texts: list[str]) -> list[np.ndarray]:
        features, slow, outputs = self.fast.space.transform(texts), self.slow.scores(texts), []
        for head in self.fast.heads:
            name, scores, calibration = head.question.name, head.scores(features), head.calibration
            if mix := self.slow.mixes.get(name):
                scores, calibration = mix.scores({FAST: scores} | slow[name]), mix.calibration
            outputs.append(calibration.outputs(head.question, scores))
        return outputs

    def state(self) -> State:
        (fast, fast_arrays), (slow, slow_arrays) = self.fast.state(), self.slow.state()
        return fast | {"model": "auto", "slow": slow}, fast_arrays | slow_arrays

    @property
    def cost(self) -> float:
        return 1 + sum(_COSTS[name] for name in self.slow.members)

    @property
    def encoders(self) -> list[EncoderFiles]:
        used = [*self.fast.encoders, *(member.files for member in self.slow.members.values())]
        return list({files.revision: files for files in used}.values())

    @property
    def runtime(self) -> str | None:
        return self.fast.runtime

    def prepare(self, texts: list[str]) -> None:
        self.fast.prepare(texts)
        for member in self.slow.members.values():
            member.prepare(texts)

    def storing_nothing(self) -> Self:
        members = {name: member.storing_nothing() for name, member in self.slow.members.items()}
        return replace(self, fast=self.fast.storing_nothing(), slow=replace(self.slow, members=members))
