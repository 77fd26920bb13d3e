"""How long a person waits over 525 labels, and the accuracy that they end with: Tutelage against its peers."""

import argparse
import json
import math
import shutil
import subprocess
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from common import TUTELAGE, Results, Server, read_rows, run_peer, write_unlabelled
from keypresses import answer_in_page
from matplotlib.figure import Figure
from timing import timed

from tutelage.machine import cores
from tutelage.texts import normalise

BATCH, BUDGET = 25, 525
ROUNDS = BUDGET // BATCH - 1
SMALL_TEXT = {
    "distilroberta": {"encoder": "distilbert/distilroberta-base", "epochs": 5, "rate": 5e-5, "tokens": 24},
    "setfit": {"encoder": "sentence-transformers/all-MiniLM-L6-v2", "pairs": 5, "tokens": 40},
}
ACTIVEML = {"encoder": "intfloat/e5-small-v2", "prefix": "query: ", "budget": BUDGET}
TITLES = {"distilroberta": "small-text, DistilRoBERTa", "setfit": "small-text, SetFit"}


@dataclass
class Row:
    """Seconds of waiting: for the first text, between texts, and for the model after the last answer."""

    title: str
    start: float
    between: float
    final: float
    accuracy: float
    timings: list[dict[str, float]]
    extrapolated: bool = False

    @property
    def total(self) -> float:
        return self.start + self.between + self.final


class Contest:
    def __init__(self, arguments: argparse.Namespace, results: Results) -> None:
        self._data, self._python, self._results = arguments.data, arguments.python, results
        self._rounds, self._pause, self._candidates = arguments.rounds, arguments.pause, arguments.candidates
        self._rows = read_rows(self._data / "train.csv")
        self._first = np.random.default_rng(0).choice(len(self._rows), BATCH, replace=False).tolist()

    def tutelage(self, title: str, model: str, *, in_page: bool = False) -> Row:
        name = "tutelage" + "-page" * in_page
        folder = self._results.folder / f"{name}-files"
        live = self._results.kept(f"{name}-labelling", partial(self._label, folder, in_page))
        trained = self._results.kept(f"{name}-{model}", partial(self._train, folder, model))
        waits = live["start"]["wall"], sum(live["waits"]), trained["fit"]["wall"]
        return Row(title, *waits, trained["accuracy"], [live["start"], live["labelling"], trained["fit"]])

    def _label(self, folder: Path, in_page: bool) -> dict:
        """A new project with nothing encoded."""
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        truth = {normalise(row["text"]): row["label"] for row in self._rows}
        server = Server(write_unlabelled(self._rows, folder / "texts.csv"), sorted(set(truth.values())))
        result: dict = {"pause": self._pause}
        try:
            with timed(result, "start"):
                server.start()
                server.first_text()
            with timed(result, "labelling"):
                result["waits"] = (answer_in_page if in_page else answer_over_http)(server, truth, BUDGET, self._pause)
                time.sleep(1)  # The page sends its last answer.
        finally:
            server.kill()
        return result

    def _train(self, folder: Path, model: str) -> dict:
        result: dict = {}
        with timed(result, "fit"):
            command = ["train", folder / "texts.tutelage", "--model", model, "-o", folder / model]
            subprocess.run([*TUTELAGE, *command], check=True)
        scores = subprocess.check_output([*TUTELAGE, "evaluate", folder / model, self._data / "test.csv", "--json"])
        return result | {"accuracy": json.loads(scores)["label"]["accuracy"]}

    def activeml(self) -> Row:
        run = self._activeml_run()
        timings = [run[part] for part in ("start", "rounds", "fit")]
        return Row("scikit-activeml, e5-small", *map(undisturbed, timings), run["accuracy"], timings)

    def _activeml_run(self) -> dict:
        run = partial(run_peer, self._python, "activeml_peer.py", self._data, labelled=self._first, **ACTIVEML)
        return self._results.kept("activeml", run)

    def small_text(self, name: str) -> Row:
        """After a run that is cut short, the last fit is on the texts that scikit-activeml chose."""
        step = partial(run_peer, self._python, "small_text_peer.py", "round", self._data, **SMALL_TEXT[name])
        labelled, rounds, short = self._first, [], self._rounds < ROUNDS
        if name == "setfit":  # It fails unless it starts with every label.
            examples = {row["label"]: at for at, row in enumerate(self._rows)}
            labelled = list(dict.fromkeys([*examples.values(), *labelled]))[:BATCH]
        for _ in range(self._rounds):
            rounds.append(
                self._results.kept(
                    f"{name}-{len(labelled)}",
                    partial(step, labelled=labelled, candidates=self._candidates, unscored=True),
                )
            )
            labelled = labelled + rounds[-1]["chosen"]
        labelled = self._activeml_run()["labelled"] if short else labelled
        last = self._results.kept(f"{name}-last-after-{self._rounds}", partial(step, labelled=labelled, last=True))
        fits = [undisturbed(round_["fit"]) for round_ in rounds]
        pace = min(undisturbed(round_["query"]) / round_["candidates"] for round_ in rounds)
        between = all_rounds(fits, pace, undisturbed(last["fit"]), len(self._rows))
        timings = [*(round_[part] for round_ in rounds for part in ("fit", "query")), last["fit"]]
        start = min(undisturbed(round_["start"]) for round_ in rounds)  # The first may include a download.
        return Row(
            TITLES[name],
            start,
            between,
            undisturbed(last["fit"]),
            last["accuracy"],
            timings,
            short or bool(self._candidates),
        )


