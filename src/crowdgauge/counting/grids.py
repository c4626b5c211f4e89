"""Changing a density map's grid without changing its sum."""

import cv2
import numpy as np

from crowdgauge.arrays import Grid


def regrid(density: Grid, rows: int, columns: int) -> Grid:
    """The same people on another grid that spans the same picture."""
    if density.shape == (rows, columns):
        return density
    shrinking = rows * columns < density.size
    method = cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
    resized = np.asarray(cv2.resize(density, (columns, rows), interpolation=method), np.float32)
    if (resized_total := total(resized)) > 0:
        resized *= total(density) / resized_total
    return resized


def trim(density: Grid, rows: int, columns: int) -> Grid:
    """Cut off the cells that lie over padding. What fell there belongs to heads on the edge."""
    trimmed = density[:rows, :columns].copy()
    trimmed[-1] += density[rows:, :columns].sum(axis=0)
    trimmed[:, -1] += density[:rows, columns:].sum(axis=1)
    trimmed[-1, -1] += density[rows:, columns:].sum()
    return trimmed


def total(density: Grid) -> float:
    return float(density.sum(dtype=np.float64))


def blur(grid: Grid, sigma_cells: float) -> Grid:
    return np.asarray(cv2.GaussianBlur(grid, (0, 0), sigma_cells), np.float32)
