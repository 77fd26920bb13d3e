"""The slow models that a project keeps: numbered folders, and a file that names the one that is served."""

import json
import os
import shutil
from collections.abc import Container, Iterator, Mapping, Sequence, Sized
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from tutelage.errors import StorageError
from tutelage.files import new_file, sweep_drafts
from tutelage.models.efforts import FEWEST_ANSWERS
from tutelage.models.model import Model
from tutelage.models.saving import DESCRIPTION
from tutelage.models.slow.verdicts import Verdict
from tutelage.questions import LabelQuestion, Question
from tutelage.store import Store
from tutelage.store.catalogue import StoredQuestion

GROWTH = 1.3  # Of a question's answers, before the slow model is worth training again.
GROWTH_TO_WAIT_FOR = 2  # The same, before an export trains although a model is served.
WORKING_AHEAD = "Reading doubtful texts"  # The task of a served model that fills its cache.
_HISTORY = "history.json"
_MOST_REVISED = 0.03  # Of the answers that a model has learnt. Beyond that it would outvote the corrections.
_FEWEST_TO_COMPARE = 10
_CLEARLY = 2  # Standard errors.
_NEWEST_KEPT = 3  # Beside the served one.


@dataclass(frozen=True)
class StoredModel:
    number: int
    time: str
    effort: str
    key: str | None  # Stands for all that decided it. None if it lacks its reader.
    question_ids: dict[str, int]  # By the names that the questions had when it was trained.
    answers: dict[str, int]  # How many it has learnt. These and the verdicts are by the questions' present names.
    verdicts: dict[str, Verdict]
    fits: bool  # Whether it can serve the project as that is now.


def identity(stored: StoredQuestion, definition: dict[str, Any] | None = None) -> dict[str, Any]:
    """A question's definition, or an earlier one, with ids in place of names. Renaming leaves it as it is."""
    definition = definition or stored.question.to_json()
    if isinstance(stored.question, LabelQuestion):
        ids = {old: stored.label_ids.get(new) for old, new in stored.question.former} | stored.label_ids
        definition = definition | {"labels": [ids.get(label) for label in definition.get("labels", ())]}
    return definition | {"id": stored.id}


