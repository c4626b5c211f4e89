"""Labels seen through a scene: which heads it ignores, and how many each zone holds."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from crowdgauge.arrays import Points
from crowdgauge.scene.figures import Survey
from crowdgauge.scene.scene import Scene

_CELLS = 1024


@dataclass(frozen=True)
class ZoneScore:
    name: str
    true_count: int
    count: float
    low: float | None
    high: float | None

    @property
    def error(self) -> float:
        return self.count - self.true_count


def heads_not_ignored(scene: Scene, heads_xy: Points, size: tuple[int, int]) -> Points:
    return heads_xy[scene.kept_cells(_CELLS, _CELLS)[_cells_of(heads_xy, size)] > 0]


def score_zones(scene: Scene, survey: Survey, heads_xy: Points) -> tuple[ZoneScore, ...]:
    """A labelled head is in a zone by the same rule as a counted one."""
    size = survey.estimate.width, survey.estimate.height
    heads = np.zeros((_CELLS, _CELLS), np.float32)
    np.add.at(heads, _cells_of(heads_xy, size), 1)
    return tuple(
        ZoneScore(zone.name, round(truth), zone.count or 0.0, zone.low, zone.high)
        for zone, truth in zip(survey.zones, scene.zone_sums(heads), strict=True)
    )


def _cells_of(heads_xy: Points, size: tuple[int, int]) -> tuple[NDArray[np.intp], ...]:
    columns, rows = np.clip(heads_xy / size * _CELLS, 0, _CELLS - 1).astype(np.intp).T
    return rows, columns
