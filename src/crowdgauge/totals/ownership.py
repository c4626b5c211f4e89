"""Giving every place to the one view that shows it best.

Views are compared two at a time, with no common plane, so a sweep may be of any width. The
counts play no part: choosing by them would choose their errors.
"""

import numpy as np

from crowdgauge.arrays import Floats, Grid
from crowdgauge.counting.grids import blur
from crowdgauge.totals.geometry import Size, cell_centres, fitted_size, inside, mapped
from crowdgauge.totals.joining import Joined
from crowdgauge.totals.matching import same_part

_CELLS = 40_000
_RIM = 0.05
"""Within this share of a picture's edge, people are cut off."""
_CENTRE_WEIGHT, _SHARPNESS_WEIGHT, _CONTRAST_WEIGHT, _GLARE_WEIGHT = 0.15, 2.0, 0.4, 2.5
_COMPARED_PIXELS = 150_000


def owned_parts(joined: Joined) -> list[Grid]:
    """For each view, a grid that spans it: 1 where it is the best view, and 0 elsewhere."""
    maps, clarity, parts = joined.maps(), _clarity(joined), []
    for view in range(len(joined.views)):
        size = joined.size(view)
        columns, rows = fitted_size(size, _CELLS)
        cells = cell_centres(size, columns, rows)
        merit, is_best = clarity[view] + _framing(cells, size), np.ones(len(cells), bool)
        for other in range(len(joined.views)):
            if other != view:
                places, growth = mapped(maps[view, other], cells)
                seen = inside(places, joined.size(other))
                rival = clarity[other] + _framing(places[seen], joined.size(other))
                is_best[seen] &= merit[seen] > rival + np.log(growth[seen])
        parts.append(is_best.reshape(rows, columns).astype(np.float32))
    return parts


def _framing(points: Floats, size: Size) -> Floats:
    to_edge = (0.5 - np.abs(points / size - 0.5)).clip(1e-9)
    at_rim = np.log(np.minimum(1, to_edge.min(axis=1) / _RIM))
    return np.asarray(at_rim + _CENTRE_WEIGHT * np.log(to_edge).sum(axis=1))


def _clarity(joined: Joined) -> Floats:
    """Blur and bad exposure, as the logarithm of the zoom that would make up for them."""
    views = len(joined.views)
    differences, gains = [np.ones(views)], [0.0]
    for (first, second), link in joined.links.items():
        pair = joined.features[first], joined.features[second]
        here, there, known = same_part(*pair, link.matrix, _COMPARED_PIXELS)
        differences.append(np.eye(views)[second] - np.eye(views)[first])
        gains.append(_quality(there, known) - _quality(here, known))
    clarity = np.linalg.lstsq(np.array(differences), np.array(gains))[0]
    return np.asarray(clarity - 1e-4 * np.arange(views))  # of two copies, the first wins


def _quality(grey: Grid, known: np.typing.NDArray[np.bool_]) -> float:
    if not known.any():
        return 0.0
    soft = blur(grey, 1.5)
    fine, coarse = (
        np.abs(band[known]).mean() + 0.01 for band in (grey - soft, soft - blur(grey, 6))
    )
    sharpness, contrast, glare = np.log(fine / coarse), np.log(coarse), (grey[known] > 245).mean()
    return float(
        _SHARPNESS_WEIGHT * sharpness + _CONTRAST_WEIGHT * contrast - _GLARE_WEIGHT * glare
    )
