"""Where everyone is in a short show that repeats: a crowd comes, packs the front, and goes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from crowdgauge.arrays import Floats

PERIOD_S = 80.0
GATE_Y_M = 10.5
_WALKING_M_S = 1.25
_REGULARS, _VISITORS, _PASSERS_BY = 22, 62, 30
_ARRIVING_S, _LEAVING_S = (12.0, 32.0), (44.0, 64.0)
_GATE_TO_STAGE_S = 7.0
_SWAY_M = 0.05

_Stop: TypeAlias = tuple[float, float, float]
"""A time, and the place on the floor then."""


@dataclass(frozen=True)
class Crowd:
    paths: Sequence[Floats]
    """Each lists its stops. Its person is absent before the first and after the last."""

    def at(self, time_s: float) -> tuple[Floats, NDArray[np.intp]]:
        """The places of those who are present, and their numbers."""
        present = {}
        for number, (times, *places) in enumerate(path.T for path in self.paths):
            then_s = times[0] + (time_s - times[0]) % PERIOD_S
            if then_s <= times[-1]:
                present[number] = [np.interp(then_s, times, along) for along in places]
        numbers = np.array(list(present), np.intp)
        sway = np.sin(time_s * (0.9 + numbers[:, None] % 7 / 9) + numbers[:, None] * (1.0, 2.3))
        return np.reshape(list(present.values()), (-1, 2)) + _SWAY_M * sway, numbers


def at_the_stage() -> Crowd:
    """The front fills first and empties last, so that few walk through each other."""
    rng = np.random.default_rng(3)
    rows = [(x + row % 2 / 4, 8.3 + row / 2) for row in range(8) for x in np.arange(-5, 6) * 0.52]
    spots = np.array(rows) + rng.uniform(-0.09, 0.09, (len(rows), 2))
    regulars = rng.choice(len(spots), _REGULARS, replace=False)
    paths = [[(0, x, y), (PERIOD_S, x, y)] for x, y in spots[regulars]]
    free = np.delete(spots, regulars, axis=0)
    for (x, y), (arrives_s, leaves_s) in zip(free, _visits(), strict=False):
        behind = x, y + rng.uniform(3, 5)
        way_out = [(x, y), behind, (np.copysign(11, x), behind[1] + rng.uniform(0, 3))]
        paths.append([*_walk(way_out, arrives_s, -1)[::-1], *_walk(way_out, leaves_s)])
    return Crowd([np.array(path) for path in paths])


def at_the_gate() -> Crowd:
    """Those going in walk away from the camera, on the right."""
    rng = np.random.default_rng(4)
    passing = [(t, t + 3) for t in np.linspace(0, PERIOD_S, _PASSERS_BY, endpoint=False)]
    visiting = [(come - _GATE_TO_STAGE_S, go + _GATE_TO_STAGE_S) for come, go in _visits()]
    paths = []
    for number, times_s in enumerate([*visiting, *passing]):
        for way, time_s in zip((1, -1), times_s, strict=True):
            x = way * (0.5 + number * 3 % 5 * 0.62 + rng.uniform(-0.1, 0.1))
            ends = [(1.5 * x, GATE_Y_M + ahead * way) for ahead in (-9, 9)]
            before, after = ([(x, GATE_Y_M), end] for end in ends)
            paths.append(np.array([*_walk(before, time_s, -1)[:0:-1], *_walk(after, time_s)]))
    return Crowd(paths)


def _visits() -> list[tuple[float, float]]:
    arrivals, departures = (np.linspace(*span, _VISITORS) for span in (_ARRIVING_S, _LEAVING_S))
    return list(zip(arrivals, departures[::-1], strict=True))


def _walk(places: Sequence[tuple[float, float]], start_s: float, way: int = 1) -> list[_Stop]:
    """With `way` -1 its times run backwards, for a walk that ends at the first place."""
    legs_s = np.linalg.norm(np.diff(places, axis=0), axis=1) / _WALKING_M_S
    times_s = start_s + way * np.cumsum([0, *legs_s])
    return [(time_s, x, y) for time_s, (x, y) in zip(times_s, places, strict=True)]
