"""The one code path that counts."""

import os

import numpy as np

from crowdgauge.counting.estimate import Estimate
from crowdgauge.counting.model_file import ModelInfo, find_model
from crowdgauge.counting.runtime import Network
from crowdgauge.counting.scales import read_at_best_scales, read_at_scale
from crowdgauge.errors import PhotoError
from crowdgauge.media.photos import MAX_PIXELS, PhotoSource
from crowdgauge.media.picture import Picture

SCALE_LIMITS = (0.01, 8.0)
_TOO_SMALL_SHARE = 0.3


class CrowdCounter:
    """A loaded model. Any number of threads may count with it at once."""

    def __init__(self, model: str | os.PathLike[str] = "fast", threads: int | None = None) -> None:
        self._network = Network(find_model(model), threads)
        self.name = os.fspath(model)

    @property
    def info(self) -> ModelInfo:
        return self._network.info

    @property
    def sha256(self) -> str:
        """The hash of the model file."""
        return self._network.sha256

    def count(
        self, photo: PhotoSource | Picture, scale: float | None = None, name: str | None = None
    ) -> Estimate:
        """Count a path, a file's bytes, a PIL image or an RGB array.

        `scale` resizes the whole picture by that factor, in place of the automatic choice.
        `name` is what errors call the photo.
        """
        if scale is not None and not SCALE_LIMITS[0] <= scale <= SCALE_LIMITS[1]:
            raise ValueError(f"scale must lie in {SCALE_LIMITS}, not {scale}")
        picture = photo if isinstance(photo, Picture) else Picture(photo, name)
        width, height = picture.size
        if scale is None:
            reading = read_at_best_scales(self._network, picture)
        elif width * height * scale**2 > MAX_PIXELS:
            raise PhotoError(
                f"{name or 'photo'}: at scale {scale:g} it is larger than {MAX_PIXELS // 10**6} MP"
            )
        else:
            reading = read_at_scale(self._network, picture, scale)
        return Estimate(
            width,
            height,
            np.multiply(reading.density, self.info.gain, out=reading.density),
            self.name,
            reading.scale,
            reading.too_small_share > _TOO_SMALL_SHARE,
            reading.smear,
            self.info.range,
            reading.doubt,
            self.sha256,
            reading.head_px,
        )


def load(model: str | os.PathLike[str] = "fast", threads: int | None = None) -> CrowdCounter:
    """Load a shipped model by name, or a model file by path.

    Each count uses `threads` cores, by default all. To count many pictures, `threads=1` and one
    calling thread per core is faster.
    """
    return CrowdCounter(model, threads)
