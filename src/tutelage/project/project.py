"""A folder of texts, questions and answers."""

import copy
import getpass
import hashlib
import os
import secrets
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import asdict
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from tutelage import audit_sample
from tutelage.data.examples import settle_questions
from tutelage.data.formats.frames import is_frame, is_rows
from tutelage.data.text_table import TextOption, read_text_table
from tutelage.errors import InputError, UnknownTextError, quote
from tutelage.features.encoders.hub import check_name
from tutelage.files import check_destination, new_folder
from tutelage.models.model import Model
from tutelage.prediction.output import Output
from tutelage.progress import Reporter
from tutelage.project import answering, importing
from tutelage.project import status as reporting
from tutelage.project.backup import back_up
from tutelage.project.editing import Editor
from tutelage.project.exporting import Export, how_to_predict
from tutelage.project.searching import Query, search
from tutelage.project.status import SUFFIX
from tutelage.project.stored_models import StoredModels
from tutelage.project.studying import Study
from tutelage.project.team import Team
from tutelage.questions import Answer, Question, declare, find
from tutelage.store import Store
from tutelage.store.database import FILE_NAME
from tutelage.store.log import Change, State
from tutelage.store.texts import StoredTexts
from tutelage.texts import check_prose

if TYPE_CHECKING:
    from tutelage.project.training import Training

AnyPath = str | os.PathLike[str]


