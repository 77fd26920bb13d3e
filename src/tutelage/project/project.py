"""A folder of texts, questions and answers."""

import copy
import getpass
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from tutelage.audit_sample import AuditOrder
from tutelage.data.codebook import read_codebook
from tutelage.data.formats.frames import is_frame, is_rows
from tutelage.data.formats.source import Missing
from tutelage.data.guess_columns import GuessOption, guess_specs
from tutelage.data.text_table import TextOption
from tutelage.errors import InputError, counted
from tutelage.models.model import Model
from tutelage.progress import Reporter
from tutelage.project import exporting, importing
from tutelage.project.annotator import Annotator, Submission
from tutelage.project.auditing import Auditor
from tutelage.project.backup import back_up
from tutelage.project.blinding import hide_columns
from tutelage.project.creating import Options, create
from tutelage.project.editing import Editor
from tutelage.project.goals import StoredGoals
from tutelage.project.guesses import ProjectGuesses, take_columns
from tutelage.project.searching import Query, search
from tutelage.project.status import SUFFIX, counts, report, with_summary
from tutelage.project.stored_models import StoredModels
from tutelage.project.team import Team
from tutelage.questions import Answer, Question, declare, find
from tutelage.store import Store
from tutelage.store.database import FILE_NAME
from tutelage.store.standing import Standing

