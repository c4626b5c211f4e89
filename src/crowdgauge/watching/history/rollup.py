"""Summing readings up by the minute, and then deleting the old ones.

Each call does a bounded piece of work. Its caller commits that together with the note of how far
it has got, so a kill at any moment neither loses a reading nor counts one twice.
"""

import sqlite3
from dataclasses import dataclass

from crowdgauge.watching.history import spells, summaries
from crowdgauge.watching.history.schema import progress_of, series_id
from crowdgauge.watching.history.times import DAY, MINUTE, floor, text_of

BATCH = 10_000


@dataclass(frozen=True)
class Retention:
    keep_days: float = 3
    """After this, readings are rolled up to minutes."""
    thin_earlier: bool = False
    """So are those of releases up to 0.3.0, which promised to delete nothing."""


def roll_up(database: sqlite3.Connection) -> bool:
    """True if more is waiting."""
    done, newest = progress_of(database).rolled_rowid, newest_rowid(database)
    if done >= newest:
        return False
    span = done, min(newest, done + BATCH)
    # First, for its lock: should two services share the file, only one rolls these up.
    claim = "UPDATE progress SET rolled_rowid = ?2 WHERE rolled_rowid = ?1"
    if database.execute(claim, span).rowcount:
        source = "readings WHERE rowid > ? AND rowid <= ?"
        for camera, rows in spells.readings(database, source, span):
            spells.store(database, camera, rows)
        found = list(summaries.of_readings(database, source, span, summaries.ALL_FIGURES))
        for camera, place, figure, summary in found:
            summaries.store(database, series_id(database, camera, place, figure), summary)
    return span[1] < newest


def thin(database: sqlite3.Connection, retention: Retention, now_ms: int) -> bool:
    """True if more may be waiting."""
    if retention.thin_earlier:
        database.execute("UPDATE progress SET kept_rowid = 0, thinned_since_ms = 0")
    progress = progress_of(database)
    until = floor(now_ms - round(retention.keep_days * DAY), MINUTE)
    if until <= progress.thinned_since_ms:
        return False
    # The newest row stays, or SQLite would give its number to another.
    rows = progress.kept_rowid, progress.rolled_rowid
    period = text_of(progress.thinned_since_ms), text_of(until)
    deleted = database.execute(
        """DELETE FROM readings WHERE rowid IN (
            SELECT rowid FROM readings INDEXED BY readings_by_time
            WHERE camera IN (SELECT camera FROM series WHERE kind = 'view')
            AND utc >= ? AND utc < ? AND rowid > ? AND rowid <= ? AND rowid < ? LIMIT ?)""",
        (*period, *rows, newest_rowid(database), BATCH),
    ).rowcount
    if deleted:
        database.execute("UPDATE progress SET thinned_until_ms = max(thinned_until_ms, ?)", [until])
    return deleted == BATCH


def newest_rowid(database: sqlite3.Connection) -> int:
    return database.execute("SELECT max(rowid) FROM readings").fetchone()[0] or 0
