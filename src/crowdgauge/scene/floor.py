"""People per square metre, cell by cell on the floor."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from crowdgauge.arrays import Grid
from crowdgauge.counting.grids import blur, regrid
from crowdgauge.scene.camera import Camera
from crowdgauge.scene.faults import FieldError
from crowdgauge.scene.polygons import Coordinates, cell_centres

# The Gaussian exp(-r² / R²) with R = 1 m, the usual kernel for local crowd density.
_SMOOTHING_M = math.sqrt(0.5)
_FINEST_CELL_M = 0.25
_MOST_CELLS = 360_000
_SAMPLES = 160_000
# Towards the horizon, one sample of the picture stands for more floor than this, and says nothing.
_COARSEST_SAMPLE_M2 = 1.0


class FloorGrid:
    """Square cells over the floor whose people the camera can make out."""

    def __init__(self, camera: Camera, size: tuple[int, int]) -> None:
        columns = max(1, round(math.sqrt(_SAMPLES * size[0] / size[1])))
        self._sample_shape = max(1, _SAMPLES // columns), columns
        pixels = cell_centres(*self._sample_shape, size).reshape(-1, 2)
        feet = camera.to_feet(pixels)
        sample_m2 = camera.m2_per_px(pixels) * size[0] * size[1] / len(pixels)
        covered = feet[sample_m2 <= max(_COARSEST_SAMPLE_M2, 30 * sample_m2.min())]
        if np.isnan(covered).any():
            raise FieldError("ground", "by these points, the picture shows no floor")

        self.origin_m: Coordinates = covered.min(axis=0) - _SMOOTHING_M
        extent = covered.max(axis=0) + _SMOOTHING_M - self.origin_m
        self.cell_m = max(
            _FINEST_CELL_M, math.sqrt(extent.prod() / _MOST_CELLS), extent.max() / 4000
        )
        self.shape = int(extent[1] / self.cell_m) + 1, int(extent[0] / self.cell_m) + 1
        self._cell_of_sample = self.cell_numbers(feet)
        seen_m2 = self._smooth(np.where(self._cell_of_sample < math.prod(self.shape), sample_m2, 0))
        self.is_seen: NDArray[np.bool_] = seen_m2 > 0.4 * self.cell_m**2
        # At the edge of the view, the kernel's unseen part must not count as empty floor.
        self._seen_m2 = np.maximum(seen_m2, 0.5 * self.cell_m**2)

    @property
    def far_corner_m(self) -> Coordinates:
        return np.asarray(self.origin_m + np.array(self.shape[::-1]) * self.cell_m)

    def cell_numbers(self, points_m: Coordinates) -> NDArray[np.intp]:
        """Each point's place in the flattened grid, or one past the end if it is off the grid."""
        cells = np.floor((points_m - self.origin_m) / self.cell_m)
        on_grid = ((cells >= 0) & (cells < self.shape[::-1])).all(axis=-1)
        numbers = cells[..., 1] * self.shape[1] + cells[..., 0]
        return np.where(on_grid, numbers, math.prod(self.shape)).astype(np.intp)

    def per_m2(self, density: Grid) -> Grid:
        # People are moved into cells. Warping the map like a picture would change its sum.
        return self._smooth(regrid(density, *self._sample_shape).ravel()) / self._seen_m2

    def as_seen(self, per_m2: Grid) -> Grid:
        """The floor's values on a grid that spans the picture, each at its people's heads."""
        values = np.append(per_m2.ravel(), np.float32(0))[self._cell_of_sample]
        return blur(values.reshape(self._sample_shape), 2)

    def _smooth(self, samples: NDArray[np.floating]) -> Grid:
        sums = np.bincount(self._cell_of_sample, samples, math.prod(self.shape) + 1)[:-1]
        cells = sums.reshape(self.shape).astype(np.float32)
        sigma = _SMOOTHING_M / self.cell_m
        return np.asarray(cv2.GaussianBlur(cells, (0, 0), sigma, borderType=cv2.BORDER_CONSTANT))


@dataclass(frozen=True, eq=False)
class FloorMap:
    """One picture's local density, from above."""

    grid: FloorGrid = field(repr=False)
    density: Grid = field(repr=False)

    @cached_property
    def per_m2(self) -> Grid:
        """Rows follow the floor's y and columns its x, from `grid.origin_m` by `grid.cell_m`."""
        return self.grid.per_m2(self.density)
