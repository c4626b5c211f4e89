"""Maps between pictures: 3 x 3 matrices (homographies) on pixel coordinates."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from crowdgauge.arrays import Floats

Size: TypeAlias = tuple[int, int]


def normalised(matrix: Floats) -> Floats:
    """With a determinant of 1, a negative third coordinate means "behind the camera"."""
    return np.asarray(matrix / np.cbrt(np.linalg.det(matrix)), float)


def scaling(x: float, y: float) -> Floats:
    return np.diag([x, y, 1.0])


def at_full_size(between_small: Floats, first: Floats, second: Floats) -> Floats:
    """`first` and `second` take each picture's pixels to those of its small copy."""
    return normalised(np.linalg.inv(second) @ between_small @ first)


def shrinking(size: Size, small: Size) -> Floats:
    """To OpenCV's coordinates in a small copy, which number the centres of pixels."""
    matrix = scaling(small[0] / size[0], small[1] / size[1])
    matrix[:2, 2] = -0.5
    return matrix


def mapped(matrix: Floats, points: Floats) -> tuple[Floats, Floats]:
    """Where points go, and how much lengths grow there. Those out of sight go to infinity."""
    moved = points @ np.swapaxes(matrix[..., :2], -1, -2) + matrix[..., None, :, 2]
    depth = np.maximum(moved[..., 2], 1e-9)
    places = np.where(moved[..., 2:] > 1e-9, moved[..., :2] / depth[..., None], np.inf)
    return places, np.sqrt(np.abs(np.linalg.det(matrix))[..., None] / depth**3)


def inside(points: Floats, size: Size, margin: float = 0) -> NDArray[np.bool_]:
    """`margin` widens the picture by that share of each side."""
    return np.asarray((np.abs(points / size - 0.5) < 0.5 + margin).all(axis=-1))


def cell_centres(size: Size, columns: int, rows: int) -> Floats:
    x, y = np.meshgrid(np.arange(0.5, columns) / columns, np.arange(0.5, rows) / rows)
    return np.asarray(np.column_stack([x.ravel(), y.ravel()]) * size)


def corners(size: Size) -> Floats:
    return np.array([[0, 0], [size[0], 0], size, [0, size[1]]], float)


def fitted_size(size: Size, pixels: float) -> Size:
    """The same shape, with about that many pixels."""
    factor = (pixels / (size[0] * size[1])) ** 0.5
    return max(1, round(size[0] * factor)), max(1, round(size[1] * factor))
