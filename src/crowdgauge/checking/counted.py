"""All that a model saw in a photo, as JSON, so that later figures need no model."""

import base64
import hashlib
import math
import zlib
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from crowdgauge.arrays import Grid
from crowdgauge.counting.doubt import DoubtMaps
from crowdgauge.counting.estimate import Estimate
from crowdgauge.counting.ranges import RangeCalibration
from crowdgauge.errors import CrowdgaugeError
from crowdgauge.schema import Schema
from crowdgauge.version import __version__

MAX_PEOPLE = 2_000_000
_MOST_CELLS = 40_000_000
_FLOAT = np.dtype("<f4")

_Side = Annotated[int, Field(ge=1, le=10**6)]
_Sha256 = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class WorkError(CrowdgaugeError):
    """The work on a photo cannot be read, or is about another photo."""


class _PackedGrids(Schema):
    shape: tuple[_Side, _Side, _Side]
    """Grids, rows and columns."""
    cells: str = Field(repr=False)
    """Little-endian 32-bit floats: every first byte, every second, and so on; zlib; base64."""

    @classmethod
    def of(cls, *grids: Grid) -> Self:
        planes = np.array(grids, _FLOAT).view(np.uint8).reshape(-1, _FLOAT.itemsize).T
        cells = base64.b64encode(zlib.compress(planes.tobytes(), 1)).decode()
        return cls(shape=(len(grids), len(grids[0]), len(grids[0][0])), cells=cells)

    @model_validator(mode="after")
    def _is_bounded(self) -> Self:
        if math.prod(self.shape) > _MOST_CELLS:
            raise ValueError(f"more than the limit of {_MOST_CELLS:,} cells")
        return self

    def grids(self, wanted: int) -> list[Grid]:
        try:
            size = math.prod(self.shape) * _FLOAT.itemsize
            content = zlib.decompressobj().decompress(base64.b64decode(self.cells), size + 1)
            planes = np.frombuffer(content, np.uint8).reshape(_FLOAT.itemsize, -1)
            grids = np.stack(list(planes), axis=1).view(_FLOAT).reshape(wanted, *self.shape[1:])
            if grids.min() > -1e-3 and grids.sum(axis=(1, 2), dtype=float).max() <= MAX_PEOPLE:
                return list(grids)
        except (ValueError, zlib.error):
            pass
        raise WorkError("counted: its maps are damaged. Count the photo again.")


class CountedPhoto(Schema):
    source: str
    photo_sha256: _Sha256
    model: str
    model_sha256: _Sha256
    version: str
    """Of the crowdgauge that counted."""
    size: tuple[_Side, _Side]
    scale: float
    heads_too_small: bool
    smear: float = Field(ge=-1, le=2)
    calibration: RangeCalibration | None
    density: _PackedGrids
    doubt: _PackedGrids | None

    @classmethod
    def of(cls, estimate: Estimate, source: str, photo: bytes) -> Self:
        assert estimate.model_sha256 is not None
        return cls(
            source=source.encode(errors="replace").decode(),  # a file's name may be any bytes
            photo_sha256=hashlib.sha256(photo).hexdigest(),
            model=estimate.model,
            model_sha256=estimate.model_sha256,
            version=__version__,
            size=(estimate.width, estimate.height),
            scale=estimate.scale,
            heads_too_small=estimate.heads_too_small,
            smear=estimate.smear,
            calibration=estimate.calibration,
            density=_PackedGrids.of(estimate.density_map),
            doubt=_PackedGrids.of(*estimate.doubt_maps) if estimate.doubt_maps else None,
        )

    def check_is_of(self, photo: bytes, size: tuple[int, int], name: str) -> None:
        if hashlib.sha256(photo).hexdigest() != self.photo_sha256 or size != self.size:
            raise WorkError(
                f"{name}: the work was done on another photo, or on another copy ({self.source})"
            )

    def estimate(self) -> Estimate:
        return Estimate(
            *self.size,
            self.density.grids(1)[0],
            self.model,
            self.scale,
            self.heads_too_small,
            self.smear,
            self.calibration,
            DoubtMaps(*self.doubt.grids(len(DoubtMaps._fields))) if self.doubt else None,
            self.model_sha256,
        )
