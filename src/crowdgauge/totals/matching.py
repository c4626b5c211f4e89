"""Whether two pictures show some of the same place, and the map between them if so."""

from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from crowdgauge.arrays import Floats, Grid
from crowdgauge.counting.grids import blur
from crowdgauge.media.picture import Picture
from crowdgauge.totals.geometry import (
    Size,
    at_full_size,
    fitted_size,
    inside,
    mapped,
    normalised,
    scaling,
    shrinking,
)

Grey: TypeAlias = NDArray[np.uint8]

_MOST_FEATURES_A_PIXEL = 1 / 100
_DISTINCT = 0.8
_SLACK_PX = 3.0
_LEAST_MATCHES = 12
_MOST_ZOOM, _MOST_SQUEEZE = 10, 2.5
_LEAST_LIKENESS = 0.25
_COMPARED_PIXELS = 40_000


@dataclass(frozen=True, eq=False)
class Features:
    size: Size
    grey: Grey
    places: Floats
    descriptors: Grey

    @property
    def to_grey(self) -> Floats:
        return shrinking(self.size, (self.grey.shape[1], self.grey.shape[0]))


class Link(NamedTuple):
    matrix: Floats
    """From the first picture's pixels to the second's."""
    likeness: float
    """How well they line up where they overlap: 1 for a perfect fit, and 0 for none."""


def reduced(picture: Picture, size: Size) -> NDArray[np.uint8]:
    """RGB at that size, without decoding more than is needed."""
    scale = 1.0
    while picture.size[0] * scale >= 2 * size[0] and picture.size[1] * scale >= 2 * size[1]:
        scale /= 2
    method = cv2.INTER_AREA if size[0] < picture.size[0] else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(picture.at(scale), size, interpolation=method), np.uint8)


def features_of(picture: Picture, pixels: int) -> Features:
    small = fitted_size(picture.size, min(pixels, picture.size[0] * picture.size[1]))
    grey = np.asarray(cv2.cvtColor(reduced(picture, small), cv2.COLOR_RGB2GRAY), np.uint8)
    stretched = cv2.normalize(grey, np.empty_like(grey), 0, 255, cv2.NORM_MINMAX)
    sift = cv2.SIFT.create(round(pixels * _MOST_FEATURES_A_PIXEL), contrastThreshold=0.02)
    spots, descriptors = sift.detectAndCompute(cv2.createCLAHE(2, (4, 4)).apply(stretched), None)
    places = np.array([spot.pt for spot in spots]).reshape(-1, 2)
    described = np.empty((0, 128)) if descriptors is None else descriptors
    return Features(picture.size, grey, places, np.asarray(described, np.uint8))


def link_between(first: Features, second: Features) -> Link | None:
    if min(len(first.places), len(second.places)) < _LEAST_MATCHES:
        return None
    here, there = _matches(first, second)
    for _ in range(2):  # the first fit may be to a logo or a caption that both pictures carry
        matrix, agree = fitted_map(here, there, _SLACK_PX)
        if matrix is None or agree.sum() < _LEAST_MATCHES:
            return None
        if _is_plausible(matrix, here[agree]):
            matrix = at_full_size(matrix, first.to_grey, second.to_grey)
            if (link := link_by(first, second, matrix)).likeness >= _LEAST_LIKENESS:
                return link
        here, there = here[~agree], there[~agree]
    return None


def link_by(first: Features, second: Features, matrix: Floats) -> Link:
    return Link(matrix, _likeness(*same_part(first, second, matrix, _COMPARED_PIXELS)))


def fitted_map(
    here: NDArray[Any], there: NDArray[Any], slack_px: float
) -> tuple[Floats | None, NDArray[np.bool_]]:
    """The map, and which pairs agree with it.

    A shift, turn and zoom is preferred where it fits as well, since a map with perspective that was
    fitted to a narrow overlap goes astray outside it.
    """
    if len(here) < _LEAST_MATCHES:
        return None, np.zeros(len(here), bool)
    plain, _ = cv2.estimateAffinePartial2D(here, there, ransacReprojThreshold=slack_px)
    full, _ = cv2.findHomography(here, there, cv2.USAC_MAGSAC, slack_px, maxIters=2000)
    fits = []
    for fit, handicap in ((plain, 1.0), (full, 1.03)):
        if fit is not None:
            matrix = np.vstack([fit, [0, 0, 1]])[:3].astype(float)
            if abs(np.linalg.det(matrix)) > 1e-9:
                matrix = normalised(matrix)
                errors = np.linalg.norm(mapped(matrix, here)[0] - there, axis=1) / slack_px
                fits.append((np.maximum(0, 1 - errors).sum() / handicap, matrix, errors < 1))
    if not fits:
        return None, np.zeros(len(here), bool)
    return max(fits, key=lambda fit: fit[0])[1:]


