"""A model as a folder: `model.json` and `arrays.safetensors`. Nothing in it is code."""

import json
import os
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from tutelage.errors import InputError
from tutelage.features.embeddings import Embeddings
from tutelage.features.encoder import Encoder
from tutelage.features.ngrams import BUCKETS
from tutelage.features.pool import Featuriser
from tutelage.features.space import CHARACTERS, WORDS, FeatureSpace
from tutelage.files import check_destination, new_folder
from tutelage.models.calibration import Calibration
from tutelage.models.head import Head
from tutelage.models.model import Model
from tutelage.models.ridge import LinearMap
from tutelage.questions import from_json
from tutelage.reporting import Reporter

FORMAT_VERSION = 1
_FORMAT, _DESCRIPTION, _ARRAYS = "tutelage-model", "model.json", "arrays.safetensors"


def check_model_destination(folder: Path) -> None:
    """Only an earlier model is ever replaced."""
    check_destination(folder)
    if not folder.exists():
        return
    if folder.is_dir() and not folder.is_symlink() and folder.resolve() != Path.cwd():
        names = {file.name for file in folder.iterdir()} - {".DS_Store"}
        if not names or names == {_DESCRIPTION, _ARRAYS}:
            return
    raise InputError(f"{folder} exists and is not just an earlier model. Choose a new folder for the model.")


def save(model: Model, folder: Path) -> None:
    check_model_destination(folder)
    space, source = model._featuriser.space, model._featuriser.source
    arrays: dict[str, np.ndarray] = {}
    for group, rarity in space.rarity.items():
        seen = np.flatnonzero(rarity < rarity.max())  # Most n-gram buckets are never seen, and so are the rarest.
        arrays |= {f"rarest/{group}": rarity.max(keepdims=True), f"seen/{group}": seen, f"rarity/{group}": rarity[seen]}
    if space.mean is not None and space.deviation is not None:
        arrays |= {"mean": space.mean, "deviation": space.deviation}
    for index, head in enumerate(model._heads):
        arrays[f"intercept/{index}"] = head.scores.intercept
        for group, coefficients in head.scores.coefficients.items():
            used = np.flatnonzero(coefficients.any(axis=1))
            arrays |= {f"rows/{index}/{group}": used, f"coefficients/{index}/{group}": coefficients[used]}
    description = {
        "format": _FORMAT,
        "version": FORMAT_VERSION,
        "written_by": f"tutelage {version('tutelage')}",
        "model": "fast",
        "text_column": model._text_column,
        "encoder": asdict(source.info) if source else None,
        "heads": [
            {
                "name": head.question.name,
                "question": head.question.to_json(),
                "answers": head.answers,
                "calibration": asdict(head.calibration),
                "groups": {group: len(values) for group, values in head.scores.coefficients.items()},
            }
            for head in model._heads
        ],
    }
    with new_folder(folder, replace=True) as draft:
        (draft / _DESCRIPTION).write_text(json.dumps(description, indent=2, ensure_ascii=False), encoding="utf-8")
        contiguous = {name: np.ascontiguousarray(values) for name, values in arrays.items()}
        (draft / _ARRAYS).write_bytes(safetensors.numpy.save(contiguous))


def load(model: str | os.PathLike[str]) -> Model:
    """Open the model that `tutelage train` or `Model.save` wrote to a folder."""
    return read(Path(model), Reporter())


def read(folder: Path, reporter: Reporter) -> Model:
    if not (folder / _DESCRIPTION).is_file():
        problem = "is not a Tutelage model" if folder.exists() else "does not exist"
        raise InputError(f"{folder} {problem}. Name a folder that `tutelage train` wrote.")
    try:
        description = json.loads((folder / _DESCRIPTION).read_text(encoding="utf-8"))
        if description["format"] != _FORMAT:
            raise ValueError("another program wrote it")
        if description["version"] > FORMAT_VERSION:
            raise InputError(
                f"{folder} has format {description['version']}, and this Tutelage reads up to {FORMAT_VERSION}. "
                "Upgrade Tutelage to open it."
            )
        arrays = safetensors.numpy.load_file(folder / _ARRAYS)
        heads = [_head(index, stored, arrays) for index, stored in enumerate(description["heads"])]
        rarity = {group: np.repeat(arrays[f"rarest/{group}"], BUCKETS) for group in (WORDS, CHARACTERS)}
        for group, values in rarity.items():
            values[arrays[f"seen/{group}"]] = arrays[f"rarity/{group}"]
        space, source = FeatureSpace(rarity), None
        if encoder := description["encoder"]:
            space = FeatureSpace(rarity, arrays["mean"], arrays["deviation"])
            source = Embeddings(Encoder(encoder["name"], reporter, encoder["revision"]), None, reporter)
        return Model(Featuriser(space, source), heads, description["text_column"])
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, SafetensorError) as error:
        raise InputError(f"The model in {folder} is damaged ({error!r}). Train it again, or restore a copy.") from error


def _head(index: int, stored: dict[str, Any], arrays: dict[str, np.ndarray]) -> Head:
    intercept = arrays[f"intercept/{index}"]
    coefficients = {}
    for group, size in stored["groups"].items():
        coefficients[group] = np.zeros((size, len(intercept)), dtype=np.float32)
        coefficients[group][arrays[f"rows/{index}/{group}"]] = arrays[f"coefficients/{index}/{group}"]
    question = from_json(stored["name"], stored["question"])
    if question.encode([]).shape[1] != len(intercept):
        raise ValueError("its labels do not match its arrays")
    return Head(question, LinearMap(coefficients, intercept), Calibration(**stored["calibration"]), stored["answers"])
