"""The heads of one count, as things to follow."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial import KDTree

from crowdgauge.arrays import Floats, Grid
from crowdgauge.counting.estimate import Estimate
from crowdgauge.counting.grids import blur, regrid

# Of a person. A count rounds such a blob away, but a lone walker is still worth following.
_FAINT = 0.2
_MOST_CELLS = 60_000
_HEADS_ACROSS = 60
"""Taken for a model that gives no sizes."""
_SMALLEST_HEAD_PX = 4


@dataclass(frozen=True, eq=False)
class Heads:
    xy: Floats
    size_px: Floats
    people: Floats
    """How much of the count lies nearest to each."""


def find_heads(estimate: Estimate, size: Floats) -> Heads:
    """In pixels of a picture of `size`."""
    density = estimate.density_map
    while density.size > _MOST_CELLS:
        density = regrid(density, (len(density) + 1) // 2, (density.shape[1] + 1) // 2)
    cell_px = size / density.shape[::-1]
    xy = estimate.points_xy * size / (estimate.width, estimate.height)
    smooth = blur(density, 1)
    is_peak = (smooth >= cv2.dilate(smooth, np.ones((3, 3), np.uint8))) & (smooth > 1e-3)
    peaks = _centres(is_peak) * cell_px
    if len(xy):
        peaks = peaks[KDTree(xy).query(peaks)[0] > _sizes(estimate, peaks, size)]
    counted, xy = len(xy), np.concatenate([xy, peaks])
    size_px, people = _sizes(estimate, xy, size), np.zeros(len(xy))
    if len(xy):
        is_occupied = density > 1e-4
        distance, nearest = KDTree(xy).query(_centres(is_occupied) * cell_px)
        is_near = distance < np.maximum(size_px[nearest], cell_px.max())
        people += np.bincount(nearest, density[is_occupied] * is_near, len(xy))
    kept = (people >= _FAINT) | (np.arange(len(xy)) < counted)
    return Heads(xy[kept], size_px[kept], people[kept])


def _centres(cells: np.typing.NDArray[np.bool_]) -> Floats:
    return np.argwhere(cells)[:, ::-1] + 0.5


def _sizes(estimate: Estimate, xy: Floats, size: Floats) -> Floats:
    grid: Grid | None = estimate.head_px
    if grid is None:
        return np.full(len(xy), max(size.max() / _HEADS_ACROSS, _SMALLEST_HEAD_PX))
    last = np.array(grid.shape[::-1]) - 1
    columns, rows = np.minimum(xy / size * grid.shape[::-1], last).astype(int).T
    return np.asarray(np.maximum(grid[rows, columns] * size[0] / estimate.width, _SMALLEST_HEAD_PX))
