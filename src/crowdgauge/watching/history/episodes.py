"""Alerts from their raising to their clearing, and who took notice of them."""

from dataclasses import dataclass
from datetime import datetime
from sqlite3 import Connection
from typing import Any

from crowdgauge.scene.measures import ALERT_MEASURES, Level
from crowdgauge.watching.history.archive import Period
from crowdgauge.watching.history.schema import ALERT_FIELDS, quoted
from crowdgauge.watching.observation import Alert, Cause, utc_text

_REASONS: dict[Cause, str] = {
    "threshold": "{value}, against a {level} of {threshold}",
    "near_limit": "{value}, so the limit of {threshold} may be reached already",
    "rising": "{value} and rising, so the limit of {threshold} may be reached soon",
}


@dataclass(frozen=True)
class Acknowledgement:
    utc: str
    camera: str
    zone: str | None
    """None for a fault of the camera."""
    level: str
    """Or the camera's status."""
    measure: str | None = None


@dataclass
class Episode:
    zone: str
    """Or a line's name."""
    level: Level
    measure: str
    threshold: float
    value: float
    """The smoothed figure that raised it."""
    cause: Cause
    reason: str
    """The cause in words."""
    raised: datetime
    cleared: datetime | None = None
    """None while it stands."""
    was_withdrawn: bool = False
    """It ended because its zone, threshold or camera was removed."""
    acknowledged: datetime | None = None


def alert_of(row: tuple[Any, ...]) -> Alert:
    """From `ALERT_FIELDS`. Earlier releases stored only the first six."""
    fields = dict(zip(ALERT_FIELDS, row, strict=True))
    return Alert(**{key: value for key, value in fields.items() if value is not None})


def standing(database: Connection, camera: str, before: str = "A") -> list[tuple[str, Alert]]:
    """Each with the time of its raising."""
    latest = """SELECT max(rowid) FROM alerts WHERE camera = ? AND utc < ?
        GROUP BY zone, level, measure"""
    query = f"SELECT utc, {quoted(ALERT_FIELDS)} FROM alerts WHERE event = 'raised'"
    rows = database.execute(f"{query} AND rowid IN ({latest}) ORDER BY utc", (camera, before))
    return [(row[0], alert_of(row[1:])) for row in rows]


def acknowledged_faults(database: Connection, period: Period) -> list[Acknowledgement]:
    query = "SELECT * FROM acknowledgements WHERE camera = ? AND utc >= ? AND utc < ?"
    rows = database.execute(f"{query} AND zone IS NULL ORDER BY utc", period.key)
    return [Acknowledgement(*row) for row in rows]


def episodes(database: Connection, period: Period) -> list[Episode]:
    """Those that stood at some time in the period, oldest first. They may reach beyond it."""
    camera, since, until = period.key
    open_now = {alert.key: _episode(utc, alert) for utc, alert in standing(database, camera, since)}
    found = list(open_now.values())
    query = f"SELECT utc, {quoted(ALERT_FIELDS)} FROM alerts WHERE camera = ? AND utc >= ?"
    for row in database.execute(f"{query} ORDER BY utc, rowid", (camera, since)):
        utc, alert = row[0], alert_of(row[1:])
        if utc >= until and not open_now:
            break
        if alert.event == "cleared":
            if episode := open_now.pop(alert.key, None):
                episode.cleared = datetime.fromisoformat(utc)
                episode.was_withdrawn = alert.reason == "removed"
        elif utc < until and alert.key not in open_now:
            found.append(open_now.setdefault(alert.key, _episode(utc, alert)))
    _note_acknowledgements(database, camera, found)
    return found


def reason_of(alert: Alert) -> str:
    measure, level = ALERT_MEASURES[alert.measure], alert.level.replace("warning", "warning level")
    value, threshold = measure.text(alert.value), measure.exactly(alert.threshold)
    return _REASONS[alert.cause].format(value=value, threshold=threshold, level=level)


def _episode(utc: str, alert: Alert) -> Episode:
    figures = alert.threshold, alert.value, alert.cause, reason_of(alert)
    return Episode(alert.zone, alert.level, alert.measure, *figures, datetime.fromisoformat(utc))


def _note_acknowledgements(database: Connection, camera: str, found: list[Episode]) -> None:
    """Each belongs to the latest raising before it, even if that had cleared by then."""
    query = """SELECT zone, level, measure, utc, (SELECT utc FROM alerts
            WHERE (camera, zone, level, measure) = (a.camera, a.zone, a.level, a.measure)
            AND utc <= a.utc AND event = 'raised' ORDER BY utc DESC LIMIT 1)
        FROM acknowledgements AS a WHERE camera = ? AND utc >= ? AND zone NOTNULL ORDER BY utc"""
    by_raising = {(e.zone, e.level, e.measure, utc_text(e.raised)): e for e in found}
    first = utc_text(found[0].raised) if found else "A"
    for zone, level, measure, utc, raised in database.execute(query, (camera, first)):
        if episode := by_raising.pop((zone, level, measure, raised), None):
            episode.acknowledged = datetime.fromisoformat(utc)
