"""From an experiment to its runs. All that can be refused is refused here, before any of them."""

from collections import Counter
from dataclasses import dataclass, replace

from tutelage import specs
from tutelage.errors import InputError, counted, quote
from tutelage.goals.goal import parse_goal
from tutelage.models.recipes import NEURAL, Recipe, check_model_name, fast_part, find_model
from tutelage.progress import Reporter
from tutelage.research.jobs import Dataset, Run, pin_files, pin_slow
from tutelage.research.simulation.data import read_datasets
from tutelage.research.simulation.experiment import DataEntry, Experiment
from tutelage.research.simulation.starts import check_start
from tutelage.stopping import find_rule
from tutelage.strategies.catalogue import find_strategy, serving


@dataclass(frozen=True)
class ModelSetup:
    """One model on one data set."""

    data: Dataset
    model: str  # As the user named it.
    spec: specs.Spec
    recipe: Recipe
    strategies: list[str]


@dataclass(frozen=True)
class RunGroup:
    """One model and strategy on one data set: a run per seed, and the run on all the data if that is wanted."""

    data: Dataset
    model: str
    encoder: str | None
    runs: list[Run]
    reference: Run | None


def read_setups(experiment: Experiment, reporter: Reporter) -> list[ModelSetup]:
    for name in experiment.settings:
        check_model_name(experiment.model_spec(name).name)
    datasets = [(entry, data) for entry in experiment.data for data in _datasets_of(entry, experiment, reporter)]
    for name, count in Counter(data.name for _, data in datasets).items():
        if count > 1:
            raise InputError(f"{count} data sets are called {quote(name)}. Rename one, or give it a `name` in TOML.")
    setups = []
    for entry, data in datasets:
        check_start(experiment.start, data.question)
        for rule in experiment.stop:
            find_rule(rule, data.question)
        if len(data.texts) < experiment.budget and not experiment.goal:
            reporter.warn(f"{data.name} has only {counted(len(data.texts), 'labelled text')}, so its runs end there.")
        for model in dict.fromkeys(entry.models or experiment.models):
            spec = experiment.model_spec(model)
            recipe = find_model(str(spec), [data.question], experiment.encoder, effort=experiment.effort)
            recipe.check_effort(experiment.effort, reporter)
            if data.guesses and not recipe.fast:
                reporter.warn(f"{quote(model)} learns from the texts alone. Only auto and fast use guesses.")
            strategies = []
            for name in entry.strategies or experiment.strategies:
                strategies += serving([data.question], recipe) if name == "all" else [name]
            for strategy in strategies:
                find_strategy(strategy, [data.question], recipe)
            setups.append(ModelSetup(data, model, spec, recipe, list(dict.fromkeys(strategies))))
    if experiment.slow_at and not any(setup.recipe.slow for setup in setups):
        reporter.warn("--slow-at changes nothing here: it is for auto, with an encoder.")
    return setups


def _datasets_of(entry: DataEntry, experiment: Experiment, reporter: Reporter) -> list[Dataset]:
    """With a goal, only that of its question."""
    datasets = read_datasets(entry, experiment.seed, reporter, whole=experiment.goal is not None)
    if experiment.goal is None:
        return datasets
    goal = parse_goal(experiment.goal, [data.question for data in datasets])
    return [data for data in datasets if data.question.name == goal.question]


def make_groups(setup: ModelSetup, experiment: Experiment, writing: bool, reporter: Reporter) -> list[RunGroup]:
    """One per strategy. `writing` is whether there will be a report."""
    data, (encoder, files) = setup.data, pin_files(setup.data, setup.recipe, reporter)
    spec = setup.spec.with_settings({"encoder": encoder} if encoder else {})
    plain = fast_part(spec) if setup.recipe.fast else spec
    slow_at = tuple(experiment.slow_counts(len(data.texts))) if setup.recipe.slow and not experiment.goal else ()
    slow, slow_files = pin_slow(data, setup.recipe, str(encoder), max(slow_at), reporter) if slow_at else ({}, "")
    spec = spec.with_settings(slow) if slow_at else plain
    model = str(replace(spec, settings=dict(sorted(spec.settings.items()))))
    seed, counts = experiment.seed, tuple(experiment.label_counts(len(data.texts)))
    run = Run(data.digest, model, files + slow_files, None, experiment.start, counts, tuple(experiment.stop), seed)
    run = replace(run, slow_at=slow_at, audit=experiment.audit)
    reference = None
    if experiment.goal:
        run = replace(run, goal=experiment.goal, batch=experiment.batch, audit=True)
    elif writing and spec.name not in NEURAL if experiment.reference is None else experiment.reference:
        reference = Run.on_all(data, str(plain) if slow_at else model, files, seed)
    seeds, shown_encoder = range(seed, seed + experiment.runs), None if encoder == "none" else encoder
    by_strategy = ([replace(run, strategy=strategy, seed=seed) for seed in seeds] for strategy in setup.strategies)
    return [RunGroup(data, setup.model, shown_encoder, runs, reference) for runs in by_strategy]
