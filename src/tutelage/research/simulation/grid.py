"""From a plan to its runs. All that can be refused is refused here, before any of them."""

from collections import Counter
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from tutelage import specs
from tutelage.errors import InputError, counted, quote
from tutelage.features.embeddings import open_embeddings
from tutelage.features.encoders import hub
from tutelage.features.encoders.encoder import fetch_encoder
from tutelage.features.encoders.reader import Reader
from tutelage.features.pool import Pool
from tutelage.files import digest
from tutelage.models.networks import word_vectors
from tutelage.models.recipes import NEURAL, Recipe, check_model_name, fast_part, find_model
from tutelage.models.slow.training import count_tokens, reader_name
from tutelage.progress import Reporter
from tutelage.research.simulation.data import Dataset, read_datasets
from tutelage.research.simulation.plan import Plan
from tutelage.research.simulation.runs import Run
from tutelage.research.simulation.starts import check_start
from tutelage.stopping import find_rule
from tutelage.strategies.catalogue import find_strategy, serving


@dataclass(frozen=True)
class Block:
    """One model on one data set."""

    data: Dataset
    model: str  # As the user named it.
    spec: specs.Spec
    recipe: Recipe
    strategies: list[str]


@dataclass(frozen=True)
class Cell:
    """One strategy of a block: a run per seed, and the run on all the data if that is wanted."""

    data: Dataset
    model: str
    strategy: str
    encoder: str | None
    runs: list[Run]
    reference: Run | None


def read_blocks(plan: Plan, reporter: Reporter) -> list[Block]:
    for name in plan.settings:
        check_model_name(plan.model_spec(name).name)
    datasets = [(source, data) for source in plan.data for data in read_datasets(source, plan.seed, reporter)]
    for name, count in Counter(data.name for _, data in datasets).items():
        if count > 1:
            raise InputError(f"{count} data sets are called {quote(name)}. Rename one, or give it a `name` in TOML.")
    blocks = []
    for source, data in datasets:
        check_start(plan.start, data.question)
        for rule in plan.stop:
            find_rule(rule, data.question)
        if len(data.texts) < plan.budget:
            reporter.warn(f"{data.name} has only {counted(len(data.texts), 'labelled text')}, so its runs end there.")
        for model in dict.fromkeys(source.models or plan.models):
            spec = plan.model_spec(model)
            recipe = find_model(str(spec), [data.question], plan.encoder, effort=plan.effort)
            recipe.check_effort(plan.effort, reporter)
            asked = source.strategies or plan.strategies
            strategies = [
                own for name in asked for own in (serving([data.question], recipe) if name == "all" else [name])
            ]
            for strategy in strategies:
                find_strategy(strategy, [data.question], recipe)
            blocks.append(Block(data, model, spec, recipe, list(dict.fromkeys(strategies))))
    if plan.slow_at and not any(block.recipe.slow for block in blocks):
        reporter.warn("--slow-at changes nothing here: it is for auto, with an encoder.")
    return blocks


def prepare_cells(block: Block, plan: Plan, reporting: bool, reporter: Reporter) -> list[Cell]:
    """Fetch the block's encoder and encode its texts once, so that no two runs do."""
    data, (encoder, files) = block.data, pin_files(block.data, block.recipe, reporter)
    spec = replace(block.spec, settings=block.spec.settings | ({"encoder": encoder} if encoder else {}))
    plain = fast_part(spec) if block.recipe.fast else spec
    slow_at = plan.slow_counts(len(data.texts)) if block.recipe.slow else []
    slow, slow_files = _pin_slow(block, str(encoder), max(slow_at), reporter) if slow_at else ({}, "")
    spec = replace(spec, settings=spec.settings | slow) if slow_at else plain
    spec = replace(spec, settings=dict(sorted(spec.settings.items())))
    counts = tuple(plan.label_counts(len(data.texts)))
    run = Run(
        data.digest,
        str(spec),
        files + slow_files,
        None,
        plan.start,
        counts,
        tuple(plan.stop),
        plan.seed,
        tuple(slow_at),
    )
    wanted = reporting and spec.name not in NEURAL if plan.reference is None else plan.reference
    reference = replace(run, start="random", labels=(len(data.texts),), stop=()) if wanted else None
    if reference and slow_at:
        reference = replace(reference, model=str(plain), files=files, slow_at=())
    seeds = range(plan.seed, plan.seed + plan.runs)
    return [
        Cell(
            data,
            block.model,
            strategy,
            None if encoder == "none" else encoder,
            [replace(run, strategy=strategy, seed=seed) for seed in seeds],
            reference,
        )
        for strategy in block.strategies
    ]


def _pin_slow(block: Block, encoder: str, labels: int, reporter: Reporter) -> tuple[dict[str, str], str]:
    """The slow model's settings with `auto` resolved, and what identifies its reader."""
    recipe, sample = block.recipe, Pool(block.data.texts).sample()
    tokens = count_tokens(hub.fetch(encoder, reporter), sample) * labels // len(sample)
    settings = {"effort": recipe.effort.name, "reader": reader_name(recipe, encoder, tokens)}
    if settings["reader"] == "none":
        return settings, ""
    return settings, " " + Reader(settings["reader"], reporter).info.revision


def pin_files(data: Dataset, recipe: Recipe, reporter: Reporter) -> tuple[str | None, str]:
    """The encoder's name, `auto` resolved, and what identifies the files that the model reads."""
    if recipe.fast:
        source = open_embeddings(recipe.encoder, Pool(data.texts).sample(), reporter)
        if source is None:
            return "none", ""
        source.prepare(data.everything_to_encode)
        return source.info.name, " ".join(map(str, asdict(source.info).values()))
    estimator = recipe.estimators[data.question.name]
    if recipe.name not in NEURAL:
        return getattr(estimator, "encoder", None), ""
    if vectors := getattr(estimator, "vectors", None):
        word_vectors.of_file(Path(vectors), data.texts, reporter)
        return None, digest(Path(vectors))
    files = fetch_encoder(str(estimator.encoder), data.texts, reporter)
    if recipe.name == "transformer":
        estimator._check_depth(files)
    return files.name, files.revision
