"""How quickly each layer of an encoder is fine-tuned."""

from collections.abc import Sequence

import numpy as np

from tutelage.errors import InputError, counted

_FOUR_GROUPS = (6 / 24, 12 / 24, 16 / 24)  # Of 24 layers: 0-5, 6-11, 12-15 and 16-23.


def usual_rate(width: int) -> float:
    """Wider encoders need lower rates: 1e-4 for a width of 384, 3.5e-5 for 768, 2.3e-5 for 1,024."""
    return float(1e-4 * (384 / width) ** 1.5)


def layer_rates(layers: int, top: float, decay: float, groups: Sequence[float] | None) -> list[float]:
    """A learning rate per layer, from the bottom up."""
    if groups is None:
        return [top * decay ** (layers - 1 - layer) for layer in range(layers)]
    if len(groups) > layers:
        raise InputError(
            f"group_rates has {len(groups)} rates, and the encoder {counted(layers, 'layer')}. Give fewer."
        )
    edges = _FOUR_GROUPS if len(groups) == 4 and layers > 4 else np.arange(1, len(groups)) / len(groups)
    starts = np.round(np.multiply(edges, layers))
    return [groups[int(np.searchsorted(starts, layer, side="right"))] for layer in range(layers)]
