"""Changing how heads look, and keeping their labels.

Nearly everyone in the public street photos has black hair. A network that has seen only that
misses grey and fair heads, hats, and heads that a shadow or a privacy filter has blurred.
"""

from typing import cast

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from crowdgauge.arrays import Floats, Points, Rgb

_SMALLEST_DYED_HEAD_PX = 9
_SMALLEST_SMUDGED_HEAD_PX = 14
_HAIR_COLOURS = np.array([(150, 150, 150), (185, 150, 95), (120, 75, 40), (200, 195, 185)])
_HAT_SHARE = 0.25
# Grey levels from which a pixel takes no dye, and below which it takes all of it.
_UNDYED_FROM, _DYED_BELOW = 115, 55


def disguise_heads(rgb: Rgb, points_xy: Points, head_px: Floats, rng: Generator) -> Rgb:
    # Decoys get the same marks, or the network would learn to count marks.
    decoys = rng.random(points_xy.shape) * rgb.shape[1::-1]
    sizes = np.tile(head_px, 2)
    radii = sizes * rng.uniform(0.35, 0.6, len(sizes))
    discs = np.column_stack([np.vstack([points_xy, decoys]), radii]).round().astype(int)
    lots = rng.random(len(discs))
    dyed = discs[(sizes >= _SMALLEST_DYED_HEAD_PX) & (lots < 0.45)]
    smudged = discs[(sizes >= _SMALLEST_SMUDGED_HEAD_PX) & (lots > 0.85)]
    return _smudge(_dye(rgb, dyed, rng), smudged)


def _dye(rgb: Rgb, discs: NDArray[np.int_], rng: Generator) -> Rgb:
    """Only dark pixels take the dye, so it follows the outline of the hair."""
    dye = np.zeros_like(rgb)
    for x, y, radius in discs:
        colour = rng.uniform(0, 220, 3) if rng.random() < _HAT_SHARE else rng.choice(_HAIR_COLOURS)
        cv2.circle(dye, (x, y), radius, (colour * rng.uniform(0.3, 0.9)).tolist(), cv2.FILLED)
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.float32)
    uptake = np.clip((_UNDYED_FROM - grey) / (_UNDYED_FROM - _DYED_BELOW), 0, 1)[..., None]
    return cast(Rgb, cv2.add(rgb, (cv2.blur(dye, (3, 3)) * uptake).astype(np.uint8)))


def _smudge(rgb: Rgb, discs: NDArray[np.int_]) -> Rgb:
    if not len(discs):
        return rgb
    mask = np.zeros(rgb.shape[:2], np.float32)
    for x, y, radius in discs:
        cv2.circle(mask, (x, y), radius, 1, cv2.FILLED)
    soft = cv2.blur(mask, (5, 5))
    blurred = cv2.blur(rgb, (2 * int(np.median(discs[:, 2])) + 1,) * 2)
    return cast(Rgb, cv2.blendLinear(blurred, rgb, soft, 1 - soft))
