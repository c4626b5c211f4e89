"""What to tell a receiver, so that what it was told before becomes the truth."""

import uuid
from dataclasses import dataclass, field, replace

from crowdgauge.reporting.rows import Row
from crowdgauge.scene.figures import LineFigures, WatchedZone
from crowdgauge.scene.measures import COUNT, Level
from crowdgauge.watching.observation import FALLEN_BEHIND, Alert, Observation, Status, utc_text

REMOVED = "the camera was removed"


@dataclass(frozen=True)
class CameraState:
    status: Status = "ok"
    unseen_zones: tuple[str, ...] = ()
    unseen_movement: tuple[str, ...] = ()

    @classmethod
    def of(cls, seen: Observation) -> "CameraState":
        return cls(seen.status, tuple(seen.unseen_zones), tuple(seen.unseen_movement))


@dataclass(frozen=True)
class Message:
    source: str
    time_s: float
    utc: str | None
    camera: CameraState
    error: str | None = None
    alert: Alert | None = None
    """None for a change of the camera's state."""
    standing_level: Level | None = None
    """The highest level that stands in the alert's zone after it."""
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    low: float | None = None
    high: float | None = None
    """The range around the alert's value, where its measure has one."""
    is_reminder: bool = False
    is_group: bool = False
    is_live: bool = True
    """False for a recording's frame, whose `utc` may be long past without any delay."""

    @property
    def row(self) -> Row:
        """What programs get."""
        about: Row = {"type": "status", "error": self.error}
        if self.alert:
            about = {"type": "alert", **self.alert.row, "standing_level": self.standing_level}
        return {
            "id": self.id,
            **about,
            "source": self.source,
            "time_s": self.time_s,
            "utc": self.utc,
            "status": self.camera.status,
            "unseen_zones": self.camera.unseen_zones,
            "unseen_movement": self.camera.unseen_movement,
        }

    @property
    def subject(self) -> object:
        """Of two messages on one subject, the later makes the earlier out of date."""
        return self.source, self.alert and self.alert.key


@dataclass(frozen=True)
class Told:
    """What a receiver holds of one camera, once all that waits for it has arrived."""

    address: str
    camera: CameraState | None = CameraState()
    """None where that is not known."""
    raised: tuple[Alert, ...] = ()


def news(seen: Observation, told: Told, address: str) -> tuple[list[Message], Told]:
    """The messages that are due, and what the receiver holds after them."""
    held = {alert.key: alert for alert in told.raised}
    raised = {alert.key: alert for alert in seen.standing.raised}
    spoken_for = {alert.key for alert in seen.alerts}
    unsure = {alert.key for alert in seen.standing.unsure}
    is_new = address != told.address
    alerts = [
        # What was raised or cleared while this receiver was not listening.
        *(a.as_removed() for k, a in held.items() if k not in spoken_for | unsure | raised.keys()),
        *(a for k, a in raised.items() if k not in spoken_for and (is_new or k not in held)),
        *seen.alerts,
    ]
    messages, change = [alert_message(seen, alert) for alert in alerts], status_message(seen)
    if change.camera != told.camera or (is_new and change.camera != CameraState()):
        messages.insert(0, change)
    still_held = (alert for key, alert in held.items() if key in unsure)
    return messages, Told(address, change.camera, (*raised.values(), *still_held))


def status_message(seen: Observation) -> Message:
    if seen.is_behind:  # it is stale between its turns, which is one piece of news, not two a turn
        return replace(_bare(seen), camera=CameraState("no_signal"), error=FALLEN_BEHIND)
    return _bare(seen)


def alert_message(seen: Observation, alert: Alert) -> Message:
    message = replace(_bare(seen), alert=alert, standing_level=seen.standing.levels.get(alert.zone))
    prefix = "" if alert.measure == COUNT.key else f"{alert.measure}_"
    now, low, high = (
        zone_figure(seen, alert.zone, key)
        for key in (alert.measure, f"{prefix}low", f"{prefix}high")
    )
    if not now or low is None or high is None:
        return message
    # The alert's value is smoothed, and the range is this frame's.
    return replace(message, low=low * alert.value / now, high=high * alert.value / now)


def zone_figure(seen: Observation, name: str, key: str) -> float | None:
    """A zone's or a line's."""
    places: tuple[WatchedZone | LineFigures, ...] = (*seen.zones, *seen.lines)
    return next((getattr(one, key, None) for one in places if one.name == name), None)


def _bare(seen: Observation) -> Message:
    utc = utc_text(seen.utc) if seen.utc else None
    time_s, is_live = round(seen.time_s, 4), seen.clock_s is not None or seen.rgb is None
    error = seen.error or (seen.movement_error if seen.unseen_movement else None)
    context = seen.source, time_s, utc, CameraState.of(seen), error
    return Message(*context, is_group=seen.is_group, is_live=is_live)
