"""A run that answers until its goal is met, and then looks at what was really reached."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from tutelage.goals.goal import Goal, parse_goal
from tutelage.learner import ActiveLearner
from tutelage.questions import Answer, Question
from tutelage.research.jobs import Dataset, Run

_SMALLEST_BATCH = 5


def pursue(learner: ActiveLearner, run: Run, data: Dataset) -> dict[str, Any]:
    """Figures like those of any run, with one round. Its score is that of the corpus as it would be exported."""
    assert run.goal
    question, truth, began, forecasts = data.question, data.answers, time.perf_counter(), {}
    while not (status := learner.goals[question.name])["met"] and (answered := len(learner.labelled)) < run.labels[0]:
        near_the_end = max(_SMALLEST_BATCH, (status["answers_left"] or 2 * run.batch) // 2)
        positions = learner.query(min(run.batch, near_the_end, run.labels[0] - answered))
        forecasts[str(answered)] = learner.goals[question.name]["answers_left"]
        learner.teach(positions, [truth[position] for position in positions])
    seconds, labelled = time.perf_counter() - began, learner.labelled
    claimed = learner.certified() if status["met"] else [None] * len(truth)
    labels = claimed.copy()
    if blank := [position for position, label in enumerate(claimed) if label is None]:
        for position, guess in zip(blank, learner.predict([data.texts[at] for at in blank]), strict=True):
            labels[position] = guess
        for position in labelled:
            labels[position] = truth[position]
    goal = parse_goal(run.goal, [question])
    outcome = {
        "answers": len(labelled),
        "met": status["met"],
        "truth": _reached(goal, question, truth, labelled, claimed if goal.kind == "precision" else labels),
        "bound": status["bound"],
        "checks": status.get("checks", 0),
        "predicted": sum(label is not None for label in claimed) - len(labelled) if status["met"] else 0,
        "forecasts": forecasts,
    }
    score = question.score(truth, labels)[question.metric] or 0.0
    return {"scores": [score], "query_seconds": [0], "fit_seconds": [seconds], "stops": {}, "slow": {}, "goal": outcome}


def add_goal(result: dict[str, Any], goal: Goal, outcomes: list[dict[str, Any]]) -> None:
    result["curve"][0]["labels"] = round(np.mean([outcome["answers"] for outcome in outcomes]))
    result["goal"] = {"kind": goal.kind, "target": goal.target, "label": goal.label, "runs": outcomes}


def _reached(goal: Goal, question: Question, truth: Sequence[Answer], answered: list[int], labels: list[Any]) -> float:
    """The true value of what the goal speaks of. `labels` is None for a text that would be left blank."""
    if goal.kind == "recall":
        wanted = {
            at for at, answer in enumerate(truth) if goal.label in (answer if isinstance(answer, list) else [answer])
        }
        return len(wanted.intersection(answered)) / len(wanted) if wanted else 1.0
    given = [at for at, label in enumerate(labels) if label is not None]
    given = np.setdiff1d(given, answered).tolist() if goal.kind == "precision" else given
    right = question.right([truth[at] for at in given], [labels[at] for at in given]).sum()
    rows = len(given) if goal.kind == "precision" else len(truth)
    return float(right / rows) if rows else 1.0
