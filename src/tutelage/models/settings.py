"""The best settings that `tune` writes and `train` reads: a model with its settings for each question."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tutelage import specs
from tutelage.errors import InputError, listing, quote
from tutelage.models.recipes import Recipe, find_model
from tutelage.progress import Reporter
from tutelage.questions import Question

BEST_SETTINGS = "best.json"


def read_settings(
    path: Path,
    model: str,
    questions: Sequence[Question],
    encoder: str | None,
    seed: int,
    effort: str,
    reporter: Reporter,
) -> Recipe:
    """`model`, unless it is just `auto`, must be the one that was tuned. Its settings and `encoder` override."""
    tuned, asked = _read(path / BEST_SETTINGS if path.is_dir() else path), specs.parse(model)
    if not (covered := [question.name for question in questions if question.name in tuned]):
        raise InputError(f"{path} has settings for {listing(tuned)} alone. Name one of those with --target.")
    first = tuned[covered[0]]
    if any(tuned[name].name != first.name for name in covered) or (asked.name != first.name and model != "auto"):
        raise InputError(f"{path} has settings for {first.name}, and for no other model. Leave out --model.")
    if lacking := [question.name for question in questions if question.name not in tuned]:
        reporter.warn(f"{path} has no settings for {listing(lacking)}, so the defaults serve for that.")
    shared = {"encoder": encoder or first.settings["encoder"]} if "encoder" in first.settings else {}
    recipes = []
    for question in questions:
        spec = tuned.get(question.name, replace(first, settings={})).with_settings(shared | asked.settings)
        recipes.append(find_model(str(spec), [question], seed=seed, effort=effort))
    return replace(
        recipes[0],
        estimators={name: estimator for recipe in recipes for name, estimator in recipe.estimators.items()},
        adjustments={name: settings for recipe in recipes for name, settings in recipe.adjustments.items()},
    )


def _read(file: Path) -> dict[str, specs.Spec]:
    try:
        stored = json.loads(file.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}. Give --settings a folder that `tune` wrote.") from None
    except (ValueError, RecursionError):
        stored = None
    if not stored or not isinstance(stored, dict) or not all(isinstance(model, str) for model in stored.values()):
        raise InputError(
            f"{file} does not hold a model per question. Give --settings the {quote(BEST_SETTINGS)} of `tune`."
        )
    return {name: specs.parse(model) for name, model in stored.items()}
