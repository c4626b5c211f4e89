"""People on a paved floor, as a pinhole camera sees them."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw

from crowdgauge.arrays import Floats, Rgb
from crowdgauge.demo.person import Person
from crowdgauge.demo.pinhole import PinholeCamera

_FINER = 2  # drawn this much larger and then reduced, which smooths the edges
_BLUR_PX = 0.6

_numbered = lru_cache(4096)(Person.numbered)


class Renderer:
    """Any number of threads may use one.

    >>> rgb = Renderer(PinholeCamera()).frame([(0, 10), (1.5, 12)], ids=[7, 8])
    """

    def __init__(self, camera: PinholeCamera) -> None:
        self.camera = camera
        width, height = camera.size
        self._floor = _paving(camera).resize((_FINER * width, _FINER * height))

    def frame(self, places: ArrayLike, ids: Iterable[int] | None = None) -> Rgb:
        """`places` are metres on the floor. An id keeps its look from frame to frame."""
        places = np.reshape(places, (-1, 2))
        people = [_numbered(int(id_)) for id_ in (range(len(places)) if ids is None else ids)]
        return np.asarray(cv2.GaussianBlur(self._sharp(places, people), (0, 0), _BLUR_PX), np.uint8)

    def photo(self, places: ArrayLike, seed: int = 0) -> Rgb:
        """With uneven light, which in a video would stand still while the people moved."""
        rng, (width, height) = np.random.default_rng(seed), self.camera.size
        places = np.reshape(places, (-1, 2))
        places = places[_furthest_first(places)]
        sharp = self._sharp(places, [Person(rng) for _ in places]).astype(np.float32)
        shade = cv2.resize(rng.normal(0, 0.05, (height // 4, width // 4)), (width, height))
        rgb = cv2.GaussianBlur(sharp, (0, 0), _BLUR_PX) * (1 + 0.6 * shade[..., None])
        return np.asarray(np.clip(rgb, 0, 255), np.uint8)

    def _sharp(self, places: Floats, people: Sequence[Person]) -> Rgb:
        picture = self._floor.copy()
        draw = ImageDraw.Draw(picture, "RGBA")
        order = _furthest_first(places)
        if len(order):
            counts = [len(people[index].joints) for index in order]
            across, above = np.array([j for index in order for j in people[index].joints]).T
            feet = np.repeat(places[order], counts, axis=0).astype(float)
            feet[:, 0] += across
            joints = np.split(_FINER * self.camera.pixels(feet, above), np.cumsum(counts)[:-1])
            for index, pixels in zip(order, joints, strict=True):
                (left, top), (right, bottom) = pixels.min(axis=0), pixels.max(axis=0)
                spare = (right - left) / 4  # for the ovals around the joints
                if min(right, bottom, picture.width - left, picture.height - top) > -spare:
                    people[index].draw(draw, pixels.tolist())
        return np.asarray(picture.reduce(_FINER))


def _furthest_first(places: Floats) -> np.typing.NDArray[np.intp]:
    return np.argsort(-np.linalg.norm(places, axis=1), kind="stable")


def _paving(camera: PinholeCamera) -> Image.Image:
    """Slabs of one metre, each of its own shade."""
    rng, per_m, metres = np.random.default_rng(1), 24, 80
    slabs = rng.normal(158, 7, (metres, metres, 1)) * (1, 0.98, 0.94)
    texture = slabs.astype(np.uint8).repeat(per_m, axis=0).repeat(per_m, axis=1)
    texture[::per_m] = texture[:, ::per_m] = 112
    to_metres = np.array([[1 / per_m, 0, -metres / 2], [0, 1 / per_m, -metres / 4], [0, 0, 1]])
    to_pixels = camera.matrix[:, [0, 1, 3]] @ to_metres
    return Image.fromarray(
        cv2.warpPerspective(texture, to_pixels, camera.size, borderMode=cv2.BORDER_WRAP)
    )
