"""What an experiment is to do: a preset, under a TOML file, under the options."""

import os
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError

from tutelage import specs
from tutelage.data.formats import File
from tutelage.data.formats.frames import is_frame
from tutelage.errors import InputError, counted, quote
from tutelage.files import read_toml, with_home
from tutelage.models.efforts import FEWEST_ANSWERS
from tutelage.specs import Count, Whole

PRESETS = {"study": Path(__file__).with_name("study.toml")}
_OF_THE_DATA = ("text", "target", "labels", "question", "codebook", "missing", "guess")
_PATH_KEYS = ("train", "test", "codebook", "vectors", "encoder")


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | os.PathLike | Mapping) or is_frame(value) else value


def _as_data(value: Any) -> Any:
    """In a TOML file, a table with a `path` stands for a `File`."""
    if isinstance(value, Mapping):
        return TypeAdapter(File).validate_python(value, extra="forbid")
    if value is None or isinstance(value, File) or is_frame(value):
        return value
    return TypeAdapter(Path).validate_python(value)


Data = Annotated[Any, BeforeValidator(_as_data)]
Names = Annotated[list[str], BeforeValidator(_as_list)]
SomeNames = Annotated[Names, Field(min_length=1)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class DataEntry(_Strict):
    """A labelled file, or a folder with one called `train` and perhaps one called `test`."""

    train: Data
    test: Data = None
    name: str | None = None
    text: str | list[str] | None = None
    target: Names = []
    labels: str | list[str] | None = None
    question: Names = []
    codebook: Any = None
    missing: Names | None = None
    guess: Names = []
    models: SomeNames | None = None
    strategies: SomeNames | None = None


class Experiment(_Strict):
    data: Annotated[list[DataEntry], Field(min_length=1)]
    models: SomeNames = ["auto"]
    strategies: SomeNames = ["auto"]
    settings: dict[str, dict[str, Any]] = {}
    encoder: Annotated[str, BeforeValidator(specs.plain)] = "auto"
    start: Literal["auto", "random", "stratified", "balanced"] = "auto"
    initial: Count = 25
    batch: Count = 25
    budget: Count = 525
    runs: Count = 5
    seed: Annotated[Whole, Field(lt=2**31)] = 0
    reference: bool | None = None
    stop: Names = []
    audit: bool = False
    goal: str | None = None
    effort: Annotated[Literal["normal", "high"], BeforeValidator(str)] = "normal"
    slow_at: Annotated[
        list[Count], BeforeValidator(lambda counts: [counts] if isinstance(counts, int) else counts)
    ] = []

    def label_counts(self, pool_size: int) -> list[int]:
        last = min(self.budget, pool_size)
        if self.goal:
            return [last if "budget" in self.model_fields_set else pool_size]
        return [*range(self.initial, last, self.batch), last]

    def slow_counts(self, pool_size: int) -> list[int]:
        """The label counts at which `auto` trains its slow model. A pool that ends sooner has it at its end."""
        last = self.label_counts(pool_size)[-1]
        return sorted({min(count, last) for count in self.slow_at or [last] if min(count, last) >= FEWEST_ANSWERS})

    def model_spec(self, model: str) -> specs.Spec:
        """A model with the experiment's settings for it. A table of settings can also give a model a new name."""
        spec = specs.parse(model)
        name, settings, seen = spec.name, spec.settings, set()
        while name not in seen:
            seen.add(name)
            table = dict(self.settings.get(name, {}))
            name = str(table.pop("model", name))
            settings = table | settings
        return specs.Spec(name, settings, spec.inner)


def make_experiment(data: Any, test: Any, options: Mapping[str, Any]) -> Experiment:
    """`data` is files, folders, dictionaries like a `[[data]]` table, or one TOML file. None means not given."""
    singular = {"targets": "target", "questions": "question"}  # As other functions, and so messages, name them.
    given = {singular.get(name, name): value for name, value in options.items() if value is not None}
    columns = {name: given.pop(name) for name in _OF_THE_DATA if name in given}
    sources = list(_as_list([] if data is None else data))
    files = [Path(source) for source in sources if isinstance(source, str | os.PathLike)]
    stored: dict[str, Any] = {}
    if descriptions := [file for file in files if file.suffix.lower() == ".toml"]:
        if len(sources) > 1:
            raise InputError(f"{descriptions[0]} is a whole experiment. Give it alone, and list the data in it.")
        stored = _read(descriptions[0])
        sources = stored.pop("data")
    sources = [dict(source) if isinstance(source, Mapping) else {"train": source} for source in sources]
    if not sources:
        raise InputError("There is no data to simulate on. Name a labelled file; in a TOML file, under [[data]].")
    if tests := _as_list(test):
        if len(tests) != len(sources):
            raise InputError(f"Got {counted(len(tests), 'test file')} for {len(sources)}. Give --test once for each.")
        sources = [source | {"test": file} for source, file in zip(sources, tests, strict=True)]
    # An option overrides the file throughout, its lists for single data sets too.
    sources = [{key: value for key, value in source.items() if key not in given} | columns for source in sources]
    layers = [stored, given]
    if preset := [layer.pop("preset") for layer in layers if "preset" in layer]:
        layers.insert(0, _read(specs.look_up("preset", str(preset[-1]), PRESETS)))
    return _validated(_merged(layers) | {"data": sources}, descriptions[0] if descriptions else None)


def _read(file: Path) -> dict[str, Any]:
    """Paths in a file are relative to it."""
    stored = read_toml(file)
    listed = _as_list(stored.get("data", []))
    listed = listed if isinstance(listed, list) else []
    sources = [entry if isinstance(entry, dict) else {"train": entry} for entry in listed]
    settings = stored.get("settings")
    tables = [stored, *sources, *(settings.values() if isinstance(settings, dict) else ())]
    for table, key in product([table for table in tables if isinstance(table, dict)], _PATH_KEYS):
        if isinstance(value := table.get(key), str):
            path = file.parent / with_home(value)
            if key != "encoder" or (value not in ("auto", "none") and path.is_dir()):
                table[key] = str(path)
        elif isinstance(value, dict) and isinstance(value.get("path"), str):
            value["path"] = str(file.parent / with_home(value["path"]))
    return stored | {"data": sources}


def _merged(layers: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for layer in layers:
        if layer.get("encoder", "auto") != "auto" and isinstance(merged.get("settings"), Mapping):
            merged["settings"] = {name: _without_encoder(table) for name, table in merged["settings"].items()}
        for key, value in layer.items():
            both = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
            merged[key] = _merged([merged[key], value]) if both else value
    return merged


def _without_encoder(table: Any) -> Any:
    """A later choice of encoder overrides a model's default, but not the encoder that a new name stands for."""
    if not isinstance(table, Mapping) or "model" in table:
        return table
    return {key: value for key, value in table.items() if key != "encoder"}


def _validated(values: dict[str, Any], file: Path | None) -> Experiment:
    try:
        experiment = Experiment(**values)
    except ValidationError as error:
        first = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        key = quote(".".join(str(part + 1 if isinstance(part, int) else part) for part in first["loc"]))
        where = f" in {file}" if file else ""
        if first["type"] == "extra_forbidden":
            known = DataEntry.model_fields if len(first["loc"]) > 1 else [*Experiment.model_fields, "preset"]
            raise InputError(f"There is no setting {key}{where}. Use one of {', '.join(known)}.") from None
        raise InputError(f"The setting {key}{where} is wrong. {first['msg'].replace('Input', 'It')}.") from None
    unused = {"initial", "start", "stop", "slow_at", "effort", "reference"} & experiment.model_fields_set
    if experiment.goal and (unused or any(entry.test is not None for entry in experiment.data)):
        option = "--" + min(unused, default="test").replace("_", "-")
        raise InputError(f"With --goal, the whole file is labelled as the page would label it. Leave out {option}.")
    if experiment.budget < experiment.initial and not experiment.goal:
        raise InputError(
            f"--budget {experiment.budget} is below --initial {experiment.initial}. Raise it, or lower --initial."
        )
    for count in experiment.slow_at:
        if count not in experiment.label_counts(experiment.budget) or count < FEWEST_ANSWERS:
            raise InputError(
                f"The slow model cannot be trained at {count:,} labels. Give --slow-at a count that a round ends with, "
                f"from {FEWEST_ANSWERS} on."
            )
    return experiment
