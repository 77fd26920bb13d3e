"""Commands that train and apply a model."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tutelage.cli import options
from tutelage.cli.reading import reads
from tutelage.cli.terminal import reader_may_leave, say_written, terminal
from tutelage.errors import InputError, listing


@reads("source")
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
    minutes: Annotated[
        float | None, Option(metavar="N", help="Train the best slow model that this machine can in so long.")
    ] = None,
    settings: Annotated[
        Path | None, Option(metavar="DIR", help="Use the best settings that `tune` wrote there.")
    ] = None,
    seed: options.Seed = 0,
) -> None:
    """Train a model on the answers, and save it."""
    from tutelage.data.examples import Examples, read_examples
    from tutelage.models import training
    from tutelage.models.recipes import Recipe, find_model
    from tutelage.models.saving.folder import check_model_destination
    from tutelage.models.settings import read_settings
    from tutelage.project.project import is_project
    from tutelage.project.sources import open_project
    from tutelage.questions import declare

    def recipe_for(examples: Examples, usual_encoder: str) -> Recipe:
        if settings:
            recipe = read_settings(settings, model, examples.questions, encoder, seed, effort, terminal)
        else:
            recipe = find_model(model, examples.questions, encoder or usual_encoder, seed, effort)
        recipe.check_can_be_saved()
        recipe.check_effort(effort, terminal)
        return recipe.within(minutes, terminal)

    check_model_destination(output)
    if is_project(source):
        with open_project(source, text, labels, question, terminal) as project:
            stored = project.training(target)
            trained = stored.train(recipe_for(stored.examples, stored.encoder))
    else:
        with terminal.holding():
            examples = read_examples(source, text, declare(labels, question or ()), target or (), terminal)
            recipe = recipe_for(examples, "auto")
        trained = training.train(examples, recipe, terminal)
    trained.save(output)
    terminal.note(f"Saved a model for {listing(trained.questions)} in {output}.")


@reads("file", answers=False)
def predict(
    model: options.ModelFolder,
    file: Annotated[Path, Argument(metavar="FILE", help="The texts to label.")],
    output: options.OutputFile,
    text: options.Text = None,
    format: options.Format = None,
    unfamiliar: Annotated[
        bool, Option("--unfamiliar", help="Add a column that marks the texts that are unlike the training texts.")
    ] = False,
    cascade: options.Cascade = None,
    disagreement: options.Disagreement = None,
    executor: options.Executor = "local",
    address: options.Address = None,
    workers: options.Chunks = None,
) -> None:
    """Label every row of a file with a saved model."""
    from tutelage.compute.placement import Placement
    from tutelage.prediction.of_file import predict_file
    from tutelage.prediction.options import PredictionOptions

    how = PredictionOptions(cascade, disagreement, Placement(executor, address, workers))
    with reader_may_leave():
        say_written(predict_file(model, file, text, output, format, how, terminal, mark_unfamiliar=unfamiliar), output)


def serve(model: options.ModelFolder, port: options.Port = None, host: options.Host = "127.0.0.1") -> None:
    """Predict over HTTP, also as a Label Studio ML backend."""
    from tutelage.models.model import CANNOT_TELL, read_model
    from tutelage.models.saving.folder import version_of
    from tutelage.web import server
    from tutelage.web.serving.app import create_app

    token = server.choose_token()
    with server.listen(port, host, usual=9090) as listener:
        loaded = read_model(model, terminal, remember=False)
        app = create_app(loaded, version_of(model), token, terminal, loopback=server.is_loopback(host))
        terminal.note(
            f"Predicting {listing(loaded.questions)} at {server.address(listener, host)}/api/predict\n"
            f"  Token: {token}\n"
            "In Label Studio, connect that address without its path. Choose basic authentication, with any name and "
            "the token as the password. Press Ctrl+C to stop."
        )
        if not loaded.familiarity:
            terminal.note(CANNOT_TELL)
        server.serve(app, listener)


@reads("test")
def convert(
    model: options.ModelFolder,
    to: Annotated[
        str, Option(metavar="standalone|transformers|onnx", help="The whole model, or its fine-tuned transformer.")
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="A new folder.")],
    target: Annotated[str | None, Option(metavar="NAME", help="The question, if the model has several.")] = None,
    test: Annotated[
        Path | None, Option(metavar="FILE", help="Compare the answers on these texts, and the scores if it has labels.")
    ] = None,
    text: options.Text = None,
) -> None:
    """Write a model for use without Tutelage, and say what that costs."""
    from tutelage.models.model import read_model

    loaded = read_model(model, terminal, remember=False)
    if to in ("transformers", "onnx") and target is None and len(loaded.questions) > 1:
        raise InputError(f"The model has several questions. Give --target one of {listing(loaded.questions)}.")
    loaded.convert(output, to, target, test=test, text=text, _reporter=terminal)
