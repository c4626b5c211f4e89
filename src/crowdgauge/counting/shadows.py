"""What a network cannot be believed about, in the dark."""

import numpy as np

from crowdgauge.arrays import Rgb
from crowdgauge.counting.grids import total
from crowdgauge.counting.levels import Level
from crowdgauge.counting.light import ToneCurve, brightest_nearby, with_curve

_DARK, _NOISE_HEAD_PX = 40, 5
_BLACK = 5
# People a cell. Nothing says how many a black picture hides, so this is a busy street's share.
_MAY_BE_HIDDEN = 0.1


def doubt_the_dark(level: Level, rgb: Rgb, spanned: tuple[int, int], curve: ToneCurve) -> None:
    """`rgb` covers `spanned` columns and rows of the level's cells."""
    _give_up_noise(level, rgb, spanned, curve)
    if curve is not None and level.doubt is not None and rgb[::4, ::4].max() <= _BLACK:
        level.missed = np.maximum(level.missed, _MAY_BE_HIDDEN)
        level.doubt[3] = 1  # the cause is poor light


def _give_up_noise(level: Level, rgb: Rgb, spanned: tuple[int, int], curve: ToneCurve) -> None:
    """In a deep shadow that has been lifted, a sensor's noise looks like a crowd of specks."""
    specks = level.are_smaller(_NOISE_HEAD_PX)
    if total(level.people * specks) > 0:
        columns, rows = spanned
        is_dark = np.zeros_like(specks)
        brightest = brightest_nearby(rgb, 2 * columns, 2 * rows)[::2, ::2]
        is_dark[:rows, :columns] = with_curve(brightest.copy(), curve) < _DARK
        level.give_up(specks * is_dark)
