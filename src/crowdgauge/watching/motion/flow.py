"""People's steps into each zone's speed, direction, counterflow and pressure, and into arrows."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.spatial import KDTree

from crowdgauge.arrays import Floats
from crowdgauge.scene.figures import Arrow, Survey
from crowdgauge.scene.scene import Scene
from crowdgauge.watching.motion.walkers import Steps

STOPPED_M_S = 0.15
DENSE_PER_M2 = 3.0
_HEAD_M = 0.25
_FEWEST_WALKING = 0.1  # of the people, for a main direction
_AGAINST = math.cos(math.radians(120))
_FEWEST_PRESSED = 5
_NEIGHBOURS = 40
_ARROWS_ACROSS = 16


@dataclass(frozen=True)
class ZoneFlow:
    speed_m_s: float | None = None
    direction_deg: float | None = None
    counterflow_pct: float | None = 0.0
    stopped_share: float = 0.0
    pressure: float | None = None


class Flow:
    def __init__(self, scene: Scene, steps: Steps, survey: Survey, is_shaking: bool) -> None:
        self._scene, self._steps, self.is_shaking = scene, steps, is_shaking
        self._px_s = (steps.end_xy - steps.start_xy) / steps.seconds
        self._floor = survey.floor
        if camera := scene.camera:
            self._feet = camera.to_feet(steps.end_xy)
            self._m_s = (self._feet - camera.to_feet(steps.start_xy)) / steps.seconds
        else:  # roughly, and only to tell walking from standing
            self._m_s = self._px_s / steps.head_px[:, None] * _HEAD_M
        self._speeds = np.linalg.norm(self._m_s, axis=1)
        self._is_known = np.isfinite(self._speeds) & (steps.people > 0)
        self._walks = self._is_known & (self._speeds >= STOPPED_M_S)
        outlines = zip(scene.zone_names, scene.zones_at_heads, strict=True)
        self.zones = {name: self._zone(outline) for name, outline in outlines}

    @cached_property
    def arrows(self) -> tuple[Arrow, ...]:
        """At most two for each small part of the picture, so that two streams both show."""
        size, walks = np.array(self._scene.file.image_size), self._walks
        xy, px_s = self._steps.end_xy[walks], self._px_s[walks]
        goes_along = px_s @ _main_axis(px_s, np.ones(len(px_s))) > 0
        cells = np.column_stack([xy // (size.max() / _ARROWS_ACROSS), goes_along])
        groups = np.unique(cells, axis=0, return_inverse=True)[1]
        columns = np.hstack([xy / size, px_s / size]).T
        means = [np.bincount(groups, column) / np.bincount(groups) for column in columns]
        return tuple(Arrow(*arrow) for arrow in np.transpose(means).tolist())

    def _zone(self, outline: Floats) -> ZoneFlow:
        inside = shapely.contains_xy(shapely.Polygon(outline), self._steps.end_xy) & self._is_known
        people = self._steps.people * inside
        if not people.any():
            return ZoneFlow()
        shares, walkers = people / people.sum(), inside & self._walks
        direction, against = self._direction(walkers, shares[walkers])
        if self._scene.camera is None:
            return ZoneFlow(None, direction, 100 * against)
        speed = float(shares[inside] @ self._speeds[inside])
        stopped = float(shares[~walkers].sum())
        return ZoneFlow(speed, direction, 100 * against, stopped, self._pressure(inside))

    def _direction(self, walkers: NDArray[np.bool_], shares: Floats) -> tuple[float | None, float]:
        """The main stream's heading in the picture, and the share of people against it."""
        if shares.sum() < _FEWEST_WALKING:
            return None, 0.0
        headings = self._m_s[walkers] / self._speeds[walkers, None]
        along = headings @ _main_axis(headings, shares)
        along *= 1 if shares @ np.sign(along) >= 0 else -1
        right, down = (shares * (along > 0)) @ self._px_s[walkers]
        return math.degrees(math.atan2(right, -down)) % 360, float(shares[along < _AGAINST].sum())

    def _pressure(self, inside: NDArray[np.bool_]) -> float | None:
        """Local density times the local variance of velocity (Helbing et al., 2007)."""
        if self._floor is None or self.is_shaking:
            return None
        per_m2 = np.append(self._floor.per_m2, 0)[self._floor.grid.cell_numbers(self._feet)]
        pressed = inside & (per_m2 >= DENSE_PER_M2)
        if pressed.sum() < _FEWEST_PRESSED:
            return None
        feet, m_s = self._feet[self._is_known], self._m_s[self._is_known]
        metres, nearest = KDTree(feet).query(self._feet[pressed], min(_NEIGHBOURS, len(feet)))
        weights = np.exp(-np.square(metres))[..., None]
        weights /= weights.sum(axis=1, keepdims=True)
        mean = (weights * m_s[nearest]).sum(axis=1, keepdims=True)
        variance = (weights * (m_s[nearest] - mean) ** 2).sum(axis=(1, 2))
        # One head that is followed wrongly would set the highest value.
        return float(np.median(per_m2[pressed] * variance))


def _main_axis(vectors: Floats, weights: Floats) -> Floats:
    """Opposite streams share it. Their mean would cancel out."""
    return np.asarray(np.linalg.eigh((vectors.T * weights) @ vectors)[1][:, -1])
