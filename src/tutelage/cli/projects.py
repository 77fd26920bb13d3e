"""Commands that make, grow, describe and export a project."""

import shlex
from typing import Annotated

from typer import Option

from tutelage.cli import options
from tutelage.cli.quality import print_standing
from tutelage.cli.reading import reads
from tutelage.cli.terminal import print_json, print_line, print_table, terminal
from tutelage.errors import counted
from tutelage.reports.cells import METRICS, figure


@reads("files")
def init(
    project: options.ProjectFolder,
    files: options.Files,
    text: options.Text = None,
    id: options.Id = None,
    labels: options.Labels = None,
    question: options.Questions = None,
    target: options.Targets = None,
    encoder: options.Encoder = None,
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
            targets=target or (),
            encoder=encoder or "auto",
            _reporter=terminal,
        ).close()
    terminal.note(f"Made {project}. Label it with: tutelage label {shlex.quote(str(project))}")


@reads("files")
def add(project: options.ProjectFolder, files: options.Files, text: options.Text = None) -> None:
    """Add the texts of more files to a project."""
    from tutelage.project import Project

    with terminal.holding(), Project(project, _reporter=terminal) as opened:
        opened.add(files, text=text)


def status(project: options.ProjectFolder, json: options.Json = False) -> None:
    """Show how far labelling has come, and how good the model is."""
    from tutelage.project import Project

    with Project(project, _reporter=terminal) as opened:
        state = opened.status()
    if json:
        return print_json(state)
    print_line(
        f"{counted(state['texts'], 'text')} in {counted(state['rows'], 'row')}: "
        f"{state['answered']:,} answered, {state['skipped']:,} skipped, {state['remaining']:,} to go"
    )
    for name, question in state["questions"].items():
        print_line(f"\n{name} ({question['kind']}): {counted(question['answered'], 'answer')}")
        if "counts" in question:
            print_table(["label", "answers"], [[label, f"{count:,}"] for label, count in question["counts"].items()])
        elif question["answered"]:
            print_line(f"  mean {question['mean']:.2f}, on a scale of {question['low']} to {question['high']}")
        print_standing(question)
    return None


def models(project: options.ProjectFolder, json: options.Json = False) -> None:
    """List the slow models that were trained on a project, with their scores."""
    from tutelage.project import Project

    with Project(project) as opened:
        kept = opened.models()
    if json:
        return print_json(kept)
    if not kept:
        return print_line("There is no slow model yet. `label` and `train` make one once a question has 50 answers.")
    rows = [
        [
            model["path"] + (" (served)" if model["served"] else ""),
            model["effort"],
            name,
            METRICS[own["metric"]],
            f"{own['answers']:,}",
            figure(own["fast"]),
            figure(own["blend"]) if own["kept"] else "left out",
        ]
        for model in kept
        for name, own in model["questions"].items()
    ]
    print_table(["model", "effort", "question", "measure", "answers", "fast", "blend"], rows, text_columns=4)
    return print_line("Scores are on held-out answers. Those are to the hardest texts, so others will score better.")


def export(
    project: options.ProjectFolder,
    output: options.OutputFile,
    predictions: Annotated[bool, Option("--predictions", help="Add a label and a confidence for every row.")] = False,
    model: Annotated[
        str, Option(metavar="NAME", help="What predicts. auto is the best, and fast the quickest.")
    ] = "auto",
    precision: Annotated[
        float | None,
        Option(metavar="P", help="Predict only where the fast model is sure enough to reach it, such as 0.95."),
    ] = None,
    format: options.Format = None,
    cascade: options.Cascade = None,
    disagreement: options.Disagreement = None,
    executor: options.Executor = "local",
    address: options.Address = None,
    workers: options.Chunks = None,
) -> None:
    """Write every row with its answers."""
    from tutelage.project import Project

    with Project(project, _reporter=terminal) as opened:
        opened.export(
            output,
            predictions=predictions,
            format=format,
            model=model,
            precision=precision,
            cascade=cascade,
            disagreement=disagreement,
            executor=executor,
            address=address,
            workers=workers,
        )
        terminal.note(f"Wrote {counted(opened._store.corpus.counts()['rows'], 'row')} to {output}.")
