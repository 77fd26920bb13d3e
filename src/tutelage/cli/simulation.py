"""The `simulate` command."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from tutelage.cli import options
from tutelage.cli.reading import reads
from tutelage.cli.terminal import print_json, print_line, print_table, terminal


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
    model: Annotated[list[str] | None, Option(metavar="NAME", help=f"{options.MODELS} Repeatable.")] = None,
    strategy: Annotated[
        list[str] | None, Option(metavar="NAME", help=f"{options.STRATEGIES} Repeatable; `all` is each that can serve.")
    ] = None,
    encoder: options.Encoder = None,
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
    from tutelage.research.simulation.simulate import simulate as run

    results = run(
        train,
        test,
        output=output,
        executor=executor,
        address=address,
        workers=workers,
        _reporter=terminal,
        _in_parallel=True,
        target=target,
        text=text,
        labels=labels,
        question=question,
        models=model,
        strategies=strategy,
        encoder=encoder,
        preset=preset,
        start=start,
        initial=initial,
        batch=batch,
        budget=budget,
        runs=runs,
        stop=stop,
        audit=audit,
        reference=reference,
        effort=effort,
        slow_at=slow_at,
        seed=seed,
    )
    if json:
        return print_json(results)
    for data in dict.fromkeys(result["data"] for result in results):
        _print_results([result for result in results if result["data"] == data])
    return None


def _print_results(results: list[dict[str, Any]]) -> None:
    from tutelage.reports.cells import duration, spread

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
