"""Where each view goes in the joined picture. That is only for showing: no figure depends on it."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

from crowdgauge.arrays import Floats
from crowdgauge.totals.geometry import (
    Size,
    cell_centres,
    corners,
    inside,
    mapped,
    scaling,
)
from crowdgauge.totals.joining import Joined

_LONGEST_SIDE_PX, _MOST_PIXELS, _LEAST_WIDTH_PX = 6000, 10_000_000, 1000
_MOST_STRETCH = 2.0


def laid_out(joined: Joined) -> tuple[list[Floats], Size]:
    """In the middle view's plane, or unrolled where the sweep is too wide for one."""
    views = range(len(joined.views))
    maps = _chained(joined, joined.link)
    outlines = [mapped(maps[view], corners(joined.size(view))) for view in views]
    if any(
        not np.isfinite(at).all() or grown.max() > _MOST_STRETCH * grown.min()
        for at, grown in outlines
    ):
        maps = _chained(joined, partial(_without_perspective, joined))
        outlines = [mapped(maps[view], corners(joined.size(view))) for view in views]
    points = np.vstack([at for at, _ in outlines])
    corner, extent = points.min(axis=0), np.ptp(points, axis=0)
    closest = 1 / min(float(grown.mean()) for _, grown in outlines)
    zoom = min(
        max(closest, _LEAST_WIDTH_PX / extent[0]),
        _LONGEST_SIDE_PX / extent.max(),
        (_MOST_PIXELS / extent.prod()) ** 0.5,
    )
    framing = scaling(zoom, zoom)
    framing[:2, 2] = -corner * zoom
    width, height = (max(1, round(length * zoom)) for length in extent)
    return [framing @ matrix for matrix in maps], (width, height)


def _chained(joined: Joined, link: Callable[[int, int], Floats]) -> list[Floats]:
    costs, before = joined.routes()
    middle = int(np.argmin(costs.max(axis=1) + 1e-3 * costs.sum(axis=1)))
    maps: list[Floats] = [np.eye(3)] * len(costs)
    for view in np.argsort(costs[middle])[1:]:
        via = int(before[middle, view])
        maps[view] = maps[via] @ link(int(view), via)
    return maps


def _without_perspective(joined: Joined, first: int, second: int) -> Floats:
    here = cell_centres(joined.size(first), 48, 48)
    there = mapped(matrix := joined.link(first, second), here)[0]
    shared = inside(there, joined.size(second))
    if shared.sum() < 3:
        return matrix
    plain, _ = cv2.estimateAffinePartial2D(here[shared], there[shared], ransacReprojThreshold=1e6)
    return np.vstack([plain, [0, 0, 1]])
