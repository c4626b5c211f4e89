"""What a scene says about one picture."""

from dataclasses import dataclass

from crowdgauge.counting.estimate import Estimate
from crowdgauge.scene.floor import FloorMap
from crowdgauge.scene.scene_file import Level


@dataclass(frozen=True)
class ZoneFigures:
    name: str
    count: float
    low: float | None
    high: float | None
    area_m2: float | None
    seen_m2: float | None
    """The part of the area whose people's heads are in view. Densities are taken over it."""
    per_m2: float | None
    per_m2_low: float | None
    per_m2_high: float | None
    peak_per_m2: float | None
    over: Level | None
    """The highest of the zone's thresholds that this picture reaches. None does not mean safe."""


@dataclass(frozen=True)
class Survey:
    estimate: Estimate
    """Without the people in ignored regions."""
    zones: tuple[ZoneFigures, ...] = ()
    floor: FloorMap | None = None
