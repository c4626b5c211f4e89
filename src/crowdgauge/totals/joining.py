"""Joining views into one set, with a map between any two of them."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.sparse.csgraph import connected_components, shortest_path

from crowdgauge.counting.runtime import core_count
from crowdgauge.totals.geometry import Floats, Size, cell_centres, inside, mapped
from crowdgauge.totals.matching import Features, Link, features_of, link_between
from crowdgauge.totals.views import TotalError, View

# Most pictures join at the first size. The second finds narrow overlaps and close-ups.
_MATCHED_PIXELS = (250_000, 1_200_000)
_DRIFT = 0.15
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

    def _graph(self) -> Floats:
        graph = np.zeros((len(self.views),) * 2)
        for pair, link in self.links.items():
            graph[pair] = 1 + 1 / (2 + link.matches) ** 0.5
        return graph


def join(views: Sequence[View]) -> Joined:
    links: dict[tuple[int, int], Link] = {}
    for pixels in _MATCHED_PIXELS:
        with ThreadPoolExecutor(min(core_count(), _MOST_THREADS)) as pool:
            features = list(pool.map(lambda v, p=pixels: features_of(v.open(), p), views))
        joined = Joined(views, features, links)
        _add_links(joined)
        if len(joined.sets()) == 1:
            return joined
    raise _refusal(joined)


def _add_links(joined: Joined) -> None:
    """Neighbours in the list come first. Views that then prove to be far apart are not compared."""
    views, links = joined.views, joined.links
    sets, poses = list(range(len(views))), [np.eye(3)] * len(views)
    pairs = sorted(combinations(range(len(views)), 2), key=lambda p: (p not in links, p[1] - p[0]))
    for first, second in pairs:
        is_apart = sets[first] != sets[second]
        expected = poses[second] @ np.linalg.inv(poses[first])
        if (first, second) not in links and (
            is_apart or _may_overlap(joined, first, second, expected)
        ):
            link = link_between(joined.features[first], joined.features[second])
            if link is None and second == first + 1:
                followed = views[second].from_previous
                link = None if followed is None else Link(followed, 0)
            if link:
                links[first, second] = link
        if is_apart and (first, second) in links:
            change = np.linalg.inv(poses[second]) @ links[first, second].matrix @ poses[first]
            for view in [view for view, one in enumerate(sets) if one == sets[second]]:
                sets[view], poses[view] = sets[first], poses[view] @ change


def _may_overlap(joined: Joined, first: int, second: int, matrix: Floats) -> bool:
    ways = (first, second, matrix), (second, first, np.linalg.inv(matrix))
    return any(
        inside(mapped(way, cell_centres(joined.size(a), 8, 8))[0], joined.size(b), _DRIFT).any()
        for a, b, way in ways
    )


def _refusal(joined: Joined) -> TotalError:
    main, *others = ([joined.views[view].name for view in one] for one in joined.sets())
    strays = [name for names in others for name in names]
    verb = "does" if len(strays) == 1 else "do"
    advice = (
        "A video must be one unbroken, slow sweep."
        if any(view.time_s is not None for view in joined.views)
        else "Each photo must overlap another by about a quarter, and be taken from the same spot."
    )
    return TotalError(
        f"{_listed(strays)} {verb} not join {_listed(main)}, so there is no total. {advice}", strays
    )


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more
