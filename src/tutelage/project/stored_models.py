"""The models that a project keeps: numbered folders, and a file that names the one that is served."""

import json
from collections.abc import Mapping, Sequence, Sized
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import filelock

from tutelage.errors import StorageError
from tutelage.files import new_file, sweep_drafts
from tutelage.models.model import DESCRIPTION, Model
from tutelage.models.slow.efforts import FEWEST_ANSWERS
from tutelage.store import Store

Record = dict[str, Any]
"""`key` stands for all that decided a model, `entry` is the last of the log that it saw, and `answers` their counts.
A `general` one has all the project's questions and its encoder; no other is served."""

_GROWTH = 1.3  # Of a question's answers, before the slow model is worth training again.
_MOST_REVISED = 0.03  # Of the answers that a model has learnt. Beyond that it would outvote the corrections.
_FEWEST_TO_COMPARE = 10


class StoredModels:
    def __init__(self, store: Store) -> None:
        self._store, self._folder = store, store.folder / "models"

    def records(self) -> list[Record]:
        """Oldest first. A folder that cannot be read is passed over."""
        records = []
        for number in self._numbers():
            with suppress(OSError, ValueError, LookupError, TypeError):
                stored = json.loads((self.path(number) / DESCRIPTION).read_bytes())
                questions = {head["name"]: head["question"] for head in stored["heads"]}
                own = {"number": number, "questions": questions, "verdicts": stored["slow"]["verdicts"]}
                records.append(stored["record"] | own)
        return records

    def served(self, records: Sequence[Record]) -> Record | None:
        """None also where the project has changed under the model."""
        with suppress(OSError, ValueError):
            number = int((self._folder / "served").read_bytes())
            return next((own for own in records if own["number"] == number and self._fits(own)), None)
        return None

    def due(self, tally: Mapping[str, Sized] | None = None) -> bool:
        """Whether some question has enough more answers than any model that still fits has learnt.

        `tally` is the log's, if the caller has it at hand.
        """
        if self._store.catalogue.setting("encoder") == "none":
            return False
        served = self.served(records := self.records())
        # Those that lost to the served one count too, or each look would train another.
        learnt = [own["answers"] for own in records if self._fits(own)] if served else []
        for name, given in (self._store.log.tally() if tally is None else tally).items():
            most = max((own.get(name, 0) for own in learnt), default=0)
            if len(given) >= (_GROWTH * most if most >= FEWEST_ANSWERS else FEWEST_ANSWERS):
                return True
        return False

    def changed_at(self) -> int:
        return self._folder.stat().st_mtime_ns if self._folder.is_dir() else 0

    def path(self, number: int) -> Path:
        return self._folder / str(number)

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

    def add(self, model: Model, record: Record, *, unopposed: bool = False) -> None:
        """Keep a model, and serve it unless the served one is better. `unopposed` says that that one is damaged."""
        from tutelage.models.saving import saved

        try:
            self._folder.mkdir(exist_ok=True)
            with filelock.FileLock(self._folder / "lock"):
                sweep_drafts(self._folder)
                number, time = max(self._numbers(), default=0) + 1, datetime.now(UTC).isoformat(timespec="seconds")
                saved.save(model, self.path(number), record | {"time": time})
                self.offer(self.records()[-1], unopposed=unopposed)
        except OSError as error:
            raise StorageError(f"Cannot write in {self._folder}: {error.strerror}.") from error

    def offer(self, record: Record, *, unopposed: bool = False) -> None:
        served = None if unopposed else self.served(self.records())
        if self._fits(record) and (not served or (served["number"] != record["number"] and _better(record, served))):
            with new_file(self._folder / "served") as stream:
                stream.write(b"%d\n" % record["number"])

    def _fits(self, record: Record) -> bool:
        """A model's columns mean nothing once a question's labels have changed."""
        asked = {question.name: question.to_json() for question in self._store.catalogue.questions()}
        revised = self._store.log.revised_since(record["entry"])
        return (
            record["general"]
            and record["encoder"] == self._store.catalogue.setting("encoder")
            and all(asked.get(name) == own for name, own in record["questions"].items())
            and all(revised.get(name, 0) <= _MOST_REVISED * own["answers"] for name, own in record["verdicts"].items())
        )

    def _numbers(self) -> list[int]:
        names = [path.name for path in self._folder.iterdir()] if self._folder.is_dir() else []
        return sorted(int(name) for name in names if name.isascii() and name.isdigit())


def _better(new: Record, served: Record) -> bool:
    """On the answers that both held out. With other questions, or too few such answers, the later model is."""
    gains = []
    for name, verdict in new["verdicts"].items() if new["verdicts"].keys() == served["verdicts"].keys() else ():
        ours, theirs = verdict["errors"], served["verdicts"][name]["errors"]
        if len(common := ours.keys() & theirs.keys()) >= _FEWEST_TO_COMPARE:
            before, after = (sum(errors[key] for key in sorted(common)) for errors in (theirs, ours))
            gains.append((before - after) / (before + after + 1e-12))
    return bool(sum(gains) > 0 if any(gains) else new["number"] > served["number"])
