"""A lens that bends straight lines (radial distortion), and how to undo that."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from crowdgauge.arrays import Floats
from crowdgauge.scene.polygons import Coordinates

USUAL_FLARE = 0.25
BEND_LIMITS = (-0.15, 0.6)
FLARE_LIMITS = (-0.3, 0.8)
_RADII = np.linspace(0, 1, 1025)
_FAR = 1e9


def shrinkage(radii_squared: Floats, bend: float | Floats, flare: float | Floats) -> Floats:
    """A pixel's distance from the middle, as a share of that through a lens that does not bend.

    This is the division model, with radii in half diagonals. `bend` is the share lost in the
    corners, and `flare` says how much of it comes late: 0 for a fisheye, about 0.3 for a lens
    that follows the first term of Brown's model.
    """
    return np.asarray(1 - bend * radii_squared * (1 - flare + flare * radii_squared))


@dataclass(frozen=True)
class Lens:
    size: tuple[int, int]
    bend: float = 0.0
    """0.15 for 15% barrel distortion in the corners; negative for pincushion."""
    flare: float = USUAL_FLARE

    def straighten(self, pixels: ArrayLike) -> Coordinates:
        """Where pixels would be through a lens that keeps lines straight."""
        return self._moved(pixels, *self._radii)

    def bent(self, pixels: ArrayLike) -> Coordinates:
        """The reverse of `straighten`."""
        return self._moved(pixels, *self._radii[::-1])

    def area_gain(self, pixels: Coordinates) -> Floats:
        """How much larger each pixel becomes when straightened."""
        if not self.bend:
            return np.ones(pixels.shape[:-1])
        bent, straight = self._radii
        gains = np.diff(straight[:-1] ** 2) / np.diff(bent[:-1] ** 2)
        return np.interp(self._radius(pixels), (bent[:-2] + bent[1:-1]) / 2, gains)

    @cached_property
    def _radii(self) -> tuple[Floats, Floats]:
        straight = _RADII / shrinkage(_RADII**2, self.bend, self.flare)
        # Nothing is known past the corners, where the model would fold back on itself.
        slope = (straight[-1] - straight[-2]) / _RADII[1]
        return np.append(_RADII, 1 + _FAR), np.append(straight, straight[-1] + _FAR * slope)

    def _radius(self, pixels: Coordinates) -> Floats:
        offsets = 2 * pixels - self.size
        return np.asarray(np.hypot(offsets[..., 0], offsets[..., 1]) / np.hypot(*self.size))

    def _moved(self, pixels: ArrayLike, before: Floats, after: Floats) -> Coordinates:
        points, middle = np.asarray(pixels, float), np.divide(self.size, 2)
        if not self.bend:
            return points
        radii = np.maximum(self._radius(points), 1e-12)
        return np.asarray(
            middle + (points - middle) * (np.interp(radii, before, after) / radii)[..., None]
        )
