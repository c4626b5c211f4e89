"""Head points from a density map: exactly as many as the rounded count.

Every cell belongs to the peak that it climbs to. Points are shared out among the peaks by their
mass, and a peak that earns several is cut into parts of equal mass.
"""

import numpy as np
from numpy.typing import NDArray

from crowdgauge.arrays import Floats, Grid, Points
from crowdgauge.counting.grids import total

_Indices = NDArray[np.intp]

# Cells below this share of the densest one are left out, which is most of any map.
_FLOOR = 1e-3
_LARGEST_PIECE = 0.25


def head_points(density: Grid, width: int, height: int) -> Points:
    wanted = round(total(density))
    if wanted == 0:
        return np.zeros((0, 2), np.float32)
    rows, columns = np.nonzero(density >= _FLOOR * min(float(density.max()), 0.3))
    groups = np.unique(_climb(density, rows, columns), return_inverse=True)[1]
    mass = density[rows, columns].astype(np.float64)
    mass *= wanted / mass.sum()
    quotas = _share_out(np.bincount(groups, mass).astype(float), wanted)

    # Small pieces let a cell that holds several people be cut like any other group.
    pieces = np.ceil(mass / _LARGEST_PIECE).astype(np.intp) * (quotas[groups] > 0)
    cells = np.repeat(np.arange(len(mass)), pieces)
    xy = np.stack([columns[cells], rows[cells]], axis=1) + 0.5
    crowded = pieces[cells] > 4
    xy[crowded] += np.random.default_rng(0).uniform(-0.49, 0.49, (crowded.sum(), 2))
    groups, mass = groups[cells], mass[cells] / pieces[cells]
    while quotas.max() > 1:
        groups, quotas = _halve(xy, mass, groups, quotas)

    # Squaring pulls each point from the centre of its mass towards its peak.
    weights = (density[rows, columns][cells] * mass).astype(np.float64)
    centres = _means(xy, weights, groups, len(quotas))[quotas > 0]
    cell_px = np.array([width / density.shape[1], height / density.shape[0]])
    return np.asarray(centres * cell_px, np.float32)


def _climb(density: Grid, rows: _Indices, columns: _Indices) -> _Indices:
    """For each listed cell, the position in the list of its peak."""
    padded = np.pad(density, 1).ravel()
    pitch = density.shape[1] + 2
    cells = (rows + 1) * pitch + columns + 1
    best, highest = cells.copy(), padded[cells]
    for step in (-pitch - 1, -pitch, -pitch + 1, -1, 1, pitch - 1, pitch, pitch + 1):
        neighbours = padded[cells + step]
        # Ties go one way only, so that a flat top is one peak.
        higher = neighbours >= highest if step > 0 else neighbours > highest
        best[higher], highest[higher] = cells[higher] + step, neighbours[higher]
    uphill: _Indices = np.searchsorted(cells, best)
    while not np.array_equal(further := uphill[uphill], uphill):
        uphill = further
    return uphill


def _share_out(masses: Floats, wanted: int) -> _Indices:
    """Largest remainders: whole people first, then the likeliest of the rest."""
    quotas = np.floor(masses).astype(np.intp)
    quotas[np.argsort(quotas - masses, kind="stable")[: wanted - quotas.sum()]] += 1
    return quotas


def _halve(
    xy: Floats, mass: Floats, groups: _Indices, quotas: _Indices
) -> tuple[_Indices, _Indices]:
    """Cut each group with several points across its longest axis."""
    is_cut = quotas > 1
    members = np.flatnonzero(is_cut[groups])
    group, weights = groups[members], mass[members]
    dx, dy = (xy[members] - _means(xy[members], weights, group, len(quotas))[group]).T
    angles = 0.5 * np.arctan2(
        np.bincount(group, weights * 2 * dx * dy), np.bincount(group, weights * (dx**2 - dy**2))
    )
    order = np.lexsort((dx * np.cos(angles[group]) + dy * np.sin(angles[group]), group))
    members, group, weights = members[order], group[order], weights[order]
    totals = np.bincount(group, weights)
    reached = np.cumsum(weights) - weights / 2 - (np.cumsum(totals) - totals)[group]
    moved = quotas // 2
    is_moved = reached < totals[group] * moved[group] / quotas[group]

    groups = groups.copy()
    groups[members[is_moved]] = len(quotas) + (np.cumsum(is_cut) - 1)[group[is_moved]]
    return groups, np.concatenate([quotas - moved, moved[is_cut]])


def _means(xy: Floats, weights: Floats, groups: _Indices, count: int) -> Floats:
    sums = np.stack([np.bincount(groups, weights * axis, count) for axis in xy.T], axis=1)
    return sums / np.maximum(np.bincount(groups, weights, count), 1e-30)[:, None]
