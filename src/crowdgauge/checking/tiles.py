"""Cutting a photo into tiles, and drawing them at random.

The photo is halved again and again, each time into two parts of equal weight. So tiles are small
and many where the people and the doubt are, and every tile, with every person in it, has the same
chance to be drawn. Draws take the two sides of each cut in turn, which spreads them over the photo
wherever the user stops: nested stratified sampling, without replacement.
"""

import math
from itertools import zip_longest
from typing import TypeAlias

import cv2
import numpy as np

from crowdgauge.arrays import Floats, Grid, Rgb
from crowdgauge.checking.work import MAX_TILES
from crowdgauge.counting.estimate import Estimate
from crowdgauge.counting.grids import blur, regrid, total
from crowdgauge.media.resize import resize_rgb
from crowdgauge.scene.scene import Scene

Box: TypeAlias = tuple[float, float, float, float]

_CELLS = 10_000
_GRAIN_PIXELS = 4_000_000
_PEOPLE_PER_TILE, _FEWEST_TILES = 8, 64
# People who were missed tend to stand beside those who were seen.
_NEARBY_SHARE, _NEARBY_CELLS = 0.4, 12
# The weight that goes by the picture alone: beside the model's, and in people at the least.
_UNSEEN_SHARE, _FEWEST_UNSEEN = 0.67, 200
_EVEN_SHARE = 0.125


class Tiling:
    """`estimate` is without the people whom `scene` ignores."""

    def __init__(self, estimate: Estimate, rgb: Rgb, scene: Scene | None = None) -> None:
        self._size = estimate.width, estimate.height
        columns, rows = _shrunk(self._size, _CELLS)
        people = regrid(estimate.density_map, rows, columns)
        if estimate.doubt_maps:
            people = people + regrid(estimate.doubt_maps.missed, rows, columns)
        expected = total(people)
        seen = (1 - _NEARBY_SHARE) * blur(people, 1) + _NEARBY_SHARE * blur(people, _NEARBY_CELLS)
        kept = scene.kept_cells(rows, columns) if scene else np.ones_like(people)
        grain = _grain(rgb, columns, rows) * kept
        unseen = (1 - _EVEN_SHARE) * _as_shares(grain) + _EVEN_SHARE * _as_shares(kept)
        weights = seen * kept + unseen * max(_UNSEEN_SHARE * expected, _FEWEST_UNSEEN)
        self._weights = weights.astype(float) + 1e-6
        self._cuts = round(math.log2(max(_FEWEST_TILES, expected / _PEOPLE_PER_TILE)))

    def __len__(self) -> int:
        return 1 << self._cuts

    def draw(self, seed: int, tiles: int = MAX_TILES) -> list[Box]:
        rows, columns = self._weights.shape
        whole, generator = (0, 0, columns, rows), np.random.default_rng(seed)
        in_cells = self._draw(whole, self._cuts, min(tiles, len(self)), generator)
        in_pixels = np.array(in_cells) * np.tile(np.divide(self._size, (columns, rows)), 2)
        return [(a, b, c, d) for a, b, c, d in in_pixels.round(2).tolist()]

    def _draw(self, box: Box, cuts: int, tiles: int, generator: np.random.Generator) -> list[Box]:
        if not (cuts and tiles):
            return [box] * tiles
        halves, first = self._halves(box), int(generator.integers(2))
        one = self._draw(halves[first], cuts - 1, (tiles + 1) // 2, generator)
        other = self._draw(halves[1 - first], cuts - 1, tiles // 2, generator)
        return [tile for pair in zip_longest(one, other) for tile in pair if tile]

    def _halves(self, box: Box) -> tuple[Box, Box]:
        left, top, right, bottom = box
        rows, columns = self._weights.shape
        xs, ys = (
            np.clip(np.arange(columns + 1), left, right),
            np.clip(np.arange(rows + 1), top, bottom),
        )
        if right - left >= bottom - top:
            x = _median(xs, np.diff(ys) @ self._weights)
            return (left, top, x, bottom), (x, top, right, bottom)
        y = _median(ys, self._weights @ np.diff(xs))
        return (left, top, right, y), (left, y, right, bottom)


def _median(edges: Floats, weights: Floats) -> float:
    reached = np.concatenate([[0], np.cumsum(weights * np.diff(edges))])
    return float(np.interp(reached[-1] / 2, reached, edges))


def _shrunk(size: tuple[int, int], most_pixels: int) -> tuple[int, int]:
    shrink = min(1.0, math.sqrt(most_pixels / math.prod(size)))
    return max(1, round(size[0] * shrink)), max(1, round(size[1] * shrink))


def _as_shares(grid: Grid) -> Grid:
    return grid / max(total(grid), 1e-9)


def _grain(rgb: Rgb, columns: int, rows: int) -> Grid:
    """Fine detail both across and down, which a dense crowd has whether or not a model sees it."""
    small = resize_rgb(rgb, *_shrunk((rgb.shape[1], rgb.shape[0]), _GRAIN_PIXELS))
    grey = blur(cv2.cvtColor(small, cv2.COLOR_RGB2GRAY).astype(np.float32), 1)
    steps = (np.abs(cv2.Sobel(grey, -1, dx, 1 - dx, ksize=1)) for dx in (0, 1))
    cells = (cv2.resize(step, (columns, rows), interpolation=cv2.INTER_AREA) for step in steps)
    down, across = (blur(np.asarray(grain, np.float32), 1) for grain in cells)
    return np.square(np.minimum(down, across))
