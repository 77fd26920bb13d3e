"""What a worker process and its parent say to each other. Each message travels as one line of JSON."""

import json
from dataclasses import asdict, dataclass, field
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from tutelage.learner.proposal import Proposal


@dataclass(frozen=True)
class Message:
    def to_line(self) -> bytes:
        return json.dumps([type(self).__name__, asdict(self)]).encode() + b"\n"


def from_line(line: bytes) -> Message:
    kind, fields = json.loads(line)
    return _adapter(kind).validate_python(fields)


@cache
def _adapter(kind: str) -> TypeAdapter[Message]:
    return TypeAdapter(next(known for known in Message.__subclasses__() if known.__name__ == kind))


# To a worker. The first message names its job.


@dataclass(frozen=True)
class Learn(Message):
    project: str
    strategy: str


@dataclass(frozen=True)
class ProposalRequest(Message):
    """All that the server wants of the learner, so that any request may replace those before."""

    questions: str = ""  # The fingerprint of those that proposals must fit.
    imports: int = 0  # Goes up when the texts change.
    entry: int = 0  # The last of the log that the server has seen.
    count: int = 0  # Of proposals.
    hunt: tuple[str, int] | None = None  # A question and the column of a label.
    hunt_changes: int = 0  # Goes up when a hunt or a goal begins or ends.
    training: bool = field(default=False, compare=False)  # The slow model is. That calls for no new proposals.


@dataclass(frozen=True)
class Call(Message):
    number: int
    subject: str
    arguments: list[Any]


@dataclass(frozen=True)
class OpenEncoder(Message):
    name: str
    sample: list[str]
    cache: str


@dataclass(frozen=True)
class Encode(Message):
    texts: list[str]
    sketch: bool = False
    most_lanes: int | None = None


@dataclass(frozen=True)
class Train(Message):
    project: str


@dataclass(frozen=True)
class Write(Message):
    project: str
    method: str  # Of `Project`: export or report.
    path: str
    options: dict[str, Any]


# From any worker.


@dataclass(frozen=True)
class Note(Message):
    text: str
    warning: bool = False


@dataclass(frozen=True)
class Progress(Message):
    task: str
    done: int
    total: int


@dataclass(frozen=True)
class Done(Message):
    result: Any = None
    call: int | None = None  # The number of the `Call` that this answers.


@dataclass(frozen=True)
class Failed(Message):
    cause: str
    call: int | None = None  # Without one, the worker has ended.
    refused: bool = False  # The request was at fault.


@dataclass(frozen=True)
class Alive(Message):
    pass


# From the learner.


@dataclass(frozen=True)
class Proposals(Message):
    """What came of the answers up to the request's entry."""

    request: ProposalRequest
    proposals: list[Proposal]
    answers: int
    failure: str | None
    most_audits: int | None = None  # In all, while a goal has better questions.


@dataclass(frozen=True)
class EncoderStatus(Message):
    status: dict[str, Any]
    in_full_use: bool


@dataclass(frozen=True)
class Assessed(Message):
    stamp: str | None
    summary: dict[str, Any]
