"""The result of counting one picture."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

from crowdgauge.arrays import Grid, Points
from crowdgauge.counting.doubt import DoubtMaps, Reason
from crowdgauge.counting.grids import total
from crowdgauge.counting.points import head_points
from crowdgauge.counting.ranges import USUAL_SMEAR, RangeCalibration, Tally


@dataclass(frozen=True, eq=False)
class Estimate:
    """Every figure is derived from the maps, so they cannot disagree."""

    width: int
    height: int
    density_map: Grid = field(repr=False)
    """People per cell, on a grid of equal cells that spans the picture."""
    model: str
    scale: float = 1.0
    """The working scale: 0.5 means that the typical person was counted at half size."""
    heads_too_small: bool = False
    """Many heads are too small to tell apart, so expect an undercount."""
    smear: float = field(default=USUAL_SMEAR, repr=False)
    calibration: RangeCalibration | None = field(default=None, repr=False)
    doubt_maps: DoubtMaps | None = field(default=None, repr=False)
    model_sha256: str | None = field(default=None, repr=False)
    head_px: Grid | None = field(default=None, repr=False)
    """The size of heads, in the picture's pixels, on a coarse grid that spans it."""

    @cached_property
    def count(self) -> float:
        return total(self.density_map)

    @property
    def low(self) -> float | None:
        return self._range[0]

    @property
    def high(self) -> float | None:
        return self._range[1]

    @property
    def doubts(self) -> tuple[Reason, ...]:
        """Why the range is wide, if it is."""
        named: tuple[Reason, ...] = ("small_heads",) if self.heads_too_small else ()
        if self.doubt_maps and self.low is not None and self.high is not None:
            named += self.doubt_maps.reasons(self.count, self.low, self.high)
        return tuple(dict.fromkeys(named))

    @cached_property
    def points_xy(self) -> Points:
        """One (x, y) a head, as many as the rounded count."""
        return head_points(self.density_map, self.width, self.height)

    @property
    def tallied_maps(self) -> tuple[Grid, ...]:
        """The maps whose sums over a part of the picture, in this order, make its `tally`."""
        return (self.density_map, *(self.doubt_maps[:3] if self.doubt_maps else ()))

    def tally(self, *sums: float) -> Tally:
        return Tally(*sums)._replace(smear=self.smear)

    def range_around(self, *sums: float) -> tuple[float, float] | tuple[None, None]:
        """The 90% range for a part of the picture, from its sums of `tallied_maps`."""
        return self.calibration.around(self.tally(*sums)) if self.calibration else (None, None)

    def keeping(self, kept_cells: Callable[[int, int], Grid]) -> "Estimate":
        """Only some of the picture. `kept_cells` gives its mask on a grid of rows x columns."""

        def masked(grid: Grid) -> Grid:
            return grid * kept_cells(*grid.shape)

        doubt_maps = self.doubt_maps.changed(masked) if self.doubt_maps else None
        return replace(self, density_map=masked(self.density_map), doubt_maps=doubt_maps)

    @cached_property
    def _range(self) -> tuple[float, float] | tuple[None, None]:
        return self.range_around(self.count, *map(total, self.tallied_maps[1:]))