if TYPE_CHECKING:
    from tutelage.project.browsing import Browser
    from tutelage.project.choosing import GoalTexts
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
        self._auditor = Auditor(self.store, self.reporter)
        self._goals = StoredGoals(self.store)
        self._goal_texts: GoalTexts | None = None

    @property
    def edit(self) -> Editor:
        self.store.staging.tidy()
        return Editor(self.store)

    @property
    def guesses(self) -> ProjectGuesses:
        return ProjectGuesses(self.store, self.reporter)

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
        missing: Missing = None,
        guess: GuessOption = None,
        hide: Iterable[str] = (),
        codebook: Any = None,
        _reporter: Reporter | None = None,
    ) -> Self:
        """Make a project from files or frames, with the options of `tutelage init`. An error leaves nothing behind."""
        options = Options(text, id, declare(labels, questions), _names(targets), str(encoder), missing)
        options = replace(options, guess=guess_specs(guess), hide=_names(hide), codebook=read_codebook(codebook))
        create(Path(path), _paths(files), options, _reporter or Reporter())
        return cls(path, _reporter=_reporter)

    def add(self, files: Any, *, text: TextOption = None, missing: Missing = None, guess: GuessOption = None) -> None:
        """Import more files: all of them, or none. Others can go on answering meanwhile."""
        importing.add_files(self.store, _paths(files), text, missing, self.reporter, guess := guess_specs(guess))
        take_columns(self.store, guess, self.reporter)

    def guess(
        self,
        url: str,
        model: str,
        *,
        limit: int | None = None,
        questions: Iterable[str] | None = None,
        workers: int = 1,
        _confirm: Callable[[], None] | None = None,
    ) -> dict[str, int]:
        """Send the texts to a language model on an OpenAI-compatible server, and store its guesses. It resumes.

        Returns how many requests were `guessed`, were `unusable` or `failed`, and how many are `left`.
        """
        from tutelage.project.asking import ask_model  # It needs the openai package.

        return ask_model(self.store, url, model, _names(questions), limit, workers, self.reporter, _confirm)

    def hide_columns(self, columns: Iterable[str]) -> None:
        """Choose those that the page leaves out on audits, checks and second opinions. It does so with all guesses."""
        hide_columns(self.store, _names(columns))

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
        for entry in self.store.log.current():
            if entry.value is not None:
                answers.setdefault(entry.text_id, {})[entry.question] = entry.value
        return answers

    def history(self) -> list[dict[str, Any]]:
        """The whole log, oldest first."""
        return [{**asdict(entry), "state": entry.state.value} for entry in self.store.log.history()]

    def answer(
        self,
        text_id: int,
        answers: Mapping[str, Any],
        *,
        not_applicable: Iterable[str] = (),
        clear: Iterable[str] = (),
        reason: str = "manual",
        request_id: str | None = None,
    ) -> dict[str, int]:
        """Store answers by question name, replacing earlier ones. The questions in `clear` become open again.

        Sent again with its `request_id`, it is ignored. Returns the counts that `answer_many` does.
        """
        given = answers, _names(not_applicable), _names(clear)
        return self._submit(Submission([text_id], *given, reason=reason, request_id=request_id))

    def answer_many(
        self,
        text_ids: Iterable[int],
        answers: Mapping[str, Any],
        *,
        not_applicable: Iterable[str] = (),
        mode: str = "replace",
        reason: str = "list",
        request_id: str | None = None,
    ) -> dict[str, int]:
        """The same answers for several texts, as one action that one undo takes back.

        With the `mode` "add" or "remove", a text keeps its other labels of a multi-label question. Returns how many
        texts were `answered`, and how many answers, if any, were `left_out` since their question does not apply.
        """
        given = answers, _names(not_applicable)
        return self._submit(Submission(list(text_ids), *given, mode=mode, reason=reason, request_id=request_id))

    def skip(self, text_id: int, *, reason: str = "manual", request_id: str | None = None) -> None:
        """Stop asking the questions that are open for a text."""
        self._actions.skip(text_id, reason, request_id)

    def undo(
        self, text_id: int | None = None, *, request_id: str | None = None, of_request: str | None = None
    ) -> int | None:
        """Take back the annotator's last answer or skip, on any text or this one. Returns the text's id, or None."""
        return next(iter(self._actions.undo(text_id, request_id, of_request)), None)

    def redo(self, *, request_id: str | None = None) -> list[int]:
        """Give again what the annotator's last undo took back. Returns the texts' ids."""
        return self._actions.redo(request_id, None)

    def mark(self, text_id: int, *, flagged: bool | None = None, note: str | None = None) -> None:
        """Set the annotator's flag or note on a text. None leaves one as it is, and "" removes the note."""
        self._actions.mark(text_id, flagged, note)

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
        predicted: str | None = None,
        question: str | None = None,
    ) -> list[int]:
        """The ids of the texts that meet all conditions; with `meaning` or `like`, the most alike first."""
        among = None if predicted is None else self._browser(whole=True).predicted(question, predicted)
        query = Query(words, meaning, like, where or {}, state, label, question, among=among)
        return list(search(self.store, query, self._auditor.likeness).tolist())

    def audit_texts(self, count: int) -> list[int]:
        """The ids of the next texts of the audit sample. Answer them in this order, with `reason="audit"`."""
        with self.store.transaction():
            order = AuditOrder.of(self.store.corpus).ids
            done = Standing(self.questions, self.store.log.standing_of(order)).done
        return [text_id for text_id in order if text_id not in done][: max(0, count)]

    def set_goal(self, spec: str | None, question: str | None = None) -> None:
        """Set a goal such as "accuracy=0.95", "precision=0.95" or "recall:LABEL=0.95". None clears it.

        With several questions, name one here or in front of the goal. `status` says how far it has come.
        """
        if spec is None:
            self._goals.clear(question)
        else:
            self._goals.set(
                [spec if question is None else f"{self.store.catalogue.find(question).question.name}.{spec}"]
            )

    def goal_texts(self, count: int) -> dict[int, str]:
        """The ids of the next texts that the goals need, each with the `reason` to answer it with.

        There are none once all goals are met. Answer them in this order, and without looking at a prediction.
        """
        from tutelage.project.choosing import GoalTexts  # The models take seconds to import.

        self._goal_texts = self._goal_texts or GoalTexts(self.store, self._goals, self.reporter)
        return self._goal_texts.next(count)

    def status(self) -> dict[str, Any]:
        """What `tutelage status --json` prints. With audit answers, a call after a change takes seconds."""
        return self._status(self._auditor.summary(unasked=True))

    def shares(self, question: str | None = None, *, by: str | None = None) -> list[dict[str, Any]]:
        """How common each label is in the corpus, or a rating's mean: for all rows, or for each value of a column."""
        return self._auditor.figures().shares(question, by)

    def threshold(self, precision: float, question: str | None = None) -> dict[str, Any]:
        """The confidence from which predictions reach that precision, and how much it covers."""
        return self._auditor.figures().threshold(precision, question)

    def review(self, question: str | None = None) -> list[dict[str, Any]]:
        """The answers most likely to be wrong. Answering with `reason="review"` takes one off the list."""
        return self._auditor.figures().review(question)

    def second_looks(self, question: str | None = None) -> list[dict[str, Any]]:
        """The earlier answers and skips that a new or redefined label most likely touches."""
        return self._browser(whole=False).second_looks(question)

    def codebook(self) -> list[dict[str, str]]:
        """Each label that is offered, with its `question` and `description`."""
        return [
            {"question": stored.question.name, "label": label, "description": stored.descriptions.get(label, "")}
            for stored in self.store.catalogue.stored()
            for label in stored.question.to_json().get("labels", ())
        ]

    def report(
        self,
        path: AnyPath | None = None,
        *,
        by: Iterable[str] = (),
        precision: float | Mapping[str, float] = 0.95,
        coders: Iterable[str] = (),
    ) -> dict[str, Any]:
        """What `tutelage report --json` prints. `path` is an HTML page to write. `coders` is as in `team.agreement`."""
        page = None if path is None else Path(path)
        return report(self.store, self._auditor, self._status, self.team, page, _names(by), precision, coders)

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
        minutes: float | None = None,
        seed: int = 0,
    ) -> Model:
        """Train on the answers so far, to the named questions or all. `encoder` is by default the project's."""
        training = self.training(questions)
        trained = training.train(training.recipe(model, encoder, seed, effort).within(minutes, self.reporter))
        _ = trained.familiarity  # Now, since that reads the project's cache, and the model may outlive the project.
        return trained

    def models(self) -> list[dict[str, Any]]:
        """The slow models that were trained on the project, oldest first, with their scores and folders."""
        return [
            model | {"path": os.fspath(self.stored_models.path(model["number"]))}
            for model in self.stored_models.summaries()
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
        provenance: bool = False,
    ) -> int:
        """Write every imported row with its answers, and with `predictions` a label for each from `model`.

        With `precision`, only the predictions that are sure enough to reach it are written. With `cascade`, the
        slow model reads only the doubtful texts. None does what the command does by default.
        `provenance` adds each coder's answers and how each text was drawn. A met goal's certified labels take the
        place of predictions. The path "-" is standard output. Returns the number of rows.
        """

        def best_model(name: Any) -> Model:
            training = self.training(None)
            return training.best(training.recipe(name))

        return exporting.export(
            self.store,
            Path(path),
            self.reporter,
            self._auditor,
            best_model,
            predictions=predictions,
            format=format,
            model=model,
            precision=precision,
            cascade=cascade,
            disagreement=disagreement,
            executor=executor,
            address=address,
            workers=workers,
            provenance=provenance,
        )

    def findings(
        self,
        path: AnyPath | None = None,
        *,
        by: Iterable[str] = (),
        over: str | None = None,
        period: str | None = None,
        day_first: bool | None = None,
        quotes: int = 3,
        model: str = "auto",
    ) -> dict[str, Any]:
        """What `tutelage findings --json` prints. `path` is a page (.html) or a workbook (.xlsx) to write."""
        from tutelage.project.findings import Request, of_project  # It takes seconds to import.

        request = Request(None if path is None else Path(path), _names(by), over, period, day_first, quotes)
        return of_project(self.store, self._auditor, request, model, self.status, self.export, self.reporter)

    def backup(self, path: AnyPath) -> None:
        """Copy the project as it stands, with its models, to a new folder. Others can go on answering meanwhile."""
        back_up(self.store, Path(path), self.reporter)

    def training(self, questions: Iterable[str] | None) -> "Training":
        from tutelage.project.training import Training  # The models take seconds to import, and `init` needs none.

        asked, names = self.store.catalogue.questions(), dict.fromkeys(_names(questions))
        return Training(self.store, [find(asked, name) for name in names] or asked, self.reporter)

    def close(self) -> None:
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _actions(self) -> Annotator:
        return Annotator(self.store, self.annotator)

    def _status(self, summary: dict[str, dict[str, Any]]) -> dict[str, Any]:
        return with_summary(self.guesses.add_to(with_summary(counts(self.store), summary)), self._goals.summary())

    def _browser(self, *, whole: bool) -> "Browser":
        from tutelage.project.browsing import Browser

        return Browser.fit(self.store, self.reporter, whole=whole)

    def _submit(self, submission: Submission) -> dict[str, int]:
        stored = self._actions.answer(submission)
        if left_out := stored.get("left_out"):
            self.reporter.warn(f"Left out {counted(left_out, 'answer')}: the question does not apply to the text.")
        return stored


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


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (OSError, KeyError):  # A container's user may have no name.
        return "annotator"
