"""The command that finds groups of texts."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import tutelage
from tutelage.cli import options
from tutelage.cli.reading import reads
from tutelage.cli.terminal import print_json, print_line, reader_may_leave, say_written, terminal
from tutelage.errors import InputError

_SHOWN_CHARACTERS = 110


@reads("source", answers=False)
def discover(
    source: Annotated[Path, Argument(metavar="FILE|PROJECT", help="The texts. They need no labels.")],
    groups: Annotated[int | None, Option(min=1, metavar="N", help="How many; by default up to 12.")] = None,
    text: options.Text = None,
    encoder: options.Encoder = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="OUT", help="For the rows with a column `group`; - prints them.")
    ] = None,
    format: options.Format = None,
    json: options.Json = False,
) -> None:
    """Sort texts into groups, each with a name, a size and typical texts."""
    if (printing_rows := output == Path("-")) and json:
        raise InputError("--json and -o - would both print. Give -o a file, or leave out --json.")
    with reader_may_leave():
        found = tutelage.discover(
            source, groups, text=text, encoder=encoder, output=output, format=format, assign=False, _reporter=terminal
        )
        if json:
            print_json(found)
        elif not printing_rows:
            total = sum(group["size"] for group in found["groups"])
            for group in found["groups"]:
                size = f"{'about ' if found['estimated'] else ''}{group['size']:,}"
                print_line(f"{group['name']}: {size} of the rows ({group['size'] / total:.0%})")
                print_line("".join(f"  {_start_of(typical)}\n" for typical in group["typical"]))
        if output:
            say_written(found["rows"], output)


def _start_of(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _SHOWN_CHARACTERS else line[:_SHOWN_CHARACTERS] + "…"
