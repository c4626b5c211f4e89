"""One line's totals, rates and blind time."""

from collections import deque
from dataclasses import replace

import numpy as np

from crowdgauge.scene.figures import LineFigures
from crowdgauge.scene.lines import Line
from crowdgauge.scene.measures import level_reached

_MINUTE_S = 60.0
# Any sooner, and one person would be scaled up into a stream.
_SHORTEST_FOR_A_RATE_S = 20.0


class LineTally:
    def __init__(self, line: Line, earlier: LineFigures) -> None:
        self.line = line
        # In a crush, shares of people cross. They are rounded only when shown.
        self._people = np.array([earlier.people_in or 0, earlier.people_out or 0], float)
        self._blind_s, self._is_blind = earlier.blind_s, False
        self._has_seen = bool(self._people.any())
        self._recent: deque[tuple[float, float, float, float]] = deque()

    def add(self, time_s: float, seen_s: float, people_in: float, people_out: float) -> None:
        self._people += people_in, people_out
        self._has_seen, self._is_blind = True, False
        self._recent.append((time_s, seen_s, people_in, people_out))
        while self._recent[0][0] <= time_s - _MINUTE_S:
            self._recent.popleft()

    def add_blind(self, seconds: float) -> None:
        self._blind_s += max(0.0, seconds)
        self._is_blind = True

    @property
    def figures(self) -> LineFigures:
        line = self.line
        figures = LineFigures(
            line.name, None, None, None, None, self._blind_s, self._is_blind, line.occupancy
        )
        if self._has_seen or not self._is_blind:
            people_in, people_out = map(round, self._people.tolist())
            figures = replace(figures, people_in=people_in, people_out=people_out)
        _, seen_s, went_in, went_out = np.reshape(self._recent, (-1, 4)).sum(axis=0).tolist()
        if self._is_blind or seen_s < _SHORTEST_FOR_A_RATE_S:
            return figures
        minutes = seen_s / _MINUTE_S
        figures = replace(figures, in_per_min=went_in / minutes, out_per_min=went_out / minutes)
        return replace(figures, over=level_reached(line.thresholds, figures))
