"""The total that checked tiles give, with its range.

It is the dots of the whole photo, plus the mean correction of a checked tile for every tile there
is: the difference estimator. Since all tiles were as likely to be drawn, it is right on average
whatever the dots are. Better dots only make the range narrower.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crowdgauge.arrays import Floats
from crowdgauge.checking.tiles import Box
from crowdgauge.counting.ranges import COVERAGE

FEWEST_TILES = 10
"""Fewer say too little about how tiles differ, so they give no total."""
ADVISED_TILES = 32


@dataclass(frozen=True)
class CheckedTotal:
    count: float
    low: float
    high: float


def in_box(points: Floats, box: Box) -> Floats:
    return points[((points >= box[:2]) & (points < box[2:])).all(axis=1)]


def checked_total(
    dots_in_all: int, tiles_in_all: int, dots: Sequence[int], heads: Sequence[int]
) -> CheckedTotal | None:
    """`dots` and `heads` are, for each checked tile, what was offered and what the user found."""
    from scipy.special import stdtrit

    tiles, found = len(heads), sum(heads)
    if tiles < FEWEST_TILES:
        return None
    errors = np.subtract(heads, dots)
    count = dots_in_all + tiles_in_all * float(errors.mean())
    unchecked_share = 1 - tiles / tiles_in_all
    # Tiles that all agree do not prove the rest right, so one is taken to be off by chance.
    variance = float(errors.var(ddof=1)) + max(1, found / tiles) / tiles
    spread = tiles_in_all * math.sqrt(variance / tiles * unchecked_share)
    t = float(stdtrit(tiles - 1, (1 + COVERAGE) / 2))
    # A few large errors one way suggest more of them (Johnson's correction for skew).
    skew = float(((errors - errors.mean()) ** 3).mean()) / variance**1.5
    lean = skew * (2 * t**2 + 1) / (6 * math.sqrt(tiles)) * unchecked_share
    figures = count, count - (t - lean) * spread, count + (t + lean) * spread
    return CheckedTotal(*(max(float(found), figure) for figure in figures))