class StoredModels:
    def __init__(self, store: Store) -> None:
        self._store, self._folder = store, store.folder / "models"

    def all(self) -> list[StoredModel]:
        """Oldest first. A folder that cannot be read is passed over."""
        models = []
        for number in self._numbers():
            with suppress(OSError, ValueError, LookupError, TypeError):
                models.append(self._read(number))
        return models

    def served(self, models: Sequence[StoredModel]) -> StoredModel | None:
        """None also where the project has changed under the model."""
        number = self._served_number()
        return next((model for model in models if model.number == number and model.fits), None)

    def due(self, tally: Mapping[str, Sized] | None = None, growth: float = GROWTH) -> bool:
        """Whether some question has enough more answers than any model that still fits has learnt.

        `tally` is the log's, if the caller has it at hand.
        """
        if self._store.catalogue.setting("encoder") == "none":
            return False
        served = self.served(models := self.all())
        # Those that lost to the served one count too, or each look would train another.
        learnt = [model.answers for model in models if model.fits] if served else []
        for name, given in (self._store.log.current().tally() if tally is None else tally).items():
            most = max((answers.get(name, 0) for answers in learnt), default=0)
            if len(given) >= (growth * most if most >= FEWEST_ANSWERS else FEWEST_ANSWERS):
                return True
        return False

    @property
    def wanted(self) -> bool:
        """Whether a slow model may be trained unasked. `label --no-slow` says no, until `label` runs without it."""
        return not self._store.catalogue.setting("no_slow")

    def want(self, wanted: bool) -> None:
        if wanted != self.wanted:
            self._store.catalogue.set("no_slow", not wanted)

    def export_would_train(self, tally: Mapping[str, Sized] | None = None) -> bool:
        return self.wanted and self.due(tally, GROWTH_TO_WAIT_FOR)

    def as_exported(
        self, question: Question, texts: list[str], fast_scores: np.ndarray, fast_outputs: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray] | None:
        """`fair_outputs` of the served model. None if there is none, or it was stored without its history."""
        from tutelage.models.slow.blend import SlowModel
        from tutelage.models.slow.fair_outputs import fair_outputs

        with self.locked():
            if not (served := self.served(models := self.all())) or not (history := self.history(served.number)):
                return None
            if any(other.fits and (other.number > served.number or other.effort != served.effort) for other in models):
                # It has won a comparison on its held-out answers, so they cannot judge it.
                history["folds"] = {name: folds | {"texts": {}} for name, folds in history["folds"].items()}
            description = json.loads((self.path(served.number) / DESCRIPTION).read_bytes())["slow"]
            slow = replace(SlowModel.without_members(description, self.cache_of(served.number)), history=history)
        for name, present in self.present_names(served).items():
            if present == question.name and name in slow.questions:
                return fair_outputs(slow, name, question, texts, fast_scores, fast_outputs)
        return fast_outputs, np.ones(len(texts), dtype=bool)

    def history(self, number: int) -> dict[str, Any]:
        with suppress(OSError, ValueError):
            return dict(json.loads((self.path(number) / _HISTORY).read_bytes()))
        return {}

    def present_names(self, model: StoredModel) -> dict[str, str]:
        """Of its questions, by the names that they had when it was trained."""
        present = {stored.id: stored.question.name for stored in self._store.catalogue.stored()}
        return {name: present.get(id_, name) for name, id_ in model.question_ids.items()}

    def cache_of(self, number: int) -> Path:
        from tutelage.models.saving.folder import version_of

        return self._store.cache_folder / f"parts-{version_of(self.path(number))}.db"

    def touch(self) -> None:
        """Say that `as_exported` now knows more."""
        with suppress(OSError):
            os.utime(self._folder)

    def changed_at(self) -> int:
        return self._folder.stat().st_mtime_ns if self._folder.is_dir() else 0

    def path(self, number: int) -> Path:
        return self._folder / str(number)

    def summaries(self) -> list[dict[str, Any]]:
        """What users are told about the models."""
        served = self.served(models := self.all())
        return [
            {
                "number": model.number,
                "time": model.time,
                "effort": model.effort,
                "served": model is served,
                "questions": {
                    name: {key: value for key, value in verdict.items() if key != "errors"}
                    for name, verdict in model.verdicts.items()
                },
            }
            for model in models
        ]

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Meanwhile no other process adds or deletes a model. Whoever reads a model's folder holds this."""
        with ExitStack() as stack:
            if self._folder.is_dir():
                with suppress(OSError):  # Nothing can be deleted from a read-only project either.
                    stack.enter_context(filelock.FileLock(self._folder / "lock"))
            yield

    def add(
        self, model: Model, record: dict[str, Any], history: dict[str, Any], damaged: Container[int]
    ) -> StoredModel:
        """Keep a model, offer it for serving, and delete the oldest. `record` is what `_read` finds again."""
        from tutelage.models.saving import folder

        try:
            self._folder.mkdir(exist_ok=True)
            with self.locked():
                sweep_drafts(self._folder)
                number, time = max(self._numbers(), default=0) + 1, datetime.now(UTC).isoformat(timespec="seconds")
                notes = {"text_column": model.text_column, "record": record | {"time": time}}
                folder.write(model.predictor, self.path(number), notes, with_encoders=False)
                with new_file(self.path(number) / _HISTORY) as stream:
                    stream.write(json.dumps(history).encode())
                self.offer(added := self._read(number), damaged)
                for old in self.all()[:-_NEWEST_KEPT]:
                    if old.number != self._served_number():  # Even if it does not fit: an undo may bring it back.
                        with suppress(OSError):
                            self.cache_of(old.number).unlink()
                        shutil.rmtree(self.path(old.number), ignore_errors=True)
        except OSError as error:
            raise StorageError(f"Cannot write in {self._folder}: {error.strerror}.") from error
        return added

    def offer(self, model: StoredModel, damaged: Container[int]) -> None:
        """Serve it, unless the served one is better and is not among the `damaged`. Hold the lock for this."""
        served = self.served([other for other in self.all() if other.number not in damaged])
        if model.fits and (not served or _better(model, served)):
            with new_file(self._folder / "served") as stream:
                stream.write(b"%d\n" % model.number)

    def _read(self, number: int) -> StoredModel:
        description = json.loads((self.path(number) / DESCRIPTION).read_bytes())
        record, questions = description["record"], self._store.catalogue.stored()
        by_name = {stored.question.name: stored for stored in questions}
        # Older models have no identities, and are matched by their questions' names.
        identities = record.get("identities") or {
            head["name"]: identity(by_name[head["name"]], head["question"]) if head["name"] in by_name else {"id": 0}
            for head in description["heads"]
        }
        ids = {name: known["id"] for name, known in identities.items()}
        present = {stored.id: name for name, stored in by_name.items()}
        answers, verdicts = (
            {present.get(ids.get(name, 0), name): value for name, value in by_question.items()}
            for by_question in (record["answers"], description["slow"]["verdicts"])
        )
        asked, revised = list(map(identity, questions)), self._store.log.revised_since(record["entry"])
        fits = (
            record["general"]  # It was trained on all questions that the project had.
            and record["encoder"] == self._store.catalogue.setting("encoder")
            and record.get("guessers", []) == self._store.guesses.outline()  # The blend's weights depend on those.
            # In format 1, the blend was fitted to a fast model without landmarks, which was far weaker on many labels.
            and (description["version"] > 1 or not any(stored.question.is_choice_among_many for stored in questions))
            and all(known in asked for known in identities.values())
            and all(revised.get(name, 0) <= _MOST_REVISED * verdict["answers"] for name, verdict in verdicts.items())
        )
        return StoredModel(number, record["time"], record["effort"], record["key"], ids, answers, verdicts, fits)

    def _served_number(self) -> int | None:
        with suppress(OSError, ValueError):
            return int((self._folder / "served").read_bytes())
        return None

    def _numbers(self) -> list[int]:
        names = [path.name for path in self._folder.iterdir()] if self._folder.is_dir() else []
        return sorted(int(name) for name in names if name.isascii() and name.isdigit())


def _better(new: StoredModel, served: StoredModel) -> bool:
    """On the answers that both held out. With other questions, or too few such answers, the later model is.

    It also is if it had the same effort and is not clearly worse: so few answers would mostly choose by luck.
    """
    gains, variance = [], 0.0
    for name, verdict in new.verdicts.items() if new.verdicts.keys() == served.verdicts.keys() else ():
        ours, theirs = verdict["errors"], served.verdicts[name]["errors"]
        if len(common := sorted(ours.keys() & theirs.keys())) >= _FEWEST_TO_COMPARE:
            before, after = (np.array([errors[key] for key in common]) for errors in (theirs, ours))
            by_answer = (before - after) / (before.sum() + after.sum() + 1e-12)
            gains.append(by_answer.sum())
            variance += len(common) * by_answer.var()
    leeway = _CLEARLY * variance**0.5 if new.effort == served.effort else 0
    return bool(sum(gains) > -leeway if any(gains) else new.number > served.number)
