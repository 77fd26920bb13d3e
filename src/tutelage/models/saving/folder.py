"""A model as a folder: `model.json`, `arrays.safetensors`, its encoders and a card. Nothing in it is code."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from tutelage.destinations import check_place
from tutelage.errors import InputError
from tutelage.features.familiarity import Familiarity
from tutelage.files import digest, new_folder
from tutelage.models import encoder_folder
from tutelage.models.arrays import nested, unnested
from tutelage.models.encoder_folder import EncoderFolder
from tutelage.models.fast.predictor import FastPredictor
from tutelage.models.interfaces import Predictor, State
from tutelage.models.saving import DESCRIPTION, card
from tutelage.models.slow.blend import BlendPredictor, SlowModel

FORMAT_VERSION = 2  # Format 1 is the same without landmarks.
_FORMAT, _ARRAYS = "tutelage-model", "arrays.safetensors"
_FAMILIARITY = "familiarity"  # These arrays are optional, so a release that does not know them reads the rest.


def check_model_destination(folder: Path) -> None:
    """Only an earlier model is ever replaced."""
    check_place(folder)
    if not folder.exists():
        return
    if folder.is_dir() and not folder.is_symlink() and folder.resolve() != Path.cwd():
        names = {file.name for file in folder.iterdir()} - {".DS_Store"}
        if not names or (
            names - {card.FILE_NAME, encoder_folder.FOLDER} == {DESCRIPTION, _ARRAYS} and _holds_only_ours(folder)
        ):
            return
    raise InputError(f"{folder} exists and is not just an earlier model. Choose a new folder for the model.")


def _holds_only_ours(folder: Path) -> bool:
    return card.is_ours(folder / card.FILE_NAME) and encoder_folder.are_ours(folder)


def write(
    predictor: Predictor,
    folder: Path,
    notes: dict[str, Any],
    *,
    with_encoders: bool,
    familiarity: Familiarity | None = None,
) -> None:
    """`notes` go into the description as they are."""
    description, arrays = predictor.state()
    arrays = arrays | nested(_FAMILIARITY, familiarity.arrays if familiarity else {})
    heading = {"format": _FORMAT, "version": FORMAT_VERSION, "written_by": f"tutelage {version('tutelage')}"}
    description = heading | notes | description
    with new_folder(folder, replace=True) as draft:
        (draft / DESCRIPTION).write_text(json.dumps(description, indent=2, ensure_ascii=False), encoding="utf-8")
        contiguous = {name: np.ascontiguousarray(values) for name, values in arrays.items()}
        (draft / _ARRAYS).write_bytes(safetensors.numpy.save(contiguous))
        if with_encoders:
            encoder_folder.copy(predictor.encoders, draft)
        text = card.write(predictor, description, with_encoders, familiarity is not None)
        (draft / card.FILE_NAME).write_text(text, encoding="utf-8")


def version_of(folder: Path) -> str:
    """Differs whenever what the model has learnt does."""
    digests = digest(folder / DESCRIPTION) + digest(folder / _ARRAYS)
    return f"tutelage-{hashlib.sha256(digests.encode()).hexdigest()[:12]}"


def read(
    folder: Path, encoders: EncoderFolder
) -> tuple[Predictor, str | None, dict[str, Any] | None, Familiarity | None]:
    """The predictor, the column of texts that it was trained on, its audit figures, and what it knows of its texts."""
    predictor: Predictor
    source = None
    with _opened(folder) as (description, arrays):
        if description["model"] in ("fast", "auto"):
            predictor = fast = FastPredictor.restore(description, arrays, encoders)
            source = next(iter(fast.space.sources), None)
            if description["model"] == "auto":
                predictor = BlendPredictor(fast, SlowModel.restore(description["slow"], arrays, encoders))
        else:
            from tutelage.models.estimators.predictor import EstimatorPredictor

            predictor = EstimatorPredictor.restore(description, arrays)
        if description["model"] != "fast":  # That checks itself, and so need not load its encoder yet.
            predictor.outputs(["text"])  # Parts that do not fit together fail here, as damage, and not later.
        familiarity = Familiarity.restore(known, source) if (known := unnested(_FAMILIARITY, arrays)) else None
        return predictor, description["text_column"], description.get("audit"), familiarity


def read_slow(folder: Path, encoders: EncoderFolder, cache: Path) -> SlowModel:
    with _opened(folder) as (description, arrays):
        return SlowModel.restore(description["slow"], arrays, encoders, cache)


@contextmanager
def _opened(folder: Path) -> Iterator[State]:
    """Whatever goes wrong in using the state is reported as damage."""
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
        yield description, safetensors.numpy.load_file(folder / _ARRAYS)
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, RuntimeError, SafetensorError) as error:
        raise InputError(f"The model in {folder} is damaged ({error!r}). Train it again, or restore a copy.") from error
