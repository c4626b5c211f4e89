"""What is known of one camera at one moment. Rows, messages and records all derive from it."""

from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

from crowdgauge.arrays import Rgb
from crowdgauge.reporting.rows import ROW_VERSION, Row, rounded, survey_row
from crowdgauge.scene.figures import Arrow, LineFigures, Survey, WatchedZone
from crowdgauge.scene.measures import MOVEMENT, Level, highest
from crowdgauge.scene.scene import Scene

Status: TypeAlias = Literal["ok", "no_signal", "no_picture", "view_moved", "frozen"]
Cause: TypeAlias = Literal["threshold", "near_limit", "rising"]

FALLEN_BEHIND = "counting has fallen behind"
MOVEMENT_STARTING = "movement needs a second of video first"


class AlertKey(NamedTuple):
    zone: str
    level: Level
    measure: str


@dataclass(frozen=True)
class Alert:
    event: Literal["raised", "cleared"]
    zone: str
    """Or a line's name. No zone shares one with a line."""
    level: Level
    measure: str
    value: float
    threshold: float
    reason: Literal["figure", "removed"] = "figure"
    """`removed` where the zone or the threshold is gone. `value` is then the one that raised it."""
    cause: Cause = "threshold"
    """Why it was raised. In an early warning `threshold` is the zone's limit, which may be reached
    already, allowing for the count's error (`near_limit`), or soon (`rising`)."""
    seconds_to_limit: float | None = None
    """For `rising`, as it stood when the alert was raised."""

    @property
    def key(self) -> AlertKey:
        return AlertKey(self.zone, self.level, self.measure)

    @property
    def row(self) -> Row:
        return rounded(asdict(self))

    def as_removed(self) -> "Alert":
        return replace(self, event="cleared", reason="removed")


@dataclass(frozen=True)
class AlertState:
    """All that one run must hand on to the next."""

    raised: tuple[Alert, ...] = ()
    unsure: tuple[Alert, ...] = ()
    """A receiver may hold these as raised. Each is raised or cleared once its zone is seen."""

    @property
    def levels(self) -> dict[str, Level]:
        """Each zone's highest raised level."""
        zones = dict.fromkeys(alert.zone for alert in self.raised)
        return {z: highest(a.level for a in self.raised if a.zone == z) or "warning" for z in zones}


@dataclass(frozen=True)
class SumOf:
    """What a group adds up."""

    places: tuple[str, ...]
    reset_utc: str | None = None
    """For an occupancy, whose places are lines: when it was started, or last set."""


@dataclass(frozen=True, eq=False)
class Observation:
    source: str
    time_s: float
    status: Status
    utc: datetime | None = None
    """When a live camera's frame arrived."""
    error: str | None = None
    survey: Survey | None = None
    """None when the view as a whole cannot be read: unknown is not zero."""
    zones: tuple[WatchedZone, ...] = ()
    """Empty when there was nothing to count. Otherwise all, the unseen ones with no count."""
    smoothed_counts: dict[str | None, float] = field(default_factory=dict)
    """By zone, and under None for the whole view."""
    alerts: tuple[Alert, ...] = ()
    """Those raised or cleared by this frame."""
    standing: AlertState = AlertState()
    is_behind: bool = False
    """Of late, this camera's figures have grown too old before the next was counted."""
    clock_s: float | None = field(default=None, repr=False)
    """When a live camera's frame arrived, by `time.monotonic`."""
    rgb: Rgb | None = field(default=None, repr=False)
    scene: Scene | None = field(default=None, repr=False)
    has_points: bool = False
    is_damaged: bool = False
    """The frame could not be decoded."""
    lines: tuple[LineFigures, ...] = ()
    """All of the scene's, whatever the status."""
    movement_error: str | None = None
    """Why movement is unknown, in a scene that has lines or a floor."""
    arrows: tuple[Arrow, ...] = field(default=(), repr=False)
    is_group: bool = False
    """A sum over cameras (a group or an occupancy), which has no picture of its own."""
    sum_of: SumOf | None = None
    allowance_s: float | None = None
    """For a live camera, how old this may grow and still speak for the crowd."""
    counts_at_most: dict[str | None, float] = field(default_factory=dict)
    """What each of `smoothed_counts` may truly be. Infinite where it may not clear an alert."""

    @property
    def unseen_zones(self) -> list[str]:
        return [zone.name for zone in self.zones if zone.count is None]

    @property
    def unseen_movement(self) -> list[str]:
        """In a picture that is `ok`: blind lines, and zones whose movement alerts cannot come."""
        if self.status != "ok" or self.movement_error == MOVEMENT_STARTING:
            return []
        names = [line.name for line in self.lines if line.is_blind]
        if self.scene and self.movement_error:
            keys = {measure.key for measure in MOVEMENT}
            zones = self.scene.file.zones
            names += [zone.name for zone in zones if any(k in keys for k, _ in zone.thresholds)]
        return names

    @cached_property
    def row(self) -> Row:
        """What the command line writes."""
        row: Row = {"source": self.source, "time_s": round(self.time_s, 4), "status": self.status}
        if self.utc:
            row |= {"camera": self.source, "utc": utc_text(self.utc)}
        if self.error:
            row["error"] = self.error
        if self.survey:
            row |= survey_row(self.survey, self.has_points, zones=self.scene is not None)
            row |= self._smoothed(None)
        if self.zones:
            row["zones"] = [rounded(asdict(z)) | self._smoothed(z.name) for z in self.zones]
        if self.lines:
            row["lines"] = [rounded(line.row) for line in self.lines]
        if self.movement_error:
            row["movement_error"] = self.movement_error
        return row | {
            "alerts": [alert.row for alert in self.alerts],
            "standing_alerts": self.standing.levels,
            "row_version": ROW_VERSION,
        }

    def _smoothed(self, zone: str | None) -> Row:
        return rounded({"smoothed_count": self.smoothed_counts.get(zone)})


def utc_text(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
