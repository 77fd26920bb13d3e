"""Answers to learn from, in a project or in a labelled file."""

from collections.abc import Iterable
from pathlib import Path

from tutelage.dataset import Examples, read_examples
from tutelage.errors import InputError, quote
from tutelage.project.project import Project
from tutelage.questions import declare
from tutelage.reporting import Reporter


def open_project(
    source: Path, text: str | None, labels: Iterable[str] | None, questions: Iterable[str] | None, reporter: Reporter
) -> Project:
    if text or labels or questions:
        raise InputError("A project has its own texts and questions. Leave out --text, --labels and --question.")
    return Project(source, _reporter=reporter)


def read_source(
    source: Path,
    text: str | None,
    labels: Iterable[str] | None,
    questions: Iterable[str],
    targets: Iterable[str],
    reporter: Reporter,
) -> tuple[Examples, str]:
    """The examples, and the encoder to use unless another is named."""
    targets = [targets] if isinstance(targets, str) else list(targets)
    if not source.is_dir():
        return read_examples(source, text, declare(labels, questions), targets, reporter), "auto"
    with open_project(source, text, labels, questions, reporter) as project:
        examples = (training := project._training(targets)).examples
        if not examples.questions:
            raise InputError(f"{source} has no question yet. Add one with `tutelage label`, and answer it.")
        for question in examples.questions:
            if not examples.answered(question)[0]:
                raise InputError(f"{quote(question.name)} has no answers yet. Name the other questions with --target.")
        return examples, training.encoder
