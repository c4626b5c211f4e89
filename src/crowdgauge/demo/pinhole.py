"""An ideal camera over a flat floor, so that a rendered crowd's heads and geometry are known."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from crowdgauge.arrays import Floats

HEAD_HEIGHT_M = 1.7


@dataclass(frozen=True)
class PinholeCamera:
    """Above the floor's origin. With no turn it looks along y; a tilt of 90° is straight down."""

    height_m: float = 6
    tilt_deg: float = 28
    size: tuple[int, int] = (1280, 720)
    field_of_view_deg: float = 62
    turn_deg: float = 0

    @property
    def matrix(self) -> Floats:
        tilt, turn = math.radians(self.tilt_deg), math.radians(self.turn_deg)
        right = np.array([math.cos(turn), -math.sin(turn), 0])
        level = np.array([math.sin(turn), math.cos(turn), 0])
        ahead = level * math.cos(tilt) - np.array([0, 0, math.sin(tilt)])
        rotation = np.array([right, np.cross(ahead, right), ahead])
        focal = self.size[0] / 2 / math.tan(math.radians(self.field_of_view_deg) / 2)
        lens = np.array([[focal, 0, self.size[0] / 2], [0, focal, self.size[1] / 2], [0, 0, 1]])
        return np.asarray(lens @ np.column_stack([rotation, -rotation[:, 2] * self.height_m]))

    def pixels(self, floor_xy: ArrayLike, above_m: ArrayLike = 0.0) -> Floats:
        """NaN for what is behind the camera."""
        places = np.reshape(floor_xy, (-1, 2))
        heights = np.broadcast_to(above_m, len(places))
        seen = np.column_stack([places, heights, np.ones(len(places))]) @ self.matrix.T
        return np.asarray(seen[:, :2] / np.where(seen[:, 2:] > 0, seen[:, 2:], np.nan))

    def floor(self, pixels: Floats) -> Floats:
        seen = np.column_stack([pixels, np.ones(len(pixels))])
        points = seen @ np.linalg.inv(self.matrix[:, [0, 1, 3]]).T
        return np.asarray(points[:, :2] / points[:, 2:])

    def heads_in_view(self, floor_xy: ArrayLike) -> Floats:
        heads = self.pixels(floor_xy, HEAD_HEIGHT_M)
        return np.asarray(heads[((heads >= 0) & (heads < self.size)).all(axis=1)])


def scene_for(
    camera: PinholeCamera,
    zones_m: Iterable[Mapping[str, Any]] = (),
    ground_m: ArrayLike = ((-3, 8), (3, 8), (3, 16), (-3, 16)),
) -> dict[str, Any]:
    """A scene file. Each zone's polygon is given in metres."""

    def drawn(polygon_m: ArrayLike) -> Any:
        return camera.pixels(polygon_m).round(1).tolist()

    return {
        "version": 1,
        "image_size": list(camera.size),
        "zones": [{**zone, "polygon": drawn(zone["polygon"])} for zone in zones_m],
        "ground": {"pixels": drawn(ground_m), "metres": np.asarray(ground_m).tolist()},
    }


def box(left: float, near: float, right: float, far: float) -> list[tuple[float, float]]:
    return [(left, near), (right, near), (right, far), (left, far)]
