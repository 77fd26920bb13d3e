"""The command that says what is in the texts."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import tutelage
from tutelage.cli import options
from tutelage.cli.reading import reads
from tutelage.cli.terminal import print_json, print_line, terminal


@reads("source")
def findings(
    source: Annotated[Path, Argument(metavar="PROJECT|FILE", help="A project, or a file that `predict` wrote.")],
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="OUT", help="A page (.html) or a workbook (.xlsx) to write.")
    ] = None,
    by: Annotated[list[str] | None, Option(metavar="COL", help="Compare the groups of a column. Repeatable.")] = None,
    over: Annotated[str | None, Option(metavar="DATE_COL", help="Follow the labels over time.")] = None,
    period: Annotated[
        str | None, Option(metavar="NAME", help="day, week, month, quarter or year; by default to suit the dates.")
    ] = None,
    day_first: Annotated[
        bool | None, Option("--day-first/--month-first", help="How to read 03/04/2025, if the dates do not show it.")
    ] = None,
    quotes: Annotated[int, Option(min=0, max=50, metavar="N", help="Typical texts to show for each label.")] = 3,
    model: Annotated[str, Option(metavar="auto|fast", help="What predicts, as in `export`.")] = "auto",
    text: options.Text = None,
    question: options.Questions = None,
    target: options.Targets = None,
    json: options.Json = False,
) -> None:
    """Say what is in the texts, for a reader: shares, groups, trends and quotes."""
    from tutelage.reports import findings_words as words

    found = tutelage.findings(
        source,
        output,
        by=by or (),
        over=over,
        period=period,
        day_first=day_first,
        quotes=quotes,
        model=model,
        text=text,
        questions=question or (),
        targets=target or (),
        _reporter=terminal,
    )
    if json:
        print_json(found)
    else:
        print_line("\n".join([*words.brief(found), "", *words.checks(found)]))
    terminal.note(f"The findings are in {output}." if output else "For all of them, add -o findings.html.")
