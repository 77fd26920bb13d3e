"""The slow model, and the predictor that blends it with a fast one."""

from collections import ChainMap
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np

from tutelage.errors import InputError, StorageError
from tutelage.features.encoders.hub import EncoderFiles
from tutelage.features.encoders.reader import Reader
from tutelage.models.arrays import Arrays, nested, unnested
from tutelage.models.encoder_folder import EncoderFolder
from tutelage.models.fast.predictor import FastPredictor
from tutelage.models.interfaces import Predictor, State
from tutelage.models.slow.gate import DISAGREEMENT, MOST_DISAGREEMENT, margins
from tutelage.models.slow.mixing import COSTS, FAST, READER, TUNED, Mix
from tutelage.models.slow.reader_model import ReaderModel
from tutelage.models.slow.shared_encoder import SharedEncoder
from tutelage.models.slow.verdicts import Verdict
from tutelage.progress import Reporter
from tutelage.questions import Question
from tutelage.store.vectors import BlobCache
from tutelage.texts import text_key

Parts = dict[str, np.ndarray]  # By question, `Mix.members_part`.
_USUAL_WORK = 1.7  # Per text, in the units of `COSTS`. Loading the members takes the rest.
_STEP = 128  # Texts per write to the cache: the most that an interruption costs.


class Member(Protocol):
    """One of the networks in a slow model."""

    @property
    def files(self) -> EncoderFiles: ...

    def scores(self, texts: list[str]) -> list[np.ndarray]:
        """Per question, on the scale of `Question.encode`."""

    def describe(self) -> dict[str, Any]: ...

    def to_arrays(self) -> Arrays: ...


@dataclass(frozen=True)
class SlowModel:
    """It knows labels only by their order, so they can be renamed."""

    questions: list[str] = field(default_factory=list)  # In the order of the members' scores.
    members: Mapping[str, Member] = field(default_factory=dict)
    mixes: dict[str, Mix] = field(default_factory=dict)  # Only for the questions where the blend was better.
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    whole: bool = True  # False if its reader could not be had.
    history: dict[str, Any] = field(default_factory=dict)  # What `fair_outputs` needs. Only a project keeps it.
    cache: Path | None = None  # A file for this model's parts, by text.

    def parts(self, texts: list[str]) -> Parts:
        """From the cache as far as it has them. The rest are worked out, and go there step by step."""
        parts, found = self.cached_parts(texts)
        missing = sorted(np.flatnonzero(~found).tolist(), key=lambda row: len(texts[row])) if self.mixes else []
        needed = {name for mix in self.mixes.values() for name in mix.weights} - {FAST}
        for start in range(0, len(missing), _STEP):
            rows = missing[start : start + _STEP]
            step = [texts[row] for row in rows]
            scores = {name: dict(zip(self.questions, self.members[name].scores(step), strict=True)) for name in needed}
            for question, mix in self.mixes.items():
                parts[question][rows] = mix.members_part({name: scores[name][question] for name in needed})
            if self.cache:
                blobs = map(np.ndarray.tobytes, np.hstack([part[rows] for part in parts.values()], dtype="<f8"))
                with suppress(StorageError):  # A project may be read-only.
                    BlobCache(self.cache).write(zip(map(text_key, step), blobs, strict=True))
        return parts

    def try_out(self) -> None:
        """Members that do not fit together fail here, and not in the middle of an export. A cache remembers it."""
        self.parts(["text"])

    def cached_parts(self, texts: list[str]) -> tuple[Parts, np.ndarray]:
        """And which texts were found. The others' rows are zero."""
        edges = np.cumsum([0, *(len(mix.centre) for mix in self.mixes.values())])
        table, found = np.zeros((len(texts), edges[-1])), np.zeros(len(texts), dtype=bool)
        for row, blob in enumerate(BlobCache(self.cache).read(list(map(text_key, texts))) if self.cache else ()):
            if blob:
                table[row], found[row] = np.frombuffer(blob, dtype="<f8"), True
        return dict(zip(self.mixes, np.split(table, edges[1:-1], axis=1), strict=False)), found

    def widest_margin(self, mix: Mix, disagreement: float | None) -> float:
        """For one question. A text differs if any of its answers does, so the questions share what is allowed.

        The usual gate, without a `disagreement`, allows more of it to keep the members' work within bounds.
        """
        gate, questions = mix.gate, max(1, len(self.mixes))
        if disagreement:
            return gate.widest_margin(disagreement / questions)
        used = set(mix.weights).union(*(other.weights for other in self.mixes.values()))
        affordable = gate.margin_of_share(_USUAL_WORK / sum(COSTS[name] for name in used - {FAST}) / questions)
        narrowest, widest = (gate.widest_margin(share / questions) for share in (MOST_DISAGREEMENT, DISAGREEMENT))
        return float(np.clip(affordable, narrowest, widest))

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
    def without_members(cls, description: dict[str, Any], cache: Path | None) -> Self:
        mixes = {name: Mix.restore(mix) for name, mix in description["mixes"].items()}
        return cls(description["questions"], {}, mixes, description["verdicts"], cache=cache)

    @classmethod
    def restore(
        cls, description: dict[str, Any], arrays: Arrays, encoders: EncoderFolder, cache: Path | None = None
    ) -> Self:
        members = _SavedMembers(description["members"], arrays, encoders)
        slow = replace(cls.without_members(description, cache), members=members)
        slow.try_out()
        return slow


