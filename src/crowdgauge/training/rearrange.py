"""Moving a patch's pixels and its maps together, so that few photos make many scenes."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from crowdgauge.arrays import Grid

Layers = list[NDArray[Any]]
"""A square picture, then its maps. Each covers the same ground, in cells of its own size."""

_ANY_ANGLE_SHARE = 0.3
_MOST_STRETCH = 1.18


def mirror(layers: Layers) -> Layers:
    return [layer[:, ::-1] for layer in layers]


def turn(layers: Layers, rng: Generator) -> Layers:
    if rng.random() < _ANY_ANGLE_SHARE:
        layers = tilt(layers, rng, most_degrees=45)
    quarters = int(rng.choice([1, 2, 3], p=[0.42, 0.16, 0.42]))
    return [np.rot90(layer, quarters) for layer in layers]


def tilt(layers: Layers, rng: Generator, most_degrees: float = 14) -> Layers:
    """As from a crooked camera, or footage of the wrong shape. Areas are kept, so densities are."""
    rotation = cv2.getRotationMatrix2D((0, 0), rng.uniform(-1, 1) * most_degrees, 1)[:, :2]
    stretch = math.pow(_MOST_STRETCH, rng.uniform(-1, 1))
    linear = rotation @ np.diag([stretch, 1 / stretch])

    def warp(layer: NDArray[Any], interpolation: int) -> NDArray[Any]:
        centre = np.full(2, (len(layer) - 1) / 2)
        matrix = np.column_stack([linear, centre - linear @ centre])
        return cv2.warpAffine(
            layer, matrix, layer.shape[:2], None, interpolation, cv2.BORDER_REFLECT
        )

    return [warp(layers[0], cv2.INTER_CUBIC), *(warp(m, cv2.INTER_LINEAR) for m in layers[1:])]


def islands(side_px: int, across_px: float, rng: Generator) -> Grid:
    """Shares from 0 to 1: random patches of about that width, with narrow edges."""
    coarse = rng.standard_normal((math.ceil(side_px / across_px) + 1,) * 2, np.float32)
    smooth = cv2.resize(coarse, (side_px, side_px), interpolation=cv2.INTER_CUBIC)
    edged = 0.5 + (smooth - np.float32(rng.uniform(-0.6, 0.6))) * (across_px / 6)
    return np.asarray(np.clip(edged, 0, 1), np.float32)


def splice(layers: Layers, others: Layers, rng: Generator) -> Layers:
    """Put two scenes edge to edge, so that a count cannot lean on knowing the whole photo."""
    columns = min(map(len, layers))
    seam = int(rng.integers(columns // 4, 3 * columns // 4 + 1))
    axis = int(rng.integers(2))
    spliced = []
    for left, right in zip(layers, others, strict=True):
        cut = seam * len(left) // columns
        sides = np.split(left, [cut], axis)[0], np.split(right, [cut], axis)[1]
        spliced.append(np.concatenate(sides, axis))
    return spliced