def same_part(
    first: Features, second: Features, matrix: Floats, most_pixels: float
) -> tuple[Grid, Grid, NDArray[np.bool_]]:
    """Both pictures on one grid over their overlap, and where on it both are known."""
    from_second = np.linalg.inv(matrix)
    spots = np.indices((33, 33)).reshape(2, -1).T / 32
    shared = np.vstack(
        [
            (spots * first.size)[_lands(matrix, spots * first.size, second.size)],
            (back := mapped(from_second, spots * second.size)[0])[
                _lands(np.eye(3), back, first.size)
            ],
        ]
    )
    if len(shared) < 4 or np.ptp(shared, axis=0).min() < 4:
        return np.zeros((1, 1), np.float32), np.zeros((1, 1), np.float32), np.zeros((1, 1), bool)
    corner, extent = shared.min(axis=0), np.ptp(shared, axis=0)
    growth = float(mapped(matrix, shared.mean(axis=0, keepdims=True))[1][0])
    detail = first.to_grey[0, 0], second.to_grey[0, 0] * growth
    zoom = min(max(detail), float(most_pixels / extent.prod()) ** 0.5)
    to_first = scaling(1 / zoom, 1 / zoom)
    to_first[:2, 2] = corner
    size = [max(1, round(length * zoom)) for length in extent]
    grids = []
    for one, to_it, its_detail in zip((first, second), (np.eye(3), matrix), detail, strict=True):
        grey = blur(one.grey.astype(np.float32), max(0.3, 0.5 * its_detail / zoom))
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        whole = one.to_grey @ to_it @ to_first
        grids.append(cv2.warpPerspective(grey, whole, size, flags=flags, borderValue=(-1e6,)))
    known = (grids[0] >= 0) & (grids[1] >= 0)
    here, there = (np.where(known, g, g[known].mean() if known.any() else 0) for g in grids)
    return here.astype(np.float32), there.astype(np.float32), known


def _lands(matrix: Floats, points: Floats, size: Size) -> NDArray[np.bool_]:
    return inside(mapped(matrix, np.nan_to_num(points, posinf=1e12))[0], size, 1e-6)


def _matches(first: Features, second: Features) -> tuple[Floats, Floats]:
    """Features whose nearest twin is clearly nearer than the next, and has no better claimant."""
    here, there = (_unit_roots(one.descriptors) for one in (first, second))
    twins, distances, is_distinct = [], [], []
    for rows in np.array_split(here, 1 + len(here) // 1000):
        likeness = rows @ there.T
        best = np.arange(len(rows)), likeness.argmax(axis=1)
        nearest, likeness[best] = 1 - likeness[best], -1
        twins.append(best[1])
        distances.append(nearest)
        is_distinct.append(nearest < _DISTINCT**2 * (1 - likeness.max(axis=1)))
    twin, order = np.concatenate(twins), np.argsort(np.concatenate(distances))
    order = order[np.concatenate(is_distinct)[order]]
    order = order[np.sort(np.unique(twin[order], return_index=True)[1])]
    return first.places[order], second.places[twin[order]]


def _unit_roots(descriptors: Grey) -> Grid:
    """RootSIFT, whose likeness is a plain product."""
    values = descriptors.astype(np.float32)
    return np.asarray(np.sqrt(values / np.maximum(values.sum(axis=1, keepdims=True), 1)))


def _is_plausible(matrix: Floats, here: Floats) -> bool:
    """No camera that turns or zooms mirrors a place, or squeezes it much."""
    near = mapped(matrix, here.mean(axis=0) + np.array([[0, 0], [1, 0], [0, 1]]))[0]
    if not np.isfinite(near).all():
        return False
    most, least = np.linalg.svd(steps := near[1:] - near[0], compute_uv=False)
    is_in_range = 1 / _MOST_ZOOM < least <= most < _MOST_ZOOM and most < _MOST_SQUEEZE * least
    return bool(is_in_range and np.linalg.det(steps) > 0)


def _likeness(here: Grid, there: Grid, known: NDArray[np.bool_]) -> float:
    """The correlation of coarse shapes, place by place, so that no one patch decides it."""
    if known.sum() < 400:
        return 0.0
    here, there = (blur(grid, 1.5) - blur(grid, 6) for grid in (here, there))
    both, *each = (blur(a * b, 8) for a, b in ((here, there), (here, here), (there, there)))
    has_shapes = known & (np.maximum(*each) > 1)
    return (
        float((both / np.sqrt(each[0] * each[1] + 1e-3))[has_shapes].mean())
        if has_shapes.any()
        else 0.0
    )
