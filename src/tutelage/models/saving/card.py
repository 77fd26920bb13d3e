"""The model card: what someone who is handed a saved model needs to know."""

import platform
import re
from importlib.metadata import version
from pathlib import Path
from typing import Any

from tutelage.models.interfaces import Predictor
from tutelage.models.slow.verdicts import how_held_out
from tutelage.reports.cells import METRICS, figure

FILE_NAME = "README.md"
_MARK = "<!-- Written by Tutelage. Saving the model again replaces this file. -->"
_KINDS = {"choice": "Exactly one of", "multi": "Any number of"}
KEEPS_TEXTS = (
    "To tell which texts are unfamiliar, the model keeps vectors or counts of its training texts. They show what those "
    "were about, so share it only with those who may know."
)
_PACKAGES = ("numpy", "scikit-learn", "onnxruntime", "torch", "transformers", "tokenizers")


def is_ours(card: Path) -> bool:
    return not card.exists() or (card.is_file() and _MARK.encode() in card.read_bytes())


def plain(text: object) -> str:
    """Users' words stay words, whatever Markdown or HTML they look like."""
    return re.sub(r"([\\`*\[\]<>|#&!~$]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", " ".join(str(text).split()))


def write(predictor: Predictor, description: dict[str, Any], included: bool, tells_unfamiliar: bool) -> str:
    lines = [_MARK, "", f"# A Tutelage model: {plain(description['model'])}", ""]
    lines += ["```sh", "tutelage predict MODEL texts.csv -o labelled.csv", "```", ""]
    lines += [
        *questions(description),
        "Texts that were chosen for being hard score lower than others will, and texts unlike the training ones may "
        "score far lower. `tutelage evaluate` on randomly chosen texts of your own tells.",
        "",
        *([KEEPS_TEXTS, ""] if tells_unfamiliar else []),
        "## Encoders",
        "",
        *(f"- {line}" for line in _encoders(predictor, included) or ["None."]),
        "",
        "## Versions",
        "",
        f"Saved in model format {description['version']} by {description['written_by']}, on Python "
        f"{platform.python_version()} with {', '.join(f'{name} {version(name)}' for name in _PACKAGES)}.",
    ]
    return "\n".join(lines) + "\n"


def questions(description: dict[str, Any]) -> list[str]:
    """A section for each."""
    lines = []
    for head in description["heads"]:
        lines += [f"## {plain(head['name'])}", "", *(f"- {fact}" for fact in _facts(head, description)), ""]
    return lines


def _facts(head: dict[str, Any], description: dict[str, Any]) -> list[str]:
    question = head["question"]
    facts = [
        f"{_KINDS[question['kind']]}: {', '.join(map(plain, question['labels']))}"
        if "labels" in question
        else f"A rating from {question['low']} to {question['high']}",
        f"Trained on {head['answers']:,} answers",
    ]
    if audit := description.get("audit", {}).get(head["name"]):
        estimate, low, high = (figure(audit[key]) for key in ("estimate", "low", "high"))
        facts.append(
            f"The fast model's accuracy on {audit['answers']:,} random audit answers: {estimate} ({low} to {high})"
        )
    verdict, score = description.get("slow", {}).get("verdicts", {}).get(head["name"]), head["score"]
    if verdict and verdict["kept"] and not description.get("had_guesses"):  # Those would have helped that score.
        score = {
            "metric": verdict["metric"],
            "value": verdict["blend"],
            "texts": verdict["held_out"],
            "method": f"held out, {how_held_out(verdict)}",
        }
    if not score:
        return [*facts, "Score: not measured"]
    measured = f"{METRICS[score['metric']]} {figure(score['value'])}"
    return [*facts, f"Score: {measured} on {score['texts']:,} answers ({score['method']})"]


def _encoders(predictor: Predictor, included: bool) -> list[str]:
    where = "a copy is in `encoders/`, under its own licence" if included else "not included"
    lines = [f"{name_of(files.name)}, revision {files.revision}: {where}" for files in predictor.encoders]
    lines += [f"{name_of(name)}: what is needed of it is in the arrays" for name in predictor.absorbed_encoders]
    return list(dict.fromkeys(lines))


def name_of(encoder: str) -> str:
    """A folder is named without its path, which says nothing to others."""
    return plain(Path(encoder).name if Path(encoder).is_absolute() else encoder)
