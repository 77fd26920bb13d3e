"""The models that a project keeps: numbered folders, and a file that names the one that is served."""

import json
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import filelock

from tutelage.errors import StorageError
from tutelage.files import new_file
from tutelage.models import saved
from tutelage.models.model import Model
from tutelage.models.slow.efforts import FEWEST_ANSWERS
from tutelage.questions import Question

Record = dict[str, Any]

_GROWTH = 1.3  # Of a question's answers, before the slow model is worth training again.
_FEWEST_TO_COMPARE = 10


class Shelf:
    def __init__(self, project: Path) -> None:
        self.folder = project / "models"

    def records(self) -> list[Record]:
        """Oldest first. A folder that cannot be read is passed over."""
        records = []
        for number in self._numbers():
            with suppress(OSError, ValueError, LookupError, TypeError):
                stored = json.loads((self.path(number) / saved.DESCRIPTION).read_bytes())
                questions = {head["name"]: head["question"] for head in stored["heads"]}
                own = {"number": number, "questions": questions, "verdicts": stored["slow"]["verdicts"]}
                records.append(stored["record"] | own)
        return records

    def served(self, records: Sequence[Record]) -> Record | None:
        with suppress(OSError, ValueError):
            number = int((self.folder / "served").read_bytes())
            return next((record for record in records if record["number"] == number), None)
        return None

    def path(self, number: int) -> Path:
        return self.folder / str(number)

    def summaries(self) -> list[dict[str, Any]]:
        """What users are told about the models."""
        served = self.served(records := self.records())
        return [
            {
                **{key: record[key] for key in ("number", "time", "effort")},
                "served": record is served,
                "questions": {
                    name: {key: value for key, value in verdict.items() if key != "errors"}
                    for name, verdict in record["verdicts"].items()
                },
            }
            for record in records
        ]

    def add(self, model: Model, record: Record, questions: Sequence[Question]) -> None:
        """Keep a model, and serve it unless the served one, which must still suit `questions`, is better."""
        try:
            self.folder.mkdir(exist_ok=True)
            with filelock.FileLock(self.folder / "lock"):
                number, time = max(self._numbers(), default=0) + 1, datetime.now(UTC).isoformat(timespec="seconds")
                saved.save(model, self.path(number), record | {"time": time})
                served = self.served(records := self.records())
                if not served or not suits(served, questions, record["encoder"]) or _better(records[-1], served):
                    with new_file(self.folder / "served") as stream:
                        stream.write(b"%d\n" % number)
        except OSError as error:
            raise StorageError(
                f"Cannot write in {self.folder}: {error.strerror}. Put that right and train again."
            ) from error

    def _numbers(self) -> list[int]:
        names = [path.name for path in self.folder.iterdir()] if self.folder.is_dir() else []
        return sorted(int(name) for name in names if name.isascii() and name.isdigit())


def suits(record: Record, questions: Sequence[Question], encoder: str) -> bool:
    """A model's columns mean nothing once a question's labels have changed."""
    asked = {question.name: question.to_json() for question in questions}
    return record["encoder"] == encoder and all(asked.get(name) == own for name, own in record["questions"].items())


def due(records: Sequence[Record], questions: Sequence[Question], encoder: str, answers: dict[str, int]) -> bool:
    """Whether some question has enough more `answers` than any slow model has learnt."""
    verdicts = [record["verdicts"] for record in records if suits(record, questions, encoder)]
    learnt = {name: max((own[name]["answers"] for own in verdicts if name in own), default=0) for name in answers}
    return encoder != "none" and any(
        count >= max(FEWEST_ANSWERS, _GROWTH * learnt[name]) for name, count in answers.items()
    )


def _better(new: Record, served: Record) -> bool:
    """On the answers that both held out. A model that answers more questions is better, and one with fewer is not."""
    if new["verdicts"].keys() != served["verdicts"].keys():
        return len(new["verdicts"]) >= len(served["verdicts"])
    gains = []
    for name, verdict in new["verdicts"].items():
        ours, theirs = verdict["errors"], served["verdicts"][name]["errors"]
        if len(common := ours.keys() & theirs.keys()) >= _FEWEST_TO_COMPARE:
            before, after = (sum(errors[key] for key in sorted(common)) for errors in (theirs, ours))
            gains.append((before - after) / (before + after + 1e-12))
    return sum(gains) >= 0
