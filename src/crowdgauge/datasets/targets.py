"""Density targets and head sizes, made from head points alone."""

import numpy as np
from scipy.spatial import KDTree

from crowdgauge.arrays import Floats, Grid, Points

LONE_HEAD_SPACING_PX = 50.0
PAPER_SIGMA_FACTOR = 0.3
PAPER_SIGMA_PX = (2.0, 15.0)


def density_target(
    points_xy: Points, sigmas_px: Floats, width: int, height: int, stride: int = 1
) -> Grid:
    """Blur each head into a Gaussian that sums to one inside the picture."""
    across = _gaussians(points_xy[:, 0], sigmas_px, width, stride)
    down = _gaussians(points_xy[:, 1], sigmas_px, height, stride)
    return down.T @ across


def adaptive_target(points_xy: Points, width: int, height: int, stride: int = 1) -> Grid:
    """The paper's geometry-adaptive target."""
    sigmas = np.clip(PAPER_SIGMA_FACTOR * neighbour_spacing(points_xy), *PAPER_SIGMA_PX)
    return density_target(points_xy, sigmas, width, height, stride)


def neighbour_spacing(points_xy: Points, neighbours: int = 3) -> Floats:
    """Each head's mean distance to its nearest neighbours, or to as many as there are."""
    neighbours = min(neighbours, len(points_xy) - 1)
    if neighbours < 1:
        return np.full(len(points_xy), LONE_HEAD_SPACING_PX, np.float32)
    distances, _ = KDTree(points_xy).query(points_xy, k=range(2, neighbours + 2))
    return np.asarray(distances.mean(axis=1), np.float32)


def head_sizes(points_xy: Points) -> Floats:
    """Estimate head sizes in pixels from how closely people stand at about the same depth.

    A lone walker's spacing says nothing of their size, but the closest pairs nearby do.
    """
    spacing = np.maximum(neighbour_spacing(points_xy, neighbours=1), 1.0)
    if len(points_xy) < 2:
        return spacing
    # Depth changes far faster down the picture than across it.
    by_depth = points_xy * (0.25, 1.0)
    _, peers = KDTree(by_depth).query(by_depth, k=min(16, len(points_xy)))
    return np.asarray(np.quantile(spacing[peers], 0.3, axis=1), np.float32)


def _gaussians(centres_px: Floats, sigmas_px: Floats, length_px: int, stride: int) -> Grid:
    cell_centres = (np.arange(-(-length_px // stride), dtype=np.float32) + 0.5) * stride
    exponents = 0.5 * np.square((cell_centres - centres_px[:, None]) / sigmas_px[:, None])
    # Measured from the nearest cell, so that even a head outside the picture keeps its weight.
    exponents -= exponents.min(axis=1, keepdims=True)
    # Cutting the tails keeps denormal numbers, which are very slow, out of the product.
    weights = np.where(exponents < 12, np.exp(-np.minimum(exponents, 12)), 0)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)
