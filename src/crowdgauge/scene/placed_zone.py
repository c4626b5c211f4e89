"""A zone as it lies in the picture and on the floor, and its figures."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from crowdgauge.counting.estimate import Estimate
from crowdgauge.scene.figures import ZoneFigures
from crowdgauge.scene.floor import FloorMap
from crowdgauge.scene.measures import level_reached
from crowdgauge.scene.polygons import Coordinates, PolygonSums, area, covered_cells
from crowdgauge.scene.scene_file import Zone

_ZONE_SAMPLES = 200


@dataclass(frozen=True, eq=False)
class PlacedZone:
    zone: Zone
    around_heads: Coordinates
    area_m2: float | None
    seen_m2: float | None
    floor_cells: NDArray[np.int32] | None = None


def spots_in(
    polygon: Coordinates, least: Coordinates, most: Coordinates, cell: float = math.inf
) -> tuple[Coordinates, float]:
    """Evenly spread spots, at least one a cell, in a polygon's part within bounds, and its area."""
    corners = np.array([polygon.min(axis=0), polygon.max(axis=0)])
    near, far = clipped = np.clip(corners, least, most)
    if not (far > near).all():
        return np.zeros((0, 2)), 0.0
    columns, rows = np.maximum(1.1 * (far - near) / cell, _ZONE_SAMPLES).astype(int)
    inside = covered_cells([polygon - near], (rows, columns), far - near)
    spots = near + (np.argwhere(inside)[:, ::-1] + 0.5) * (far - near) / (columns, rows)
    is_whole = (clipped == corners).all()
    return spots, area(polygon) if is_whole else float((far - near).prod() * inside.mean())


def zone_figures(
    placed: PlacedZone, sums: list[PolygonSums], estimate: Estimate, floor: FloorMap | None
) -> ZoneFigures:
    count, *doubt = (grid.inside(placed.around_heads) for grid in sums)
    low, high = estimate.range_around(count, *doubt)
    correction, factor = placed.zone.correction, None
    if correction and correction.model_sha256 == estimate.model_sha256:
        factor = correction.factor_at(count)
        count *= factor
        if low is not None and high is not None:
            # The range moves with the count, but its top never falls.
            low, high = low * factor, high * max(factor, 1)
    per_m2, per_m2_low, per_m2_high = (
        people / placed.seen_m2 if placed.seen_m2 and people is not None else None
        for people in (count, low, high)
    )
    peak = None
    if floor and per_m2 is not None:
        # Smoothing spreads a zone narrower than the kernel, whose own mean is then the peak.
        peak = max(per_m2, float(floor.per_m2.ravel()[placed.floor_cells].max()) * (factor or 1))
    areas = placed.area_m2, placed.seen_m2
    figures = ZoneFigures(
        placed.zone.name, count, low, high, *areas, per_m2, per_m2_low, per_m2_high, peak
    )
    over = level_reached(placed.zone.thresholds, figures)
    return replace(figures, over=over, correction=factor)
