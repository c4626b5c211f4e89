"""Choosing the working scale from the picture's content, part by part.

A small first look gives rough people and head sizes. Wherever heads are small, the picture is
read again at twice the scale, and so on, so near and far heads are each counted where they look
like heads. The readings are blended with smooth weights that sum to one.
"""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from crowdgauge.arrays import Grid, Rgb
from crowdgauge.counting.grids import blur, regrid, total
from crowdgauge.counting.holes import missed_in_holes
from crowdgauge.counting.levels import (
    Level,
    Reading,
    Shares,
    blend,
    over_picture,
    scaled,
    spread_out,
)
from crowdgauge.counting.light import ToneCurve, stretching_curve
from crowdgauge.counting.model_file import HeadSizeInfo
from crowdgauge.counting.runtime import Network
from crowdgauge.counting.shadows import doubt_the_dark
from crowdgauge.counting.tiles import run_tiled
from crowdgauge.media.picture import Picture
from crowdgauge.media.resize import resize_rgb

_FIRST_LOOK_PIXELS = 320_000
# Any smaller, and a first look could miss a crowd of full-detail heads altogether.
_SMALLEST_FIRST_SCALE = 1 / 8
_SMALLEST_SIDE_PX = 96
_LARGEST_SCALE = 2
_LARGEST_ENLARGED_PIXELS = 128_000_000
# Up to the size of an analogue camera's picture (CIF), enlarging costs little.
_SMALL_PICTURE_PIXELS = 110_000
_SMALL_PICTURE_SCALE = 4
_BLEND_OCTAVES = 0.3
# People in 3 x 3 head-size cells that make a part worth a closer look.
_SIGN_OF_PEOPLE = 0.1
# People in a cell. Fewer missed than this are no reason to enlarge, unless that costs little.
_FEW, _FEW_IN_SMALL = 0.4, 0.001
# A look that finds fewer people than this is checked by a closer one of the whole picture.
_HARDLY_ANYBODY = 2
# To overrule it, the closer look must see this many in 3 x 3 cells, less those that it doubts.
_SURE_PEOPLE, _DOUBT_FACTOR = 0.25, 2.0


def read_at_scale(network: Network, picture: Picture, scale: float) -> Reading:
    size, info = picture.size, network.info
    rgb = resize_rgb(picture.at(1), *scaled(size, scale))
    curve = _curve(network, rgb)
    maps = run_tiled(network, rgb, curve=curve)
    if info.head_size is None:
        return Reading(over_picture(maps.density, size, scale / info.stride), scale)
    level, spanned = Level(maps, scale), scaled(size, scale / info.head_size.stride)
    _note_holes(level, rgb, spanned)
    if info.evens_light:
        doubt_the_dark(level, rgb, spanned, curve)
    return blend([(level, np.ones_like(level.people))], size, info)


def read_at_best_scales(network: Network, picture: Picture) -> Reading:
    size, info = picture.size, network.info
    if info.head_size is None:
        return read_at_scale(
            network, picture, min(1.0, (info.longest_side_px or math.inf) / max(size))
        )
    return _Looks(network, picture, info.head_size).read()


