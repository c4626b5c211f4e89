"""Density as colour. The scales are fixed, so one colour means the same in every picture."""

import math
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from crowdgauge.arrays import Grid
from crowdgauge.counting.grids import blur, regrid
from crowdgauge.scene.figures import Survey

_MOST_CELLS = 160_000
_STRIP_PX = 256


@dataclass(frozen=True)
class HeatScale:
    unit: str
    ticks: tuple[float, ...]
    """Evenly spaced along the legend, from the first colour to the last."""

    def position(self, values: Grid) -> NDArray[np.uint8]:
        return np.interp(values, self.ticks, np.linspace(0, 255, len(self.ticks))).astype(np.uint8)


FLOOR_SCALE = HeatScale("people per m²", (0, 1, 2, 3, 4, 5, 6))
# Per share of the picture rather than per pixel, so resizing a photo does not recolour it.
PICTURE_SCALE = HeatScale("people per 1% of the picture", (0, 1, 3, 10, 30, 100, 300, 1000))


@cache
def palette() -> NDArray[np.uint8]:
    """256 x RGBA. Plasma rises steadily in lightness, so it reads with any colour vision."""
    positions = np.arange(256, dtype=np.uint8)
    rgb = cv2.applyColorMap(positions, cv2.COLORMAP_PLASMA).reshape(256, 3)[:, ::-1]
    opacity = np.interp(positions, (0, 4, 36, 255), (0, 0, 130, 175)).astype(np.uint8)
    return np.column_stack([rgb, opacity])


def heat_values(survey: Survey) -> tuple[Grid, HeatScale]:
    """A smooth grid that spans the picture, and the scale that it is on."""
    if survey.floor:
        return survey.floor.grid.as_seen(survey.floor.per_m2), FLOOR_SCALE
    return picture_heat(survey.estimate.density_map), PICTURE_SCALE


def picture_heat(density: Grid) -> Grid:
    shrink = min(1.0, math.sqrt(_MOST_CELLS / density.size))
    cells = regrid(density, *(max(1, round(length * shrink)) for length in density.shape))
    return blur(cells, max(0.5, math.sqrt(cells.size) / 90)) * (cells.size / 100)


def paint_heat(picture: Image.Image, values: Grid, scale: HeatScale) -> None:
    """In strips, so that a huge photo needs little more memory than it has already."""
    positions = _positions(values, scale, *picture.size)
    for top in range(0, picture.height, _STRIP_PX):
        strip = Image.fromarray(np.take(palette(), positions[top : top + _STRIP_PX], axis=0))
        picture.paste(strip, (0, top), strip)


def heat_layer(values: Grid, scale: HeatScale, width: int, height: int) -> NDArray[np.uint8]:
    """Height x width x RGBA, clear where there is nobody."""
    return np.take(palette(), _positions(values, scale, width, height), axis=0)


def _positions(values: Grid, scale: HeatScale, width: int, height: int) -> NDArray[np.uint8]:
    return np.asarray(cv2.resize(scale.position(values), (width, height)), np.uint8)
