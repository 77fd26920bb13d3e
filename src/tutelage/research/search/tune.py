"""From a project or a labelled file to each question's best settings."""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from tutelage import specs
from tutelage.compute.placement import Placement
from tutelage.data.examples import Examples
from tutelage.data.formats import File
from tutelage.data.formats.source import as_options
from tutelage.data.text_table import Missing, TextOption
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
from tutelage.research.jobs import Dataset, Job, Run, pin_files, pin_slow
from tutelage.research.search.search import Search, SearchOptions
from tutelage.research.search.spaces import Space, make_space
from tutelage.research.search.tracking import Tracker
from tutelage.research.search.trials import make_folds
from tutelage.research.sending import Sender

AnyPath = str | os.PathLike[str]
_RESULT_FILES = ("best.json", "trials.csv", "results.json", "report.html")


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
    missing: Missing = None,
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
        options = SearchOptions(**specs.check_settings(SearchOptions, given, "tune"))
        placement = Placement(executor, address, workers)
        check_results_folder(folder, _RESULT_FILES, [space, *_inputs(source, folder)])
        tracker = None if wandb is None else Tracker(wandb, folder, reporter)
        ranges = space if isinstance(space, Mapping) else {} if space is None else read_toml(Path(space))
        examples, usual_encoder = read_source(source, text, labels, questions, targets, reporter, missing)
        spaces = {question: make_space(specs.parse(model), question, ranges) for question in examples.questions}
        datasets = [_dataset(examples, question) for question in spaces]
        splits = [make_folds(data, options.folds, seed) for data in datasets]
    if specs.parse(model).name == "auto" and not any(space.tunes_slow for space in spaces.values()):
        reporter.note("Of auto, the fast model is tuned. To tune the slow one too, give --space a range for its rates.")
    searches = []
    for data, split in zip(datasets, splits, strict=True):
        job, pinned = _pinned(data, spaces[data.question], encoder or usual_encoder, seed, reporter)
        searches.append(Search(job, pinned, split, options, folder))
    if found := sum(len(search.records) for search in searches):
        reporter.note(f"Found {counted(found, 'trial')} from before.")
    seconds = 60 * (minutes or math.inf) / len(searches)
    # Trials always run in other processes, so that one that dies takes nothing with it. On a cluster, it gets a
    # second chance, as the node may have gone. That cluster keeps all its cores, which a single trial may need.
    with replace(placement, workers=None).open(reporter, workers, retries=1) as opened:
        for search in searches:
            for record in search.run(Sender(opened), workers, seconds, reporter):
                if tracker:
                    tracker.log(search, record)
    failure = next(filter(None, map(Search.failure, searches)), None)
    results = {search.question.name: search.result() for search in searches if not search.failure()}
    if results:
        from tutelage.research.search.report import write_results

        arguments = [f"--target={name}" for name in results]
        if not is_project(source):  # A file does not record what its columns mean.
            arguments += [
                f"--text={examples.text_column}",
                *(f"--question={question}" for question in spaces if question.name in results),
                *(as_options(source) if isinstance(source, File) else ()),
                *as_options(File("", missing=missing)),
            ]
        write_results(
            folder, results, os.fspath(source) if isinstance(source, str | os.PathLike) else "FILE", arguments, reporter
        )
    if failure:
        raise InputError(failure + (f" The other questions' results are in {folder}." if results else ""))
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
    if name not in (None, "none") and (recipe.name == "transformer" or space.tunes_slow):
        space = space.with_at_most(hub.fetch(str(name), reporter).layers)
    model = fast_part(space.model) if recipe.fast else space.model
    if space.tunes_slow:
        if not name or name == "none":
            raise InputError("Without an encoder there is no slow model to tune. Name one with --encoder, or auto.")
        settings, of_reader = pin_slow(data, recipe, name, len(data.texts), reporter)
        model, files = space.model.with_settings(settings), files + of_reader
    return Job(Run.on_all(data, str(model), files, seed), data), space