class _Looks:
    def __init__(self, network: Network, picture: Picture, sizes: HeadSizeInfo) -> None:
        self._network, self._picture, self._sizes = network, picture, sizes
        self._pixels = math.prod(picture.size)
        self._is_small = self._pixels <= _SMALL_PICTURE_PIXELS and network.info.learnt_doubt
        self._first_scale = 1.0
        while (
            self._pixels * self._first_scale**2 > _FIRST_LOOK_PIXELS
            and self._first_scale > _SMALLEST_FIRST_SCALE
        ):
            self._first_scale /= 2
        self._curve = _curve(network, picture.at(self._first_scale))

    def read(self) -> Reading:
        first_looks = self._first_looks()
        level = first_looks[min(first_looks)]
        weight: Grid = np.ones_like(level.people)
        shares: Shares = []
        while (scale := 2 * level.scale) <= self._largest_scale():
            known = first_looks.get(scale)
            closer = self._needs_closer_look(level, is_free=known is not None)
            if self._needs_checking(level):
                known = self._look(scale)
                overlooked = self._overlooked(level, known)
                if scale <= 1 or self._is_small:
                    closer = np.maximum(closer, overlooked)
                else:
                    # Enlarged textures fool a network, so these only raise the range.
                    found = overlooked * regrid(known.people, *overlooked.shape)
                    level.missed = np.maximum(level.missed, found)
            closer *= weight
            if not closer.any():
                break
            shares.append((level, weight - closer))
            level = known or self._look(scale, closer > 0)
            weight = spread_out(closer, 2)[: level.people.shape[0], : level.people.shape[1]]
        shares.append((level, weight))
        if self._network.info.evens_light:
            for level, _ in shares:
                rgb = self._picture.at(min(level.scale, 1))
                doubt_the_dark(level, rgb, self._spanned(level), self._curve)
        return blend(shares, self._picture.size, self._network.info)

    def _spanned(self, level: Level) -> tuple[int, int]:
        return scaled(self._picture.size, level.scale / self._sizes.stride)

    def _largest_scale(self) -> int:
        if self._pixels * _LARGEST_SCALE**2 > _LARGEST_ENLARGED_PIXELS:
            return 1
        return _SMALL_PICTURE_SCALE if self._is_small else _LARGEST_SCALE

    def _look(self, scale: float, wanted: NDArray[np.bool_] | None = None) -> Level:
        """`wanted` is on the grid of the look at half this scale."""
        rgb, stride = self._picture.at(min(scale, 1)), 2 * self._sizes.stride
        maps = run_tiled(self._network, rgb, wanted, stride, math.ceil(scale), self._curve)
        level = Level(maps, scale)
        rgb = self._picture.at(min(scale, 1, 2 * self._first_scale))
        _note_holes(level, rgb, self._spanned(level))
        return level

    def _first_looks(self) -> dict[float, Level]:
        """Read the whole picture small, then smaller for as long as some heads are too large."""
        scale, largest, looks = self._first_scale, math.log2(self._sizes.shrink_above_px), {}
        while True:
            looks[scale] = level = self._look(scale)
            too_large = level.people[level.log2_head_px > largest].sum()
            scale /= 2
            if too_large < max(0.5, 0.02 * level.people.sum()):
                return looks
            if min(self._picture.size) * scale < _SMALLEST_SIDE_PX:
                return looks

    def _needs_closer_look(self, level: Level, is_free: bool) -> Grid:
        log2_head_px = level.log2_head_px
        if level.scale >= 1:
            # Where many may have been missed, heads are smaller than they seem.
            found = blur(level.people, 1.5) + (_FEW_IN_SMALL if self._is_small else _FEW)
            log2_head_px = log2_head_px - np.log2(1 + blur(level.missed, 1.5) / found)
        small = _smaller_than(log2_head_px, self._closer_below_px(level))
        occupied = _ramp(_nearby(level.people + level.missed) / _SIGN_OF_PEOPLE - 1)
        # Where the closer look has been paid for already, it also speaks for what seems empty.
        return np.maximum(small, 1 - occupied) if is_free else small * occupied

    def _closer_below_px(self, level: Level) -> float:
        # Enlarging adds no detail and costs four times as much, so it is for the smallest heads.
        enlarges = level.scale >= 1 and not self._is_small
        return self._sizes.enlarge_below_px if enlarges else self._sizes.refine_below_px

    def _needs_checking(self, level: Level) -> bool:
        """Without learnt doubt, a closer look could not be stopped from counting textures."""
        is_first = level.scale == self._first_scale
        return is_first and level.doubt is not None and total(level.people) < _HARDLY_ANYBODY

    def _overlooked(self, level: Level, closer: Level) -> Grid:
        """Where the closer look is sure of people who were too small for `level`, on its grid."""
        sure = _nearby(closer.people - _DOUBT_FACTOR * closer.invented)
        found = _ramp(sure / _SURE_PEOPLE - 1)
        found *= _smaller_than(closer.log2_head_px, 2 * self._closer_below_px(level))
        spread = cv2.dilate(found, np.ones((3, 3), np.uint8))[::2, ::2]
        # Each look is padded by itself, so the grids can differ by a cell at the far edges.
        rows, columns = level.people.shape
        return np.asarray(np.pad(spread, (0, 1), "edge")[:rows, :columns], np.float32)


def _note_holes(level: Level, rgb: Rgb, spanned: tuple[int, int]) -> None:
    if level.doubt is None:
        return
    if (in_holes := missed_in_holes(level.people, rgb, spanned)) is not None:
        level.missed = np.maximum(level.missed, in_holes)


def _curve(network: Network, rgb: Rgb) -> ToneCurve:
    return stretching_curve(rgb) if network.info.evens_light else None


def _smaller_than(log2_head_px: Grid, head_px: float) -> Grid:
    return _ramp((math.log2(head_px) - log2_head_px) / _BLEND_OCTAVES + 0.5)


def _nearby(people: Grid) -> Grid:
    return np.asarray(cv2.boxFilter(people, -1, (3, 3), normalize=False), np.float32)


def _ramp(values: Grid) -> Grid:
    return np.asarray(np.clip(values, 0, 1), np.float32)
