"""Whether a figure is rising by more than its noise explains, and how fast.

People wander in and out, so a steady count drifts in runs that a line fits all too well. A rise is
therefore measured against how much this very figure has wavered over like spans of time.
"""

import math
from typing import NamedTuple

import numpy as np

from crowdgauge.arrays import Floats

# A short window shows a fast rise in time, and a long one a slow rise through more noise.
_WINDOWS_S = (20, 32, 50, 80, 128, 200)
_MEMORY_S = 1800
_STEP_S = 0.9
_LONGEST_GAP_S, _CAN_TELL_AFTER_S = 4, 40
_FEWEST_READINGS = 6
_SPANS_FOR_NOISE = 6
# Of noise with the span: a random walk's is 0.5, and that of a count that always returns is less.
_GROWTH = 0.35
# In standard errors: to be believed, and to go on being believed.
_STANDS_OUT, _STILL_STANDS_OUT = 4.4, 2.2
# Over a window: as a share of the figure, and in people.
_LEAST_RISE, _FEWEST_ARRIVALS = 0.15, 4
_STILL_RISING = 0.25  # of the window's rate, in its last half


class Rise(NamedTuple):
    now: float
    per_s: float

    def seconds_to(self, level: float) -> float:
        return max(0.0, (level - self.now) / self.per_s)


class Trend:
    def __init__(self) -> None:
        self._readings: Floats = np.zeros((0, 2))
        self.rise: Rise | None = None
        self._ended_s, self._ended_at = -math.inf, 0.0
        self._unbroken_since_s = self._latest_s = math.inf

    @property
    def can_tell(self) -> bool:
        """Just after a start or a gap, it would show no rise even if there were one."""
        return self._latest_s - self._unbroken_since_s >= _CAN_TELL_AFTER_S

    def miss(self, time_s: float) -> None:
        if time_s - self._latest_s > _LONGEST_GAP_S:
            self._unbroken_since_s = math.inf

    def add(self, time_s: float, value: float, one_person: float) -> None:
        """`one_person` is what one more adds to the figure."""
        self._latest_s, self._unbroken_since_s = time_s, min(time_s, self._unbroken_since_s)
        times = self._readings[:, 0]
        if len(times) and time_s - times[-1] < _STEP_S:
            return
        self._readings = np.vstack([self._readings[times > time_s - _MEMORY_S], (time_s, value)])
        needed = _STILL_STANDS_OUT if self.rise else _STANDS_OUT
        rises = [self._rise(window_s, one_person) for window_s in _WINDOWS_S]
        rise, errors = max(filter(None, rises), key=lambda fit: fit[1], default=(None, 0.0))
        if self.rise and errors < needed:
            self._ended_s, self._ended_at = time_s, float(self._readings[-5:, 1].mean())
        self.rise = rise if errors >= needed else None

    def _rise(self, window_s: int, one_person: float) -> tuple[Rise, float] | None:
        """The line through the window, and by how many standard errors it rises."""
        times, values = self._readings.T
        ages = times[-1] - times
        recent = ages < window_s
        longest_gap_s = np.diff(ages[recent][::-1], append=window_s).max()
        if recent.sum() < _FEWEST_READINGS or longest_gap_s > window_s / 4:
            return None
        ages, values = ages[recent], values[recent]
        centred = ages.mean() - ages
        per_s = float(centred @ values / (centred @ centred))
        now = float(values.mean() + per_s * ages.mean())
        if per_s * window_s < max(_LEAST_RISE * now, _FEWEST_ARRIVALS * one_person):
            return None
        # After a jump, or a rise that has ended, the line runs on above the readings.
        quarter, half = values[ages < window_s / 4], values[ages < window_s / 2]
        if quarter.mean() - half.mean() < _STILL_RISING * per_s * window_s / 8:
            return None
        # A longer window would find again the rise that a shorter one has seen to end.
        if times[-1] - self._ended_s < window_s and quarter.mean() < self._ended_at + one_person:
            return None
        noise = max(self._wavering(window_s // 2), one_person / 2)
        return Rise(now, per_s), per_s * window_s / 2 / noise

    def _wavering(self, span_s: int) -> float:
        """By how much the means of two spans in a row differ by chance, whatever the trend."""
        times, values = self._readings.T
        seconds = np.interp(np.arange(times[0], times[-1]), times, values)
        # With too short a past for such spans, shorter ones have to do.
        known_s = max(1, min(span_s, len(seconds) // _SPANS_FOR_NOISE))
        means = np.convolve(seconds, np.full(known_s, 1 / known_s), "valid")
        bends = means[2 * known_s :] - 2 * means[known_s:-known_s] + means[: -2 * known_s]
        # A bend's variance is 2 to 3 times a step's. Unlike squares, sizes forgive a past surge.
        spread = float(np.abs(bends).mean()) * math.sqrt(math.pi / 2 / 2.5)
        return float(spread * (span_s / known_s) ** _GROWTH)
