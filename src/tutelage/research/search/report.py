"""What `tune -o` writes: the best settings, JSON, a table of the trials, and a page."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator, NullFormatter

from tutelage.data.formats import write_table
from tutelage.files import write_json
from tutelage.machine import shell_word
from tutelage.models.settings import BEST_SETTINGS
from tutelage.progress import Reporter
from tutelage.reports.cells import METRICS
from tutelage.reports.pages import render, write_text
from tutelage.reports.plots import BLUE, DASHED, INK, ORANGE, Plot
from tutelage.research.jobs import direction
from tutelage.research.search.checking import check_in_words

Result = Mapping[str, Any]


def write_results(
    folder: Path, results: Mapping[str, Result], source: str, arguments: list[str], reporter: Reporter
) -> None:
    """`arguments` tell `train` what to learn from `source`."""
    write_json(folder / BEST_SETTINGS, {name: result["best"]["model"] for name, result in results.items()}, indent=2)
    write_json(folder / "results.json", results, indent=2)
    rows = [
        {"question": name, "metric": result["metric"]}
        | {key: trial[key] for key in ("number", "state", "score", "seconds", "message")}
        | _flat(trial["settings"], result["space"])
        for name, result in results.items()
        for trial in filter(None, [result["defaults"], *result["trials"]])
    ]
    for warning in write_table(folder / "trials.csv", list(dict.fromkeys(key for row in rows for key in row)), rows):
        reporter.warn(warning)
    words = ["tutelage", "train", source, *arguments, "--settings", folder, "-o", "model"]
    command = " ".join(map(shell_word, words))
    searches = [{"name": name, **result, **_drawn(result)} for name, result in results.items()]
    write_text(folder / "report.html", render("search.html", searches=searches, source=source, command=command))


def _flat(settings: Mapping[str, Any], space: Mapping[str, Any]) -> dict[str, Any]:
    """A column for each group's rate."""
    flat: dict[str, Any] = {}
    for name, value in settings.items():
        grouped = isinstance(space[name], dict) and "groups" in space[name]
        flat |= {f"{name}[{group}]": rate for group, rate in enumerate(value)} if grouped else {name: value}
    return flat


def _drawn(result: Result) -> dict[str, Any]:
    trials = [trial | {"flat": _flat(trial["settings"], result["space"])} for trial in result["trials"]]
    finished, names = (
        [trial for trial in trials if trial["state"] == "finished"],
        list(trials[0]["flat"]) if trials else [],
    )
    effects = {name: _effect(name, finished, result) for name in result["importance"] or names if finished}
    return {
        "title": METRICS[result["metric"]],
        "checked": result["check"] and check_in_words(result["check"]),
        "trials": trials,
        "names": names,
        "progress": _progress(result),
        "effects": effects,
    }


def _progress(result: Result) -> str:
    finished = [(trial["number"], trial["score"]) for trial in result["trials"] if trial["state"] == "finished"]
    numbers, scores = np.array(finished).reshape(-1, 2).T
    best = (np.maximum if direction(result["metric"]) > 0 else np.minimum).accumulate(scores)
    with Plot((5, 3.1)) as plot:
        if result["defaults"] and result["defaults"]["score"] is not None:
            plot.axes.axhline(result["defaults"]["score"], **DASHED)
        if finished:
            steps = [*numbers, result["trials"][-1]["number"]], [*best, best[-1]]
            plot.axes.step(*steps, where="post", color=ORANGE, linewidth=1.6)
        plot.axes.plot(numbers, scores, "o", color=BLUE, markersize=4)
        others = [trial["number"] for trial in result["trials"] if trial["state"] != "finished"]
        plot.axes.plot(others, [0.03] * len(others), "x", color=INK, transform=plot.axes.get_xaxis_transform())
        plot.axes.set(xlabel="trial", ylabel=METRICS[result["metric"]])
        plot.axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        return plot.url()


def _effect(name: str, finished: list[dict[str, Any]], result: Result) -> str:
    searched = result["space"].get(name) or result["space"][name.rpartition("[")[0]]
    values = [trial["flat"][name] for trial in finished]
    with Plot((2.7, 1.9)) as plot:
        if isinstance(searched, list):
            values = [searched.index(value) for value in values]
            plot.axes.set_xticks(range(len(searched)), [str(choice)[:12] for choice in searched])
            plot.axes.set_xlim(-0.5, len(searched) - 0.5)
        else:
            ends = searched["low"], searched["high"]
            plot.axes.set_xscale("log" if searched["log"] else "linear")
            plot.axes.update_datalim([(end, finished[0]["score"]) for end in ends])
            plot.axes.set_xticks(ends, [f"{end:g}" for end in ends])
            plot.axes.xaxis.set_minor_formatter(NullFormatter())
        for value, trial in zip(values, finished, strict=True):
            best = trial["number"] == result["best"]["number"]
            plot.axes.scatter(value, trial["score"], 14, ORANGE if best else BLUE, zorder=2 + best)
        plot.axes.autoscale(axis="y" if isinstance(searched, list) else "both")
        return plot.url()
