"""Counting one photo into a row and its output files, here or on a cluster's worker."""

import hashlib
import io
from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from crowdgauge.counting.counter import CrowdCounter
from crowdgauge.errors import CrowdgaugeError, PhotoError
from crowdgauge.media.finding import FLOOR_MAP_ENDING, HEAT_MAP_ENDING
from crowdgauge.media.picture import Picture
from crowdgauge.reporting.counted_area import outline_counted_heads
from crowdgauge.reporting.overlay import draw_overlay, jpeg
from crowdgauge.reporting.rows import Row, provenance, survey_row
from crowdgauge.scene.figures import Survey
from crowdgauge.scene.scene import Scene, survey
from crowdgauge.version import __version__

_DENSITY_ENDING = ".density.npy"
ENDINGS = (HEAT_MAP_ENDING, _DENSITY_ENDING, FLOOR_MAP_ENDING)


@dataclass(frozen=True)
class Counted:
    row: Row
    files: dict[str, bytes] = field(default_factory=dict)
    """The outputs' contents, by the ending of their names."""


def failure(source: str, error: CrowdgaugeError) -> Counted:
    cause = str(error).removeprefix(f"{source}: ")
    return Counted({"source": source, "error": f"{source}: {cause}"})


@dataclass(frozen=True)
class PhotoTask:
    counter: CrowdCounter
    scene: Scene | None = None
    points: bool = False
    scale: float | None = None
    pictures: bool = False

    def __call__(self, source: str, content: bytes) -> Counted:
        try:
            picture, result = self.survey(source, content)
            return Counted(self.row(source, content, result), self._files(picture, result))
        except CrowdgaugeError as error:
            return failure(source, error)
        except MemoryError:
            return failure(source, PhotoError("there is not enough memory to count it"))

    def survey(self, source: str, content: bytes) -> tuple[Picture, Survey]:
        picture = Picture(content, source)
        if self.scene:
            self.scene.check_fits(*picture.size)
        return picture, survey(self.counter.count(picture, self.scale, source), self.scene)

    def row(self, source: str, content: bytes, result: Survey) -> Row:
        figures = survey_row(result, self.points, zones=self.scene is not None)
        return {"source": source, **figures, **self.provenance(content)}

    def provenance(self, content: bytes) -> Row:
        hashes = hashlib.sha256(content).hexdigest(), self.counter.sha256
        return provenance(*hashes, self.scene, self.points, self.scale)

    def overlay(self, picture: Picture, result: Survey) -> Image.Image:
        note = f"crowdgauge {__version__}, model {self.counter.info.name}"
        overlay = draw_overlay(picture.at(1), result, self.scene, self.points, note)
        return outline_counted_heads(overlay, picture.at(1), self.scene)

    def _files(self, picture: Picture, result: Survey) -> dict[str, bytes]:
        if not self.pictures:
            return {}
        density = io.BytesIO()
        np.save(density, result.estimate.density_map)
        files = {
            HEAT_MAP_ENDING: jpeg(self.overlay(picture, result)),
            _DENSITY_ENDING: density.getvalue(),
        }
        if result.floor and self.scene:
            from crowdgauge.reporting.birds_eye import birds_eye_png

            files[FLOOR_MAP_ENDING] = birds_eye_png(result.floor, self.scene)
        return files
