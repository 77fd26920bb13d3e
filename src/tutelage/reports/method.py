"""A paragraph for a paper: how one question's labels were made, and what is known of their quality."""

from importlib.metadata import version

from tutelage.errors import counted
from tutelage.reports import wording
from tutelage.reports.wording import Found

_ORIGINS = {
    "imported": "imported from a file",
    "chosen": "on texts chosen by active learning",
    "audit": "on random audit texts, with no suggestion offered",
    "checked": "on random checks of frozen predictions, with no suggestion offered",
    "corrected": "on the frozen predictions likeliest to be wrong",
    "random": "on other texts picked at random",
    "bulk": "given in bulk from a list",
    "hunted": "given in a hunt for a label",
    "manual": "on texts that people picked themselves",
    "reviewed": "kept or changed in a review against the model",
    "settled": "settled after a disagreement",
}
_DISTANCES = {
    "choice": "",
    "multi": " Sets of labels differ by Jaccard’s distance.",
    "rating": " Differences are squared.",
}


def method(project: Found, name: str) -> str:
    question = project["questions"][name]
    goal, people = question.get("goal"), question["origins"]["people"]
    origins = [f"{count:,} {words}" for origin, words in _ORIGINS.items() if (count := question["origins"][origin])]
    answered_by = {0: "Nobody", 1: "One person"}.get(people, f"{people:,} people")
    guessers = " and ".join(guesser["name"] for guesser in question.get("guesses", ()))
    sentences = [
        f"A corpus of {counted(project['rows'], 'row')} with {counted(project['texts'], 'distinct text')} was labelled "
        f"with Tutelage {version('tutelage')}.",
        f"The question “{name}” has {counted(question['answered'], 'answer')}{': ' if origins else ''}"
        f"{'; '.join(origins)}. {answered_by} answered it in Tutelage.",
        _agreement(question),
        f"The model also learnt from the guesses of {guessers}, which never count as answers." if guessers else None,
        _estimate(question, project["encoder"]),
        _guarantee(question) if goal and goal["met"] else None,
    ]
    return " ".join(filter(None, sentences))


def _agreement(question: Found) -> str | None:
    agreement = question["agreement"]
    if agreement["alpha"] is None:
        return None
    kappas = [pair["kappa"]["estimate"] for pair in agreement["pairs"] if pair["kappa"]["estimate"] is not None]
    words = wording.alpha(agreement)
    if agreement["coders"] == 2:
        words += f" Cohen’s kappa is {wording.interval(agreement['pairs'][0]['kappa'])}."
    elif len(kappas) > 1:
        words += f" In the {len(kappas)} pairs who share most, Cohen’s kappa is {min(kappas):.3f} to {max(kappas):.3f}."
    if agreement["alpha_interval"]["low"] is not None:
        words += " Brackets hold 95% bootstrap intervals."
    return words + _DISTANCES[question["kind"]]


def _estimate(question: Found, encoder: str | None) -> str | None:
    exported = question["exported"]
    if exported["estimate"] is None or not exported["predicted"]:
        return None
    return (
        f"{wording.exported_share(question)} The fast model is a ridge regression on n-grams"
        f"{f' and on the frozen layers of {encoder}' if encoder else ''}"
        f"{', and the slow one a transformer that learnt the same answers' if exported['model'] == 'blend' else ''}. "
        f"The estimate rests on {counted(question['audit']['answers'], 'answer')} to a random sample of the texts, "
        "each compared with a prediction that it played no part in."
    )


def _guarantee(question: Found) -> str:
    goal = question["goal"]
    shown = wording.claim(question, goal["target"])
    if goal["kind"] == "recall":
        return (
            f"Of {counted(goal['read'], 'text')} read, {goal['found']:,} have the label “{goal['label']}”. By the "
            f"stopping test of Callaghan and Müller-Hansen (2020), with 95% confidence at most {goal['may_be_left']:,} "
            f"others have it, so {shown}. That takes the answers as right, and assumes that the model ranked the "
            "texts no worse than chance."
        )
    if not goal.get("checks"):
        return f"So many rows have an answer that {shown} without any check, taking the answers as right."
    return (
        f"A ridge regression’s predictions were frozen, and {counted(goal['checks'], 'text')} drawn at random with "
        f"known chances checked them. People’s answers replaced {counted(goal['corrected'], 'wrong prediction')}. By a "
        f"sequential betting test, which stays valid however often it is looked at, {shown} with 95% confidence. That "
        f"speaks of {counted(goal['rows'], 'row')}, takes the answers as right, and counts skipped texts as wrong."
    )
