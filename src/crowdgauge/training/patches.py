"""Random training patches with their targets, made on the fly."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from crowdgauge.arrays import Floats, Grid, Points, Rgb
from crowdgauge.counting.counter import CrowdCounter
from crowdgauge.counting.levels import spread_out
from crowdgauge.counting.light import lift_shadows
from crowdgauge.datasets.targets import LONE_HEAD_SPACING_PX, density_target
from crowdgauge.media.resize import resize_rgb
from crowdgauge.training.augment import augment, log_uniform
from crowdgauge.training.disguise import disguise_heads
from crowdgauge.training.hardship import caption, spoil
from crowdgauge.training.networks import DENSITY_STRIDE, HEAD_SIZE_STRIDE
from crowdgauge.training.photo_cache import LabelledPhoto, PhotoCache
from crowdgauge.training.rearrange import Layers, islands, mirror, splice, tilt, turn
from crowdgauge.training.recipe import PatchRecipe, Recipe
from crowdgauge.training.sampling import Lottery, PhotoGroup

# The counter's first look at a picture can be at any of these zooms.
_ANY_ZOOM = (0.1, 4.0)
_USUAL_ZOOM_LIMITS = (0.4, 2.4)
# Shrunk and repeated, any object makes rows of look-alikes.
_MINED_ZOOM = (0.42, 2.6)
# Near people are shown at the sizes that the counter meets on its way down to them.
_NEAR_FROM_PX = 24
_NEAR_HEAD_PX = (8, 72)
_SMALLEST_COUNTABLE_HEAD_PX = 9.0
_NARROWEST_ISLAND_PX = 24
_SPOTS_TRIED = 8
_SPECK_WEIGHT = 0.01
_FEWEST_HEADS_FOR_SIZES = 8


class Patch(NamedTuple):
    rgb: Rgb
    density: Grid
    density_weight: Grid
    log2_head_px: Grid
    head_size_weight: Grid
    labelled: Grid
    """People by the labels alone, whatever a teacher says, on the head-size grid."""
    causes: Grid
    photo: NDArray[np.int64]
    """The number of the photo that each cell of that grid is from."""


@dataclass(frozen=True)
class _Window:
    """A part of a photo, as (x, y) pairs. It is repeated if it is too small to fill the patch."""

    corner: Floats
    extent: Floats
    zoomed_extent: Floats

    @property
    def zoom(self) -> Floats:
        return self.zoomed_extent / self.extent


class PatchSource:
    def __init__(
        self, groups: Sequence[PhotoGroup], recipe: Recipe, teacher: CrowdCounter | None = None
    ) -> None:
        self._target = recipe.target
        self._evens_light = recipe.network.evens_light
        self.lottery = Lottery(groups, recipe.patches.mines_empty_photos)
        self._cache = PhotoCache(
            recipe.patches.longest_side_px,
            round(recipe.patches.cache_gib * 1024**3),
            self._evens_light,
            teacher,
            {sample for group in groups if group.is_taught for sample in group.samples},
        )

    def draw(self, recipe: PatchRecipe, seed: Sequence[int]) -> Patch:
        rng = np.random.default_rng(seed)
        layers = self._from_one_photo(recipe, rng)
        if rng.random() < recipe.thinned_share and self.lottery.has_mined_photos:
            layers = self._thinned(layers, recipe, rng)
        elif rng.random() < recipe.spliced_share:
            layers = splice(layers, self._from_one_photo(recipe, rng), rng)
        rgb, density, density_weight, log2_head_px, size_weight, labelled, photo = layers
        rgb, causes = np.ascontiguousarray(rgb), np.zeros((*photo.shape, 2), np.float32)
        if rng.random() < recipe.captioned_share:
            rgb = caption(rgb, rng)
        if rng.random() < recipe.hard_share:
            sizes = log2_head_px[(size_weight > 0.9) & (labelled > 0.01)]
            small_px = 2 ** np.quantile(sizes, 0.3) if len(sizes) else log_uniform((8, 24), rng)
            rgb, causes = spoil(rgb, float(small_px), len(photo), rng)
        if self._evens_light:
            rgb = lift_shadows(rgb)
        return Patch(
            rgb, density, density_weight, log2_head_px, size_weight, labelled, causes, photo
        )

    def _thinned(self, layers: Layers, recipe: PatchRecipe, rng: Generator) -> Layers:
        """Clutter between people. In a crowd photo, whatever lies between two heads is another."""
        rgb, density, density_weight, log2_head_px, size_weight, labelled, photo = layers
        if labelled.sum() < 1:
            return layers
        head_px = 2 ** np.average(log2_head_px, weights=labelled)
        kept = islands(len(rgb), max(head_px * rng.uniform(2, 5), _NARROWEST_ISLAND_PX), rng)
        clutter = self._from_one_photo(recipe, rng, only_mined=True)[0]
        rgb = cv2.blendLinear(rgb.copy(), clutter.copy(), kept, 1 - kept)
        density, labelled = (
            grid * cv2.resize(kept, grid.shape, interpolation=cv2.INTER_AREA)
            for grid in (density, labelled)
        )
        return [rgb, density, density_weight, log2_head_px, size_weight, labelled, photo]

    def _from_one_photo(
        self, recipe: PatchRecipe, rng: Generator, only_mined: bool = False
    ) -> Layers:
        size_px, number = recipe.size_px, self.lottery.draw(rng, only_mined)
        photo = self._cache.get(self.lottery.samples[number])
        window = _choose_window(photo, recipe, rng)
        points, heads = _heads_in(photo, window, size_px)
        zoom = float(window.zoom.mean())
        head_px = photo.head_px[heads] * zoom
        small_px = float(np.quantile(head_px, 0.2)) if len(heads) else LONE_HEAD_SPACING_PX

        target = self._target
        widths = head_px if target.width_from == "head-size" else photo.spacing_px[heads] * zoom
        sigmas = np.clip(target.sigma_factor * widths, *target.sigma_px)
        rgb = _pixels_in(photo, window, size_px)
        if rng.random() < recipe.disguised_share:
            rgb = disguise_heads(rgb, points, head_px, rng)
        rgb = augment(rgb, recipe, small_px, rng)
        log2_head_px, size_weight = _head_size_target(photo, window, size_px)
        density = density_target(points, sigmas, size_px, size_px, DENSITY_STRIDE)
        cells = size_px // HEAD_SIZE_STRIDE
        labelled = density.reshape(cells, len(density) // cells, cells, -1).sum(axis=(1, 3))
        if photo.taught is not None:
            taught = _density_in(photo.taught, photo, window, size_px)
            density += target.teacher_share * (taught - density)
        density_weight = _density_weight(log2_head_px, size_weight == 1, zoom)
        if not len(photo.points_xy) and recipe.mines_empty_photos:
            # Crowds of specks hardly count in the loss, so look-alikes of them must not either.
            density_weight *= min(zoom, 1) ** 3
        layers: Layers = [rgb, density, density_weight, log2_head_px, size_weight, labelled]
        if rng.random() < recipe.turned_share:
            layers = turn(layers, rng)
        elif rng.random() < recipe.tilted_share:
            layers = tilt(layers, rng)
        layers.append(np.full((cells, cells), number, np.int64))
        return mirror(layers) if rng.random() < 0.5 else layers


def _choose_window(photo: LabelledPhoto, recipe: PatchRecipe, rng: Generator) -> _Window:
    photo_size = np.array(photo.rgb.shape[1::-1], np.float32)
    anchor: Floats = rng.random(2) * photo_size
    has_heads = len(photo.points_xy) > 0
    if has_heads and rng.random() < recipe.on_head_share:
        anchor = rng.choice(photo.points_xy)
    elif not has_heads and recipe.mines_empty_photos:
        anchor = _busy_spot(photo.rgb, rng)

    zoom = log_uniform(recipe.zoom, rng)
    if rng.random() < recipe.any_zoom_share:
        zoom = log_uniform(_ANY_ZOOM, rng)
    elif not has_heads and recipe.mines_empty_photos:
        zoom = log_uniform(_MINED_ZOOM, rng)
    elif has_heads and recipe.typical_head_px:
        # The counter enlarges small heads and shrinks large ones, so training leans that way.
        head_px = photo.head_px[photo.heads.query(anchor)[1]]
        zoom = np.clip(zoom * math.sqrt(recipe.typical_head_px / head_px), *_USUAL_ZOOM_LIMITS)
        if photo.has_measured_heads and head_px > _NEAR_FROM_PX:
            zoom = log_uniform(_NEAR_HEAD_PX, rng) / head_px

    if rng.random() < recipe.exact_zoom_share:
        zoom = 2.0 ** round(math.log2(zoom))

    wanted = round(recipe.size_px / zoom)
    extent = np.minimum(wanted, photo_size)
    corner = np.clip(np.floor(anchor - rng.uniform(0.1, 0.9, 2) * extent), 0, photo_size - extent)
    return _Window(corner, extent, np.maximum(np.round(extent * recipe.size_px / wanted), 1))


def _busy_spot(rgb: Rgb, rng: Generator) -> Floats:
    """The most detailed of a few random places. Nobody is ever seen in a plain one."""
    spots = rng.integers(rgb.shape[1::-1], size=(_SPOTS_TRIED, 2))
    around = (rgb[y : y + 48 : 3, x : x + 48 : 3, 1].astype(np.int16) for x, y in spots)
    return np.asarray(spots[np.argmax([np.abs(np.diff(part)).sum() for part in around])], float)


def _pixels_in(photo: LabelledPhoto, window: _Window, size_px: int) -> Rgb:
    (left, top), (right, bottom) = (
        window.corner.astype(int),
        (window.corner + window.extent).astype(int),
    )
    width, height = map(int, window.zoomed_extent)
    rgb = resize_rgb(photo.rgb[top:bottom, left:right], width, height)
    return np.pad(rgb, ((0, size_px - height), (0, size_px - width), (0, 0)), mode="wrap")


def _heads_in(
    photo: LabelledPhoto, window: _Window, size_px: int
) -> tuple[Points, NDArray[np.intp]]:
    """The heads' positions in the patch, and their indices in the photo."""
    offsets = photo.points_xy - window.corner
    heads = np.flatnonzero(((offsets >= 0) & (offsets < window.extent)).all(axis=1))
    starts = np.meshgrid(*(np.arange(0, size_px, step) for step in window.zoomed_extent))
    repeats = np.stack(starts, axis=-1).reshape(-1, 1, 2)
    points = (offsets[heads] * window.zoom + repeats).reshape(-1, 2).astype(np.float32)
    inside = (points < size_px).all(axis=1)
    return points[inside], np.tile(heads, len(repeats))[inside]


