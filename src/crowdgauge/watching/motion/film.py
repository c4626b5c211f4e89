"""The glimpses between two counts, ready to be searched."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from crowdgauge.arrays import Floats, Grey
from crowdgauge.media.reel import Glimpse

FEWEST_FPS = 3
_LONGEST_STEP_S = 0.65
# A little under FEWEST_FPS, as times are rounded.
_LONGEST_MEAN_STEP_S = 0.36
_SAME_TONE = 20
_REPEAT = 0.03  # of the film's greatest change


class Still:
    """One glimpse with square pixels, and halved as often as is asked."""

    def __init__(self, glimpse: Glimpse, aspect: float) -> None:
        self.time_s, grey = glimpse
        height, width = grey.shape
        if abs(width / height / aspect - 1) > 0.01:
            size = max(width, round(height * aspect)), max(height, round(width / aspect))
            grey = np.asarray(cv2.resize(grey, size), np.uint8)
        self._levels = [grey]
        self.size = np.array(grey.shape[::-1])
        self.sway: Floats = np.eye(2, 3)
        """From where things would be under a steady camera, to where they are in this picture."""

    def halved(self, times: int) -> Grey:
        while len(self._levels) <= times:
            self._levels.append(np.asarray(cv2.pyrDown(self._levels[-1]), np.uint8))
        return self._levels[times]

    def shown(self, steady_xy: Floats) -> Floats:
        return steady_xy @ self.sway[:, :2].T + self.sway[:, 2]

    def steady(self, shown_xy: Floats) -> Floats:
        return (shown_xy - self.sway[:, 2]) @ np.linalg.inv(self.sway[:, :2]).T

    def differs(self, other: "Still") -> NDArray[np.bool_]:
        """At half size."""
        return cv2.absdiff(self.halved(1), other.halved(1)) > _SAME_TONE


@dataclass(frozen=True)
class Film:
    """With no gap in it, and enough frames a second."""

    stills: Sequence[Still]

    @property
    def seconds(self) -> float:
        return self.stills[-1].time_s - self.stills[0].time_s

    @cached_property
    def changing(self) -> list[Still]:
        """Recorders pad a slow camera with repeats, in which people would seem to stop dead."""
        kept = [self.stills[0]]
        for still, is_new in zip(self.stills[1:-1], self._are_new, strict=False):
            if is_new or still.time_s - kept[-1].time_s > _LONGEST_MEAN_STEP_S:
                kept.append(still)
        return [*kept, self.stills[-1]]

    def jumps(self, heads_xy: Floats) -> bool:
        """Whether it is nearly all repeats, between which these heads leap to their places."""
        new = np.flatnonzero(self._are_new)
        if not (len(heads_xy) and 0 < len(new) < int(self.seconds / _LONGEST_MEAN_STEP_S + 0.5)):
            return False
        changed = self.stills[new[-1]].differs(self.stills[new[-1] + 1])
        nearby = cv2.dilate(changed.view(np.uint8), np.ones((3, 3), np.uint8))
        columns, rows = np.minimum(heads_xy // 2, np.array(changed.shape[::-1]) - 1).astype(int).T
        return bool(nearby[rows, columns].mean() > 0.5)

    @cached_property
    def _are_new(self) -> NDArray[np.bool_]:
        """For each still after the first. Compression leaves few repeats exact."""
        changes = np.array([np.count_nonzero(a.differs(b)) for a, b in pairwise(self.stills)])
        return np.asarray(changes > _REPEAT * changes.max())


def usable_film(glimpses: Sequence[Glimpse], aspect: float) -> Film | None:
    """The last unbroken part."""
    first = len(glimpses) - 1
    while first > 0 and _joins(glimpses[first - 1], glimpses[first]):
        first -= 1
    steps, seconds = len(glimpses) - 1 - first, glimpses[-1].time_s - glimpses[first].time_s
    if not steps or seconds / steps > _LONGEST_MEAN_STEP_S:
        return None
    return Film([Still(glimpse, aspect) for glimpse in glimpses[first:]])


def _joins(before: Glimpse, after: Glimpse) -> bool:
    is_soon = 0 < after.time_s - before.time_s <= _LONGEST_STEP_S
    return is_soon and before.grey.shape == after.grey.shape
