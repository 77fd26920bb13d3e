"""The command line. Commands import what they need when they run, so that `--help` is instant."""

import gc
import io
import os
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from tutelage.cli import (
    backup,
    discovering,
    evaluation,
    exporting,
    findings,
    guessing,
    labelling,
    models,
    projects,
    quality,
    research,
    team,
)
from tutelage.cli.terminal import terminal
from tutelage.errors import InputError, explain_os_error
from tutelage.wording import command_line

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)

for command in (
    labelling.label,
    labelling.example,
    discovering.discover,
    projects.init,
    projects.add,
    guessing.guess,
    quality.status,
    quality.report,
    team.team,
    exporting.models,
    exporting.export,
    findings.findings,
    backup.backup,
    models.train,
    models.predict,
    models.serve,
    models.convert,
    evaluation.evaluate,
    research.simulate,
    research.tune,
):
    app.command()(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"tutelage {version('tutelage')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Label thousands of texts by answering a few hundred questions."""


@command_line()
def main() -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):  # A label may have letters that the terminal's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    gc.set_threshold(20_000)  # Reading makes millions of small objects, and hardly any cycles.
    try:
        app(prog_name="tutelage", windows_expand_args=False)  # Or a label such as $5 or * would be replaced.
    except InputError as error:
        terminal.fail(str(error))
        sys.exit(2)
    except OSError as error:
        if (message := explain_os_error(error)) is None:
            raise
        terminal.fail(message)
        sys.exit(2)
    finally:
        terminal.close()
