"""A picture as the network saw it at one scale, and several such levels blended into one."""

import math
from dataclasses import dataclass

import numpy as np

from crowdgauge.arrays import Grid
from crowdgauge.counting.grids import blur, regrid, total, trim
from crowdgauge.counting.model_file import ModelInfo
from crowdgauge.counting.ranges import USUAL_DOUBT
from crowdgauge.counting.runtime import Maps

# People per cell. Softplus never reaches zero, and over a huge empty picture that would add up.
_HAZE = 5e-5
# The blob of a head that the network is sure of, as a share of the head's size and in pixels.
_BLOB_SIGMA = 0.22
_BLOB_SIGMA_PX = (2, 10)


@dataclass(frozen=True)
class Reading:
    density: Grid
    scale: float
    """The working scale, as a geometric mean over the people counted."""
    too_small_share: float = 0.0
    doubt: float = USUAL_DOUBT


class Level:
    def __init__(self, maps: Maps, scale: float) -> None:
        assert maps.log2_head_px is not None
        self.scale = scale
        self.density: Grid = maps.density * (maps.density > _HAZE)
        self.people = regrid(self.density, *maps.log2_head_px.shape)
        # Sizes are surest where people are, so those cells speak for their surroundings.
        trust = self.people + 1e-6
        self.log2_head_px: Grid = blur(trust * maps.log2_head_px, 1.5) / blur(trust, 1.5)


def blend(shares: list[tuple[Level, Grid]], size: tuple[int, int], info: ModelInfo) -> Reading:
    """Levels go from coarse to fine, each with its weights on the head-size grid."""
    assert info.head_size is not None
    cells = info.head_size.stride // info.stride
    density: Grid = np.zeros((1, 1), np.float32)
    counted = octaves = too_small = doubtful = 0.0
    for level, weight in shares:
        share: Grid = level.density * spread_out(weight, cells)
        doubtful += _doubtful_people(level, share, info.stride, cells)
        share = over_picture(share, size, level.scale / info.stride)
        density = share + regrid(density, *share.shape) if density.any() else share
        people = level.people * weight
        counted += total(people)
        octaves += total(people) * math.log2(level.scale)
        smallest = math.log2(info.head_size.too_small_px * max(level.scale, 1))
        too_small += total(people * (level.log2_head_px < smallest))
    if counted < 0.5:
        return Reading(density, shares[0][0].scale)
    # Heads too small to tell apart are in doubt, however tight their blobs.
    sure_share = (1 - doubtful / counted) * (1 - too_small / counted)
    return Reading(density, 2 ** (octaves / counted), too_small / counted, 1 - sure_share)


def spread_out(grid: Grid, factor: int) -> Grid:
    return grid.repeat(factor, axis=1).repeat(factor, axis=0)


def over_picture(density: Grid, size: tuple[int, int], cells_per_px: float) -> Grid:
    columns, rows = scaled(size, cells_per_px)
    return trim(density, rows, columns)


def scaled(size: tuple[int, int], scale: float) -> tuple[int, int]:
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _doubtful_people(level: Level, share: Grid, stride: int, cells: int) -> float:
    """On unfamiliar ground the network smears people out, below the height of a sure head."""
    sigma = np.clip(_BLOB_SIGMA * np.exp2(level.log2_head_px), *_BLOB_SIGMA_PX) / stride
    sureness = level.density * spread_out(4 * math.pi * sigma**2, cells)
    return total(share * np.clip(1 - sureness, 0, 1))
