"""The function `findings`, for a project or a labelled file."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tutelage.data.formats import bare_name
from tutelage.data.text_table import TextOption, read_text_table
from tutelage.errors import InputError
from tutelage.progress import Reporter
from tutelage.project.project import AnyPath, Project, is_project
from tutelage.project.sources import open_project
from tutelage.quality.findings.gathering import Request, gather
from tutelage.quality.findings.rows import rows_of_file
from tutelage.questions import Question, declare


def findings(
    source: Any,
    path: AnyPath | None = None,
    *,
    by: Iterable[str] = (),
    over: str | None = None,
    period: str | None = None,
    day_first: bool | None = None,
    quotes: int = 3,
    model: str = "auto",
    text: TextOption = None,
    questions: Iterable[str | Question] = (),
    targets: Iterable[str] = (),
    _reporter: Reporter | None = None,
) -> dict[str, Any]:
    """What `tutelage findings --json` prints, for a project, a labelled file or a frame.

    `path` is a page (.html) or a workbook (.xlsx) to write.
    """
    reporter, declared = _reporter or Reporter(), declare(None, questions)
    by, targets = ([names] if isinstance(names, str) else list(names) for names in (by, targets))
    source = source.path if isinstance(source, Project) else source
    if is_project(source):
        if targets:
            raise InputError("A project's findings cover all its questions. Leave out --target.")
        with open_project(source, text, None, [str(question) for question in declared], reporter) as project:
            return project.findings(
                path, by=by, over=over, period=period, day_first=day_first, quotes=quotes, model=model
            )
    if model != "auto":
        raise InputError("A file has its labels already. Leave out --model, or run `tutelage predict` first.")
    request = Request(None if path is None else Path(path), by, over, period, day_first, quotes)
    request.check_path([source])
    with reporter.holding():
        taken = [*targets, *(question.name for question in declared)]
        table = read_text_table(source, text, reporter, taken=taken, guess=True)
        return gather(bare_name(table.path), rows_of_file(table, declared, targets, reporter), {}, request, reporter)
