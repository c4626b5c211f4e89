"""A user's changes to the dots, carried into the density, so that zones and heat follow them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from crowdgauge.arrays import Floats, Grid
from crowdgauge.checking.work import Corrections
from crowdgauge.counting.estimate import Estimate
from crowdgauge.counting.grids import total
from crowdgauge.scene.scene import Scene

# The model's dots shift a little when an ignored region changes.
_SAME_DOT_CELLS = 2


@dataclass(frozen=True, eq=False)
class Corrected:
    estimate: Estimate
    dots: Floats
    added: int
    removed: int


def correct(estimate: Estimate, corrections: Corrections, scene: Scene | None) -> Corrected:
    """`estimate` is without the people whom `scene` ignores. Changes there have no effect."""
    dots = estimate.points_xy.astype(float).round(1)
    added = counted_only(corrections.added, estimate, scene)
    removed = _nearest(dots, counted_only(corrections.removed, estimate, scene), estimate)
    density = estimate.density_map.copy()
    for row, column in zip(*_cells(dots[removed], estimate), strict=True):
        _take_one(density, row, column)
    np.add.at(density, _cells(added, estimate), 1)
    dots = np.concatenate([np.delete(dots, removed, axis=0), added])
    return Corrected(replace(estimate, density_map=density), dots, len(added), len(removed))


def counted_only(
    points: Sequence[tuple[float, float]], estimate: Estimate, scene: Scene | None
) -> Floats:
    """Those that are in the picture, and not ignored."""
    xy = np.array(points, float).reshape(-1, 2)
    xy = xy[((xy >= 0) & (xy < (estimate.width, estimate.height))).all(axis=1)]
    if scene and scene.file.ignore:
        return xy[scene.kept_cells(*estimate.density_map.shape)[_cells(xy, estimate)] > 0]
    return xy


def _cells(xy: Floats, estimate: Estimate) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    cells = np.array(estimate.density_map.shape[::-1])
    at = np.minimum(xy * cells / (estimate.width, estimate.height), cells - 1).astype(np.intp)
    return at[:, 1], at[:, 0]


def _nearest(dots: Floats, places: Floats, estimate: Estimate) -> NDArray[np.intp]:
    if not len(places):
        return np.zeros(0, np.intp)
    from scipy.spatial import KDTree

    reach = _SAME_DOT_CELLS * estimate.width / estimate.density_map.shape[1]
    nearest = KDTree(dots).query(places, distance_upper_bound=reach)[1]
    return np.unique(np.asarray(nearest[nearest < len(dots)], np.intp))


def _take_one(density: Grid, row: int, column: int) -> None:
    """From the smallest square around the cell that holds a whole person."""
    reach = 1
    while True:
        top, left = max(0, row - reach), max(0, column - reach)
        square = density[top : row + reach + 1, left : column + reach + 1]
        if (people := total(square)) >= 1 or square.size == density.size:
            square *= 1 - 1 / max(people, 1)
            return
        reach += 1 + reach // 4
