"""Joining views into one set, with a map between any two of them."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree, shortest_path

from crowdgauge.arrays import Floats
from crowdgauge.counting.runtime import core_count
from crowdgauge.totals.geometry import Size, cell_centres, inside, mapped
from crowdgauge.totals.matching import Features, Link, features_of, link_between, link_by
from crowdgauge.totals.views import TotalError, View

# Most pictures join at the first size. The second finds narrow overlaps and close-ups.
_MATCHED_PIXELS = (250_000, 1_200_000)
_DRIFT = 0.25
_LINED_UP, _BEYOND_DOUBT = 0.6, 0.9
_MOST_NAMED = 8
_MOST_THREADS = 4


@dataclass(frozen=True, eq=False)
class Joined:
    views: Sequence[View]
    features: Sequence[Features]
    links: dict[tuple[int, int], Link]

    def size(self, view: int) -> Size:
        return self.features[view].size

    def link(self, first: int, second: int) -> Floats:
        if (first, second) in self.links:
            return self.links[first, second].matrix
        return np.linalg.inv(self.links[second, first].matrix)

    def routes(self) -> tuple[Floats, Floats]:
        """The cost of going from any view to any other, and the view before the last on the way."""
        costs, before = shortest_path(self._graph(), directed=False, return_predecessors=True)
        return costs, before

    def maps(self) -> Floats:
        """`[a, b]` takes a's pixels to b's. The way from b to a is always its inverse."""
        costs, before = self.routes()
        maps = np.tile(np.eye(3), (*costs.shape, 1, 1))
        for first in range(len(costs)):
            for last in np.argsort(costs[first])[1:]:
                via = int(before[first, last])
                maps[first, last] = self.link(via, last) @ maps[first, via]
        for first, second in combinations(range(len(costs)), 2):
            maps[second, first] = np.linalg.inv(maps[first, second])
        return maps

    def sets(self) -> list[list[int]]:
        """Those that join one another, the largest set first."""
        count, labels = connected_components(self._graph(), directed=False)
        found = (np.flatnonzero(labels == label).tolist() for label in range(count))
        return sorted(found, key=len, reverse=True)

    def poor_joins(self) -> list[tuple[int, int]]:
        """The links that the set cannot do without, and in which the two pictures differ much."""
        needed = np.transpose(minimum_spanning_tree(self._graph()).nonzero()).tolist()
        pairs = sorted((min(pair), max(pair)) for pair in needed)
        return [pair for pair in pairs if self.links[pair].likeness < _LINED_UP]

    def _graph(self) -> Floats:
        graph = np.zeros((len(self.views),) * 2)
        for pair, link in self.links.items():
            graph[pair] = 2 - link.likeness / 2
        return graph


def join(views: Sequence[View]) -> Joined:
    links: dict[tuple[int, int], Link] = {}
    for pixels in _MATCHED_PIXELS:
        with ThreadPoolExecutor(min(core_count(), _MOST_THREADS)) as pool:
            features = list(pool.map(lambda v, p=pixels: features_of(v.open(), p), views))
        joined = Joined(views, features, links)
        _find_links(joined)
        if len(sets := joined.sets()) == 1:
            return joined
        # What came before a jerk joins what came after it, so its blur hides no gap.
        if len(needed := [one for one in sets if not all(views[n].is_jerk for n in one)]) == 1:
            return join([views[n] for n in needed[0]])
    raise _refusal(joined)


class _Chart:
    """Which views are known to hang together, and how."""

    def __init__(self, views: int) -> None:
        self._sets, self._poses = list(range(views)), [np.eye(3)] * views

    def expected(self, first: int, second: int) -> Floats | None:
        is_apart = self._sets[first] != self._sets[second]
        return None if is_apart else self._poses[second] @ np.linalg.inv(self._poses[first])

    def attach(self, first: int, second: int, matrix: Floats) -> None:
        sets, poses = self._sets, self._poses
        if sets[first] != sets[second]:
            change = np.linalg.inv(poses[second]) @ matrix @ poses[first]
            for view in [view for view, one in enumerate(sets) if one == sets[second]]:
                sets[view], poses[view] = sets[first], poses[view] @ change


def _find_links(joined: Joined) -> None:
    """Two stands of a stadium can look alike, so a link gives way to any better ones."""
    chart, found = _Chart(len(joined.views)), dict(joined.links)
    # Neighbours in the list come first. Views that then prove to be far apart are not compared.
    for pair in sorted(combinations(range(len(joined.views)), 2), key=lambda p: p[1] - p[0]):
        followed = joined.views[pair[1]].from_previous if pair[1] == pair[0] + 1 else None
        if pair not in found and _may_overlap(joined, *pair, chart.expected(*pair)):
            features = joined.features[pair[0]], joined.features[pair[1]]
            link = link_between(*features)
            if followed is not None and not (link and _agree(joined, *pair, link, followed)):
                link = link_by(*features, followed)
            if link:
                found[pair] = link
        if pair in found and (followed is not None or found[pair].likeness >= _BEYOND_DOUBT):
            chart.attach(*pair, found[pair].matrix)
    joined.links.clear()
    for pair, link in sorted(found.items(), key=lambda item: -item[1].likeness):
        chart.attach(*pair, link.matrix)
        if _agree(joined, *pair, link, chart.expected(*pair)):
            joined.links[pair] = link


def _may_overlap(joined: Joined, first: int, second: int, matrix: Floats | None) -> bool:
    return matrix is None or any(
        inside(mapped(way, cell_centres(joined.size(a), 8, 8))[0], joined.size(b), _DRIFT).any()
        for a, b, way in ((first, second, matrix), (second, first, np.linalg.inv(matrix)))
    )


def _agree(joined: Joined, first: int, second: int, link: Link, expected: Floats | None) -> bool:
    cells, size = cell_centres(joined.size(first), 32, 32), joined.size(second)
    places = mapped(link.matrix, cells)[0]
    shared = inside(places, size)
    if expected is None or not shared.any():
        return True
    gaps = np.abs(mapped(expected, cells[shared])[0] - places[shared]) / size
    return bool(np.median(gaps.max(axis=1)) < _DRIFT)


def _refusal(joined: Joined) -> TotalError:
    main, *others = ([joined.views[view] for view in one] for one in joined.sets())
    strays = [view for views in others for view in views]
    verb = "does" if len(strays) == 1 else "do"
    advice = (
        "A video must be one unbroken, slow sweep."
        if any(view.time_s is not None for view in joined.views)
        else "Each photo must overlap another by about a quarter, and be taken from the same spot."
    )
    cause = f"{_listed(strays)} {verb} not join {_listed(main)}, so there is no total. {advice}"
    return TotalError(cause, (view.name for view in strays))


def _listed(views: list[View]) -> str:
    names = [views[0].name]
    for before, view in pairwise(views[:_MOST_NAMED]):
        is_same_video = view.time_s is not None and view.source == before.source
        names.append(view.name.removeprefix(f"{view.source} at ") if is_same_video else view.name)
    more = f" and {len(views) - _MOST_NAMED} more" if len(views) > _MOST_NAMED else ""
    return ", ".join(names) + more
