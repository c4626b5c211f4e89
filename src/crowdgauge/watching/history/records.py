"""Single readings and alerts, as programs get them."""

import heapq
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from operator import itemgetter

from crowdgauge.reporting.rows import Row
from crowdgauge.scene.measures import COUNT, LEVELS, MEASURES
from crowdgauge.watching.history import spells
from crowdgauge.watching.history.archive import Archive, Period
from crowdgauge.watching.history.schema import ALERT_FIELDS, COLUMNS, VIEW, Table, insert, quoted
from crowdgauge.watching.history.series import listed
from crowdgauge.watching.history.summaries import AT, PEAK
from crowdgauge.watching.history.times import DAY, MINUTE, ceil, floor, text_of

_SAME_ALERT = "FROM alerts WHERE camera = ? AND zone = ? AND level = ? AND measure = ?"


def store_alert(database: sqlite3.Connection, utc: str | None, camera: str, alert: Row) -> None:
    """The outbox repeats itself when it is unsure, and the history holds only changes."""
    key = camera, alert["zone"], alert["level"], alert["measure"]
    query = f"SELECT event {_SAME_ALERT} ORDER BY rowid DESC LIMIT 1"
    (latest,) = database.execute(query, key).fetchone() or ("cleared",)
    if latest != alert["event"]:
        insert(
            database, "alerts", COLUMNS["alerts"], [(utc, camera, *map(alert.get, ALERT_FIELDS))]
        )


def records(
    archive: Archive,
    table: Table,
    camera: str,
    since: str,
    until: str,
    zone: str | None,
    newest: int | None,
) -> Iterator[Row]:
    """Where readings were rolled up, each minute gives its highest."""
    columns, order = COLUMNS[table], "DESC" if newest else "ASC"
    query = f"SELECT {quoted(columns)} FROM {table} WHERE camera = ?1 AND utc >= ?2 AND utc < ?3"
    query += " AND (?4 IS NULL OR ifnull(zone, '') = ?4)" + " AND line IS NULL" * (
        table != "alerts"
    )
    rows = archive.database.execute(
        f"{query} ORDER BY utc {order}, rowid {order}", (camera, since, until, zone)
    )
    found: Iterator[Row] = (dict(zip(columns, row, strict=True)) for row in rows)
    extent = archive.extent(camera) if table == "readings" else None
    if extent and (thinned := archive.thinned(extent)):
        minutes = (
            row
            for day in _days(thinned, since, until)[:: -1 if newest else 1]
            for row in _minutes(archive, day)[:: -1 if newest else 1]
            if since <= row["utc"] < until and zone in (None, row["zone"] or "")
        )
        # Thinning is done bit by bit, so some of that time's readings may still be there.
        _, start, end = thinned.key
        found = (row for row in found if not start <= row["utc"] < end)
        found = heapq.merge(minutes, found, key=itemgetter("utc"), reverse=bool(newest))
    return reversed(list(islice(found, newest))) if newest else found


def _days(thinned: Period, since: str, until: str) -> list[Period]:
    start, end = floor(thinned.since, MINUTE), ceil(thinned.until, MINUTE)
    days = (replace(thinned, since=at, until=min(at + DAY, end)) for at in range(start, end, DAY))
    return [day for day in days if day.key[2] > since and day.key[1] < until]


def _minutes(archive: Archive, period: Period) -> list[Row]:
    """And one reading without figures where the camera's picture was lost."""
    blank = dict.fromkeys(COLUMNS["readings"]) | {"camera": period.camera, "status": "ok"}
    rows: defaultdict[object, Row] = defaultdict(blank.copy)
    for (place, key), summary in archive.summaries(period, MINUTE, (*MEASURES, "over")).items():
        for step in summary if place.kind != "line" else ():
            row, (peak, low, high) = rows[place, step[AT] // MINUTE], listed(step[PEAK:])
            row[key] = LEVELS[round(step[PEAK]) - 1] if key == "over" else peak
            if key == COUNT.key:
                row.update(utc=text_of(step[AT]), zone=place.name or None, low=low, high=high)
    for gap in spells.gaps(archive.spells(period), VIEW, period.since, period.until):
        if gap.cause != "not_watched":
            rows[gap.since].update(utc=text_of(gap.since), status=gap.cause)
    return sorted((row for row in rows.values() if row["utc"]), key=itemgetter("utc"))
