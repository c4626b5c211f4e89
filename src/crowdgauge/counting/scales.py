"""Choosing the working scale from the picture's content, part by part.

A small first look gives rough people and head sizes. Wherever heads are small, the picture is
read again at twice the scale, and so on, so near and far heads are each counted where they look
like heads. The readings are blended with smooth weights that sum to one.
"""

import math

import cv2
import numpy as np

from crowdgauge.arrays import Grid, Rgb
from crowdgauge.counting.levels import Level, Reading, blend, over_picture, scaled, spread_out
from crowdgauge.counting.model_file import HeadSizeInfo
from crowdgauge.counting.runtime import Network
from crowdgauge.counting.tiles import run_tiled
from crowdgauge.media.resize import extend_rgb, resize_rgb

_FIRST_LOOK_PIXELS = 320_000
# Any smaller, and a first look could miss a crowd of full-detail heads altogether.
_SMALLEST_FIRST_SCALE = 1 / 8
_SMALLEST_SIDE_PX = 96
_LARGEST_SCALE = 2
_LARGEST_ENLARGED_PIXELS = 128_000_000
_BLEND_OCTAVES = 0.3
# People in 3 x 3 head-size cells that make a part worth a closer look.
_SIGN_OF_PEOPLE = 0.1


def read_at_scale(network: Network, rgb: Rgb, scale: float) -> Reading:
    size, info = (rgb.shape[1], rgb.shape[0]), network.info
    maps = run_tiled(network, resize_rgb(rgb, *scaled(size, scale)))
    if info.head_size is None:
        return Reading(over_picture(maps.density, size, scale / info.stride), scale)
    level = Level(maps, scale)
    return blend([(level, np.ones_like(level.people))], size, info)


def read_at_best_scales(network: Network, rgb: Rgb) -> Reading:
    size, info = (rgb.shape[1], rgb.shape[0]), network.info
    if (sizes := info.head_size) is None:
        return read_at_scale(network, rgb, min(1.0, (info.longest_side_px or math.inf) / max(size)))
    pyramid = _Pyramid(rgb)
    first_looks = _first_looks(network, pyramid, sizes)
    level = first_looks[min(first_looks)]
    weight = np.ones_like(level.people)
    shares = []
    while (scale := 2 * level.scale) <= _largest_scale(rgb):
        closer = weight * _needs_closer_look(level, sizes, is_free=scale in first_looks)
        if not closer.any():
            break
        shares.append((level, weight - closer))
        level = first_looks.get(scale) or Level(
            run_tiled(network, pyramid.at(scale), closer > 0, 2 * sizes.stride, math.ceil(scale)),
            scale,
        )
        weight = spread_out(closer, 2)[: level.people.shape[0], : level.people.shape[1]]
    return blend([*shares, (level, weight)], size, info)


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
            larger = extend_rgb(larger, larger.shape[0] % 2, larger.shape[1] % 2)
            self._halvings[scale] = resize_rgb(larger, larger.shape[1] // 2, larger.shape[0] // 2)
        return self._halvings[scale]


def _first_looks(network: Network, pyramid: _Pyramid, sizes: HeadSizeInfo) -> dict[float, Level]:
    """Read the whole picture small, then smaller for as long as some heads are too large."""
    height, width = pyramid.full.shape[:2]
    scale = 1.0
    while width * height * scale**2 > _FIRST_LOOK_PIXELS and scale > _SMALLEST_FIRST_SCALE:
        scale /= 2
    looks = {}
    while True:
        looks[scale] = level = Level(run_tiled(network, pyramid.at(scale)), scale)
        too_large = level.people[level.log2_head_px > math.log2(sizes.shrink_above_px)].sum()
        scale /= 2
        if too_large < max(0.5, 0.02 * level.people.sum()):
            return looks
        if min(width, height) * scale < _SMALLEST_SIDE_PX:
            return looks


def _needs_closer_look(level: Level, sizes: HeadSizeInfo, is_free: bool) -> Grid:
    # Enlarging adds no detail and costs four times as much, so it is kept for the smallest heads.
    below_px = sizes.enlarge_below_px if level.scale >= 1 else sizes.refine_below_px
    small = np.clip((math.log2(below_px) - level.log2_head_px) / _BLEND_OCTAVES + 0.5, 0, 1)
    nearby = cv2.boxFilter(level.people, -1, (3, 3), normalize=False)
    occupied = np.clip(nearby / _SIGN_OF_PEOPLE - 1, 0, 1)
    # Where the closer look has been paid for already, it also speaks for what seems empty.
    return np.asarray(np.maximum(small, 1 - occupied) if is_free else small * occupied, np.float32)


def _largest_scale(rgb: Rgb) -> int:
    enlarged_pixels = rgb.shape[0] * rgb.shape[1] * _LARGEST_SCALE**2
    return _LARGEST_SCALE if enlarged_pixels <= _LARGEST_ENLARGED_PIXELS else 1
