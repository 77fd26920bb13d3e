"""Write the manual's pages of commands and routes from the code. Run it after changing a help text or a route."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import typer
from fastapi import FastAPI

from tutelage import cli
from tutelage.web.labelling import app as labelling
from tutelage.web.serving import app as serving

REFERENCE = Path(__file__).parents[1] / "docs" / "reference"
NOTICE = "<!-- Written by scripts/write_reference.py. Edit the code, and run that. -->"
Schema = dict[str, Any]


def table(titles: list[str], rows: Iterable[list[str]]) -> list[str]:
    """As one paragraph, or none if there are no rows."""
    body = [[cell.replace("|", r"\|") for cell in row] for row in rows]
    return ["\n".join(f"| {' | '.join(row)} |" for row in (titles, ["---"] * len(titles), *body))] if body else []


def commands() -> Iterator[str]:
    found = typer.main.get_command(cli.app).commands
    yield "# Commands"
    yield (
        "`tutelage COMMAND --help` prints the same, and `tutelage --version` the version. "
        "[Rules for all commands](conventions.md) explains questions, exit statuses and environment variables."
    )
    yield from table(["Command", "Does"], ([f"[`{name}`](#{name})", command.help] for name, command in found.items()))
    for name, command in found.items():
        needed = [spelling(parameter) for parameter in command.params if parameter.required]
        yield from (f"## {name}", command.help, f"```text\ntutelage {name} {' '.join([*needed, '[OPTIONS]'])}\n```")
        rows = ([f"`{spelling(option)}`", default_of(option), option.help] for option in command.params)
        yield from table(["Argument or option", "Default", "Meaning"], rows)


def spelling(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        return parameter.metavar
    flags = " / ".join([*parameter.opts, *parameter.secondary_opts])
    return (
        flags if parameter.is_flag else f"{flags} {parameter.metavar or '|'.join(parameter.type_descriptor.annotation)}"
    )


def default_of(parameter: Any) -> str:
    if parameter.default is None or parameter.default is False:
        return ""
    return "on" if parameter.default is True else f"`{parameter.default}`"


def routes() -> Iterator[str]:
    yield "# Routes"
    yield "What each route takes. [HTTP](http.md) explains tokens, rights, errors and replies."
    yield from routes_of("label", labelling.create_routes())
    yield from routes_of("serve", serving.create_app(None, "", "", None)._app)


def routes_of(command: str, app: FastAPI) -> Iterator[str]:
    document = app.openapi()
    # With its references resolved, a schema can be read from the top down.
    paths = resolved(document["paths"], document["components"]["schemas"])
    yield f"## tutelage {command}"
    for path, methods in paths.items():
        for method, route in methods.items():
            yield from (f"### {method.upper()} {path}", *filter(None, [route.get("description")]))
            query = (
                field_row(field["name"], field["schema"], field["required"]) for field in route.get("parameters", ())
            )
            yield from table(["In the address", "Type", "Default"], query)
            if body := route.get("requestBody"):
                yield from table(
                    ["In the body", "Type", "Default"], fields(body["content"]["application/json"]["schema"])
                )


def resolved(value: Any, schemas: dict[str, Schema]) -> Any:
    if isinstance(value, list):
        return [resolved(item, schemas) for item in value]
    if not isinstance(value, dict):
        return value
    if "$ref" in value:
        return resolved(schemas[value["$ref"].rpartition("/")[2]], schemas)
    return {key: resolved(item, schemas) for key, item in value.items()}


def fields(schema: Schema, prefix: str = "") -> Iterator[list[str]]:
    for name, field in schema.get("properties", {}).items():
        yield field_row(prefix + name, field, name in schema.get("required", ()))
        yield from fields(field.get("items", {}), f"{prefix}{name}[].")


def field_row(name: str, schema: Schema, required: bool) -> list[str]:
    return [f"`{name}`", type_of(schema), "required" if required else f"`{json.dumps(schema.get('default'))}`"]


def type_of(schema: Schema) -> str:
    if "anyOf" in schema:
        return " or ".join(map(type_of, schema["anyOf"]))
    if "enum" in schema:
        return " or ".join(f"`{json.dumps(value)}`" for value in schema["enum"])
    name = f"list of {type_of(schema['items'])}s" if "items" in schema else schema["type"]
    words = {"min": "at least", "max": "at most", "exclusiveMin": "above", "exclusiveMax": "below"}
    bounds = [
        f"{words[bound[1]]} {value:,.0f}" + " characters" * (bound[2] == "Length")
        for key, value in sorted(schema.items(), key=lambda pair: "max" in pair[0].lower())
        if (bound := re.fullmatch(f"({'|'.join(words)})(imum|Length|Items)", key))
    ]
    return f"{name} ({', '.join(bounds)})".replace(" 1 characters", " 1") if bounds else name


def pages() -> dict[Path, str]:
    return {REFERENCE / f"{page.__name__}.md": "\n\n".join([NOTICE, *page()]) + "\n" for page in (commands, routes)}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
