"""The glimpses between two counts, ready to be searched."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from crowdgauge.arrays import Floats, Grey
from crowdgauge.media.reel import Glimpse

FEWEST_FPS = 3
_LONGEST_STEP_S = 0.65
# A little under FEWEST_FPS, as times are rounded.
_LONGEST_MEAN_STEP_S = 0.36
_SAME_TONE = 2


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

    def repeats(self, other: "Still") -> bool:
        return cv2.norm(self.halved(1), other.halved(1), cv2.NORM_INF) <= _SAME_TONE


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
        for still in self.stills[1:-1]:
            if still.time_s - kept[-1].time_s > _LONGEST_MEAN_STEP_S or not still.repeats(kept[-1]):
                kept.append(still)
        return [*kept, self.stills[-1]]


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
