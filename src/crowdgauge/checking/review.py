"""Every figure that follows from the work on a photo. No model is run."""

from functools import cached_property

import numpy as np

from crowdgauge.arrays import Floats, Rgb
from crowdgauge.checking.corrections import Corrected, correct, counted_only
from crowdgauge.checking.tiles import Tiling
from crowdgauge.checking.total import CheckedTotal, checked_total, in_box
from crowdgauge.checking.work import Corrections, Sample, Tile, Work
from crowdgauge.scene.figures import Survey
from crowdgauge.scene.scene import load_scene, survey


class Review:
    def __init__(self, work: Work) -> None:
        self.work = work
        self.scene = None if work.scene is None else load_scene(work.scene)
        self.uncorrected = work.counted.estimate()
        """What the model saw outside the ignored regions."""
        if self.scene:
            self.scene.check_fits(*work.counted.size)
            if self.scene.file.ignore:
                self.uncorrected = self.uncorrected.keeping(self.scene.kept_cells)

    @cached_property
    def corrected(self) -> Corrected:
        return correct(self.uncorrected, self.work.corrections, self.scene)

    @property
    def is_corrected(self) -> bool:
        return self.work.corrections != Corrections()

    @cached_property
    def survey(self) -> Survey:
        # Finding the dots is the slow part, and most edits of a scene need none.
        estimate = self.corrected.estimate if self.is_corrected else self.uncorrected
        return survey(estimate, self.scene)

    @property
    def ignored(self) -> list[Floats]:
        """In the photo's pixels, which a scene's need not be."""
        if self.scene is None:
            return []
        zoom = np.divide(self.work.counted.size, self.scene.file.image_size)
        return [(np.array(polygon) * zoom).round(2) for polygon in self.scene.file.ignore]

    def draw_sample(self, rgb: Rgb) -> Sample:
        """The photo decides the seed, so nobody can draw again until the total suits them."""
        seed = int(self.work.counted.photo_sha256[:8], 16)
        tiling = Tiling(self.survey.estimate, rgb, self.scene)
        return Sample(
            tiles_in_all=len(tiling),
            seed=seed,
            tiles=[Tile(box=box) for box in tiling.draw(seed)],
            corrections=self.work.corrections,
        )

    @cached_property
    def is_sample_outdated(self) -> bool:
        """A part of a checked tile that was ignored then is counted now, and nobody looked."""
        if not ((sample := self.work.sample) and sample.ignore):
            return False
        import shapely

        then, now = (
            shapely.union_all([shapely.make_valid(shapely.Polygon(p)) for p in polygons])
            for polygons in (sample.ignore, self.ignored)
        )
        checked = shapely.union_all([shapely.box(*tile.box) for tile in sample.checked])
        return bool((checked & then).difference(now).area > 1)

    @cached_property
    def tile_counts(self) -> tuple[list[int], list[int]]:
        """For each checked tile, the dots that were offered and the heads that were found."""
        tiles = self.work.sample.checked if self.work.sample else []
        found = (counted_only(tile.heads or [], self.uncorrected, self.scene) for tile in tiles)
        return (
            [len(in_box(self.dots_at_draw, tile.box)) for tile in tiles],
            [len(in_box(heads, tile.box)) for heads, tile in zip(found, tiles, strict=True)],
        )

    @property
    def has_later_corrections(self) -> bool:
        """Since the tiles were drawn. The checked total leaves them out."""
        sample = self.work.sample
        return sample is not None and sample.corrections != self.work.corrections

    @cached_property
    def dots_at_draw(self) -> Floats:
        sample = self.work.sample
        if sample is None or not self.has_later_corrections:
            return self.corrected.dots
        return correct(self.uncorrected, sample.corrections, self.scene).dots

    @cached_property
    def checked(self) -> CheckedTotal | None:
        if self.work.sample is None or self.is_sample_outdated:
            return None
        tiles_in_all = self.work.sample.tiles_in_all
        return checked_total(len(self.dots_at_draw), tiles_in_all, *self.tile_counts)
