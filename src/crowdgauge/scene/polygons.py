"""Plane geometry: polygons, homographies, and the people inside a polygon."""

from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crowdgauge.arrays import Floats, Grid

Coordinates: TypeAlias = Floats
"""N x 2."""
Homography: TypeAlias = Floats
"""3 x 3, signed so that points in front of the camera get a positive third coordinate."""

_LINES_PER_ROW = 4
_MOST_PARTS = 200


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


def subdivided(polygon: Coordinates, step: float) -> Coordinates:
    """The same polygon with a corner every `step` or so, so that its edges can be bent."""
    edges = np.roll(polygon, -1, axis=0) - polygon
    parts = np.clip(np.ceil(np.hypot(*edges.T) / step), 1, _MOST_PARTS).astype(np.intp)
    along = np.arange(parts.sum()) - np.repeat(parts.cumsum() - parts, parts)
    steps = np.repeat(edges / parts[:, None], parts, axis=0)
    return np.asarray(np.repeat(polygon, parts, axis=0) + along[:, None] * steps)


def cross(a: Coordinates, b: Coordinates) -> Floats:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def area(polygon: Coordinates) -> float:
    return abs(_signed_area(polygon))


def _signed_area(polygon: Coordinates) -> float:
    centred = polygon - polygon[0]
    return float(cross(centred, np.roll(centred, -1, axis=0)).sum()) / 2


def crosses_itself(polygon: Coordinates) -> bool:
    edges = np.roll(polygon, -1, axis=0) - polygon
    x, y = polygon.T
    # For each edge, which side of it each corner lies on.
    sides = edges[:, :1] * (y - y[:, None]) - edges[:, 1:] * (x - x[:, None])
    straddles = sides * np.roll(sides, -1, axis=1) < 0
    return bool((straddles & straddles.T).any())


def covered_cells(
    polygons: Iterable[Coordinates], shape: tuple[int, ...], size: ArrayLike
) -> NDArray[np.bool_]:
    """The cells whose centres lie in any of the polygons, on a grid that spans `size`."""
    rows, columns = shape
    turns = np.zeros(rows * (columns + 1))
    for polygon in polygons:
        row, x, direction = _crossings(polygon * (columns, rows) / np.asarray(size), rows)
        column = np.clip(np.ceil(x - 0.5), 0, columns).astype(np.intp)
        np.add.at(turns, row * (columns + 1) + column, -direction * np.sign(_signed_area(polygon)))
    return turns.reshape(rows, -1).cumsum(axis=1)[:, :-1] > 0


def _crossings(polygon: Coordinates, lines: int) -> tuple[NDArray[np.intp], Floats, Floats]:
    """Where edges cross the lines y = ½, 1½ and so on: the line's number, x, and up or down."""
    starts, ends = polygon, np.roll(polygon, -1, axis=0)
    spans = np.sort([starts[:, 1], ends[:, 1]], axis=0)
    first, end = np.clip(np.ceil(spans - 0.5), 0, lines).astype(np.intp)
    crossed = end - first
    line = np.arange(crossed.sum()) + np.repeat(end - crossed.cumsum(), crossed)
    x, y, across, down = (np.repeat(part, crossed) for part in (*starts.T, *(ends - starts).T))
    return line, x + (line + 0.5 - y) * across / down, np.sign(down)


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
        scaled = polygon * self._cells_per_px * (1, _LINES_PER_ROW)
        line, x, direction = _crossings(scaled, rows * _LINES_PER_ROW)
        x = np.clip(x, 0, columns)
        cells = line // _LINES_PER_ROW, np.minimum(x.astype(int), columns - 1)
        to_the_left = self._left_of[cells] + (x - cells[1]) * self._density[cells]
        return abs(float((direction * to_the_left).sum())) / _LINES_PER_ROW
