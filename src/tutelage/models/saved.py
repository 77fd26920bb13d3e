"""A model as a folder: `model.json` and `arrays.safetensors`. Nothing in it is code."""

import json
import os
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from tutelage.errors import InputError
from tutelage.files import check_destination, new_folder
from tutelage.models import saved_blend, saved_fast
from tutelage.models.fast import FastPredictor
from tutelage.models.model import Model
from tutelage.models.slow.blend import BlendPredictor
from tutelage.reporting import Reporter

FORMAT_VERSION = 1
_FORMAT, DESCRIPTION, _ARRAYS = "tutelage-model", "model.json", "arrays.safetensors"


def check_model_destination(folder: Path) -> None:
    """Only an earlier model is ever replaced."""
    check_destination(folder)
    if not folder.exists():
        return
    if folder.is_dir() and not folder.is_symlink() and folder.resolve() != Path.cwd():
        names = {file.name for file in folder.iterdir()} - {".DS_Store"}
        if not names or names == {DESCRIPTION, _ARRAYS}:
            return
    raise InputError(f"{folder} exists and is not just an earlier model. Choose a new folder for the model.")


def save(model: Model, folder: Path, record: dict[str, Any] | None = None) -> None:
    """`record` is what a project notes about a model of its own."""
    check_model_destination(folder)
    if isinstance(model._predictor, FastPredictor):
        own, arrays = saved_fast.describe(model._predictor)
    elif isinstance(model._predictor, BlendPredictor):
        own, arrays = saved_fast.describe(model._predictor.fast)
        slow, more = saved_blend.describe(model._predictor.slow)
        own, arrays = own | {"model": "auto", "slow": slow}, arrays | more
    else:
        from tutelage.models import saved_estimators

        own, arrays = saved_estimators.describe(model._predictor)
    description = {
        "format": _FORMAT,
        "version": FORMAT_VERSION,
        "written_by": f"tutelage {version('tutelage')}",
        "text_column": model._text_column,
        **({"record": record} if record else {}),
        **own,
    }
    with new_folder(folder, replace=True) as draft:
        (draft / DESCRIPTION).write_text(json.dumps(description, indent=2, ensure_ascii=False), encoding="utf-8")
        contiguous = {name: np.ascontiguousarray(values) for name, values in arrays.items()}
        (draft / _ARRAYS).write_bytes(safetensors.numpy.save(contiguous))


def load(model: str | os.PathLike[str]) -> Model:
    """Open the model that `tutelage train` or `Model.save` wrote to a folder."""
    return read(Path(model), Reporter())


def read(folder: Path, reporter: Reporter, cache: Path | None = None) -> Model:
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
        if description["model"] == "fast":
            return Model(saved_fast.restore(description, arrays, cache, reporter), description["text_column"])
        if description["model"] == "auto":
            fast = saved_fast.restore(description, arrays, cache, reporter)
            slow = saved_blend.restore(description["slow"], arrays, cache, reporter)
            blend = BlendPredictor(fast, slow)
            blend.outputs(["text"])  # Parts that do not fit together fail here, as damage, and not later.
            return Model(blend, description["text_column"])
        from tutelage.models import saved_estimators

        return Model(saved_estimators.restore(description, arrays), description["text_column"])
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, RuntimeError, SafetensorError) as error:
        raise InputError(f"The model in {folder} is damaged ({error!r}). Train it again, or restore a copy.") from error
