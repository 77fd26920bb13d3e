"""A model as a folder: `model.json`, `arrays.safetensors`, its encoders and a card. Nothing in it is code."""

import hashlib
import json
import os
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from tutelage.errors import InputError
from tutelage.files import check_destination, digest, new_folder
from tutelage.models.cascade.predictor import CascadePredictor
from tutelage.models.fast.predictor import FastPredictor
from tutelage.models.model import DESCRIPTION, Model, Predictor
from tutelage.models.saving import card, saved_blend, saved_encoders, saved_fast
from tutelage.models.slow.blend import BlendPredictor
from tutelage.progress import Reporter

FORMAT_VERSION = 1
_FORMAT, _ARRAYS = "tutelage-model", "arrays.safetensors"


def check_model_destination(folder: Path) -> None:
    """Only an earlier model is ever replaced."""
    check_destination(folder)
    if not folder.exists():
        return
    if folder.is_dir() and not folder.is_symlink() and folder.resolve() != Path.cwd():
        names = {file.name for file in folder.iterdir()} - {".DS_Store"}
        if not names or (
            names - {card.FILE_NAME, saved_encoders.FOLDER} == {DESCRIPTION, _ARRAYS} and _holds_only_ours(folder)
        ):
            return
    raise InputError(f"{folder} exists and is not just an earlier model. Choose a new folder for the model.")


def _holds_only_ours(folder: Path) -> bool:
    return card.is_ours(folder / card.FILE_NAME) and saved_encoders.are_ours(folder)


def save(model: Model, folder: Path, record: dict[str, Any] | None = None) -> None:
    """`record` is what a project notes about a model of its own. Such a model is not given copies of its encoders."""
    check_model_destination(folder)
    if isinstance(model.predictor, CascadePredictor):
        raise InputError("A cascade holds only for the texts that it was made for. Save the model that it came from.")
    if isinstance(model.predictor, FastPredictor):
        own, arrays = saved_fast.describe(model.predictor)
    elif isinstance(model.predictor, BlendPredictor):
        own, arrays = saved_fast.describe(model.predictor.fast)
        slow, more = saved_blend.describe(model.predictor.slow)
        own, arrays = own | {"model": "auto", "slow": slow}, arrays | more
    else:
        from tutelage.models.saving import saved_estimators

        own, arrays = saved_estimators.describe(model.predictor)
    description = {
        "format": _FORMAT,
        "version": FORMAT_VERSION,
        "written_by": f"tutelage {version('tutelage')}",
        "text_column": model.text_column,
        **({"audit": model.audit} if model.audit else {}),
        **({"record": record} if record else {}),
        **own,
    }
    with new_folder(folder, replace=True) as draft:
        (draft / DESCRIPTION).write_text(json.dumps(description, indent=2, ensure_ascii=False), encoding="utf-8")
        contiguous = {name: np.ascontiguousarray(values) for name, values in arrays.items()}
        (draft / _ARRAYS).write_bytes(safetensors.numpy.save(contiguous))
        encoders = saved_encoders.used_by(model.predictor)
        if not record:
            saved_encoders.copy(encoders, draft)
        (draft / card.FILE_NAME).write_text(card.write(model, description, encoders, not record), encoding="utf-8")


def version_of(folder: Path) -> str:
    """Differs whenever what the model has learnt does."""
    return (
        "tutelage-"
        + hashlib.sha256((digest(folder / DESCRIPTION) + digest(folder / _ARRAYS)).encode()).hexdigest()[:12]
    )


def load(model: str | os.PathLike[str]) -> Model:
    """Open the model that `tutelage train` or `Model.save` wrote to a folder."""
    return read(Path(model), Reporter())


def read(
    folder: Path,
    reporter: Reporter,
    cache: Path | None = None,
    *,
    remember: bool = True,
    encoders_in: Path | None = None,
) -> Model:
    """Without `remember`, the features of the texts that it is given are not cached.

    `encoders_in` holds the folder of encoders, if the model's own folder does not.
    """
    if not (folder / DESCRIPTION).is_file():
        problem = "is not a Tutelage model" if folder.exists() else "does not exist"
        raise InputError(f"{folder} {problem}. Name a folder that `tutelage train` wrote.")
    try:
        description = json.loads((folder / DESCRIPTION).read_text(encoding="utf-8"))
        if description["format"] != _FORMAT:
            raise ValueError("another program wrote it")
        if description["version"] > FORMAT_VERSION:
            raise InputError(
                f"{folder} has format {description['version']}, and this Tutelage reads up to {FORMAT_VERSION}. "
                "Upgrade Tutelage to open it."
            )
        arrays = safetensors.numpy.load_file(folder / _ARRAYS)
        encoders = saved_encoders.Encoders(encoders_in or folder, cache, reporter, remember)
        return Model(_predictor(description, arrays, encoders), description["text_column"], description.get("audit"))
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, RuntimeError, SafetensorError) as error:
        raise InputError(f"The model in {folder} is damaged ({error!r}). Train it again, or restore a copy.") from error


def _predictor(
    description: dict[str, Any], arrays: dict[str, np.ndarray], encoders: saved_encoders.Encoders
) -> Predictor:
    if description["model"] not in ("fast", "auto"):
        from tutelage.models.saving import saved_estimators

        return saved_estimators.restore(description, arrays)
    fast = saved_fast.restore(description, arrays, encoders)
    if description["model"] == "fast":
        return fast
    blend = BlendPredictor(fast, saved_blend.restore(description["slow"], arrays, encoders))
    blend.outputs(["text"])  # Parts that do not fit together fail here, as damage, and not later.
    return blend
