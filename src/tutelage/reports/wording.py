"""A project's figures in sentences, for the terminal and the report. Each takes its part of `Project.report`."""

from math import floor
from typing import Any

from tutelage.errors import counted
from tutelage.reports.cells import figure

Found = dict[str, Any]

_RIGHT = {"choice": "right", "multi": "right in all their labels", "rating": "right to within a tenth of the scale"}
_MODELS = {"fast": "the fast model", "blend": "the blend of the fast and slow models"}


def interval(found: Found) -> str:
    return figure(found["estimate"]) + ("" if found["low"] is None else f" ({found['low']:.3f} to {found['high']:.3f})")


def at_most(share: float) -> str:
    """Rounded down, so that no more is claimed than has been shown."""
    return f"{floor(1000 * share + 1e-6) / 10:g}%"


def lead(question: Found) -> list[str]:
    """What to say first: how far any goal has come, and how good an export would be."""
    sentences = [goal_standing(question) if question.get("goal") else None, exported_share(question)]
    return [sentence for sentence in (*sentences, question["exported"]["message"]) if sentence]


def exported_share(question: Found) -> str | None:
    exported = question["exported"]
    if exported["estimate"] is None:
        return None
    rows = f"the {'first ' if question['audit_sample']['rows'] else ''}{counted(exported['rows'], 'row')} with a text"
    if not exported["predicted"]:
        return f"All of {rows} have an answer, so an export needs no prediction for them."
    return (
        f"In an export with predictions, about {at_most(exported['estimate'])} of {rows} would be "
        f"{_RIGHT[question['kind']]} (95% interval: {at_most(exported['low'])} to {exported['high']:.1%}). "
        f"Answers, which count as right, cover {counted(exported['rows'] - exported['predicted'], 'row')}, and "
        f"{_MODELS[exported['model']]} predicts the other {exported['predicted']:,}."
    )


def claim(question: Found, share: float) -> str:
    """What the question's goal says of the corpus."""
    goal = question["goal"]
    if goal["kind"] == "recall":
        return f"at least {at_most(share)} of the texts with the label “{goal['label']}” have been found"
    subject = "rows" if goal["kind"] == "accuracy" else "sure predictions"
    return f"at least {at_most(share)} of the {subject} are {_RIGHT[question['kind']]}"


def goal_standing(question: Found) -> str:
    goal = question["goal"]
    if goal["met"]:
        return f"The goal is met: with 95% confidence, {claim(question, goal['target'])}."
    shown = f" So far, {at_most(goal['bound'])} has been shown." if goal["bound"] else ""
    left = f" About {counted(goal['answers_left'], 'more answer')} should do it." if goal["answers_left"] else ""
    return f"The goal is not met yet: to show that {claim(question, goal['target'])}.{shown}{left}"


def sure_predictions(question: Found) -> str:
    sure, goal = question["threshold"], question.get("goal")
    if goal and goal["kind"] == "precision" and goal["met"] and goal["target"] >= sure["wanted"]:
        return (
            f"The goal certifies a precision of {at_most(goal['target'])}, for {counted(goal.get('rows', 0), 'row')}."
        )
    return sure["message"] or (
        f"A precision of {sure['wanted']:g} was wanted. From a confidence of {sure['confidence']:.3f}, it is an "
        f"estimated {interval(sure['precision'])}, for {sure['covered']:.0%} of the unanswered texts."
    )


def alpha(agreement: Found) -> str:
    return (
        f"Among {agreement['coders']:,} coders, on {counted(agreement['texts'], 'text')} with more than one answer, "
        f"Krippendorff’s alpha is {interval(agreement['alpha_interval'])}."
    )


def kappa(pair: Found) -> str:
    return (
        f"{' and '.join(pair['coders'])} agree on {pair['agreed']:.1%} of {counted(pair['texts'], 'text')}, and "
        f"Cohen’s kappa is {interval(pair['kappa'])}."
    )
