"""A picture as the network saw it at one scale, and several such levels blended into one."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from crowdgauge.arrays import Grid
from crowdgauge.counting.doubt import DoubtMaps
from crowdgauge.counting.grids import blur, regrid, total, trim
from crowdgauge.counting.model_file import HeadSizeInfo, ModelInfo
from crowdgauge.counting.ranges import USUAL_SMEAR
from crowdgauge.counting.runtime import Maps

# People per cell. Softplus never reaches zero, and over a huge empty picture that would add up.
_HAZE = 5e-5
_MISSED_HAZE = 3e-4
_SPECK_PX = 9
# The blob of a head that the network is sure of, as a share of the head's size and in pixels.
_BLOB_SIGMA = 0.22
_BLOB_SIGMA_PX = (2, 10)


@dataclass(frozen=True)
class Reading:
    density: Grid
    scale: float
    """The working scale, as a geometric mean over the people counted."""
    too_small_share: float = 0.0
    smear: float = USUAL_SMEAR
    doubt: DoubtMaps | None = None
    head_px: Grid | None = None


class Level:
    def __init__(self, maps: Maps, scale: float) -> None:
        assert maps.log2_head_px is not None
        self.scale = scale
        self.density: Grid = maps.density * (maps.density > _HAZE)
        self.people = regrid(self.density, *maps.log2_head_px.shape)
        self.doubt = maps.doubt
        self.missed = self.invented = np.zeros_like(self.people)
        if self.doubt is not None:
            self.missed = self.doubt[0] * (self.doubt[0] > _MISSED_HAZE)
            self.invented = np.minimum(self.doubt[1], self.people)
        # Sizes are surest where people are, so those cells speak for their surroundings.
        trust = self.people + self.missed + 1e-6
        self.log2_head_px: Grid = blur(trust * maps.log2_head_px, 1.5) / blur(trust, 1.5)

    def are_smaller(self, head_px: float) -> Grid:
        """The cells whose heads have fewer pixels than this. Enlarging adds none."""
        return (self.log2_head_px < math.log2(head_px * max(self.scale, 1))).astype(np.float32)

    def give_up(self, cells: Grid) -> None:
        """Whoever was seen in these cells is no longer counted, but may have been missed."""
        self.missed = self.missed + self.people * cells
        self.people, self.invented = self.people * (1 - cells), self.invented * (1 - cells)
        self.density = self.density * spread_out(1 - cells, len(self.density) // len(cells))


Shares = list[tuple[Level, Grid]]
"""Levels from coarse to fine, each with its weights on the head-size grid."""


def blend(shares: Shares, size: tuple[int, int], info: ModelInfo) -> Reading:
    sizes = info.head_size
    assert sizes is not None
    cells = sizes.stride // info.stride
    densities = ((level, level.density * spread_out(weight, cells)) for level, weight in shares)
    density = _added(densities, size, info.stride)
    doubt = _doubt_maps(shares, size, sizes) if info.learnt_doubt else None
    head_px = _head_px(shares, size, sizes)
    counted = octaves = too_small = smeared = 0.0
    for level, weight in shares:
        people = level.people * weight
        counted += total(people)
        octaves += total(people) * math.log2(level.scale)
        too_small += total(people * level.are_smaller(sizes.too_small_px))
        smeared += 0 if doubt else _smeared_people(level, weight, info.stride, cells)
    if counted < 0.5:
        return Reading(density, shares[0][0].scale, doubt=doubt, head_px=head_px)
    # Heads too small to tell apart are in doubt, however tight their blobs.
    sure_share = (1 - smeared / counted) * (1 - too_small / counted)
    scale = 2 ** (octaves / counted)
    return Reading(density, scale, too_small / counted, 1 - sure_share, doubt, head_px)


def spread_out(grid: Grid, factor: int) -> Grid:
    return grid.repeat(factor, axis=1).repeat(factor, axis=0)


def over_picture(density: Grid, size: tuple[int, int], cells_per_px: float) -> Grid:
    columns, rows = scaled(size, cells_per_px)
    return trim(density, rows, columns)


def scaled(size: tuple[int, int], scale: float) -> tuple[int, int]:
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _added(parts: Iterable[tuple[Level, Grid]], size: tuple[int, int], stride: int) -> Grid:
    """Maps from coarse to fine, summed on the finest one's grid."""
    summed: Grid = np.zeros((1, 1), np.float32)
    for level, part in parts:
        part = over_picture(part, size, level.scale / stride)
        summed = part + regrid(summed, *part.shape) if summed.any() else part
    return summed


def _doubt_maps(shares: Shares, size: tuple[int, int], sizes: HeadSizeInfo) -> DoubtMaps:
    by_level = []
    for level, weight in shares:
        assert level.doubt is not None
        blurred, poorly_lit = level.doubt[2:]
        causes = blurred, poorly_lit, level.are_smaller(sizes.enlarge_below_px)
        missed = level.missed * weight
        specks = level.people * level.are_smaller(_SPECK_PX)
        maps = missed, level.invented * weight, specks * weight, *(missed * c for c in causes)
        by_level.append([(level, grid) for grid in maps])
    return DoubtMaps(*(_added(parts, size, sizes.stride) for parts in zip(*by_level, strict=True)))


def _head_px(shares: Shares, size: tuple[int, int], sizes: HeadSizeInfo) -> Grid:
    trusts = [(level, (level.people + 1e-6) * weight) for level, weight in shares]
    sized = [(level, trust * np.exp2(level.log2_head_px) / level.scale) for level, trust in trusts]
    return _added(sized, size, sizes.stride) / np.maximum(_added(trusts, size, sizes.stride), 1e-12)


def _smeared_people(level: Level, weight: Grid, stride: int, cells: int) -> float:
    """On unfamiliar ground the network smears people out, below the height of a sure head."""
    sigma = np.clip(_BLOB_SIGMA * np.exp2(level.log2_head_px), *_BLOB_SIGMA_PX) / stride
    sureness = level.density * spread_out(4 * math.pi * sigma**2, cells)
    return total(level.density * spread_out(weight, cells) * np.clip(1 - sureness, 0, 1))