class Project:
    """`Project(folder)` opens a project and `Project.create` makes one. A change is on disk when its method returns.

    Texts are named by the ids that `texts` gives. `annotator` is who the log says answered; by default the login name.
    """

    def __init__(self, path: AnyPath, *, annotator: str | None = None, _reporter: Reporter | None = None) -> None:
        self.path = Path(path)
        self.annotator = annotator or _login_name()
        self.store = Store(self.path)
        self.store.staging.tidy()
        self.stored_models = StoredModels(self.store)
        self.reporter = _reporter or Reporter()
        self._study = Study(self.store, self.reporter)

    @property
    def edit(self) -> Editor:
        self.store.staging.tidy()
        return Editor(self.store)

    @property
    def team(self) -> Team:
        return Team(self.store, self.annotator)

    @classmethod
    def create(
        cls,
        path: AnyPath,
        files: Any,
        *,
        text: TextOption = None,
        id: str | None = None,
        labels: Iterable[str] | None = None,
        questions: Iterable[str | Question] = (),
        targets: Iterable[str] = (),
        encoder: str = "auto",
        _reporter: Reporter | None = None,
        _check: Callable[[list[Question]], None] | None = None,
        _guess: bool = False,
    ) -> Self:
        """Make a project from files or frames, with the options of `tutelage init`. An error leaves nothing behind."""
        folder, reporter = Path(path), _reporter or Reporter()
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir()) or folder.resolve() == Path.cwd()):
            raise InputError(f"{folder} already exists. Choose a new folder, or use `tutelage add` on a project.")
        declared, encoder = declare(labels, questions), check_name(str(encoder))
        targets = _names(targets)
        taken = [*targets, *(question.name for question in declared), id or ""]
        sheets = [read_text_table(file, text, reporter, taken=taken, guess=_guess) for file in _paths(files)]
        check_destination(folder)
        settled = settle_questions(sheets, declared, targets, reporter, unfinished=True)
        if settled and (doubts := [sheet.doubt for sheet in sheets if sheet.doubt]):  # The page will not ask.
            raise InputError(doubts[0])
        if _check:
            _check(settled)
        with new_folder(folder) as draft, closing(Store(draft, create=True)) as store, store.transaction(write=True):
            for key, value in {"uid": secrets.token_hex(8), "id_column": id, "encoder": encoder}.items():
                store.catalogue.set(key, value)
            for question in settled:
                store.catalogue.save(question)
            importing.add_sheets(store, sheets, reporter)
        return cls(folder, _reporter=reporter)

    def add(self, files: Any, *, text: TextOption = None) -> None:
        """Import more files: all of them, or none. Others can go on answering meanwhile."""
        usual, taken = self.store.corpus.sources()[0].text_column, list(self.questions)
        sheets = [read_text_table(file, text, self.reporter, usual=usual, taken=taken) for file in _paths(files)]
        importing.add_in_turns(self.store, sheets, self.reporter)

    def add_question(self, spec: str | Question) -> None:
        """Add a question such as `urgency=rating:0..5`, or repeat one with more labels to add those."""
        self.store.staging.tidy()
        with self.store.transaction(write=True):
            importing.declare_question(self.store, declare(None, [spec])[0], self.reporter)

    @property
    def questions(self) -> dict[str, dict[str, Any]]:
        """By name: the `kind`, and the `labels` or the `low` and `high` of the scale."""
        return {question.name: question.to_json() for question in self.store.catalogue.questions()}

    def texts(self) -> dict[int, str]:
        """The distinct texts, by id."""
        return self.store.corpus.texts()

    def answers(self) -> dict[int, dict[str, Answer]]:
        """The answers that stand, by text id and question."""
        answers: dict[int, dict[str, Answer]] = {}
        for entry in self.store.log.standing():
            if entry.value is not None:
                answers.setdefault(entry.text_id, {})[entry.question] = entry.value
        return answers

    def history(self) -> list[dict[str, Any]]:
        """The whole log, oldest first."""
        return [{**asdict(entry), "state": entry.state.value} for entry in self.store.log.since(0)]

    def answer(
        self,
        text_id: int,
        answers: Mapping[str, Any],
        *,
        not_applicable: Iterable[str] = (),
        reason: str = "manual",
        request_id: str | None = None,
    ) -> None:
        """Store answers by question name, replacing earlier ones. Sent again with its `request_id`, it is ignored."""
        self.answer_many([text_id], answers, not_applicable=not_applicable, reason=reason, request_id=request_id)

    def answer_many(
        self,
        text_ids: Iterable[int],
        answers: Mapping[str, Any],
        *,
        not_applicable: Iterable[str] = (),
        reason: str = "list",
        request_id: str | None = None,
    ) -> None:
        """The same answers for several texts, as one action that one undo takes back."""
        if not isinstance(answers, Mapping):
            raise InputError(f'Expected answers by question, such as {{"label": "a"}}, not {quote(answers)}.')
        with self.store.transaction(write=True):
            ids, questions = list(dict.fromkeys(map(self.known_id, text_ids))), self.store.catalogue.questions()
            values: dict[str, Answer | None] = {
                name: find(questions, name).validate(own) for name, own in answers.items()
            }
            for name in _names(not_applicable):
                if name in answers:
                    raise InputError(f"{quote(name)} cannot be both answered and not applicable. Choose one.")
                values[find(questions, name).name] = None
            if not values or not ids:
                raise InputError("There is no answer to store. Give at least one, or skip the text.")
            changes = [
                Change(text_id, name, State.NOT_APPLICABLE if own is None else State.ANSWERED, own, str(reason))
                for text_id in ids
                for name, own in values.items()
            ]
            key = _request_key(request_id, self.annotator, "answer", *ids, list(values.items()))
            answering.record(self.store, self.annotator, changes, key)

    def skip(self, text_id: int, *, reason: str = "manual", request_id: str | None = None) -> None:
        """Stop asking the questions that are open for a text."""
        with self.store.transaction(write=True):
            text_id = self.known_id(text_id)
            closed = {entry.question for entry in self.store.log.standing(text_id)}
            changes = [
                Change(text_id, name, State.SKIPPED, None, str(reason)) for name in self.questions if name not in closed
            ]
            self.store.log.append(
                "skip", self.annotator, changes, _request_key(request_id, self.annotator, "skip", text_id)
            )

    def undo(
        self, text_id: int | None = None, *, request_id: str | None = None, of_request: str | None = None
    ) -> int | None:
        """Take back the annotator's last answer or skip, on any text or this one. Returns the text's id, or None."""
        text_id, of = None if text_id is None else self.known_id(text_id), of_request and _digest(of_request)
        key = _request_key(request_id, self.annotator, "undo", text_id)
        with self.store.transaction(write=True):
            answering.reconsider(self.store, undone := self.store.log.undo(self.annotator, text_id, key, of))
        return next(iter(undone), None)

    def mark(self, text_id: int, *, flagged: bool | None = None, note: str | None = None) -> None:
        """Set the annotator's flag or note on a text. None leaves one as it is, and "" removes the note."""
        flagged, note = None if flagged is None else bool(flagged), None if note is None else check_prose(note)
        self.store.notes.set(self.known_id(text_id), self.annotator, flagged, note)

    def notes(self) -> list[dict[str, Any]]:
        return self.store.notes.of()

    def search(
        self,
        words: str | None = None,
        *,
        meaning: str | None = None,
        like: int | None = None,
        where: Mapping[str, Any] | None = None,
        state: str | None = None,
        label: str | None = None,
        question: str | None = None,
    ) -> list[int]:
        """The ids of the texts that meet all conditions; with `meaning` or `like`, the most alike first."""
        like = None if like is None else self.known_id(like)
        query = Query(words, meaning, like, where or {}, state, label, question)
        return list(search(self.store, StoredTexts(self.store), query, self._study.likeness).tolist())

    def audit_texts(self, count: int) -> list[int]:
        """The ids of the next texts of the audit sample. Answer them in this order, with `reason="audit"`."""
        with self.store.transaction():
            order, asked = (
                self.store.corpus.in_audit_order(audit_sample.MOST_AUDITED),
                len(self.store.catalogue.questions()),
            )
            closed = Counter(own.text_id for own in self.store.log.standing_of(order))
        return [text_id for text_id in order if not 0 < asked == closed[text_id]][: max(0, count)]

    def status(self) -> dict[str, Any]:
        """What `tutelage status --json` prints. With audit answers, a call after a change takes seconds."""
        return reporting.with_summary(reporting.counts(self.store), self._study.summary(unasked=True))

    def shares(self, question: str | None = None, *, by: str | None = None) -> list[dict[str, Any]]:
        """How common each label is in the corpus, or a rating's mean: for all rows, or for each value of a column."""
        return self._study.insight().shares(question, by)

    def threshold(self, precision: float, question: str | None = None) -> dict[str, Any]:
        """The confidence from which predictions reach that precision, and how much it covers."""
        return self._study.insight().threshold(precision, question)

    def review(self, question: str | None = None) -> list[dict[str, Any]]:
        """The answers most likely to be wrong. Answering with `reason="review"` takes one off the list."""
        return self._study.insight().review(question)

    def report(self, path: AnyPath | None = None, *, by: Iterable[str] = (), precision: float = 0.95) -> dict[str, Any]:
        """What `tutelage report --json` prints. `path` is an HTML page to write."""
        return reporting.report(
            self.store, self._study, self.team, None if path is None else Path(path), _names(by), precision
        )

    def as_annotator(self, annotator: str) -> Self:
        """The same open project, for someone else."""
        other = copy.copy(self)
        other.annotator = annotator
        return other

    def train(
        self,
        *,
        questions: Iterable[str] | None = None,
        model: Any = "auto",
        encoder: str | None = None,
        effort: str = "normal",
        seed: int = 0,
    ) -> Model:
        """Train on the answers so far, to the named questions or all. `encoder` is by default the project's."""
        training = self.training(questions)
        return training.train(training.recipe(model, encoder, seed, effort))

    def models(self) -> list[dict[str, Any]]:
        """The slow models that were trained on the project, oldest first, with their scores and folders."""
        return [
            own | {"path": os.fspath(self.stored_models.path(own["number"]))} for own in self.stored_models.summaries()
        ]

    def export(
        self,
        path: AnyPath,
        *,
        predictions: bool = False,
        format: str | None = None,
        model: Any = "auto",
        precision: float | None = None,
        cascade: bool | None = False,
        disagreement: float | None = None,
        executor: str = "local",
        address: str | None = None,
        workers: int | None = None,
    ) -> None:
        """Write every imported row with its answers, and with `predictions` a label for each from `model`.

        With `precision`, only the predictions that are sure enough to reach it are written. With `cascade`, cheap
        students settle the clear texts; None allows that only for a large project, as the command does.
        """
        output, trained, floors = Output(Path(path), format), None, dict[str, float]()
        how = how_to_predict(predictions, precision, cascade, disagreement, executor, address, workers)
        if precision is not None:
            if model not in ("auto", "fast"):
                raise InputError(
                    "--precision holds for the fast model only, which the audit judges. Leave out --model."
                )
            trained, floors = reporting.sure_enough(self._study.insight(), precision, self.reporter)
        elif predictions:
            training = self.training(None)
            trained = training.best(training.recipe(model))
        Export(self.store, output, self.reporter).write(trained, floors, how)

    def backup(self, path: AnyPath) -> None:
        """Copy the project as it stands, with its models, to a new folder. Others can go on answering meanwhile."""
        back_up(self.store, Path(path), self.reporter)

    def training(self, questions: Iterable[str] | None) -> "Training":
        from tutelage.project.training import Training  # The models take seconds to import, and `init` needs none.

        return Training(self.store, self._asked(questions), self.reporter)

    def _asked(self, names: Iterable[str] | None) -> list[Question]:
        asked = self.store.catalogue.questions()
        return [find(asked, name) for name in dict.fromkeys(_names(names))] if names else asked

    def close(self) -> None:
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def known_id(self, text_id: Any) -> int:
        if (
            isinstance(text_id, bool)
            or not isinstance(text_id, Integral)
            or self.store.corpus.text(int(text_id)) is None
        ):
            raise UnknownTextError(f"There is no text with the id {quote(text_id)}. Use an id that the project gave.")
        return int(text_id)


def is_project(source: object) -> bool:
    """As against a file, a frame or a folder of texts. It may be a damaged one, or not exist."""
    if not isinstance(source, str | os.PathLike):
        return False
    return Path(source).suffix == SUFFIX or os.path.exists(Path(source, FILE_NAME))  # noqa: PTH110 (never raises)


def _paths(files: Any) -> list[Any]:
    single = (
        isinstance(files, str | os.PathLike) or not isinstance(files, Iterable) or is_frame(files) or is_rows(files)
    )
    paths = [files] if single else list(files)
    if not paths:
        raise InputError("There is no file to read. Name at least one.")
    return paths


def _names(names: Iterable[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def _request_key(request_id: str | None, *content: object) -> str | None:
    """An id stands for one request. Used again for another, it must not make that pass for stored."""
    if request_id is None:
        return None
    return _digest(request_id) + _digest((request_id, *content))


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:32]


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (OSError, KeyError):  # A container's user may have no name.
        return "annotator"
