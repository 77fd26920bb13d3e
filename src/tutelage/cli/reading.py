"""The options of every command that reads a file of texts."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Option

_FORMATS = "csv, tsv, json, jsonl, lines, ris, spacy, label-studio, doccano, prodigy, argilla or fasttext"
_OPTIONS = {
    "sheet": Annotated[str | None, Option("--sheet", metavar="NAME", help="A workbook's sheet, by name or number.")],
    "format": Annotated[
        str | None, Option("--from", metavar="FORMAT", help=f"Read as {_FORMATS}; by default by content.")
    ],
    "encoding": Annotated[str | None, Option("--encoding", metavar="NAME", help="Such as cp1252; else guessed.")],
    "separator": Annotated[str | None, Option("--separator", metavar="SIGN", help="One character, or tab.")],
    "header": Annotated[
        int | None, Option("--header", min=0, metavar="N", help="The line that names the columns; 0 if none.")
    ],
    "missing": Annotated[
        list[str] | None,
        Option("--missing", metavar="VALUE", help="A cell that means unanswered, as NA and NULL do. Repeatable."),
    ],
}


def reads(*names: str, answers: bool = True) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command those options. Its parameters of these names then get a `File` for each path."""
    offered = {name: option for name, option in _OPTIONS.items() if answers or name != "missing"}

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def with_files(**arguments: Any) -> None:
            from tutelage.data.formats import File

            options = {name: arguments.pop(f"read_{name}", None) for name in offered}
            for name in names:
                if isinstance(given := arguments[name], Path):
                    arguments[name] = File(given, **options)
                elif given:
                    arguments[name] = [File(path, **options) for path in given]
            command(**arguments)

        signature = inspect.signature(command)
        added = [
            inspect.Parameter(f"read_{name}", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=option)
            for name, option in offered.items()
        ]
        with_files.__signature__ = signature.replace(parameters=[*signature.parameters.values(), *added])  # type: ignore[attr-defined]
        with_files.__annotations__ = command.__annotations__ | {option.name: option.annotation for option in added}
        return with_files

    return decorate
