"""Whether a figure is rising by more than its noise explains, and how fast."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

# A short window shows a fast rise in time, and a long one a slow rise through more noise.
_WINDOWS_S = (24, 48, 96, 192)
_BLOCKS = 8
_FEWEST_BLOCKS = 6
# In standard errors: to be believed, and to go on being believed.
_STANDS_OUT, _STILL_STANDS_OUT = 5.0, 2.5
# Over a window, as a share of the figure. Less than this is the counting's own drift.
_LEAST_RISE = 0.15
_STEP_S = 0.9


class Rise(NamedTuple):
    now: float
    per_s: float

    def seconds_to(self, level: float) -> float:
        return max(0.0, (level - self.now) / self.per_s)


class Trend:
    def __init__(self) -> None:
        self._readings: deque[tuple[float, float]] = deque()
        self.rise: Rise | None = None

    def add(self, time_s: float, value: float, one_person: float) -> None:
        """`one_person` is what one more adds to the figure."""
        if self._readings and time_s - self._readings[-1][0] < _STEP_S:
            return
        self._readings.append((time_s, value))
        while self._readings[0][0] <= time_s - _WINDOWS_S[-1]:
            self._readings.popleft()
        needed = _STILL_STANDS_OUT if self.rise else _STANDS_OUT
        fits = (self._fit(window_s, one_person) for window_s in _WINDOWS_S)
        rises = [rise for rise, errors in filter(None, fits) if errors >= needed]
        # The shortest window that is sure has the latest news.
        self.rise = rises[0] if rises else None

    def _fit(self, window_s: float, one_person: float) -> tuple[Rise, float] | None:
        """The rise, and how many standard errors it stands out by."""
        times, values = np.transpose(self._readings)
        ages = times[-1] - times
        blocks = (ages * _BLOCKS / window_s).astype(int)
        sizes = np.bincount(blocks)[:_BLOCKS]
        if np.count_nonzero(sizes) < _FEWEST_BLOCKS:
            return None
        times, values = (
            np.bincount(blocks, column)[:_BLOCKS][sizes > 0] / sizes[sizes > 0]
            for column in (-ages, values)
        )
        per_s, now = np.polyfit(times, values, 1)
        span_s = times[0] - times[-1]
        if per_s * span_s < max(_LEAST_RISE * now, 3 * one_person):
            return None
        # People wander in and out, so a count drifts like a random walk, which a line fits all
        # too well. Only its steps from block to block are independent.
        steps = np.diff(values) - per_s * np.diff(times)
        error = max(float(steps.std(ddof=1)) * math.sqrt(len(steps)), one_person)
        has_stopped = values[0] <= values[len(values) // 2 - 1]
        return None if has_stopped else (Rise(float(now), float(per_s)), per_s * span_s / error)
