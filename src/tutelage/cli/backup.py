"""The command that copies a project."""

from pathlib import Path
from typing import Annotated

from typer import Option

from tutelage.cli import options
from tutelage.cli.terminal import terminal


def backup(
    project: options.ProjectFolder,
    output: Annotated[Path, Option("--output", "-o", metavar="COPY", help="A new folder.")],
) -> None:
    """Copy a project with its models, also while people are labelling."""
    from tutelage.project import Project

    with Project(project, _reporter=terminal) as opened:
        opened.backup(output)
    terminal.note(f"Copied {project} to {output}, which opens like any project.")
