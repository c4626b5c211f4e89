"""Choosing the working scale from the picture's content, part by part.

A small first look gives rough people and head sizes. Wherever heads are small, the picture is
read again at twice the scale, and so on, so near and far heads are each counted where they look
like heads. The readings are blended with smooth weights that sum to one.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from crowdgauge.arrays import Grid, Rgb
from crowdgauge.counting.grids import blur, regrid, total, trim
from crowdgauge.counting.model_file import HeadSizeInfo
from crowdgauge.counting.runtime import Maps, Network
from crowdgauge.counting.tiles import run_tiled
from crowdgauge.media.resize import resize_rgb

_FIRST_LOOK_PIXELS = 320_000
# Any smaller, and a first look could miss a crowd of full-detail heads altogether.
_SMALLEST_FIRST_SCALE = 1 / 8
_SMALLEST_SIDE_PX = 96
_LARGEST_SCALE = 2
_LARGEST_ENLARGED_PIXELS = 128_000_000
_BLEND_OCTAVES = 0.5
# People in 3 x 3 head-size cells that make a part worth a closer look.
_SIGN_OF_PEOPLE = 0.05


@dataclass(frozen=True)
class Reading:
    density: Grid
    scale: float
    """The working scale, as a geometric mean over the people counted."""
    too_small_share: float = 0.0
    doubt: float = 0.0


@dataclass(frozen=True)
class _Level:
    scale: float
    density: Grid
    people: Grid
    """The density on the head-size grid."""
    log2_head_px: Grid


def read_at_scale(network: Network, rgb: Rgb, scale: float) -> Reading:
    maps = run_tiled(network, resize_rgb(rgb, *_scaled_size(rgb, scale)))
    if network.info.head_size is None:
        return Reading(_trimmed(maps.density, rgb, scale, network), scale)
    level = _level(maps, scale)
    return _blend([(level, np.ones_like(level.people))], rgb, network, network.info.head_size)


def read_at_best_scales(network: Network, rgb: Rgb) -> Reading:
    sizes = network.info.head_size
    if sizes is None:
        longest = max(rgb.shape[:2])
        return read_at_scale(
            network, rgb, min(1, (network.info.longest_side_px or longest) / longest)
        )
    pyramid = _Pyramid(rgb)
    first_looks = _first_looks(network, pyramid, sizes)
    level = first_looks[min(first_looks)]
    weight = np.ones_like(level.people)
    shares = []
    while 2 * level.scale <= _largest_scale(rgb):
        scale = 2 * level.scale
        closer = weight * _needs_closer_look(level, sizes, anywhere=scale in first_looks)
        if not closer.any():
            break
        shares.append((level, weight - closer))
        level = first_looks.get(scale) or _level(
            run_tiled(network, pyramid.at(scale), closer > 0, 2 * sizes.stride, math.ceil(scale)),
            scale,
        )
        weight = _fit(closer.repeat(2, axis=0).repeat(2, axis=1), level.people.shape)
    return _blend([*shares, (level, weight)], rgb, network, sizes)


class _Pyramid:
    """A picture and its halvings."""

    def __init__(self, rgb: Rgb) -> None:
        self.full = rgb
        self._halvings = {1.0: rgb}

    def at(self, scale: float) -> Rgb:
        scale = min(scale, 1.0)
        if scale not in self._halvings:
            larger = self.at(2 * scale)
            # Even sides keep every level on one grid, and take OpenCV's fastest path.
            if larger.shape[0] % 2 or larger.shape[1] % 2:
                odd_rows, odd_columns = (n % 2 for n in larger.shape[:2])
                larger = np.asarray(
                    cv2.copyMakeBorder(larger, 0, odd_rows, 0, odd_columns, cv2.BORDER_REPLICATE)
                )
            self._halvings[scale] = resize_rgb(larger, larger.shape[1] // 2, larger.shape[0] // 2)
        return self._halvings[scale]


def _first_looks(network: Network, pyramid: _Pyramid, sizes: HeadSizeInfo) -> dict[float, _Level]:
    """Read the whole picture small, then smaller for as long as some heads are too large."""
    height, width = pyramid.full.shape[:2]
    scale = 1.0
    while width * height * scale**2 > _FIRST_LOOK_PIXELS and scale > _SMALLEST_FIRST_SCALE:
        scale /= 2
    looks = {}
    while True:
        looks[scale] = level = _level(run_tiled(network, pyramid.at(scale)), scale)
        too_large = level.people[level.log2_head_px > math.log2(sizes.shrink_above_px)].sum()
        scale /= 2
        if too_large < max(0.5, 0.02 * level.people.sum()):
            return looks
        if min(width, height) * scale < _SMALLEST_SIDE_PX:
            return looks


def _level(maps: Maps, scale: float) -> _Level:
    assert maps.log2_head_px is not None
    people = regrid(maps.density, *maps.log2_head_px.shape)
    # Sizes are only meaningful where people are, so those cells speak for their surroundings.
    trust = people + 1e-6 * (people > 0) + 1e-12
    sizes = blur(trust * maps.log2_head_px, 1.5) / blur(trust, 1.5)
    return _Level(scale, maps.density, people, sizes)


def _needs_closer_look(level: _Level, sizes: HeadSizeInfo, anywhere: bool) -> Grid:
    # Enlarging adds no detail and costs four times as much, so it is kept for the smallest heads.
    below_px = sizes.enlarge_below_px if level.scale >= 1 else sizes.refine_below_px
    small = np.clip((math.log2(below_px) - level.log2_head_px) / _BLEND_OCTAVES + 0.5, 0, 1)
    nearby = cv2.boxFilter(level.people, -1, (3, 3), normalize=False)
    occupied = np.clip(nearby / _SIGN_OF_PEOPLE - 1, 0, 1)
    return np.asarray(np.maximum(small, 1 - occupied) if anywhere else small * occupied, np.float32)


def _blend(
    shares: list[tuple[_Level, Grid]], rgb: Rgb, network: Network, sizes: HeadSizeInfo
) -> Reading:
    density = np.zeros((1, 1), np.float32)
    cells = sizes.stride // network.info.stride
    counted = octaves = too_small = doubtful = 0.0
    for level, weight in shares:
        share = level.density * weight.repeat(cells, axis=0).repeat(cells, axis=1)
        share = _trimmed(share, rgb, level.scale, network)
        density = share + regrid(density, *share.shape) if density.any() else share
        people = level.people * weight
        counted += total(people)
        octaves += total(people) * math.log2(level.scale)
        smallest = math.log2(sizes.too_small_px * max(level.scale, 1))
        too_small += total(people * (level.log2_head_px < smallest))
    if counted < 0.5:
        return Reading(density, shares[0][0].scale)
    return Reading(density, 2 ** (octaves / counted), too_small / counted, doubtful / counted)


def _largest_scale(rgb: Rgb) -> int:
    enlarged_pixels = rgb.shape[0] * rgb.shape[1] * _LARGEST_SCALE**2
    return _LARGEST_SCALE if enlarged_pixels <= _LARGEST_ENLARGED_PIXELS else 1


def _scaled_size(rgb: Rgb, scale: float) -> tuple[int, int]:
    return max(1, round(rgb.shape[1] * scale)), max(1, round(rgb.shape[0] * scale))


def _trimmed(density: Grid, rgb: Rgb, scale: float, network: Network) -> Grid:
    columns, rows = _scaled_size(rgb, scale / network.info.stride)
    return trim(density, rows, columns)


def _fit(grid: Grid, shape: tuple[int, ...]) -> Grid:
    return grid[: shape[0], : shape[1]]
