"""Which settings a search may try: a model's default space, under a TOML file, under the model's own settings."""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from pydantic import BaseModel, ConfigDict, ValidationError

from tutelage import specs
from tutelage.errors import InputError, quote
from tutelage.files import read_toml
from tutelage.models.recipes import PLAN_SETTINGS, RATES, find_model
from tutelage.questions import Question
from tutelage.specs import Count, Spec

Point = dict[str, Any]  # By dimension, a number or the index of a choice.

_DEFAULTS = Path(__file__).with_name("spaces.toml")
_RIVALS_OF_GROUP_RATES = {"learning_rate", "layer_decay"}


class _Range(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    low: int | float
    high: int | float
    log: bool = False
    groups: Count | None = None  # The setting is a list of so many values, each searched by itself.

    @property
    def distribution(self) -> BaseDistribution:
        if isinstance(self.low, int) and isinstance(self.high, int):
            return IntDistribution(self.low, self.high, self.log)
        return FloatDistribution(self.low, self.high, self.log)


@dataclass(frozen=True)
class Space:
    model: Spec  # With the settings that stay as they are.
    varied: dict[str, _Range | list[Any]]

    @property
    def dimensions(self) -> dict[str, BaseDistribution]:
        dimensions: dict[str, BaseDistribution] = {}
        for name, values in self.varied.items():
            if isinstance(values, list):
                dimensions[name] = CategoricalDistribution(range(len(values)))  # Optuna's choices cannot be lists.
            else:
                dimensions |= dict.fromkeys(_dimension_names(name, values), values.distribution)
        return dimensions

    @property
    def tunes_slow(self) -> bool:
        return self.model.name == "auto" and any(name in self.varied for name in RATES)

    def settings(self, point: Point) -> dict[str, Any]:
        settings = {}
        for name, values in self.varied.items():
            if isinstance(values, list):
                settings[name] = values[point[name]]
            elif values.groups:
                settings[name] = [point[group] for group in _dimension_names(name, values)]
            else:
                settings[name] = point[name]
        return settings

    def spec(self, settings: Mapping[str, Any]) -> str:
        return str(self.model.with_settings(settings))

    def to_json(self) -> dict[str, Any]:
        return {
            name: values if isinstance(values, list) else values.model_dump(exclude_none=True)
            for name, values in self.varied.items()
        }

    def with_at_most(self, groups: int) -> "Space":
        """An encoder cannot have more groups than layers."""
        rates = self.varied.get("group_rates")
        if not isinstance(rates, _Range) or (rates.groups or 0) <= groups:
            return self
        return replace(self, varied=self.varied | {"group_rates": rates.model_copy(update={"groups": groups})})


def make_space(model: Spec, question: Question, given: Mapping[str, Any]) -> Space:
    """`given` is like a table of the default file; a plain value there fixes a setting."""
    recipe = find_model(str(model), [question])
    defaults = read_toml(_DEFAULTS).get("fast" if recipe.fast else model.name, {})
    if not recipe.fast:
        known = recipe.estimators[question.name].get_params()
        defaults = {name: values for name, values in defaults.items() if name in known}
    if _RIVALS_OF_GROUP_RATES & {*given, *model.settings}:
        defaults.pop("group_rates", None)
    entries = {
        name: specs.plain(values) for name, values in {**defaults, **given}.items() if name not in model.settings
    }
    varied = {name: _read(name, values) for name, values in entries.items() if isinstance(values, list | Mapping)}
    fixed = {name: value for name, value in entries.items() if name not in varied}
    if not varied:
        raise InputError(f"No setting of {model.name} is left to tune. Give --space a TOML file with a range for one.")
    if fixed_ones := [name for name in ("encoder", "vectors", *PLAN_SETTINGS) if name in varied]:
        raise InputError(f"A search cannot vary {fixed_ones[0]}. Give it one value, or compare them with `simulate`.")
    space = Space(replace(model, settings=fixed | model.settings), varied)
    for settings in _extremes(space):
        find_model(space.spec(settings), [question])
    return space


def grid_values(dimension: BaseDistribution, count: int) -> list[Any]:
    """All choices; or the middles of `count` equal parts of a range, as the ends of a range are seldom the best."""
    if isinstance(dimension, CategoricalDistribution):
        return list(dimension.choices)
    assert isinstance(dimension, IntDistribution | FloatDistribution)
    whole = isinstance(dimension, IntDistribution)
    low, high = dimension.low - whole / 2, dimension.high + whole / 2
    if whole and count >= high - low:
        return list(range(int(dimension.low), int(dimension.high) + 1))
    shares = [(part + 0.5) / count for part in range(count)]
    values = [low * (high / low) ** share if dimension.log else low + share * (high - low) for share in shares]
    return list(dict.fromkeys(math.floor(value + 0.5) if whole else rounded(value, dimension) for value in values))


def rounded(value: Any, dimension: BaseDistribution) -> Any:
    """Three digits are as good as sixteen, and can be typed."""
    if not isinstance(dimension, FloatDistribution):
        return value
    return float(min(max(float(f"{value:.3g}"), dimension.low), dimension.high))


def _dimension_names(name: str, values: _Range) -> list[str]:
    return [f"{name}[{group}]" for group in range(values.groups)] if values.groups else [name]


def _read(name: str, values: Any) -> _Range | list[Any]:
    if isinstance(values, list):
        if not values:
            raise InputError(f"The space has no choices for {quote(name)}. List at least one.")
        return list({json.dumps(value, default=str): value for value in values}.values())
    try:
        searched = _Range.model_validate(dict(values))
    except ValidationError:
        raise InputError(
            f"The range of {quote(name)} cannot be read. Write it as {{low = 0.1, high = 10.0, log = true}}."
        ) from None
    if searched.low >= searched.high or (searched.log and searched.low <= 0):
        raise InputError(f"The range of {quote(name)} must run upwards, and with log from above 0. Correct it.")
    return searched


def _extremes(space: Space) -> Iterator[dict[str, Any]]:
    for name, values in space.varied.items():
        if isinstance(values, list):
            yield from ({name: value} for value in values)
        else:
            kind = int if isinstance(values.distribution, IntDistribution) else float
            ends = kind(values.low), kind(values.high)
            yield from ({name: [end] * values.groups if values.groups else end} for end in ends)
