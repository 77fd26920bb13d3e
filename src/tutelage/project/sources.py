"""Answers to learn from, in a project or in a labelled file."""

from collections.abc import Iterable
from typing import Any

from tutelage.data.examples import Examples, read_examples
from tutelage.data.formats import File
from tutelage.data.formats.source import missing_values
from tutelage.data.text_table import Missing, TextOption
from tutelage.errors import InputError, quote
from tutelage.progress import Reporter
from tutelage.project.project import Project, is_project
from tutelage.questions import declare


def open_project(
    source: Any, text: TextOption, labels: Iterable[str] | None, questions: Iterable[str] | None, reporter: Reporter
) -> Project:
    if text or labels or questions:
        raise InputError("A project has its own texts and questions. Leave out --text, --labels and --question.")
    if isinstance(source, File) and source != File(source.path):
        raise InputError("A project has read its files already. Leave out the options for reading them.")
    return Project(source, _reporter=reporter)


def read_source(
    source: Any,
    text: TextOption,
    labels: Iterable[str] | None,
    questions: Iterable[str],
    targets: Iterable[str],
    reporter: Reporter,
    missing: Missing = None,
) -> tuple[Examples, str]:
    """The examples, and the encoder to use unless another is named."""
    targets = [targets] if isinstance(targets, str) else list(targets)
    if not is_project(source):
        return read_examples(source, text, declare(labels, questions), targets, reporter, missing), "auto"
    if missing_values(missing):
        raise InputError("A project has read its answers already. Leave out --missing.")
    with open_project(source, text, labels, questions, reporter) as project:
        examples = (training := project.training(targets)).examples
        if not examples.questions:
            raise InputError(f"{source} has no question yet. Add one with `tutelage label`, and answer it.")
        for question in examples.questions:
            if not examples.answered(question)[0]:
                raise InputError(f"{quote(question.name)} has no answers yet. Name the other questions with --target.")
        return examples, training.encoder
