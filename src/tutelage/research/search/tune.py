"""From a project or a labelled file to each question's best settings."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from tutelage import specs
from tutelage.compute.placement import Placement
from tutelage.data.examples import Examples
from tutelage.data.formats import File
from tutelage.data.text_table import TextOption
from tutelage.destinations import check_results_folder
from tutelage.errors import InputError, counted
from tutelage.features.encoders import hub
from tutelage.files import read_toml
from tutelage.models.recipes import fast_part, find_model
from tutelage.progress import Reporter
from tutelage.project.project import Project, is_project
from tutelage.project.source_files import inputs_of
from tutelage.project.sources import read_source
from tutelage.questions import Question
from tutelage.research.jobs import Dataset, Job, Run, pin_files
from tutelage.research.search.search import USUAL_TRIALS, Bounds, Search
from tutelage.research.search.spaces import Space, make_space
from tutelage.research.search.tracking import Tracker
from tutelage.research.search.trials import make_folds
from tutelage.research.sending import Sender
from tutelage.specs import Count, Positive, Whole

AnyPath = str | os.PathLike[str]
_RESULT_FILES = ("best.json", "trials.csv", "results.json", "report.html")


@dataclass(frozen=True)
class _Options:
    method: Literal["bayes", "grid", "random"]
    trials: Count | None
    minutes: Positive | None
    folds: Annotated[int, Field(ge=2)] | None
    prune: bool
    seed: Annotated[Whole, Field(lt=2**31)]


def tune(
    source: Any,
    *,
    model: str,
    output: AnyPath,
    method: str = "bayes",
    trials: int | None = None,
    minutes: float | None = None,
    folds: int | None = None,
    space: AnyPath | Mapping[str, Any] | None = None,
    prune: bool = True,
    seed: int = 0,
    targets: Iterable[str] = (),
    text: TextOption = None,
    labels: Iterable[str] | None = None,
    questions: Iterable[str] = (),
    encoder: str | None = None,
    executor: str = "local",
    address: str | None = None,
    workers: int = 1,
    wandb: str | None = None,
    _reporter: Reporter | None = None,
) -> dict[str, dict[str, Any]]:
    """What `tutelage tune --json` prints. Trials run in other processes, so a script needs `if __name__ == ...`."""
    reporter, folder = _reporter or Reporter(), Path(output)
    with reporter.holding():
        given = {"method": method, "trials": trials, "minutes": minutes, "folds": folds, "prune": prune, "seed": seed}
        options = _Options(**specs.check_settings(_Options, given, "tune"))
        placement = Placement(executor, address, workers)
        check_results_folder(folder, _RESULT_FILES, [space, *_inputs(source, folder)])
        tracker = None if wandb is None else Tracker(wandb, folder, reporter)
        ranges = space if isinstance(space, Mapping) else {} if space is None else read_toml(Path(space))
        examples, usual_encoder = read_source(source, text, labels, questions, targets, reporter)
        spaces = {question: make_space(specs.parse(model), question, ranges) for question in examples.questions}
        datasets = [_dataset(examples, question) for question in spaces]
        splits = [make_folds(data, options.folds, seed) for data in datasets]
    if specs.parse(model).name == "auto":
        reporter.note("Of auto, the fast model is tuned. The slow one is judged whenever it is trained.")
    searches = []
    for data, split in zip(datasets, splits, strict=True):
        job, pinned = _pinned(data, spaces[data.question], encoder or usual_encoder, seed, reporter)
        searches.append(Search(job, pinned, method, split, prune, folder))
    if found := sum(len(search.records) for search in searches):
        reporter.note(f"Found {counted(found, 'trial')} from before.")
    seconds = None if minutes is None else 60 * minutes / len(searches)
    bounds = Bounds(trials or (None if minutes else USUAL_TRIALS), seconds, workers)
    failures: list[str] = []
    # Trials always run in other processes, so that one that dies takes nothing with it. On a cluster, it gets a
    # second chance, as the node may have gone. That cluster keeps all its cores, which a single trial may need.
    with replace(placement, workers=None).open(reporter, workers, retries=1) as opened:
        sender = Sender(opened)
        for search in searches:
            search.run(sender, bounds, reporter, partial(tracker.log, search) if tracker else lambda _: None)
            failures += filter(None, [search.failure()])
    results = {search.question.name: search.result() for search in searches if not search.failure()}
    if results:
        from tutelage.research.search.report import write_results

        arguments = [f"--target={name}" for name in results]
        if not is_project(source):  # A file does not record what its columns mean.
            arguments += [
                f"--text={examples.text_column}",
                *(f"--question={question}" for question in spaces if question.name in results),
                *(source._arguments() if isinstance(source, File) else ()),
            ]
        write_results(
            folder, results, os.fspath(source) if isinstance(source, str | os.PathLike) else "FILE", arguments, reporter
        )
    if failures:
        raise InputError(failures[0] + (f" The other questions' results are in {folder}." if results else ""))
    reporter.note(f"The report is {folder / 'report.html'}.")
    return results


def _inputs(source: Any, folder: Path) -> list[Any]:
    if not is_project(source):
        return [source]
    with Project(source) as project:
        return inputs_of(project.store, folder / "trials.csv")


def _dataset(examples: Examples, question: Question) -> Dataset:
    rows, answers = examples.answered(question)
    return Dataset(question.name, question, [examples.texts[row] for row in rows], answers, question, [], [])


def _pinned(data: Dataset, space: Space, encoder: str, seed: int, reporter: Reporter) -> tuple[Job, Space]:
    """The trial of the defaults, and the space with the encoder named, as the best settings must name it."""
    recipe = find_model(str(space.model), [data.question], encoder, seed)
    name, files = pin_files(data, recipe, reporter)
    if name:
        space = replace(space, model=space.model.with_settings({"encoder": name}))
    if name and recipe.name == "transformer":
        space = space.with_at_most(hub.fetch(name, reporter).layers)
    model = fast_part(space.model) if recipe.fast else space.model
    return Job(Run(data.digest, str(model), files, None, "random", (len(data.texts),), (), seed), data), space