@dataclass(frozen=True, eq=False)
class _SavedMembers(Mapping[str, Member]):
    """Each is loaded when it is first used. That takes longer than a whole export whose parts are in the cache."""

    descriptions: dict[str, Any]
    arrays: Arrays
    encoders: EncoderFolder
    loaded: dict[str, Member] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Member:
        if name not in self.loaded:
            stored = self.descriptions[name]
            self.loaded[name] = _restore_member(name, stored, unnested(name, self.arrays), self.encoders)
        return self.loaded[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.descriptions)

    def __len__(self) -> int:
        return len(self.descriptions)


def _restore_member(name: str, stored: dict[str, Any], arrays: Arrays, encoders: EncoderFolder) -> Member:
    if name == READER:
        encoders.files(stored["encoder"])  # A download is reported. Reading is not: it is a part of predicting.
        return ReaderModel.restore(replace(encoders, reporter=Reporter()).embeddings(Reader, stored["encoder"]), arrays)
    if name != TUNED:
        raise ValueError(f"it has an unknown part, {name!r}")
    return SharedEncoder.restore(encoders.files(stored["encoder"]), stored, arrays)


@dataclass(frozen=True)
class BlendPredictor(Predictor):
    fast: FastPredictor
    slow: SlowModel
    widest_margins: dict[str, float] = field(default_factory=dict)  # By question. Clearer texts are not blended.

    @property
    def questions(self) -> list[Question]:
        return self.fast.questions

    def outputs(self, texts: list[str]) -> list[np.ndarray]:
        features, mixes = self.fast.space.transform(texts), self.slow.mixes
        scores = [head.scores(features) for head in self.fast.heads]
        outputs = [head.calibration.outputs(head.question, scores[at]) for at, head in enumerate(self.fast.heads)]
        doubtful = self._doubt(outputs) >= 1
        asked = np.flatnonzero(doubtful.any(axis=0))
        parts = self.slow.parts([texts[row] for row in asked])
        for at, (question, rows) in enumerate(zip(self.questions, doubtful, strict=True)):
            if rows.any():
                part = parts[question.name][rows[asked]]
                outputs[at][rows] = mixes[question.name].outputs(question, scores[at][rows], part)
        return outputs

    def doubt(self, texts: list[str]) -> np.ndarray:
        """From 1 on, the slow model is asked about a text."""
        return self._doubt(self.fast.outputs(texts)).max(axis=0)

    def _doubt(self, outputs: list[np.ndarray]) -> np.ndarray:
        """A row per question."""
        doubt = np.zeros((len(outputs), len(outputs[0])))
        for at, question in enumerate(self.questions):
            if question.name in self.slow.mixes:
                widest = self.widest_margins.get(question.name, np.inf)
                doubt[at] = widest / margins(question, outputs[at]).clip(1e-9)
        return doubt

    def gated(self, disagreement: float | None = None) -> Self | None:
        widest = {name: self.slow.widest_margin(mix, disagreement) for name, mix in self.slow.mixes.items()}
        return replace(self, widest_margins=widest) if widest else None

    @property
    def uses_guesses(self) -> bool:
        return self.fast.uses_guesses

    def without_guesses(self) -> Self:
        return replace(self, fast=self.fast.without_guesses())

    def state(self) -> State:
        if self.widest_margins:
            raise InputError("A cascade is not saved. Save the model that it came from.")
        (fast, fast_arrays), (slow, slow_arrays) = self.fast.state(), self.slow.state()
        return fast | {"model": "auto", "slow": slow}, fast_arrays | slow_arrays

    @property
    def encoders(self) -> list[EncoderFiles]:
        used = [*self.fast.encoders, *(member.files for member in self.slow.members.values())]
        return list({files.revision: files for files in used}.values())

    @property
    def runtime(self) -> str | None:
        return self.fast.runtime

    def prepare(self, texts: list[str]) -> None:
        self.fast.prepare(texts)

    def storing_nothing(self) -> Self:
        members = self.slow.members
        if isinstance(reader := members.get(READER), ReaderModel):
            members = ChainMap({READER: reader.storing_nothing()}, members)  # type: ignore[arg-type]
        return replace(self, fast=self.fast.storing_nothing(), slow=replace(self.slow, members=members))
