"""Commands that make a project and add to it."""

from tutelage.cli import options
from tutelage.cli.guessing import Guesses, Hidden
from tutelage.cli.reading import reads
from tutelage.cli.terminal import terminal
from tutelage.machine import shell_word


@reads("files")
def init(
    project: options.ProjectFolder,
    files: options.Files,
    text: options.Text = None,
    id: options.Id = None,
    labels: options.Labels = None,
    question: options.Questions = None,
    codebook: options.Codebook = None,
    target: options.Targets = None,
    encoder: options.Encoder = None,
    guess: Guesses = None,
    hide: Hidden = None,
) -> None:
    """Make a project from one or more files."""
    from tutelage.project import Project

    with terminal.holding():
        Project.create(
            project,
            files,
            text=text,
            id=id,
            labels=labels,
            questions=question or (),
            codebook=codebook,
            targets=target or (),
            encoder=encoder or "auto",
            guess=guess,
            hide=hide or (),
            _reporter=terminal,
        ).close()
    terminal.note(f"Made {project}. Label it with: tutelage label {shell_word(project)}")


@reads("files")
def add(project: options.ProjectFolder, files: options.Files, text: options.Text = None, guess: Guesses = None) -> None:
    """Add the texts of more files to a project."""
    from tutelage.project import Project

    with terminal.holding(), Project(project, _reporter=terminal) as opened:
        opened.add(files, text=text, guess=guess)
