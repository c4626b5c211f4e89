"""Where people stood on average, on a grid far too coarse to show anybody."""

import struct
import zlib
from dataclasses import dataclass
from typing import Self

import numpy as np

from crowdgauge.arrays import Grid
from crowdgauge.counting.estimate import Estimate
from crowdgauge.counting.grids import regrid

_SHAPE = 32, 48
_HEAD = struct.Struct("<IIf")


@dataclass
class CrowdMap:
    size: tuple[int, int] = (0, 0)
    """Of the latest picture, in pixels."""
    readings: int = 0
    total: Grid | None = None

    @property
    def people(self) -> Grid:
        """Per cell, on a grid that spans the picture."""
        assert self.total is not None
        return self.total / self.readings

    def add(self, estimate: Estimate) -> None:
        size = estimate.width, estimate.height
        self.join(CrowdMap(size, 1, regrid(estimate.density_map, *_SHAPE)))

    def join(self, other: "CrowdMap") -> None:
        if other.total is not None:
            self.total = other.total if self.total is None else self.total + other.total
            self.size, self.readings = other.size, self.readings + other.readings

    def pack(self) -> bytes:
        """A byte a cell, in steps that are finest where few stand."""
        most = float(self.people.max()) or 1.0
        cells = (255 * np.sqrt(self.people / most)).round().astype(np.uint8)
        return _HEAD.pack(*self.size, most) + zlib.compress(cells.tobytes())

    @classmethod
    def unpack(cls, packed: bytes, readings: int) -> Self:
        width, height, most = _HEAD.unpack_from(packed)
        cells = np.frombuffer(zlib.decompress(packed[_HEAD.size :]), np.uint8).reshape(_SHAPE)
        return cls((width, height), readings, (cells / np.float32(255)) ** 2 * most * readings)
