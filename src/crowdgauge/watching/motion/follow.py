"""Following heads through the stills between two counts.

Each head and its shoulders are looked for where their speed should have taken them (block
matching). Optical flow averages over several heads, and so fails where two streams pass through
each other. Patches are measured in heads, so that near and far people cost and behave alike.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from crowdgauge.arrays import Floats
from crowdgauge.watching.motion.film import Still

_SAMPLES_A_HEAD = 6
_BESIDE, _BELOW = 3, 7  # samples from the middle of the head; as many above as beside
_FASTEST_HEADS_S = 13  # about 3 m/s
_SWERVE_HEADS_S = 4
# Grey levels. Beyond this a sample shows something else, however different.
_WORST_DIFFERENCE = 60
_NOISE = 2
# What a match at the edge of the search must gain over one in its middle.
_FIRST_PRIOR, _PRIOR = 0.2, 0.18
_LEARNING, _STEERING = 0.3, 0.5
_HIDDEN = 0.35, 0.6  # mismatches at which a head starts to be hidden, and is wholly so
_AT_ONCE = 256


def _weights() -> Floats:
    down, across = np.mgrid[-_BESIDE : _BELOW + 1, -_BESIDE : _BESIDE + 1]
    down = np.where(down > 0, down * _BESIDE / _BELOW, down)
    weights = np.exp(-(across**2 + down**2) / (2 * (0.45 * _SAMPLES_A_HEAD) ** 2))
    return np.asarray(weights / weights.sum(), np.float32)


_WEIGHTS = _weights()


class Followed(NamedTuple):
    paths: Floats
    """Stills x heads x 2, as a steady camera would show them."""
    mismatch: Floats
    """For each head: near 0 if it looked the same throughout, and 1 if no more than a blank."""


def follow(stills: Sequence[Still], xy: Floats, head_px: Floats, px_s: Floats) -> Followed:
    """From the first of `stills`, which may run backwards. `px_s` is a guess at each velocity."""
    paths, mismatch = np.zeros((len(stills), len(xy), 2)), np.zeros(len(xy))
    levels = np.log2(head_px / _SAMPLES_A_HEAD).round().clip(0).astype(int)
    for level in np.unique(levels):
        alike = np.flatnonzero(levels == level)
        for some in np.array_split(alike, math.ceil(len(alike) / _AT_ONCE)):
            spacing = head_px[some] / _SAMPLES_A_HEAD
            paths[:, some], mismatch[some] = _follow(stills, xy[some], px_s[some], spacing, level)
    return Followed(paths, mismatch)


def _follow(
    stills: Sequence[Still], xy: Floats, px_s: Floats, spacing: Floats, level: int
) -> Followed:
    look = _patches(stills[0], xy, spacing, level, 0)
    blank = np.broadcast_to(np.tensordot(_WEIGHTS, look), look.shape)
    contrast = _differences(blank, look)[0, 0] + _NOISE
    path, velocity, mismatches = [xy], px_s.copy(), []
    for number, (before, still) in enumerate(pairwise(stills)):
        step_s = abs(still.time_s - before.time_s)
        doubt, prior = (_SWERVE_HEADS_S, _PRIOR) if number else (_FASTEST_HEADS_S, _FIRST_PRIOR)
        reach = max(2, math.ceil(doubt * _SAMPLES_A_HEAD * step_s))
        expected = path[-1] + velocity * step_s
        costs = _differences(_patches(still, expected, spacing, level, reach), look) / contrast
        offsets, mismatch = _best(costs, prior)
        # Someone who is hidden for a moment walks on, and must not be mistaken for the post.
        trust = np.interp(mismatch, _HIDDEN, (1, 0)) if number else 1.0 * (mismatch < _HIDDEN[1])
        offsets *= (trust * spacing)[:, None]
        path.append(expected + offsets)
        mismatches.append(mismatch)
        velocity += (_STEERING if number else 1) * offsets / step_s
        look += _LEARNING * trust * (_patches(still, path[-1], spacing, level, 0) - look)
    return Followed(np.array(path), np.mean(mismatches, axis=0))


def _patches(still: Still, xy: Floats, spacing: Floats, level: int, reach: int) -> Floats:
    """Rows x columns x heads. With heads last, each sum below runs over all of them at once."""
    x, y = ((still.shown(xy) - 0.5) / 2**level).T
    steps = np.arange(-_BESIDE - reach, _BELOW + reach + 1)[:, None] * spacing / 2**level
    xs, ys = (x + steps[: 2 * (_BESIDE + reach) + 1])[None], (y + steps)[:, None]
    maps = np.broadcast_arrays(xs.astype(np.float32), ys.astype(np.float32))
    columns, rows = (grid.reshape(-1, len(xy)) for grid in maps)
    grey = cv2.remap(still.halved(level), columns, rows, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
    return grey.reshape(maps[0].shape).astype(np.float32)


def _differences(patches: Floats, look: Floats) -> Floats:
    """For each place at which `look` fits within `patches`."""
    side = len(patches) - len(look) + 1
    total, part = np.zeros((2, side, side, look.shape[2]), np.float32)
    for (row, column), weight in np.ndenumerate(_WEIGHTS):
        np.subtract(patches[row : row + side, column : column + side], look[row, column], out=part)
        np.minimum(np.abs(part, out=part), _WORST_DIFFERENCE, out=part)
        part *= weight
        total += part
    return np.asarray(total)


def _best(costs: Floats, prior: float) -> tuple[Floats, Floats]:
    """Each head's offset from the middle, to a fraction of a sample, and its cost there."""
    side, heads = len(costs), np.arange(costs.shape[2])
    squares = np.linspace(-1, 1, side, dtype=np.float32) ** 2
    biased = costs + prior * (squares[:, None] + squares)[..., None]
    rows, columns = np.divmod(biased.reshape(side**2, -1).argmin(axis=0), side)
    least, offsets = costs[rows, columns, heads], []
    for index, down, across in ((columns, 0, 1), (rows, 1, 0)):
        before, after = (
            costs[(rows + way * down) % side, (columns + way * across) % side, heads]
            for way in (-1, 1)
        )
        # Absolute differences fall to their least in a V, not a parabola.
        fraction = (before - after) / (2 * np.maximum(np.maximum(before, after) - least, 1e-3))
        is_inside = (index > 0) & (index < side - 1)
        offsets.append(index - side // 2 + fraction.clip(-0.5, 0.5) * is_inside)
    return np.stack(offsets, axis=1), least
