"""Moving a patch's pixels and its maps together, so that few photos make many scenes."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Layers = list[NDArray[Any]]
"""A square picture, then its maps. Each covers the same ground, in cells of its own size."""

_MOST_TILT_DEGREES = 14
_MOST_STRETCH = 1.18


def mirror(layers: Layers) -> Layers:
    return [layer[:, ::-1] for layer in layers]


def tilt(layers: Layers, rng: Generator) -> Layers:
    """As from a crooked camera, or footage of the wrong shape. Areas are kept, so densities are."""
    turn = cv2.getRotationMatrix2D((0, 0), rng.uniform(-1, 1) * _MOST_TILT_DEGREES, 1)[:, :2]
    stretch = math.pow(_MOST_STRETCH, rng.uniform(-1, 1))
    linear = turn @ np.diag([stretch, 1 / stretch])

    def warp(layer: NDArray[Any], interpolation: int) -> NDArray[Any]:
        centre = np.full(2, (len(layer) - 1) / 2)
        matrix = np.column_stack([linear, centre - linear @ centre])
        return cv2.warpAffine(
            layer, matrix, layer.shape[:2], None, interpolation, cv2.BORDER_REFLECT
        )

    return [warp(layers[0], cv2.INTER_CUBIC), *(warp(m, cv2.INTER_LINEAR) for m in layers[1:])]


def splice(layers: Layers, others: Layers, rng: Generator) -> Layers:
    """Put two scenes side by side, so that a count cannot lean on knowing the whole photo."""
    columns = min(map(len, layers))
    seam = int(rng.integers(columns // 4, 3 * columns // 4 + 1))
    spliced = []
    for left, right in zip(layers, others, strict=True):
        cut = seam * len(left) // columns
        spliced.append(np.concatenate([left[:, :cut], right[:, cut:]], axis=1))
    return spliced
