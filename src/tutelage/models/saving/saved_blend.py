"""The slow model's part of a saved model."""

from dataclasses import asdict
from typing import Any

import numpy as np

from tutelage.features.encoders.reader import Reader
from tutelage.models.calibration import Calibration
from tutelage.models.saving.saved_encoders import Encoders
from tutelage.models.slow.blend import Member, SlowModel
from tutelage.models.slow.mixing import READER, TUNED, Mix
from tutelage.models.slow.reading import Reading


def describe(slow: SlowModel) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    description = {
        "questions": slow.questions,
        "members": {name: member.describe() for name, member in slow.members.items()},
        "mixes": {name: asdict(mix) for name, mix in slow.mixes.items()},
        "verdicts": slow.verdicts,
    }
    arrays = {f"{name}/{key}": own for name, member in slow.members.items() for key, own in member.to_arrays().items()}
    return description, arrays


def restore(description: dict[str, Any], arrays: dict[str, np.ndarray], encoders: Encoders) -> SlowModel:
    members: dict[str, Member] = {}
    for name, stored in description["members"].items():
        own = {key.partition("/")[2]: values for key, values in arrays.items() if key.startswith(f"{name}/")}
        if name == READER:
            members[name] = Reading.restore(encoders.embeddings(Reader, stored["encoder"]), own)
        elif name == TUNED:
            from tutelage.models.slow.shared_encoder import SharedEncoder

            members[name] = SharedEncoder.restore(encoders.files(stored["encoder"]), stored, own)
        else:
            raise ValueError(f"it has an unknown part, {name!r}")
    mixes = {
        name: Mix(mix["centre"], mix["weights"], Calibration(**mix["calibration"]))
        for name, mix in description["mixes"].items()
    }
    return SlowModel(description["questions"], members, mixes, description["verdicts"])
