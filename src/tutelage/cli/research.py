"""The commands for research: `simulate` and `tune`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import tutelage
from tutelage.cli import options
from tutelage.cli.guessing import Guesses
from tutelage.cli.reading import reads
from tutelage.cli.terminal import print_json, print_line, print_table, terminal
from tutelage.errors import counted
from tutelage.machine import shell_word
from tutelage.reports.cells import METRICS, duration, figure, spread


def _count(help: str) -> Any:
    return Option(min=1, metavar="N", help=help)


@reads("train", "test")
def simulate(
    train: Annotated[
        list[Path],
        Argument(
            metavar="TRAIN...",
            help="Labelled files; folders with a train and perhaps a test file; or a TOML file of the experiment.",
        ),
    ],
    test: Annotated[
        list[Path] | None,
        Option("--test", metavar="TEST", help="Once per TRAIN; by default a tenth of it."),
    ] = None,
    target: options.Targets = None,
    text: options.Text = None,
    labels: options.Labels = None,
    question: options.Questions = None,
    codebook: options.Codebook = None,
    models: Annotated[list[str] | None, Option("--model", metavar="NAME", help=f"{options.MODELS} Repeatable.")] = None,
    strategies: Annotated[
        list[str] | None,
        Option("--strategy", metavar="NAME", help=f"{options.STRATEGIES} Repeatable; `all` is each that can serve."),
    ] = None,
    encoder: options.Encoder = None,
    guess: Guesses = None,
    preset: Annotated[str | None, Option(metavar="study", help="The published study's protocol and recipes.")] = None,
    start: Annotated[
        str | None, Option(metavar="NAME", help="The first texts: auto (the default), random, stratified or balanced.")
    ] = None,
    initial: Annotated[int | None, _count("Labels in the first round; 25 by default.")] = None,
    batch: Annotated[int | None, _count("Labels in each later round; 25 by default.")] = None,
    budget: Annotated[int | None, _count("Labels in all; 525 by default.")] = None,
    runs: Annotated[int | None, _count("Repetitions, each with its own seed; 5 by default.")] = None,
    stop: Annotated[
        list[str] | None,
        Option(metavar="RULE", help="Report where it would stop: kappa, change, uncertainty or budget. Repeatable."),
    ] = None,
    audit: Annotated[
        bool | None, Option("--audit", help="Ask as the page does: every fifth text is from the audit sample.")
    ] = None,
    goal: Annotated[
        str | None,
        Option(metavar="SPEC", help="Label the whole file until accuracy=0.95, precision=P or recall:LABEL=P is met."),
    ] = None,
    reference: Annotated[
        bool | None, Option(help="Also train on all the data. By default with -o, except for neural networks.")
    ] = None,
    effort: Annotated[options.EffortLevel | None, Option(help="Of auto's slow model; normal by default.")] = None,
    slow_at: Annotated[
        list[int] | None, _count("Labels at which auto trains its slow model; by default the last. Repeatable.")
    ] = None,
    seed: Annotated[int | None, Option(min=0, metavar="N", help="The first run's seed; 0 by default.")] = None,
    executor: options.Executor = "local",
    address: options.Address = None,
    workers: Annotated[int | None, _count("Runs at once; by default one per core.")] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="DIR", help="For the report, and finished runs to resume from.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Compare models and strategies, with labelled files giving the answers."""
    given = dict(locals())  # The parameters are named as those of `tutelage.simulate`.
    del given["train"], given["json"]
    results = tutelage.simulate(train, **given, _reporter=terminal, _in_parallel=True)
    if json:
        return print_json(results)
    for data in dict.fromkeys(result["data"] for result in results):
        (_print_goals if "goal" in results[0] else _print_results)(
            [result for result in results if result["data"] == data]
        )
    return None


def _print_goals(results: list[dict[str, Any]]) -> None:
    print_line(f"{results[0]['data']}: {results[0]['goal']['kind']} of at least {results[0]['goal']['target']}")
    rows = [
        [
            result["model"],
            result["strategy"],
            "yes" if run["met"] else "no",
            f"{run['answers']:,}",
            figure(run["truth"]),
        ]
        for result in results
        for run in result["goal"]["runs"]
    ]
    print_table(["model", "strategy", "met", "answers", "truth"], rows, text_columns=3)


def _print_results(results: list[dict[str, Any]]) -> None:
    first = results[0]
    print_line(f"{first['data']}: {first['metric']} at {first['curve'][-1]['labels']:,} labels")
    rows = [
        [
            result["model"],
            result["strategy"],
            spread(result["final"]),
            spread(result["auc"]),
            *(duration(result["seconds"][step]) for step in ("fit", "query")),
        ]
        for result in results
    ]
    print_table(["model", "strategy", "final", "AUC", "fit", "query"], rows, text_columns=2)
    for model, score in {
        result["model"]: result["reference"] for result in results if result["reference"] is not None
    }.items():
        print_line(f"  {model} on all the data: {score:.3f}")
    for result in results:
        for slow in result["slow"]:
            print_line(
                f"  At {slow['labels']:,} labels, {result['model']} with {result['strategy']} has "
                f"{slow['fast']['mean']:.3f} without its slow model, which takes {duration(result['seconds']['slow'])}."
            )
        for rule, stop in result["stops"].items():
            print_line(
                f"  {rule} stops {stop['stopped']} of {len(result['runs'])} runs of {result['model']}, "
                f"{result['strategy']}: {stop['score']['mean']:.3f} at {stop['labels']['mean']:,.0f} labels"
            )


@reads("source")
def tune(
    source: options.Source,
    model: Annotated[str, Option(metavar="NAME", help=f"{options.MODELS} Those stay fixed.")],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="For the report, and trials to resume from.")],
    targets: options.Targets = None,
    text: options.Text = None,
    labels: options.Labels = None,
    questions: options.Questions = None,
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
    # The parameters are named as those of `tutelage.tune`.
    given = {name: value for name, value in locals().items() if value is not None and name != "json"}
    results = tutelage.tune(**given, _reporter=terminal)
    terminal.note(f"To train with the best settings, give `tutelage train` --settings {shell_word(output)}")
    if json:
        return print_json(results)
    from tutelage.research.search.checking import check_in_words

    for name, result in results.items():
        usual = f"; the defaults give {figure(result['defaults']['score'])}" if result["defaults"] else ""
        best = f"{METRICS[result['metric']]} {figure(result['best']['score'])}"
        print_line(
            f"{name}: {best} after {counted(len(result['trials']), 'trial')}{usual}\n  {result['best']['model']}"
        )
        if result["check"]:
            print_line(f"  {check_in_words(result['check'])}")
    return None
