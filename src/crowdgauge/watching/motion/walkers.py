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
_SAME_PERSON, _SAME_AS_ONE_LOST, _SAME_PATH = 0.8, 2.0, 0.5
_NEIGHBOURHOOD = 4

_MOST_MISSES = 3
_MOST_OTHERS = 150
# A count's points jitter, and following drifts, so each has half the say.
_PULL = 0.5
_LOST, _FEWEST_TO_JUDGE = 0.6, 8
# Around anyone, those followed may outnumber those found by this factor and this many people.
_MORE_THAN_FOUND = 1.05, 2.0


@dataclass(frozen=True, eq=False)
class Steps:
    """A sample of the people in the last count. Pixels are the scene's."""

    start_xy: Floats
    end_xy: Floats
    head_px: Floats
    people: Floats
    """How many each stands for. None, if it was hidden most of the way."""
    mismatch: Floats
    seconds: float

    @property
    def are_lost(self) -> bool:
        """A few are hidden at any time. When most are, the stills do not follow on."""
        return len(self.mismatch) >= _FEWEST_TO_JUDGE and bool(np.median(self.mismatch) > _LOST)


@dataclass(frozen=True, eq=False)
class _People:
    paths: Floats
    """People x stills x 2."""
    head_px: Floats
    mismatch: Floats
    misses: _Indices
    """Counts in a row that did not find them."""
    sides: NDArray[np.void]

    @property
    def start(self) -> Floats:
        return self.paths[:, 0]

    @property
    def end(self) -> Floats:
        return self.paths[:, -1]

    def __getitem__(self, chosen: NDArray[np.bool_] | _Indices) -> Self:
        return type(self)(*(getattr(self, field.name)[chosen] for field in fields(self)))

    def __add__(self, other: Self) -> Self:
        pairs = ((getattr(self, f.name), getattr(other, f.name)) for f in fields(self))
        return type(self)(*map(np.concatenate, pairs))


class Walkers:
    def __init__(self, scene: Scene) -> None:
        self._scene, self._gates = scene, Gates(scene)
        self._random = np.random.default_rng(0)
        self.forget()

    def forget(self) -> None:
        self._known = self._unmet(np.zeros((0, 1, 2)), np.zeros(0), np.zeros(0))
        self._known_over_s = 1.0

    def advance(self, film: Film, heads: Heads) -> tuple[Steps, Floats]:
        """`heads` are in the film's last still. Also gives those in, and those out, by line."""
        stills, known = film.changing, self._known
        zoom = self._scene.file.image_size[0] / stills[-1].size[0]
        found = stills[-1].steady(heads.xy)
        is_near = self._gates.heads_away(found * zoom, heads.size_px * zoom) < _NEAR_A_LINE

        px_s = (known.end - known.start) / self._known_over_s
        paths, mismatch = follow(stills, known.end, known.head_px, px_s)
        old = _People(paths.swapaxes(0, 1), known.head_px, mismatch, known.misses + 1, known.sides)
        again, met = _pairs(old.end, found, _SAME_PERSON * heads.size_px)
        old.misses[again], old.head_px[again] = 0, heads.size_px[met]

        unmet, stands_for = self._newcomers(is_near, met)
        paths, mismatch = follow(stills[::-1], found[unmet], heads.size_px[unmet], 0 * found[unmet])
        new = self._unmet(paths[::-1].swapaxes(0, 1), heads.size_px[unmet], mismatch)

        seen = old[again] + new
        people = np.concatenate([heads.people[met], heads.people[unmet] * stands_for])
        people *= seen.mismatch < _LOST
        ends = seen.start * zoom, seen.end * zoom
        steps = Steps(*ends, seen.head_px * zoom, people, seen.mismatch, film.seconds)

        old.end[again] += _PULL * (found[met] - old.end[again])
        self._known_over_s = film.seconds
        missed = _still_missed(old[old.misses > 0], new, seen)
        return steps, self._cross(old[again] + missed + new[is_near[unmet]], found, zoom)

    def _unmet(self, paths: Floats, head_px: Floats, mismatch: Floats) -> _People:
        sides = np.zeros((len(paths), len(self._gates)), SIDES)
        return _People(paths, head_px, mismatch, np.zeros(len(paths), np.intp), sides)

    def _newcomers(self, is_near: NDArray[np.bool_], met: _Indices) -> tuple[_Indices, Floats]:
        """All who are near a line, and enough of the others to tell how a crowd moves."""
        unmet = np.setdiff1d(np.arange(len(is_near)), met)
        chance = np.where(is_near[unmet], 1, min(1, _MOST_OTHERS / max(1, (~is_near).sum())))
        is_drawn = self._random.random(len(unmet)) < chance
        return unmet[is_drawn], 1 / chance[is_drawn]

    def _cross(self, people: _People, found: Floats, zoom: float) -> Floats:
        paths, head_px = people.paths.swapaxes(0, 1) * zoom, people.head_px * zoom
        crossings = self._gates.cross(paths, head_px, people.sides)
        is_near = self._gates.heads_away(paths[-1], head_px) < _NEAR_A_LINE
        is_in_view = self._scene.are_counted(paths[-1])
        self._known = people[is_near & is_in_view & (people.misses < _MOST_MISSES)]
        return np.asarray(_shares(people, found) @ crossings)


def _still_missed(missed: _People, new: _People, seen: _People) -> _People:
    """Without those who were found after all. A newcomer who is one of them gets their sides."""
    # Where following someone forwards failed, following them backwards may not have.
    # Those who stand cannot have been lost far off. They are neighbours, whom counts find in turn.
    walked_px = np.linalg.norm(new.end - new.start, axis=1)
    within = np.clip(walked_px, _SAME_PATH * new.head_px, _SAME_AS_ONE_LOST * new.head_px)
    lost, regained = _pairs(missed.start, new.start, within)
    new.sides[regained] = missed.sides[lost]
    # A path that has slipped onto a neighbour would count that neighbour twice.
    apart = KDTree(np.hstack([seen.start, seen.end])).query(np.hstack([missed.start, missed.end]))
    is_someone_else = np.asarray(apart[0] >= _SAME_PATH * missed.head_px)
    is_someone_else[lost] = False
    return missed[is_someone_else]


def _pairs(these: Floats, those: Floats, within: Floats) -> tuple[_Indices, _Indices]:
    """The places that go together, the closest first. `within` goes with `those`."""
    pairs: dict[int, int] = {}
    distances, nearest = KDTree(these).query(those, [1, 2, 3])
    distances, taken = distances / within[:, None], set()
    close = np.argwhere(distances < 1)
    for that, rank in close[np.argsort(distances[tuple(close.T)], kind="stable")].tolist():
        if (this := nearest[that, rank]) not in pairs and that not in taken:
            pairs[this] = that
            taken.add(that)
    return np.array(list(pairs), np.intp), np.array(list(pairs.values()), np.intp)


def _shares(people: _People, found: Floats) -> Floats:
    """In a crush, points do not match one to one, and the same person may be followed twice."""
    followed, counted = (
        KDTree(xy).query_ball_point(people.end, _NEIGHBOURHOOD * people.head_px, return_length=True)
        for xy in (people.end, found)
    )
    factor, spare = _MORE_THAN_FOUND
    return np.asarray(np.minimum(1, (factor * counted + spare) / followed))
