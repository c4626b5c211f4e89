"""Decoded training photos, kept in bounded memory."""

from collections import OrderedDict
from dataclasses import dataclass
from threading import Lock

import numpy as np
from scipy.spatial import KDTree

from crowdgauge.arrays import Floats, Grid, Points, Rgb
from crowdgauge.counting.counter import CrowdCounter
from crowdgauge.datasets.samples import Sample
from crowdgauge.datasets.targets import head_sizes, neighbour_spacing
from crowdgauge.media.photos import read_rgb
from crowdgauge.media.resize import resize_rgb

CACHE_BYTES = 2 * 1024**3


@dataclass(frozen=True, eq=False)
class LabelledPhoto:
    rgb: Rgb
    points_xy: Points
    head_px: Floats
    spacing_px: Floats
    heads: KDTree
    taught: Grid | None
    """The teacher's density map."""


class PhotoCache:
    def __init__(
        self,
        longest_side_px: int,
        capacity_bytes: int = CACHE_BYTES,
        teacher: CrowdCounter | None = None,
    ) -> None:
        self._longest_side_px = longest_side_px
        self._teacher = teacher
        # Kept for the whole run: a map is a twelfth of its photo, and slow to make again.
        self._taught: dict[Sample, Grid] = {}
        self._free_bytes = capacity_bytes
        self._photos: OrderedDict[Sample, LabelledPhoto] = OrderedDict()
        self._lock = Lock()

    def get(self, sample: Sample) -> LabelledPhoto:
        with self._lock:
            if sample not in self._photos:
                self._photos[sample] = self._load(sample)
                self._free_bytes -= self._photos[sample].rgb.nbytes
            self._photos.move_to_end(sample)
            while self._free_bytes < 0 and len(self._photos) > 1:
                self._free_bytes += self._photos.popitem(last=False)[1].rgb.nbytes
            return self._photos[sample]

    def _load(self, sample: Sample) -> LabelledPhoto:
        rgb = read_rgb(sample.image_path)
        full_size = np.array(rgb.shape[1::-1])
        size = np.maximum(np.round(full_size * min(1, self._longest_side_px / full_size.max())), 1)
        # A head labelled just outside still counts, so it is trained on at the edge.
        points = np.clip(sample.points_xy * size / full_size, 0, size - 0.01).astype(np.float32)
        rgb = resize_rgb(rgb, int(size[0]), int(size[1]))
        if self._teacher and len(points) and sample not in self._taught:
            self._taught[sample] = self._teacher.count(rgb).density_map
        taught = self._taught.get(sample)
        return LabelledPhoto(
            rgb, points, head_sizes(points), neighbour_spacing(points), KDTree(points), taught
        )
