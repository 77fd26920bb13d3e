"""What users are told of a verdict: how a slow model did for one question on its held-out answers."""

from collections.abc import Iterable
from typing import Any

from tutelage.errors import quote
from tutelage.reports.cells import METRICS, figure

_PARTS = {"tuned": "tuned encoder", "reader": "reader"}

Verdict = dict[str, Any]
"""As it is saved. `at_random` counts the held-out answers that are a random sample; older models lack it, and
`tuned` and `parts`."""


def verdict_in_words(name: str, verdict: Verdict) -> str:
    scores = f"{METRICS[verdict['metric']]} {figure(verdict['blend'])} against {figure(verdict['fast'])}"
    outcome = "is kept" if verdict["kept"] else "is left out"
    words = (
        f"The slow model {outcome} for {quote(name)}. On {verdict['held_out']:,} held-out answers, it changes the fast "
        f"model's squared error by {verdict['error_change']:+.1%}, with {scores}."
    )
    if not verdict["kept"]:
        return words + (" That is too little to pay for its time." if verdict["error_change"] < 0 else "")
    parts = (
        f"The {_PARTS[part]} accounts for {bought['error_change']:+.1%}."
        if bought["kept"]
        else f"The {_PARTS[part]} is not used: {bought['error_change']:+.1%} more would not pay for its time."
        for part, bought in verdict["parts"].items()
    )
    return " ".join([words, *parts]) if len(verdict["parts"]) > 1 else words


def how_held_out(verdict: Verdict) -> str:
    if (count := verdict.get("at_random")) is None:
        return "not known to be a random sample"
    if count == verdict["held_out"]:
        return "a random sample"
    return f"only {count:,} of them a random sample" if count else "not a random sample"


def what_scores_mean(verdicts: Iterable[Verdict]) -> str:
    if all(verdict.get("at_random") == verdict["held_out"] for verdict in verdicts):
        return "Scores are on held-out answers, a random sample of the texts that the project had at the time."
    return "Scores are on held-out answers. Unless those are a random sample, other texts may score better or worse."
