"""The named arrays in which a model is saved."""

import json
from typing import Any

import numpy as np

Arrays = dict[str, np.ndarray]


def nested(prefix: object, arrays: Arrays) -> Arrays:
    """A part's arrays, named as they are among those of the whole."""
    return {f"{prefix}/{name}": values for name, values in arrays.items()}


def unnested(prefix: object, arrays: Arrays) -> Arrays:
    return {name.partition("/")[2]: values for name, values in arrays.items() if name.startswith(f"{prefix}/")}


def pack(value: object) -> np.ndarray:
    """JSON as an array, to be saved beside the weights."""
    return np.frombuffer(json.dumps(value).encode(), dtype=np.uint8)


def unpack(array: np.ndarray) -> Any:
    return json.loads(array.tobytes())
