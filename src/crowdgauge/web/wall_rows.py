"""What the wall is told of cameras, groups and notices, and its shapes for OpenAPI."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from crowdgauge.counting.doubt import Reason, in_words
from crowdgauge.reporting.rows import Row
from crowdgauge.scene.figures import WatchedZone
from crowdgauge.scene.lines import Line
from crowdgauge.scene.measures import ALERT_MEASURES, Level
from crowdgauge.scene.scene import Scene
from crowdgauge.scene.scene_file import Zone
from crowdgauge.watching.cameras_file import GroupEntry
from crowdgauge.watching.history.episodes import reason_of
from crowdgauge.watching.motion.totals import Occupancy
from crowdgauge.watching.notices import Notice
from crowdgauge.watching.observation import Alert, Status
from crowdgauge.watching.sinks.notify.wording import unseen_in_words
from crowdgauge.watching.watched_camera import WatchedCamera
from crowdgauge.watching.watched_group import WatchedGroup


@dataclass(frozen=True)
class ZoneRow(WatchedZone):
    smoothed_count: float | None = None


class LineRow(BaseModel):
    name: str
    people_in: int | None = Field(alias="in")
    people_out: int | None = Field(alias="out")
    in_per_min: float | None
    out_per_min: float | None
    blind_s: float = Field(description="For how long people could have crossed uncounted")
    blind: bool
    occupancy: str | None
    over: Level | None


class Threshold(BaseModel):
    place: str = Field(description="A zone or a line")
    measure: str
    level: Level
    value: float
    text: str = Field(description="The value with its unit")


class _WatchRow(BaseModel):
    model_config = ConfigDict(extra="allow")

    source: str
    camera: str = Field(description="The same as `source`")
    time_s: float
    utc: datetime | None = Field(default=None, description="Absent if the last frame is too old")
    status: Status
    error: str | None = None
    zones: list[ZoneRow] | None = None
    alerts: list[Alert] = Field(description="Raised or cleared by this frame")
    standing_alerts: dict[str, Level] = Field(description="The highest of each zone or line")
    thresholds: list[Threshold]
    row_version: int


class CameraRow(_WatchRow):
    """A `watch` row. The whole view's figures are absent while it cannot be read."""

    width: int | None = None
    height: int | None = None
    model: str | None = None
    count: float | None = None
    smoothed_count: float | None = None
    low: float | None = Field(default=None, description="The 90% range")
    high: float | None = None
    scale: float | None = None
    heads_too_small: bool | None = None
    doubts: list[Reason] | None = None
    doubts_text: list[str] = Field(description="`doubts` in words")
    lines: list[LineRow] | None = None
    movement_error: str | None = None
    is_behind: bool
    history_fault: str | None


class GroupRow(_WatchRow):
    """Its one zone, `total`, holds the sum. Unless `status` is `ok`, that lacks some people."""

    group: GroupEntry
    occupancy: Occupancy | None


class NoticeRow(BaseModel):
    id: str
    source: str
    zone: str | None = Field(description="Null for a group, and for a camera's fault")
    level: Level | Literal["fault"]
    status: Status = Field(description="For a fault, the camera's")
    text: str
    raised_utc: datetime
    cleared_utc: datetime | None
    acknowledged_utc: datetime | None


class Wall(BaseModel):
    cameras: list[CameraRow]
    groups: list[GroupRow]
    notices: list[NoticeRow]
    troubles: list[str] = Field(description="Of the service itself")


def camera_row(camera: WatchedCamera, history_fault: str | None) -> Row:
    seen = camera.current()
    return seen.row | {
        "camera": seen.source,
        "thresholds": _thresholds(camera.scene),
        "doubts_text": list(in_words(seen.survey.estimate.doubts)) if seen.survey else [],
        "is_behind": seen.is_behind,
        "history_fault": history_fault,
    }


def group_row(group: WatchedGroup, occupancy: Occupancy | None) -> Row:
    return group.current().row | {
        "camera": group.entry.name,
        "thresholds": _thresholds(group.scene),
        "group": group.entry.model_dump(mode="json"),
        "occupancy": occupancy and asdict(occupancy),
    }


def notice_row(notice: Notice, is_of_group: bool) -> Row:
    alert = notice.alert
    return {
        "id": notice.id,
        "source": notice.source,
        "zone": alert.zone if alert and not is_of_group else None,
        "level": alert.level if alert else "fault",
        "status": notice.status,
        "text": reason_of(alert) if alert else _fault_text(notice),
        "raised_utc": notice.raised_utc,
        "cleared_utc": notice.cleared_utc,
        "acknowledged_utc": notice.acknowledged_utc,
    }


def _thresholds(scene: Scene | None) -> list[Row]:
    places: list[Zone | Line] = [*scene.file.zones, *scene.file.lines] if scene else []
    return [
        {"place": place.name, "measure": key, "level": level, "value": value}
        | {"text": ALERT_MEASURES[key].exactly(value)}
        for place in places
        for (key, level), value in place.thresholds.items()
    ]


def _fault_text(notice: Notice) -> str:
    unseen = unseen_in_words(notice.camera, ", ".join)
    verb = "have gone" if notice.cleared_utc else "go"
    return f"It {unseen}. " * bool(unseen) + f"Crowding there may {verb} unnoticed"
