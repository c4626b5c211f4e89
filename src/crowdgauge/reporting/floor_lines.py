"""A calibrated scene's floor as lines in the picture, to check the calibration by eye."""

import math

import numpy as np
from numpy.typing import ArrayLike

from crowdgauge.reporting.rows import Row
from crowdgauge.scene.camera import Camera
from crowdgauge.scene.polygons import Coordinates, cell_centres
from crowdgauge.scene.scene import Scene

FIGURE_HEIGHT_M = 1.7

_GRID_MARGIN_M = 2
_MOST_GRID_LINES = 120
_HEAD_RADIUS_M = 0.11
# Half of a person seen from the front, as (to the side, up) in metres.
_HALF_BODY = np.array(
    [(0.01, 0.8), (0.05, 0), (0.17, 0), (0.18, 0.8), (0.24, 0.8), (0.23, 1.42), (0.05, 1.48)]
)
_BODY = np.concatenate([_HALF_BODY, _HALF_BODY[::-1] * (-1, 1)])
_AROUND = np.exp(2j * np.pi * np.arange(12) / 12)
_SHOULDERS = 0.23 * _AROUND.real + 0.11j * _AROUND.imag


def floor_lines(scene: Scene, figure_at: tuple[float, float] | None = None) -> Row | None:
    """A grid of metres around the floor points, with people on it, and one at a chosen pixel."""
    if (camera := scene.camera) is None:
        return None
    ground, size = scene.file.ground, scene.file.image_size
    known = np.array(ground.metres) if ground else camera.to_floor([(0, 0), size])
    low, high = known.min(axis=0) - _GRID_MARGIN_M, known.max(axis=0) + _GRID_MARGIN_M
    step = 10 ** max(0, math.ceil(math.log10((high - low).max() / _MOST_GRID_LINES)))
    xs, ys = (np.arange(a // step, b // step + 1) * step for a, b in zip(low, high, strict=True))
    lines = [[(x, ys[0]), (x, ys[-1])] for x in xs] + [[(xs[0], y), (xs[-1], y)] for y in ys]
    seen = (camera.outline_in_picture(np.array(line)) for line in lines)

    marked = np.array(ground.pixels if ground else [(0, 0), size])
    corner = marked.min(axis=0)
    feet = corner + cell_centres(2, 3, marked.max(axis=0) - corner).reshape(-1, 2)
    figures = (_figure(camera, at) for at in [*feet, *([figure_at] if figure_at else [])])
    return {
        "step_m": step,
        "counted": [_rounded(outline) for outline in scene.counted_outlines],
        "lines": [_rounded(line) for line in seen if len(line)],
        "figures": [figure for figure in figures if figure],
    }


def _figure(camera: Camera, feet: ArrayLike) -> list[object] | None:
    """The outlines of a body, its shoulders and its head, facing the camera."""
    if camera.height_m < FIGURE_HEIGHT_M + _HEAD_RADIUS_M:
        return None
    spot = complex(*camera.to_floor(feet))
    sideways = 1j * np.exp(1j * np.angle(spot - complex(*camera.below_xy)))

    def seen(offset: complex, above_m: float) -> complex:
        place = spot + sideways * offset
        return complex(*camera.to_pixels((place.real, place.imag), above_m))

    head_m = FIGURE_HEIGHT_M - _HEAD_RADIUS_M
    head = seen(0, head_m)
    parts = [
        np.array([seen(*corner) for corner in _BODY]),
        np.array([seen(offset, 1.42) for offset in _SHOULDERS]),
        head + abs(seen(_HEAD_RADIUS_M, head_m) - head) * _AROUND,
    ]
    if not all(np.isfinite(part).all() for part in parts):
        return None
    return [_rounded(np.column_stack([part.real, part.imag])) for part in parts]


def _rounded(points: Coordinates) -> object:
    return points.round(1).tolist()
