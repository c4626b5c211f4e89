"""From one count to the next: who went where, and who crossed a line.

People near a line are remembered from count to count, by their place alone and only in memory.
That carries them through a count that misses them, and lets someone who lingers count once.
"""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from crowdgauge.arrays import Floats
from crowdgauge.scene.scene import Scene
from crowdgauge.watching.motion.film import Film
from crowdgauge.watching.motion.follow import follow
from crowdgauge.watching.motion.gates import SIDES, Gates
from crowdgauge.watching.motion.heads import Heads

_Indices = NDArray[np.intp]

# In heads.
_NEAR_A_LINE = 14
_SAME_PERSON = 0.8
_NEIGHBOURHOOD = 4
_MOST_MISSES = 2
_MOST_OTHERS = 150
# A count's points jitter more than following drifts.
_PULL = 0.5
_LOST = 0.6
_FEWEST_TO_JUDGE = 8
# Around anyone, those followed may outnumber the count by this factor and this many people.
_MORE_THAN_COUNTED = 1.05, 2.0


@dataclass(frozen=True, eq=False)
class Steps:
    """A sample of the people in the last count. Pixels are the scene's."""

    start_xy: Floats
    end_xy: Floats
    head_px: Floats
    people: Floats
    """How many each stands for."""
    mismatch: Floats
    seconds: float

    @property
    def are_lost(self) -> bool:
        """A few are hidden at any time. When most are, the stills do not follow on."""
        return len(self.mismatch) >= _FEWEST_TO_JUDGE and bool(np.median(self.mismatch) > _LOST)


@dataclass(frozen=True, eq=False)
class _Remembered:
    xy: Floats
    head_px: Floats
    misses: _Indices
    sides: NDArray[np.void]

    def only(self, chosen: NDArray[np.bool_]) -> Self:
        return type(self)(*(getattr(self, field.name)[chosen] for field in fields(self)))


class Walkers:
    def __init__(self, scene: Scene) -> None:
        self._scene, self._gates = scene, Gates(scene)
        self._random = np.random.default_rng(0)
        self.forget()

    def forget(self) -> None:
        sides = np.zeros((0, len(self._gates)), SIDES)
        self._known = _Remembered(np.zeros((0, 2)), np.zeros(0), np.zeros(0, np.intp), sides)

    def advance(self, film: Film, heads: Heads) -> tuple[Steps, Floats]:
        """`heads` are in the film's last still. Also gives those in, and those out, by line."""
        stills, known, size = film.changing, self._known, film.stills[-1].size
        zoom, found = self._scene.file.image_size[0] / size[0], stills[-1].steady(heads.xy)
        onwards, mismatch = follow(stills, known.xy, known.head_px)
        is_near = self._gates.heads_away(found * zoom, heads.size_px * zoom) < _NEAR_A_LINE
        old, met = _pairs(onwards[-1], found, heads.size_px)
        new, stands_for = self._newcomers(is_near, met)
        backwards, new_mismatch = follow(stills[::-1], found[new], heads.size_px[new])
        backwards = backwards[::-1]
        seen = np.concatenate([met, new])
        steps = Steps(
            np.concatenate([onwards[0, old], backwards[0]]) * zoom,
            np.concatenate([onwards[-1, old], backwards[-1]]) * zoom,
            heads.size_px[seen] * zoom,
            heads.people[seen] * np.concatenate([np.ones(len(met)), stands_for]),
            np.concatenate([mismatch[old], new_mismatch]),
            film.seconds,
        )

        onwards[-1, old] += _PULL * (found[met] - onwards[-1, old])
        misses, head_px = known.misses + 1, known.head_px.copy()
        misses[old], head_px[old] = 0, heads.size_px[met]
        # Where following someone forwards failed, following them backwards may not have.
        missed = np.flatnonzero(misses)
        lost, regained = _pairs(known.xy[missed], backwards[0], heads.size_px[new])
        sides = np.zeros((len(new), len(self._gates)), SIDES)
        sides[regained] = known.sides[missed[lost]]
        goes_on = (misses == 0) | (mismatch < _LOST)
        goes_on[missed[lost]] = False
        everyone = _Remembered(
            np.concatenate([onwards[-1], backwards[-1]]),
            np.concatenate([head_px, heads.size_px[new]]),
            np.concatenate([misses, np.zeros(len(new), np.intp)]),
            np.concatenate([known.sides, sides]),
        )
        is_kept = np.concatenate([goes_on, is_near[new]])
        people, paths = everyone.only(is_kept), np.hstack([onwards, backwards])[:, is_kept]
        crossings = self._gates.cross(paths * zoom, people.head_px * zoom, people.sides)
        crossed = _shares(people, found, heads.people) @ crossings
        away = self._gates.heads_away(people.xy * zoom, people.head_px * zoom)
        stays = (people.misses < _MOST_MISSES) & (away < _NEAR_A_LINE)
        self._known = people.only(stays & self._scene.are_counted(people.xy * zoom))
        return steps, crossed

    def _newcomers(self, is_near: NDArray[np.bool_], met: _Indices) -> tuple[_Indices, Floats]:
        """All who are near a line, and enough of the others to tell how a crowd moves."""
        new = np.setdiff1d(np.arange(len(is_near)), met)
        chance = np.where(is_near[new], 1, min(1, _MOST_OTHERS / max(1, (~is_near).sum())))
        is_drawn = self._random.random(len(new)) < chance
        return new[is_drawn], 1 / chance[is_drawn]


def _pairs(these: Floats, those: Floats, head_px: Floats) -> tuple[_Indices, _Indices]:
    """Those that are the same person, the closest first. `head_px` goes with `those`."""
    pairs: dict[int, int] = {}
    if len(these) and len(those):
        distances, nearest = KDTree(these).query(those, [1, 2, 3])
        distances, taken = distances / head_px[:, None], set()
        close = np.argwhere(distances < _SAME_PERSON)
        for that, rank in close[np.argsort(distances[tuple(close.T)], kind="stable")].tolist():
            if (this := nearest[that, rank]) not in pairs and that not in taken:
                pairs[this] = that
                taken.add(that)
    return np.array(list(pairs), np.intp), np.array(list(pairs.values()), np.intp)


def _shares(people: _Remembered, found: Floats, counted: Floats) -> Floats:
    """In a crush, points do not match one to one, and the same person may be followed twice."""
    if not len(people.xy):
        return np.zeros(0)
    reach = _NEIGHBOURHOOD * people.head_px
    followed = KDTree(people.xy).query_ball_point(people.xy, reach, return_length=True)
    nearby = [counted[some].sum() for some in KDTree(found).query_ball_point(people.xy, reach)]
    factor, spare = _MORE_THAN_COUNTED
    return np.asarray(np.minimum(1, (factor * np.array(nearby) + spare) / followed))
