"""From the runs' scores to the figures that compare strategies."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import stats

from tutelage.research.jobs import Run, direction
from tutelage.research.simulation.grid import RunGroup
from tutelage.research.simulation.runs import Figures

Result = dict[str, Any]
MEASURES = ("final", "auc")


def area_under_curve(labels: Sequence[int], scores: np.ndarray) -> np.ndarray:
    """The trapezoid area along the last axis, divided by the span of labels. A single point is its own area."""
    return np.trapezoid(scores, labels) / (labels[-1] - labels[0]) if len(labels) > 1 else scores[..., 0]


def paired_difference(scores: np.ndarray, baseline: np.ndarray) -> dict[str, float | None]:
    """The mean difference between runs of equal seeds, and its 95% t-interval if there are two or more."""
    differences = scores - baseline
    mean = float(differences.mean())
    if len(differences) < 2:
        return {"mean": mean, "low": None, "high": None}
    reach = float(stats.t.ppf(0.975, len(differences) - 1) * differences.std(ddof=1) / np.sqrt(len(differences)))
    return {"mean": mean, "low": mean - reach, "high": mean + reach}


def labels_to_reach(labels: Sequence[int], curve: np.ndarray, goal: float) -> float | None:
    """Where the curve reaches `goal` to stay there, by straight lines between its points."""
    below = np.flatnonzero(curve < goal - 1e-12)
    if not len(below):
        return float(labels[0])
    last = below[-1]
    return float(np.interp(goal, curve[last : last + 2], labels[last : last + 2])) if last + 1 < len(curve) else None


def summarise(groups: Sequence[RunGroup], figures: Mapping[Run, Figures]) -> list[Result]:
    results = [_result(group, figures) for group in groups]
    for result in results:
        peers = [peer for peer in results if (peer["data"], peer["model"]) == (result["data"], result["model"])]
        baseline = next((peer for peer in peers if peer["strategy"] == "random" and peer is not result), None)
        result["versus_random"] = baseline and _compare(result, baseline)
    for model in dict.fromkeys(result["model"] for result in results):
        _add_mean_ranks([result for result in results if result["model"] == model])
    return results


def _result(group: RunGroup, figures: Mapping[Run, Figures]) -> Result:
    runs, labels = [figures[run] for run in group.runs], group.runs[0].labels
    curves = np.array([run["scores"] for run in runs])
    slow_seconds = [slow["seconds"] for run in runs for slow in run["slow"].values()]
    return {
        "data": group.data.name,
        "model": group.model,
        "strategy": group.runs[0].strategy,
        "metric": group.data.question.metric,
        "final": _spread(curves[:, -1]),
        "auc": _spread(area_under_curve(labels, curves)),
        "curve": [{"labels": count, **_spread(column)} for count, column in zip(labels, curves.T, strict=True)],
        "runs": curves.tolist(),
        "encoder": group.encoder,
        "reference": figures[group.reference]["scores"][0] if group.reference else None,
        "seconds": {
            "fit": float(np.mean([run["fit_seconds"] for run in runs])),
            # The first round's texts come from the start, not from the strategy's usual work.
            "query": float(np.mean([run["query_seconds"][len(labels) > 1 :] for run in runs])),
            **({"slow": float(np.mean(slow_seconds))} if slow_seconds else {}),
        },
        "slow": [
            {"labels": count, "fast": _spread(np.array([run["slow"][str(count)]["fast"] for run in runs]))}
            for count in group.runs[0].slow_at
        ],
        "stops": {rule: _stops(rule, runs, labels) for rule in group.runs[0].stop},
    }


def _stops(rule: str, runs: list[Figures], labels: tuple[int, ...]) -> dict[str, Any]:
    """A run in which the rule never held counts with its last round."""
    counts = [run["stops"].get(rule, labels[-1]) for run in runs]
    scores = [run["scores"][labels.index(count)] for run, count in zip(runs, counts, strict=True)]
    stopped = sum(rule in run["stops"] for run in runs)
    return {"stopped": stopped, "labels": _spread(np.array(counts)), "score": _spread(np.array(scores))}


def _compare(result: Result, baseline: Result) -> dict[str, Any]:
    labels, sign = [point["labels"] for point in result["curve"]], direction(result["metric"])
    chosen, random = np.array(result["runs"]), np.array(baseline["runs"])
    goal = sign * random[:, -1].mean()
    needed, random_needs = (labels_to_reach(labels, sign * curves.mean(axis=0), goal) for curves in (chosen, random))
    return {
        "final": paired_difference(chosen[:, -1], random[:, -1]),
        "auc": paired_difference(area_under_curve(labels, chosen), area_under_curve(labels, random)),
        "labels_to_match": needed,
        "labels_saved": None if needed is None or random_needs is None else random_needs - needed,
    }


def _add_mean_ranks(results: list[Result]) -> None:
    """Among the strategies that ran on every data set of one model. 1 is best, and ties share their ranks."""
    by_data: dict[str, dict[str, Result]] = {}
    for result in results:
        by_data.setdefault(result["data"], {})[result["strategy"]] = result
    everywhere = [name for name in next(iter(by_data.values())) if all(name in peers for peers in by_data.values())]
    ranks: dict[str, dict[str, float]] = {name: {} for name in everywhere}
    for measure in MEASURES if everywhere else ():
        losses = [
            [-direction(peers[name]["metric"]) * round(peers[name][measure]["mean"], 12) for name in everywhere]
            for peers in by_data.values()
        ]
        for name, rank in zip(everywhere, stats.rankdata(losses, axis=1).mean(axis=0).tolist(), strict=True):
            ranks[name][measure] = rank
    for result in results:
        result["mean_rank"] = ranks.get(result["strategy"])


def _spread(values: np.ndarray) -> dict[str, float]:
    return {"mean": float(values.mean()), "std": float(values.std())}