def answer_over_http(server: Server, truth: dict[str, str], answers: int, pause: float) -> list[float]:
    """Nothing is fetched ahead, so all of the server's work counts."""
    text, waits = server.next_text(), []
    for _ in range(answers):
        time.sleep(pause)
        asked = time.perf_counter()
        server.answer(text["id"], truth[normalise(text["text"])])
        text = server.next_text()
        waits.append(time.perf_counter() - asked)
    return waits


def undisturbed(timing: dict[str, float]) -> float:
    """A peer's seconds. If other work ran, the least that it could have taken: its processor time over the cores."""
    quiet = timing.get("others", abs(timing["wall"] - timing["cpu"])) < 0.1 * timing["wall"]
    return timing["wall"] if quiet else timing["cpu"] / cores()


def all_rounds(fits: list[float], pace: float, last_fit: float, pool: int) -> float:
    """The seconds of every round, given the first few fits and the best `pace` seen per candidate.

    The other fits lie on the line from the latest to the last one. Every query reads all unlabelled texts.
    """
    labels, done = BATCH * np.arange(1, ROUNDS + 1), len(fits)
    later_fits = np.interp(labels[done:], [labels[done - 1], BUDGET], [fits[-1], last_fit])
    return float(sum(fits) + later_fits.sum() + pace * (pool - labels).sum())


def duration(seconds: float) -> str:
    return f"{seconds:,.0f} s" if seconds >= 10 else f"{seconds:.1f} s"


def print_tables(rows: list[Row]) -> None:
    print("| | Start-up | Between texts | Final training | In all | Accuracy |\n|---|---|---|---|---|---|")
    for row in rows:
        cells = [duration(seconds) for seconds in (row.start, row.between, row.final, row.total)]
        cells[1] += ", extrapolated" * row.extrapolated
        print(f"| {row.title} | {' | '.join(cells)} | {row.accuracy:.3f} |")
    ours, peers = rows[:3], rows[3:]
    print(
        f"\n| Times the wait between texts (in all) of | {' | '.join(our.title for our in ours)} |\n|---|---|---|---|"
    )
    for row in peers:
        cells = [f"{row.between / our.between:,.1f} ({row.total / our.total:,.1f})" for our in ours]
        print(f"| {row.title} | {' | '.join(cells)} |")
    print("\n| What was timed | By the clock | Its processor time | That of other work |\n|---|---|---|---|")
    for row in rows:
        sums = (sum(timing.get(kind, 0) for timing in row.timings) for kind in ("wall", "cpu", "others"))
        print(f"| {row.title} | {' | '.join(duration(max(total, 0)) for total in sums)} |")


