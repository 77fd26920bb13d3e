"""Names, arguments, flags and routes that a release has offered. Removals, changes and unpinned additions fail.

`python tests/test_surface.py` adds what is new to `fixtures/surface.txt`, and never takes a line away.
"""

import inspect
import json
from functools import cached_property
from pathlib import Path
from types import FunctionType

import typer
from support import prediction_routes

import tutelage
import tutelage.models
import tutelage.strategies
from tutelage import cli
from tutelage.models.model import Model
from tutelage.project.editing import Editor
from tutelage.project.team import Team
from tutelage.strategies.catalogue import BUILT_IN
from tutelage.web.labelling.app import create_routes

PINNED = Path(__file__).parent / "fixtures" / "surface.txt"
NEEDS = "needs "
# Members of public classes that only Tutelage's own packages call. The manual leaves them out, and they may change.
INTERNAL = {
    **{f"tutelage.models.{name}": {"check", "standalone"} for name in tutelage.models.__all__},
    "model": {"outputs", "familiarity"},
    "tutelage.Project": {"as_annotator", "training"},
    "tutelage.strategies.Belief": {"likeness_to_unseen", "outputs"},
    "tutelage.strategies.Candidates": {"features", "fixed_embeddings"},
}


def of_callable(function):
    parameters = [
        parameter
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name not in ("self", "cls")
    ]
    for at, parameter in enumerate(parameters):
        if parameter.name.startswith("_"):
            continue
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            yield parameter.kind.description
            continue
        yield parameter.name if parameter.kind == parameter.KEYWORD_ONLY else f"{parameter.name} at {at}"
        if parameter.default is parameter.empty:
            yield NEEDS + parameter.name
        elif isinstance(parameter.default, str | int | float | tuple | None):
            yield f"{parameter.name}={parameter.default!r}"


def python():
    found = {
        f"{module.__name__}.{name}": getattr(module, name)
        for module in (tutelage, tutelage.models, tutelage.strategies)
        for name in module.__all__
    }
    for name, value in (found | {"model": Model, "project.edit": Editor, "project.team": Team}).items():
        # Users are handed some objects, and never make them.
        made = name in found and value not in (tutelage.InputError, tutelage.strategies.Candidates)
        yield name, of_callable(value) if made else ()
        ours = [base for base in getattr(value, "__mro__", ()) if base.__module__.startswith("tutelage")]
        for member, attribute in (pair for base in reversed(ours) for pair in vars(base).items() if pair[0][0] != "_"):
            if member in INTERNAL.get(name, ()):
                continue
            if isinstance(attribute, property | cached_property):
                yield f"{name}.{member}", ()
            elif isinstance(attribute, FunctionType | classmethod):
                yield f"{name}.{member}", of_callable(getattr(value, member))
    for name, kind in BUILT_IN.items():
        yield f"strategy {name}", of_callable(kind)


def of_command(command):
    for at, argument in enumerate(argument for argument in command.params if argument.param_type_name == "argument"):
        yield f"argument {at}" + "..." * (argument.nargs == -1)
        yield from [f"{NEEDS}argument {at}"] * argument.required
    for option in (option for option in command.params if option.param_type_name == "option"):
        value = "" if option.is_flag else " VALUE" + "..." * option.multiple
        yield from (flag + value for flag in (*option.opts, *option.secondary_opts))
        if option.required:
            yield NEEDS + option.opts[0]
        elif option.default is not None:
            yield f"{option.opts[0]}={json.dumps(option.default)}"


def commands():
    main = typer.main.get_command(cli.app)
    yield "tutelage", of_command(main)
    yield from ((f"tutelage {name}", of_command(command)) for name, command in main.commands.items())


def of_field(name, shape, required, document):
    yield from [NEEDS + name] * required
    for form in shape.get("anyOf", [shape]):
        form = document["components"]["schemas"][form["$ref"].rpartition("/")[2]] if "$ref" in form else form
        yield f"{name} {form.get('type', 'any')}"
        yield from (f"{name} may be {value}" for value in form.get("enum", ()))
        for key, inner in form.get("properties", {}).items():
            yield from of_field(f"{name}.{key}", inner, key in form.get("required", ()), document)
        if "items" in form:
            yield from of_field(f"{name}[]", form["items"], False, document)


def routes():
    for server, app in (("label", create_routes()), ("serve", prediction_routes())):
        document = app.openapi()
        for path, methods in document["paths"].items():
            for method, route in methods.items():
                fields = [(field["name"], field["schema"], field["required"]) for field in route.get("parameters", ())]
                if body := route.get("requestBody"):
                    fields.append(("body", body["content"]["application/json"]["schema"], body.get("required", False)))
                yield (
                    f"{server} {method.upper()} {path}",
                    [fact for field in fields for fact in of_field(*field, document)],
                )


def surface():
    return {name: set(facts) for part in (python, commands, routes) for name, facts in part()}


def pinned():
    lines = (line.split(" | ") for line in PINNED.read_text(encoding="utf-8").splitlines())
    return {name: set(facts) for name, *facts in lines}


def breaks(before, now):
    """What was optional must stay so, and what was needed may become optional."""
    return [f"{name} is gone" for name in before if name not in now] + [
        f"{name}: {fact}"
        for name in before.keys() & now.keys()
        for fact in before[name] ^ now[name]
        if fact.startswith(NEEDS) == (fact in now[name])
    ]


def test_all_that_was_offered_still_is():
    assert breaks(pinned(), surface()) == []


def test_all_that_is_offered_is_pinned():
    before = pinned()
    additions = [f"{name}: {fact}" for name, facts in surface().items() for fact in facts - before.get(name, set())]
    assert [*(surface().keys() - before.keys()), *additions] == [], "If users may rely on these, run this file."


def test_additions_are_no_break_and_changes_are():
    def broken(function):
        return bool(breaks({"f": set(of_callable(lambda a, b=1, *, c=2: 0))}, {"f": set(of_callable(function))}))

    assert not any(map(broken, [lambda a, b=1, d=0, *, c=2, e=0: 0, lambda a=0, b=1, *, c=2: 0]))
    changed = [lambda a, b=1: 0, lambda a, b=2, *, c=2: 0, lambda a, d=0, b=1, *, c=2: 0, lambda a, b=1, *, c=2, d: 0]
    assert all(map(broken, changed))
    assert breaks({"f": set()}, {"g": set()}) == ["f is gone"]


if __name__ == "__main__":
    before, now = pinned(), surface()
    if found := breaks(before, now):
        raise SystemExit("\n".join(found))
    PINNED.write_text("".join(" | ".join([name, *sorted(now[name])]) + "\n" for name in sorted(now)), encoding="utf-8")
