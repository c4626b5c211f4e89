"""Plane geometry: polygons, homographies, and the people inside a polygon."""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crowdgauge.arrays import Floats, Grid

Coordinates: TypeAlias = Floats
"""N x 2."""
Homography: TypeAlias = Floats
"""3 x 3, signed so that points in front of the camera get a positive third coordinate."""

_LINES_PER_ROW = 4


def depths(homography: Homography, points: ArrayLike) -> Floats:
    return np.asarray(np.asarray(points) @ homography[2, :2] + homography[2, 2])


def project(homography: Homography, points: ArrayLike) -> Coordinates:
    """Points that are not in front of the camera become NaN."""
    scale = depths(homography, points)
    mapped = np.asarray(points) @ homography[:2, :2].T + homography[:2, 2]
    return np.asarray(mapped / np.where(scale > 0, scale, np.nan)[..., None])


def project_polygon(homography: Homography, polygon: Coordinates) -> Coordinates:
    """Like `project`, after cutting away the part that is behind the camera."""
    depth = depths(homography, polygon)
    depth = depth - 1e-4 * np.abs(depth).max()
    kept = []
    for start, end in zip(range(-1, len(polygon) - 1), range(len(polygon)), strict=True):
        if (depth[start] > 0) != (depth[end] > 0):
            along = depth[start] / (depth[start] - depth[end])
            kept.append(polygon[start] + along * (polygon[end] - polygon[start]))
        if depth[end] > 0:
            kept.append(polygon[end])
    return project(homography, np.reshape(kept, (-1, 2)))


def cross(a: Coordinates, b: Coordinates) -> Floats:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def area(polygon: Coordinates) -> float:
    centred = polygon - polygon[0]
    return abs(float(cross(centred, np.roll(centred, -1, axis=0)).sum())) / 2


def crosses_itself(polygon: Coordinates) -> bool:
    starts, ends = polygon, np.roll(polygon, -1, axis=0)
    edges = (ends - starts)[:, None]
    sides = cross(edges, starts - starts[:, None]) * cross(edges, ends - starts[:, None])
    return bool(((sides < 0) & (sides.T < 0)).any())


def contains(polygon: Coordinates, points: ArrayLike) -> NDArray[np.bool_]:
    x, y = np.moveaxis(np.asarray(points), -1, 0)
    inside = np.zeros(x.shape, bool)
    for (x0, y0), (x1, y1) in zip(polygon, np.roll(polygon, -1, axis=0), strict=True):
        if y0 != y1:
            inside ^= ((y0 <= y) != (y1 <= y)) & (x < x0 + (y - y0) * (x1 - x0) / (y1 - y0))
    return inside


def cell_centres(rows: int, columns: int, size: ArrayLike) -> Coordinates:
    """Rows x columns x 2, for a grid that spans `size` = (width, height)."""
    centres = np.meshgrid((np.arange(columns) + 0.5) / columns, (np.arange(rows) + 0.5) / rows)
    return np.asarray(np.stack(centres, axis=-1) * np.asarray(size))


class PolygonSums:
    """Sums a density map over polygons, cutting cells where an edge runs through them.

    Each edge adds or takes away the people to its left, so two zones that share an edge
    share out exactly the people along it.
    """

    def __init__(self, density: Grid, size: tuple[float, float]) -> None:
        self._density = density
        self._left_of = np.cumsum(density, axis=1, dtype=np.float64) - density
        self._cells_per_px = np.array(density.shape[::-1]) / size

    def inside(self, polygon: Coordinates) -> float:
        rows, columns = self._density.shape
        starts = polygon * self._cells_per_px * (1, _LINES_PER_ROW)
        people = 0.0
        for (x0, y0), (x1, y1) in zip(starts, np.roll(starts, -1, axis=0), strict=True):
            first, end = np.clip(np.ceil(np.sort([y0, y1]) - 0.5), 0, rows * _LINES_PER_ROW)
            if first == end:
                continue
            lines = np.arange(int(first), int(end))
            x = np.clip(x0 + (lines + 0.5 - y0) * (x1 - x0) / (y1 - y0), 0, columns)
            cells = lines // _LINES_PER_ROW, np.minimum(x.astype(int), columns - 1)
            to_the_left = self._left_of[cells] + (x - cells[1]) * self._density[cells]
            people += np.sign(y1 - y0) * to_the_left.sum()
        return abs(float(people)) / _LINES_PER_ROW
