"""The `tune` command."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Option

from tutelage.cli import options
from tutelage.cli.reading import reads
from tutelage.cli.terminal import print_json, print_line, terminal
from tutelage.errors import counted
from tutelage.reports.cells import METRICS, figure


@reads("source")
def tune(
    source: options.Source,
    model: Annotated[str, Option(metavar="NAME", help=f"{options.MODELS} Those stay fixed.")],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="For the report, and trials to resume from.")],
    target: options.Targets = None,
    text: options.Text = None,
    labels: options.Labels = None,
    question: options.Questions = None,
    encoder: options.Encoder = None,
    method: Annotated[str, Option(metavar="bayes|grid|random", help="How settings are proposed.")] = "bayes",
    trials: Annotated[int | None, Option(min=1, metavar="N", help="Per question; 20 without --minutes.")] = None,
    minutes: Annotated[float | None, Option(metavar="N", help="Stop after so long, for all questions.")] = None,
    folds: Annotated[int | None, Option(min=2, metavar="N", help="Cross-validate, in place of an 80/20 split.")] = None,
    space: Annotated[Path | None, Option(metavar="FILE.toml", help="Ranges and choices over the default ones.")] = None,
    prune: Annotated[bool, Option(help="End a trial early where it does worse than half of the others.")] = True,
    seed: options.Seed = 0,
    executor: options.Executor = "local",
    address: options.Address = None,
    workers: Annotated[int, Option(min=1, metavar="N", help="Trials at once.")] = 1,
    wandb: Annotated[str | None, Option(metavar="PROJECT", help="Log settings and scores to Weights & Biases.")] = None,
    json: options.Json = False,
) -> None:
    """Search for a model's best settings, on a split of the answers."""
    from tutelage.research.search.tune import tune as search

    results = search(
        source,
        model=model,
        output=output,
        method=method,
        trials=trials,
        minutes=minutes,
        folds=folds,
        space=space,
        prune=prune,
        seed=seed,
        targets=target or (),
        text=text,
        labels=labels,
        questions=question or (),
        encoder=encoder,
        executor=executor,
        address=address,
        workers=workers,
        wandb=wandb,
        _reporter=terminal,
    )
    terminal.note(f"To train with the best settings, give `tutelage train` --settings {shlex.quote(str(output))}")
    if json:
        return print_json(results)
    for name, result in results.items():
        usual = f"; the defaults give {figure(result['defaults']['score'])}" if result["defaults"] else ""
        best = f"{METRICS[result['metric']]} {figure(result['best']['score'])}"
        print_line(
            f"{name}: {best} after {counted(len(result['trials']), 'trial')}{usual}\n  {result['best']['model']}"
        )
    return None
