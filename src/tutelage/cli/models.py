"""Commands that train, apply and judge a model."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from tutelage.cli import options
from tutelage.cli.terminal import print_json, print_line, print_table, terminal
from tutelage.errors import InputError, counted, listing


def train(
    source: Annotated[Path, Argument(metavar="PROJECT|FILE", help="A project, or a file with a column of answers.")],
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The folder to write.")],
    target: options.Targets = None,
    text: options.Text = None,
    labels: options.Labels = None,
    question: options.Questions = None,
    model: Annotated[str, Option(metavar="NAME", help=options.MODELS)] = "auto",
    encoder: options.Encoder = None,
    effort: options.Effort = options.EffortLevel.NORMAL,
    seed: options.Seed = 0,
) -> None:
    """Train a model on the answers, and save it."""
    from tutelage.dataset import read_examples
    from tutelage.models import training
    from tutelage.models.catalogue import find_model
    from tutelage.models.saved import check_model_destination
    from tutelage.project import Project
    from tutelage.questions import declare

    check_model_destination(output)
    if source.is_dir():
        if text or labels or question:
            raise InputError("A project has its own texts and questions. Leave out --text, --labels and --question.")
        with Project(source, _reporter=terminal) as project:
            find_model(model, project._asked(target)).check_can_be_saved()
            trained = project.train(questions=target, model=model, encoder=encoder, seed=seed)
    else:
        with terminal.holding():
            examples = read_examples(source, text, declare(labels, question or ()), target or (), terminal)
            recipe = find_model(model, examples.questions, encoder or "auto", seed)
            recipe.check_can_be_saved()
        trained = training.train(examples, recipe, terminal)
    trained.save(output)
    terminal.note(f"Saved a model for {listing(trained.questions)} in {output}.")


def predict(
    model: options.ModelFolder,
    file: Annotated[Path, Argument(metavar="FILE", help="The texts to label.")],
    output: options.OutputFile,
    text: options.Text = None,
    format: options.Format = None,
) -> None:
    """Label every row of a file with a saved model."""
    from tutelage.dataset import read_sheet
    from tutelage.models import saved
    from tutelage.project.exporting import Output

    table = Output(output, format)
    loaded = saved.read(model, terminal)
    with terminal.holding():
        sheet = read_sheet(file, text, terminal, usual=loaded._text_column, taken=loaded.questions)
    table.columns, table.rows = sheet.table.columns, sheet.table.rows
    table.add_predictions(loaded, sheet.texts, terminal)
    table.write(terminal)
    terminal.note(f"Wrote {counted(len(table.rows), 'row')} to {output}.")


def evaluate(
    model: options.ModelFolder,
    file: Annotated[Path, Argument(metavar="FILE", help="Texts with a column of answers named like each question.")],
    text: options.Text = None,
    json: options.Json = False,
) -> None:
    """Score a saved model on answers that it has not seen."""
    from tutelage import evaluation
    from tutelage.dataset import read_test_examples
    from tutelage.models import saved

    loaded = saved.read(model, terminal)
    with terminal.holding():
        examples = read_test_examples(file, text, loaded._text_column, loaded._questions, terminal)
    scores = evaluation.evaluate(loaded, examples, terminal)
    if json:
        print_json(scores)
    else:
        for name, question_scores in scores.items():
            _print_scores(name, question_scores)


def _print_scores(name: str, scores: dict[str, Any]) -> None:
    titles = {"accuracy": "accuracy", "f1": "F1", "rmse": "RMSE", "mae": "mean error"}
    figures = ", ".join(f"{title} {_figure(scores[key])}" for key, title in titles.items() if key in scores)
    print_line(f"{name}: {figures} on {counted(scores['texts'], 'text')}")
    if "labels" not in scores:
        return
    rows = [
        [label, _figure(own["precision"]), _figure(own["recall"]), _figure(own["f1"]), f"{own['support']:,}"]
        for label, own in scores["labels"].items()
    ]
    print_table(["label", "precision", "recall", "F1", "texts"], rows)
    for measure, reason in (("precision", "the model never predicted"), ("recall", "the file has no example of")):
        if undefined := [label for label, own in scores["labels"].items() if own[measure] is None]:
            print_line(f"  {measure.capitalize()} is not defined where {reason} a label: {listing(undefined)}.")


def _figure(value: float | None) -> str:
    return "not defined" if value is None else f"{value:.3f}"