def _density_in(density: Grid, photo: LabelledPhoto, window: _Window, size_px: int) -> Grid:
    """Share out a map of the whole photo among the patch's cells, by how they overlap."""
    overlaps = []
    for axis, cells in enumerate(density.shape[::-1]):
        cells_per_px = cells / photo.rgb.shape[1 - axis]
        step = cells_per_px / window.zoom[axis]
        offsets = np.arange(size_px, dtype=np.float32) % window.zoomed_extent[axis]
        starts = (window.corner[axis] * cells_per_px + offsets * step)[:, None] - np.arange(cells)
        by_pixel = np.clip(starts + step, 0, 1) - np.clip(starts, 0, 1)
        overlaps.append(by_pixel.reshape(-1, DENSITY_STRIDE, cells).sum(axis=1, dtype=np.float32))
    across, down = overlaps
    return np.asarray(down @ density @ across.T)


def _density_weight(log2_head_px: Grid, near_a_head: NDArray[np.bool_], zoom: float) -> Grid:
    """People label the heads that they can see. Heads that shrinking has made into specks would
    teach the network to count what no labeller would, so they only teach it that a crowd is there.
    """
    visible = np.minimum(np.exp2(log2_head_px) / _SMALLEST_COUNTABLE_HEAD_PX, 1) ** 4
    weight = np.where(near_a_head, np.maximum(visible, max(min(zoom, 1) ** 8, _SPECK_WEIGHT)), 1)
    return spread_out(weight.astype(np.float32), HEAD_SIZE_STRIDE // DENSITY_STRIDE)


def _head_size_target(photo: LabelledPhoto, window: _Window, size_px: int) -> tuple[Grid, Grid]:
    """The size that a head would have in each cell, and how far to trust it."""
    centres = np.arange(HEAD_SIZE_STRIDE / 2, size_px, HEAD_SIZE_STRIDE)
    if len(photo.points_xy) < (1 if photo.has_measured_heads else _FEWEST_HEADS_FOR_SIZES):
        nothing = np.zeros((len(centres), len(centres)), np.float32)
        return nothing, nothing
    cells = np.stack(np.meshgrid(centres, centres), axis=-1)
    distances, nearest = photo.heads.query(
        cells % window.zoomed_extent / window.zoom + window.corner
    )
    head_px, zoom = photo.head_px[nearest], window.zoom.mean()
    near_a_head = distances < np.maximum(2 * head_px, HEAD_SIZE_STRIDE / zoom)
    weight = np.where(near_a_head, 1.0, 0.15)
    return np.log2(head_px * zoom).astype(np.float32), weight.astype(np.float32)
