"""The result of counting one picture."""

from dataclasses import dataclass, field
from functools import cached_property

from crowdgauge.arrays import Grid, Points
from crowdgauge.counting.grids import total
from crowdgauge.counting.points import head_points
from crowdgauge.counting.ranges import USUAL_DOUBT, RangeCalibration


@dataclass(frozen=True, eq=False)
class Estimate:
    """Every figure is derived from `density_map`, so they cannot disagree."""

    width: int
    height: int
    density_map: Grid = field(repr=False)
    """People per cell, on a grid of equal cells that spans the picture."""
    model: str
    scale: float = 1.0
    """The working scale: 0.5 means that the typical person was counted at half size."""
    heads_too_small: bool = False
    """Many heads are too small to tell apart, so expect an undercount."""
    doubt: float = USUAL_DOUBT
    """From 0 to 1: how unsure the model was of what it counted. It widens the range."""
    calibration: RangeCalibration | None = field(default=None, repr=False)

    @cached_property
    def count(self) -> float:
        return total(self.density_map)

    @property
    def low(self) -> float | None:
        return self.range_around(self.count)[0]

    @property
    def high(self) -> float | None:
        return self.range_around(self.count)[1]

    @cached_property
    def points_xy(self) -> Points:
        """One (x, y) a head, as many as the rounded count."""
        return head_points(self.density_map, self.width, self.height)

    def range_around(self, count: float) -> tuple[float, float] | tuple[None, None]:
        """The 90% range for the people counted in this picture, or in any part of it."""
        return self.calibration.around(count, self.doubt) if self.calibration else (None, None)
