"""Commands that train and apply a model."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tutelage.cli import options
from tutelage.cli.terminal import terminal
from tutelage.errors import counted, listing


def train(
    source: options.Source,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The folder to write.")],
    target: options.Targets = None,
    text: options.Text = None,
    labels: options.Labels = None,
    question: options.Questions = None,
    model: Annotated[str, Option(metavar="NAME", help=options.MODELS)] = "auto",
    encoder: options.Encoder = None,
    effort: options.Effort = options.EffortLevel.NORMAL,
    settings: Annotated[
        Path | None, Option(metavar="DIR", help="Use the best settings that `tune` wrote there.")
    ] = None,
    seed: options.Seed = 0,
) -> None:
    """Train a model on the answers, and save it."""
    from tutelage.dataset import Examples, read_examples
    from tutelage.models import training
    from tutelage.models.catalogue import Recipe, find_model
    from tutelage.models.saved import check_model_destination
    from tutelage.models.settings import read_settings
    from tutelage.project.sources import open_project
    from tutelage.questions import declare

    def recipe_for(examples: Examples, usual_encoder: str) -> Recipe:
        if settings:
            recipe = read_settings(settings, model, examples.questions, encoder, seed, effort, terminal)
        else:
            recipe = find_model(model, examples.questions, encoder or usual_encoder, seed, effort)
        recipe.check_can_be_saved()
        recipe.check_effort(effort, terminal)
        return recipe

    check_model_destination(output)
    if source.is_dir():
        with open_project(source, text, labels, question, terminal) as project:
            own = project._training(target)
            trained = own.train(recipe_for(own.examples, own.encoder))
    else:
        with terminal.holding():
            examples = read_examples(source, text, declare(labels, question or ()), target or (), terminal)
            recipe = recipe_for(examples, "auto")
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
