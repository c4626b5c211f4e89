"""From the picture to the floor and back, for feet and for heads.

Users mark the floor, but the model finds heads. Taken for a spot on the floor, a head lands
further from the point under the camera than its feet, by H / (H - h).
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from crowdgauge.arrays import Floats
from crowdgauge.scene.lens import Lens
from crowdgauge.scene.polygons import (
    Coordinates,
    Homography,
    depths,
    project,
    project_polygon,
    subdivided,
)

LEAST_CLEARANCE_M = 0.3


@dataclass(frozen=True, eq=False)
class Camera:
    """Pixels are those of the scene's `image_size`. Points may come in an array of any shape that
    ends in 2. Those past the horizon, or behind the camera, become NaN.

    >>> stands_at_m = camera.to_feet(estimate.points_xy)
    """

    lens: Lens
    _floor_plane: Homography
    """From a straightened pixel to the floor point seen there."""
    below_xy: Coordinates
    height_m: float
    head_height_m: float

    def to_floor(self, pixels: ArrayLike, above_m: float = 0) -> Coordinates:
        """The spots on the floor under things that are seen `above_m` over it."""
        return project(self._plane(above_m), self.lens.straighten(pixels))

    def to_pixels(self, metres: ArrayLike, above_m: float = 0) -> Coordinates:
        """Where things are seen that are `above_m` over spots on the floor."""
        return self.lens.bent(project(np.linalg.inv(self._plane(above_m)), metres))

    def to_feet(self, head_pixels: ArrayLike) -> Coordinates:
        """Where the owners of heads stand."""
        return self.to_floor(head_pixels, self.head_height_m)

    def to_heads(self, metres: ArrayLike) -> Coordinates:
        """Where the heads of people who stand at these spots are seen."""
        return self.to_pixels(metres, self.head_height_m)

    def m2_per_px(self, head_pixels: Coordinates) -> Floats:
        """How much floor the heads in each pixel stand on."""
        plane = self._plane(self.head_height_m)
        depth = np.maximum(depths(plane, self.lens.straighten(head_pixels)), 1e-30)
        return np.asarray(abs(np.linalg.det(plane)) * self.lens.area_gain(head_pixels) / depth**3)

    def outline_on_floor(self, polygon: Coordinates) -> Coordinates:
        """A polygon whose edges are straight in the picture, in metres."""
        return self.to_floor(self._bendable(polygon))

    def outline_in_picture(self, polygon_m: Coordinates, above_m: float = 0) -> Coordinates:
        """A polygon on the floor, in pixels, without the part that is behind the camera."""
        straight = project_polygon(np.linalg.inv(self._plane(above_m)), polygon_m)
        return self.lens.bent(self._bendable(straight))

    def _bendable(self, polygon: Coordinates) -> Coordinates:
        return subdivided(polygon, max(self.lens.size) / 40) if self.lens.bend else polygon

    def _plane(self, above_m: float) -> Homography:
        shrink = 1 - above_m / self.height_m
        towards_camera = np.diag([shrink, shrink, 1.0])
        towards_camera[:2, 2] = self.below_xy * (1 - shrink)
        return towards_camera @ self._floor_plane


def drone_camera(lens: Lens, height_m: float, m_per_px: float, head_height_m: float) -> Camera:
    """Looking straight down. Metres are measured from under the drone, with y up the picture."""
    to_floor = np.diag([m_per_px, -m_per_px, 1.0])
    to_floor[:2, 2] = -to_floor[:2, :2] @ lens.size / 2
    return Camera(lens, to_floor, np.zeros(2), height_m, head_height_m)
