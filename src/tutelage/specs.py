"""Models, strategies and stopping rules as users name them: `NAME`, `NAME(setting=value, ...)`, `WRAPPER:NAME`."""

import ast
import inspect
import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import entry_points
from typing import Annotated, Any, get_type_hints

from pydantic import Field, TypeAdapter, ValidationError

from tutelage.errors import InputError, quote

Count = Annotated[int, Field(ge=1)]
Whole = Annotated[int, Field(ge=0)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
NotNegative = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Share = Annotated[float, Field(ge=0, le=1)]
Part = Annotated[float, Field(ge=0, lt=1)]

_WORDS = {"true": True, "false": False, "null": None}


@dataclass(frozen=True)
class Spec:
    name: str
    settings: dict[str, Any]
    inner: "Spec | None" = None

    def __str__(self) -> str:
        settings = ", ".join(f"{name}={plain(value)!r}" for name, value in self.settings.items())
        return self.name + (f"({settings})" if settings else "") + (f":{self.inner}" if self.inner else "")

    def with_settings(self, settings: Mapping[str, Any]) -> "Spec":
        return replace(self, settings={**self.settings, **settings})


def plain(value: Any) -> Any:
    """Paths, tuples and NumPy's values as strings, lists and numbers."""
    if isinstance(value, list | tuple):
        return [plain(part) for part in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if hasattr(value, "tolist") else value


def parse(text: str) -> Spec:
    problem = InputError(f"Cannot read {quote(text, 200)}. Write NAME or NAME(setting=value, setting=value).")
    outer, *inner = _split(text, ":")
    match = re.fullmatch(r"\s*([\w.-]+)\s*(?:\((.*)\))?\s*", outer, re.DOTALL)
    if not match:
        raise problem
    settings = {}
    for setting in filter(str.strip, _split(match[2] or "", ",")):
        name, _, value = (part.strip() for part in setting.partition("="))
        if not value or (name := name.replace("-", "_")) in settings:
            raise problem
        settings[name] = _value(value)
    return Spec(match[1], settings, parse(":".join(inner)) if inner else None)


def _split(text: str, separator: str) -> Iterator[str]:
    """Split outside brackets and quotes."""
    depth = start = 0
    for mark in re.finditer(r"""(?<![\w])(?:'[^']*'|"[^"]*")|[][(),:]""", text):
        depth += (mark[0] in ("(", "[")) - (mark[0] in (")", "]"))
        if mark[0] == separator and not depth:
            yield text[start : mark.start()]
            start = mark.end()
    yield text[start:]


def _value(text: str) -> Any:
    """A number, a list, true, false or null; anything else is a string, quoted or not."""
    try:
        return _WORDS[text] if text in _WORDS else ast.literal_eval(text)
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return text


def check_settings(kind: type, settings: Mapping[str, Any], name: str) -> dict[str, Any]:
    """The settings as the types that the class annotates. Nothing is guessed: "no" is not false, nor 2.0 a count."""
    checked = dict(settings)
    for setting, value in settings.items():
        if adapter := _adapter(kind, setting):
            try:
                checked[setting] = adapter.validate_json(json.dumps(plain(value), default=lambda _: {}), strict=True)
            except ValidationError as error:
                rule = error.errors()[0]["msg"].replace("Input", "It")
                raise InputError(f"{setting}={quote(value)} does not suit {name}. {rule}.") from None
    return checked


@cache
def _adapter(kind: type, setting: str) -> TypeAdapter | None:
    if not kind.__module__.startswith("tutelage."):  # Other packages' classes check their own.
        return None
    hints = get_type_hints(kind, include_extras=True)
    return TypeAdapter(hints[setting]) if setting in hints else None


def check_names(spec: Spec, known: list[str]) -> None:
    if strange := [name for name in spec.settings if name not in known]:
        way_out = f"Use one of {', '.join(known)}." if known else "It has no settings, so leave that out."
        raise InputError(f"{spec.name} has no setting {quote(strange[0])}. {way_out}")


def build(kind: type, spec: Spec, **fixed: Any) -> Any:
    check_names(spec, [name for name in inspect.signature(kind).parameters if name not in fixed])
    return kind(**fixed, **check_settings(kind, spec.settings, spec.name))


def look_up(noun: str, name: str, built_in: Mapping[str, Any], group: str | None = None) -> Any:
    """What has that name: here, or among other packages' entry points in `group`."""
    if name in built_in:
        return built_in[name]
    plugins = {point.name: point for point in entry_points(group=group)} if group else {}
    if name not in plugins:
        raise InputError(f"There is no {noun} {quote(name)}. Use one of {', '.join({**built_in, **plugins})}.")
    try:
        return plugins[name].load()
    except Exception as error:  # Another package's import can raise anything.
        raise InputError(
            f"The {noun} {quote(name)} cannot be loaded from {plugins[name].value} ({error!r}). Repair that package."
        ) from error
