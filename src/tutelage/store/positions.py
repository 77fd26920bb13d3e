"""A project names a text by an id from 1, and a learner by its position in the pool from 0.

Both functions take a number or an array.
"""

from typing import TypeVar

import numpy as np

_Numbers = TypeVar("_Numbers", int, np.ndarray)


def position_of(text_id: _Numbers) -> _Numbers:
    return text_id - 1


def text_id_at(position: _Numbers) -> _Numbers:
    return position + 1
