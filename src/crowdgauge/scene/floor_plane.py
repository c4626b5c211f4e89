"""The view of a flat floor that passes through marked points, and where it puts the camera."""

from itertools import combinations

import cv2
import numpy as np
from numpy.typing import NDArray

from crowdgauge.scene.camera import LEAST_CLEARANCE_M
from crowdgauge.scene.faults import FieldError
from crowdgauge.scene.polygons import Coordinates, Homography, cross

_FOCAL_LENGTHS = np.geomspace(0.15, 40, 3000)  # in picture widths
_CLICK_ERROR = 1 / 1500  # of the picture's width
_WORST_DENSITY_SPREAD = 0.05
_WORST_HEIGHT_SPREAD = 0.25


def has_four_corners(points: Coordinates) -> bool:
    def is_triangle(corners: tuple[Coordinates, ...]) -> bool:
        a, b, c = corners
        longest = max(float(np.square(side).sum()) for side in (b - a, c - b, a - c))
        return abs(float(cross(b - a, c - a))) > 0.004 * longest

    return any(all(map(is_triangle, combinations(four, 3))) for four in combinations(points, 4))


def fit_plane(metres: Coordinates, pixels: Coordinates) -> Homography:
    homography, _ = cv2.findHomography(metres, pixels)
    if homography is None:
        raise FieldError("ground", "no view of a flat floor fits these points")
    return np.asarray(homography, np.float64)


def moved_by(offset: Coordinates) -> Homography:
    return np.array([[1, 0, offset[0]], [0, 1, offset[1]], [0, 0, 1]])


def pose(
    to_pixels: Homography, size: tuple[int, int], height_m: float | None
) -> tuple[Coordinates, float, float]:
    """The point under the camera, its height, and how far the view is from any real lens's.

    With the right focal length, undoing the lens leaves a matrix M for which MᵀM is a multiple
    of [[1, 0, -x], [0, 1, -y], [-x, -y, x² + y² + height²]].
    """
    centred = (to_pixels[:2] - np.outer(size, to_pixels[2]) / 2) / size[0]
    gram = centred.T @ centred / _FOCAL_LENGTHS[:, None, None] ** 2
    gram += np.outer(to_pixels[2], to_pixels[2])
    floor, offset = gram[:, :2, :2], gram[:, :2, 2]
    below = -np.linalg.solve(floor, offset[..., None])[..., 0]
    squared = (gram[:, 2, 2] + (below * offset).sum(axis=1)) / np.sqrt(np.linalg.det(floor))
    heights: NDArray[np.float64] = np.sqrt(np.maximum(squared, 1e-12))
    stretch = np.hypot(floor[:, 0, 0] - floor[:, 1, 1], 2 * floor[:, 0, 1])
    stretch /= floor[:, 0, 0] + floor[:, 1, 1]
    # Straight down, every focal length fits alike, and only the given height can choose.
    misfit = stretch**2 + (0.1 * np.log(heights / height_m) ** 2 if height_m else 0)
    best = misfit.argmin()
    return below[best], float(heights[best]), float(stretch[best])


def is_steady(
    size: tuple[int, int], pixels: Coordinates, metres: Coordinates, height_m: float, head_m: float
) -> bool:
    """Whether the derived height survives clicks that are a pixel or so off."""
    if height_m < head_m + LEAST_CLEARANCE_M:
        return False
    slips = np.random.default_rng(0).normal(0, _CLICK_ERROR * size[0], (12, *pixels.shape))
    heights = np.array([pose(fit_plane(metres, pixels + slip), size, None)[1] for slip in slips])
    densities = np.square((1 - head_m / height_m) / (1 - head_m / heights))
    return bool(
        np.sqrt(np.mean(np.log(heights / height_m) ** 2)) < _WORST_HEIGHT_SPREAD
        and np.sqrt(np.mean((densities - 1) ** 2)) < _WORST_DENSITY_SPREAD
    )
