"""What a scene says about one picture, and about a stream at one moment."""

from dataclasses import asdict, dataclass
from typing import NamedTuple, Self

from crowdgauge.counting.estimate import Estimate
from crowdgauge.scene.floor import FloorMap
from crowdgauge.scene.measures import Level


@dataclass(frozen=True)
class ZoneFigures:
    name: str
    count: float | None = None
    """None when a camera's picture cannot be read there. So are all figures that follow from it."""
    low: float | None = None
    high: float | None = None
    area_m2: float | None = None
    seen_m2: float | None = None
    """The part of the area whose people's heads are in view. Densities are taken over it."""
    per_m2: float | None = None
    per_m2_low: float | None = None
    per_m2_high: float | None = None
    peak_per_m2: float | None = None
    over: Level | None = None
    """The highest of the zone's thresholds that this picture reaches. None does not mean safe."""
    correction: float | None = None
    """The factor that the figures include, if the zone has one for this model."""

    def as_unknown(self) -> Self:
        return type(self)(self.name, area_m2=self.area_m2, seen_m2=self.seen_m2)


@dataclass(frozen=True)
class WatchedZone(ZoneFigures):
    """With what only a stream can tell. Each is None where it is unknown."""

    speed_m_s: float | None = None
    """The mean over its people, whichever way each goes."""
    direction_deg: float | None = None
    """Where most walkers head in the picture: 0 is up, 90 right. None if hardly any walk."""
    counterflow_pct: float | None = None
    """Of every 100 people, how many walk against `direction_deg`."""
    stopped_per_m2: float | None = None
    """The density of those who have all but stopped."""
    pressure: float | None = None
    """In 1/s², for a dense crowd under a still camera only. Not validated in the field."""
    seconds_to_limit: float | None = None
    """By the trend, if that stands out from the noise; then 0 once over the limit."""


@dataclass(frozen=True)
class LineFigures:
    name: str
    people_in: int | None = 0
    """Since the start. None while the line has only ever been blind."""
    people_out: int | None = 0
    in_per_min: float | None = None
    """Over the last minute's seen time. None while blind, and in the first seconds."""
    out_per_min: float | None = None
    blind_s: float = 0.0
    """For how long, in all, people could have crossed uncounted."""
    is_blind: bool = False
    occupancy: str | None = None
    """The name of the occupancy that it adds to."""
    over: Level | None = None

    @property
    def totals_text(self) -> str:
        if self.people_in is None:
            return "no count"
        return f"{self.people_in:,} in, {self.people_out:,} out"

    @property
    def row(self) -> dict[str, object]:
        keys = {"people_in": "in", "people_out": "out", "is_blind": "blind"}
        return {keys.get(field, field): value for field, value in asdict(self).items()}


class Arrow(NamedTuple):
    """Where some people are, and how far they go in a second, in shares of the picture's sides."""

    x: float
    y: float
    dx: float
    dy: float


@dataclass(frozen=True)
class Survey:
    estimate: Estimate
    """Without the people in ignored regions."""
    zones: tuple[ZoneFigures, ...] = ()
    floor: FloorMap | None = None
