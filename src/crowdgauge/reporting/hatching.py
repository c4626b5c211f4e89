"""Hatching over the parts of a picture that make its range wide."""

import cv2
import numpy as np
from PIL import Image

from crowdgauge.arrays import Grid
from crowdgauge.counting.estimate import Estimate
from crowdgauge.reporting.heat import picture_heat

# They differ in slant as well as in colour, so that they read with any colour vision.
_MISSED_COLOUR, _INVENTED_COLOUR = (70, 230, 255), (140, 255, 110)
_DOUBTFUL_SHARE = 0.12
_CELLS = 96


def hatch_doubt(picture: Image.Image, estimate: Estimate) -> str:
    """Draw on the picture, and return the key."""
    if not (doubts := set(estimate.doubts)) or (maps := estimate.doubt_maps) is None:
        return ""
    people, size, keys = _smooth(estimate.density_map), picture.size, []
    if doubts - {"look_alikes"}:
        picture.paste(_MISSED_COLOUR, (0, 0), _hatched(_smooth(maps.missed), people, size, 1))
        keys.append("/// may hide people")
    if "look_alikes" in doubts:
        picture.paste(_INVENTED_COLOUR, (0, 0), _hatched(_smooth(maps.invented), people, size, -1))
        keys.append("\\\\\\ may not be people")
    return "   ".join(keys)


def _smooth(grid: Grid) -> Grid:
    cells = cv2.resize(picture_heat(grid), (_CELLS, _CELLS), interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.GaussianBlur(cells, (0, 0), 2), np.float32)


def _hatched(doubt: Grid, people: Grid, size: tuple[int, int], slant: int) -> Image.Image:
    """Where the doubt is large beside the people there, and beside the rest of the picture."""
    excess = doubt - np.maximum(_DOUBTFUL_SHARE * people, 0.6 * doubt.mean())
    width, height = size
    pitch = max(9, max(size) // 80)
    lines = np.zeros((height, width), np.uint8)
    for x in range(-height, width + height, pitch):
        cv2.line(lines, (x, 0), (x - slant * height, height), 210, max(1, pitch // 9))
    return Image.fromarray(lines * (cv2.resize(excess, size) > 0))
