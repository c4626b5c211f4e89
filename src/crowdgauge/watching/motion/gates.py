"""A scene's lines, and which paths cross them."""

import numpy as np
from numpy.typing import NDArray

from crowdgauge.arrays import Floats
from crowdgauge.scene.scene import Scene

# In heads, which are about a quarter of a metre. Just past a line is across it. Who has only just
# crossed must go well back to count again, so someone who sways on the line counts once.
_JUST_PAST, _WELL_PAST = 0.3, 2.0

SIDES = np.dtype([("side", np.int8), ("has_just_crossed", bool), ("went_through", bool)])
"""What is remembered of one person at one line. `side` is 1 inside, -1 outside, 0 not known."""


class Gates:
    def __init__(self, scene: Scene) -> None:
        self._camera = camera = scene.camera
        drawn = np.reshape([(*line.points, line.inside) for line in scene.file.lines], (-1, 3, 2))
        self._starts, ends, insides = np.moveaxis(camera.to_floor(drawn) if camera else drawn, 1, 0)
        self._lengths = np.linalg.norm(ends - self._starts, axis=1)
        self._along = (ends - self._starts) / self._lengths[:, None]
        across = self._along[:, ::-1] * (-1, 1)
        self._inwards = across * np.sign(((insides - self._starts) * across).sum(1, keepdims=True))

    def __len__(self) -> int:
        return len(self._starts)

    def heads_away(self, xy: Floats, head_px: Floats) -> Floats:
        """How far each head is from the nearest line. Pixels are the scene's."""
        depth, beyond = self._places(xy[None], head_px)
        distance = np.nan_to_num(np.hypot(depth[0], beyond[0]), nan=np.inf)
        return np.asarray(distance.min(axis=1, initial=np.inf))

    def cross(self, paths: Floats, head_px: Floats, sides: NDArray[np.void]) -> Floats:
        """In and out, by person and line. It brings `sides` up to date."""
        depths, beyond = self._places(paths, head_px)
        side, has_just_crossed, went_through = (sides[field] for field in SIDES.names or ())
        crossings, before = np.zeros((2, *sides.shape)), depths[0]
        is_new = side == 0
        side[is_new], went_through[is_new] = np.where(before < 0, -1, 1)[is_new], True
        for depth, is_alongside in zip(depths, beyond <= 0, strict=True):
            np.copyto(went_through, is_alongside, where=depth * before <= 0)
            has_turned = depth * side < -np.where(has_just_crossed, _WELL_PAST, _JUST_PAST)
            side[has_turned] *= -1
            has_crossed = has_turned & went_through
            crossings += has_crossed & (side > 0), has_crossed & (side < 0)
            has_just_crossed[:] = (has_just_crossed | has_crossed) & (depth * side < _WELL_PAST)
            before = depth
        return crossings

    def _places(self, paths: Floats, head_px: Floats) -> tuple[Floats, Floats]:
        """Steps x people x lines, in heads: how far inside each line, and how far past its ends."""
        place = self._camera.to_feet if self._camera else np.asarray
        offsets = place(paths)[:, :, None] - self._starts
        # On a floor, a head's width in the picture is more metres in depth than sideways.
        slopes = np.stack([place(paths[-1] + step) - place(paths[-1]) for step in np.eye(2)])
        slopes *= head_px[:, None]
        deep, long = (
            np.linalg.norm(slopes @ way.T, axis=0) for way in (self._inwards, self._along)
        )
        along = (offsets * self._along).sum(axis=-1)
        beyond = np.maximum(np.maximum(-along, along - self._lengths), 0)
        return (offsets * self._inwards).sum(axis=-1) / deep, beyond / long
