"""The command that asks a language model, and what other commands print about guesses."""

import sys
from typing import Annotated, Any

import typer
from typer import Option

from tutelage.cli import options
from tutelage.cli.terminal import print_json, print_line, terminal
from tutelage.errors import counted
from tutelage.reports.cells import METRICS

Guesses = Annotated[
    list[str] | None,
    Option("--guess", metavar="[QUESTION=]COL", help="A column of a machine's answers, to learn from. Repeatable."),
]
Hidden = Annotated[
    list[str] | None,
    Option("--hide", metavar="COL", help="Hide a column on audits, checks and second opinions. Repeatable."),
]


def guess(
    project: options.ProjectFolder,
    url: Annotated[
        str, Option("--url", metavar="URL", help="An OpenAI-compatible server, such as http://localhost:11434/v1.")
    ],
    model: Annotated[str, Option(metavar="NAME", help="The model's name on that server.")],
    limit: Annotated[int | None, Option(min=1, metavar="N", help="Ask about at most so many more texts.")] = None,
    question: Annotated[list[str] | None, Option(metavar="NAME", help="Only this question. Repeatable.")] = None,
    workers: Annotated[int, Option(min=1, max=64, metavar="N", help="Requests at once.")] = 1,
    yes: Annotated[bool, Option("--yes", help="Do not ask before the texts are sent.")] = False,
    json: options.Json = False,
) -> None:
    """Send the texts to a language model, and store its guesses. A key is read from OPENAI_API_KEY."""
    from tutelage.project import Project

    def confirm() -> None:
        if not yes and sys.stdin and sys.stdin.isatty():
            typer.confirm("Send them?", abort=True, err=True)

    with Project(project, _reporter=terminal) as opened:
        counts = opened.guess(url, model, limit=limit, questions=question, workers=workers, _confirm=confirm)
    if json:
        print_json(counts)


def print_guessers(by_question: dict[str, list[dict[str, Any]]]) -> None:
    for question, guessers in by_question.items():
        for guesser in guessers:
            print_line(f"\nThe guesses at {question} from {guesser['name']}, for {counted(guesser['texts'], 'text')}:")
            print_line(f"  {_scores(guesser)}")
            for mistake in guesser["mistakes"][:3]:
                print_line(f"  {mistake['texts']:,} of {guesser['audited']:,}: {mistake['kind']}")


def _scores(guesser: dict[str, Any]) -> str:
    if guesser["message"]:
        return str(guesser["message"])
    metric = next(name for name in reversed(METRICS) if name in guesser)
    known = guesser[metric]["low"] is not None
    score = "{estimate:.3f} ({low:.3f} to {high:.3f})".format(**guesser[metric]) if known else "not defined"
    return " ".join(
        [f"On {guesser['audited']:,} audit answers, their {METRICS[metric]} is {score}.", *guesser["caveats"]]
    )
