"""Grey glimpses of the frames between counts, kept only while movement is being followed."""

import math
import statistics
import threading
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from crowdgauge.arrays import Grey

BEAT_S = 1.0
"""How often people are counted, to be followed from one count to the next."""

_STEP_S = 0.095
_MOST_GLIMPSES = 50
_CHECK_EVERY_S = 2.0
_RIGHT_PACE = (0.8, 1.25)


class Glimpse(NamedTuple):
    time_s: float
    """By the stream's own clock."""
    grey: Grey
    """Upright, though its pixels may not be square."""


class Reel:
    """One thread may add to it while another cuts."""

    def __init__(self) -> None:
        self.is_on = False
        self.runs_to_the_end = False
        """A recording then gives its last frame too, so that nobody's crossing is left out."""
        self._glimpses: deque[Glimpse] = deque(maxlen=_MOST_GLIMPSES)
        self._lock = threading.Lock()
        self.cut_at_s = -math.inf

    def offer(self, time_s: float, load: Callable[[], Grey]) -> None:
        """It takes about ten a second, and loads no others."""
        with self._lock:
            if not self.is_on:
                self._glimpses.clear()
            elif not self._glimpses or time_s - self._glimpses[-1].time_s >= _STEP_S:
                self._glimpses.append(Glimpse(time_s, load()))

    def cut(self, time_s: float, load: Callable[[], Grey]) -> tuple[Glimpse, ...]:
        """From the frame of the last cut up to this one, both included."""
        with self._lock:
            own = next((g for g in self._glimpses if g.time_s == time_s), None)
            own = own or Glimpse(time_s, load())
            # One that came just before would make a step too short to show any speed.
            earlier = [g for g in self._glimpses if g.time_s < time_s - _STEP_S / 2]
            earlier = earlier or [g for g in self._glimpses if g.time_s < time_s]
            later = [g for g in self._glimpses if g.time_s > time_s + _STEP_S / 2]
            self._glimpses = deque([own, *later], _MOST_GLIMPSES)
            self.cut_at_s = time_s
            return (*earlier, own)

    def clear(self) -> None:
        with self._lock:
            self._glimpses.clear()


class StreamClock:
    """A camera's own times are free of the network's delays, but many cameras get them wrong."""

    def __init__(self) -> None:
        self._now_s = 0.0
        self._last: tuple[float | None, float] | None = None
        self._stamped_s = self._elapsed_s = 0.0
        # The benefit of the doubt, since a stream's first frames come all at once.
        self._paces = deque([1.0, 1.0], maxlen=5)

    def advance(self, stamp_s: float | None, arrived_s: float) -> float:
        last_stamp_s, last_arrived_s = self._last or (None, arrived_s)
        self._last, step_s = (stamp_s, arrived_s), arrived_s - last_arrived_s
        if stamp_s is not None and last_stamp_s is not None:
            stamped_s = stamp_s - last_stamp_s
            if 0 < stamped_s < step_s + _CHECK_EVERY_S and self._keeps_pace(stamped_s, step_s):
                step_s = stamped_s
        self._now_s += step_s
        return self._now_s

    def _keeps_pace(self, stamped_s: float, elapsed_s: float) -> bool:
        self._stamped_s += stamped_s
        self._elapsed_s += elapsed_s
        if self._elapsed_s >= _CHECK_EVERY_S:
            self._paces.append(self._stamped_s / self._elapsed_s)
            self._stamped_s = self._elapsed_s = 0.0
        return _RIGHT_PACE[0] < statistics.median(self._paces) < _RIGHT_PACE[1]
