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
    "model": {"outputs"},
    "tutelage.Project": {"as_annotator", "training"},
    "tutelage.strategies.Belief": {"likeness_to_unseen", "outputs"},
    "tutelage.strategies.Candidates": {"features", "fixed_embeddings"},
}


def of_callable(function):
    parameters = [own for own in inspect.signature(function).parameters.values() if own.name not in ("self", "cls")]
    for at, own in enumerate(parameters):
        if own.name.startswith("_"):
            continue
        if own.kind in (own.VAR_POSITIONAL, own.VAR_KEYWORD):
            yield own.kind.description
            continue
        yield own.name if own.kind == own.KEYWORD_ONLY else f"{own.name} at {at}"
        if own.default is own.empty:
            yield NEEDS + own.name
        elif isinstance(own.default, str | int | float | tuple | None):
            yield f"{own.name}={own.default!r}"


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
        for member, own in (pair for base in reversed(ours) for pair in vars(base).items() if pair[0][0] != "_"):
            if member in INTERNAL.get(name, ()):
                continue
            if isinstance(own, property | cached_property):
                yield f"{name}.{member}", ()
            elif isinstance(own, FunctionType | classmethod):
                yield f"{name}.{member}", of_callable(getattr(value, member))
    for name, kind in BUILT_IN.items():
        yield f"strategy {name}", of_callable(kind)


def of_command(command):
    for at, own in enumerate(own for own in command.params if own.param_type_name == "argument"):
        yield f"argument {at}" + "..." * (own.nargs == -1)
        yield from [f"{NEEDS}argument {at}"] * own.required
    for own in (own for own in command.params if own.param_type_name == "option"):
        value = "" if own.is_flag else " VALUE" + "..." * own.multiple
        yield from (flag + value for flag in (*own.opts, *own.secondary_opts))
        if own.required:
            yield NEEDS + own.opts[0]
        elif own.default is not None:
            yield f"{own.opts[0]}={json.dumps(own.default)}"


def commands():
    main = typer.main.get_command(cli.app)
    yield "tutelage", of_command(main)
    yield from ((f"tutelage {name}", of_command(command)) for name, command in main.commands.items())


def of_field(name, shape, required, document):
    yield from [NEEDS + name] * required
    for own in shape.get("anyOf", [shape]):
        own = document["components"]["schemas"][own["$ref"].rpartition("/")[2]] if "$ref" in own else own
        yield f"{name} {own.get('type', 'any')}"
        yield from (f"{name} may be {value}" for value in own.get("enum", ()))
        for key, inner in own.get("properties", {}).items():
            yield from of_field(f"{name}.{key}", inner, key in own.get("required", ()), document)
        if "items" in own:
            yield from of_field(f"{name}[]", own["items"], False, document)


def routes():
    for server, app in (("label", create_routes()), ("serve", prediction_routes())):
        document = app.openapi()
        for path, methods in document["paths"].items():
            for method, route in methods.items():
                fields = [(own["name"], own["schema"], own["required"]) for own in route.get("parameters", ())]
                if body := route.get("requestBody"):
                    fields.append(("body", body["content"]["application/json"]["schema"], body.get("required", False)))
                yield f"{server} {method.upper()} {path}", [fact for own in fields for fact in of_field(*own, document)]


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