def draw(rows: list[Row], data: str, path: Path) -> None:
    figure = Figure(figsize=(9, 3.6), dpi=110, layout="constrained")
    waits, scores = figure.subplots(1, 2, sharey=True, width_ratios=[3, 1])
    for at, row in enumerate(rows):
        colour, labelling = "#2a6fbb" if row.title.startswith("Tutelage") else "#707070", row.start + row.between
        waits.barh(at, row.total, 0.6, color=colour, alpha=0.3)
        waits.barh(at, labelling, 0.6, color=colour)
        words = f"{duration(labelling)} + {duration(row.final)}" + " *" * row.extrapolated
        waits.annotate(words, (row.total, at), (5, 0), textcoords="offset points", va="center", fontsize=9)
        scores.plot(row.accuracy, at, "o", color=colour)
        scores.annotate(f"{row.accuracy:.3f}", (row.accuracy, at), (7, 0), textcoords="offset points", va="center")
    waits.set(xscale="log", xlim=(1, 12 * max(row.total for row in rows)), ylim=(len(rows) - 0.5, -0.5))
    waits.set_xticks([1, 10, 60, 600, 3600], ["1 s", "10 s", "1 min", "10 min", "1 h"])
    waits.minorticks_off()
    waits.set_yticks(range(len(rows)), [row.title for row in rows])
    waits.set_title(f"Waiting over {BUDGET} labels of {data}: while labelling + final training", loc="left", size=11)
    scores.set_title("Test accuracy", loc="left", size=11)
    scores.set_xlim(min(row.accuracy for row in rows) - 0.02, max(row.accuracy for row in rows) + 0.05)
    for axes in (waits, scores):
        axes.spines[["top", "right"]].set_visible(False)
    if any(row.extrapolated for row in rows):
        note = "* Extrapolated from the first rounds and one fit on scikit-activeml's texts, which gives the accuracy."
        figure.supxlabel(note, size=8.5, color="#555555")
    figure.savefig(path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with train.csv and test.csv")
    parser.add_argument("python", type=Path, help="the interpreter of an environment with the peers")
    parser.add_argument("out", type=Path, help="keeps each step's result; the same command goes on from there")
    parser.add_argument("--again", choices=["tutelage", "activeml", *SMALL_TEXT], help="measure this one anew")
    parser.add_argument("--rounds", type=int, choices=range(1, ROUNDS + 1), default=3, help="of small-text to run")
    parser.add_argument("--candidates", type=int, help="time its queries on so many texts, and scale that to the pool")
    parser.add_argument("--pause", type=float, default=0.5, help="seconds of thought before an answer to Tutelage")
    parser.add_argument("--minutes", type=float, default=math.inf, help="start no step after so long")
    parser.add_argument("--plot", type=Path, default=Path(__file__).parents[1] / "docs" / "peers.png")
    parsed = parser.parse_args()
    kept = Results(parsed.out / parsed.data.resolve().name, parsed.minutes, parsed.again)
    contest = Contest(parsed, kept)
    others = [contest.activeml(), *map(contest.small_text, reversed(SMALL_TEXT))]
    found = [
        contest.tutelage("Tutelage, in the page", "fast", in_page=True),
        contest.tutelage("Tutelage, over HTTP", "fast"),
        contest.tutelage("Tutelage, over HTTP, blend", "auto"),
        *others,
    ]
    print_tables(found)
    draw(found, parsed.data.resolve().name, parsed.plot)
