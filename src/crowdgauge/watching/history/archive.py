"""Reading a history file. Figures are right whether or not they have been rolled up yet."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from crowdgauge.watching.history import spells, summaries
from crowdgauge.watching.history.crowd_map import CrowdMap
from crowdgauge.watching.history.rollup import newest_rowid
from crowdgauge.watching.history.schema import Place, progress_of
from crowdgauge.watching.history.setups import SETUPS, Setup
from crowdgauge.watching.history.summaries import TABLES, Summary
from crowdgauge.watching.history.times import MINUTE, QUARTER, ceil, floor, ms_of, text_of

_WITHIN = "camera = ? AND utc >= ? AND utc < ?"
_SHORT_BACKLOG = 20_000
# Steps from name to name in the index, where DISTINCT would read all of it.
_NAMES = """WITH RECURSIVE names (name) AS (SELECT min(camera) FROM readings UNION ALL
        SELECT (SELECT min(camera) FROM readings WHERE camera > name) FROM names WHERE name NOTNULL)
    SELECT name FROM names WHERE name NOTNULL UNION SELECT camera FROM series"""


@dataclass(frozen=True)
class Period:
    """Of one camera, in milliseconds. It ends just before `until`."""

    camera: str
    since: int
    until: int

    @property
    def key(self) -> tuple[str, str, str]:
        return self.camera, text_of(self.since), text_of(self.until)


class Archive:
    """`database` is to be in a transaction, if another connection may write meanwhile."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database
        self._progress = progress_of(database)
        is_short = newest_rowid(database) - self._progress.rolled_rowid < _SHORT_BACKLOG
        index = "NOT INDEXED" if is_short else "INDEXED BY readings_by_time"
        rowid = self._progress.rolled_rowid
        self._unrolled = f"readings {index} WHERE rowid > {rowid:d} AND {_WITHIN}"

    def cameras(self) -> list[str]:
        return [name for (name,) in self.database.execute(_NAMES)]

    def extent(self, camera: str) -> Period | None:
        """From its first reading to its last."""
        query = """SELECT (SELECT min(utc) FROM readings WHERE camera = ?1),
            (SELECT max(utc) FROM readings WHERE camera = ?1), min(since_ms), max(until_ms)
            FROM spells WHERE series = (
                SELECT id FROM series WHERE camera = ?1 AND kind = 'view' AND figure = '')"""
        first, last, since, until = self.database.execute(query, (camera,)).fetchone()
        if first is None:
            return None if since is None else Period(camera, since, until)
        since = ms_of(first) if since is None else min(since, ms_of(first))
        return Period(camera, since, ms_of(last) + 1)

    def thinned(self, period: Period) -> Period | None:
        """The part of which only minutes are left."""
        since = max(period.since, self._progress.thinned_since_ms)
        until = min(period.until, self._progress.thinned_until_ms)
        return replace(period, since=since, until=until) if since < until else None

    def widened(self, period: Period) -> Period:
        """To whole minutes where only those are left, so that no peak falls outside."""
        if not (thinned := self.thinned(period)):
            return period
        since = floor(period.since, MINUTE) if thinned.since == period.since else period.since
        until = ceil(period.until, MINUTE) if thinned.until == period.until else period.until
        return replace(period, since=since, until=until)

    def summaries(
        self, period: Period, step_ms: int, figures: Sequence[str], place: Place | None = None
    ) -> dict[tuple[Place, str], Summary]:
        """By place and figure, a row for each step. Steps are counted from 1970."""
        steps = [size for size in TABLES if step_ms % size == 0]
        parts = defaultdict(list)
        for found, figure, summary in self._parts(period, steps, figures, place):
            if len(summary) and place in (None, found):
                parts[found, figure].append(summaries.by_step(summary, step_ms))
        return {key: summaries.by_step(np.concatenate(p), step_ms) for key, p in parts.items()}

    def figures(self, camera: str) -> set[str]:
        query = "SELECT figure FROM series WHERE camera = ?"
        return {figure for (figure,) in self.database.execute(query, (camera,))}

    def spells(self, period: Period) -> spells.Spells:
        """Of the places that were watched in the period."""
        found = spells.load(self.database, period.camera, period.since, period.until)
        # A reading from before the period may last into it.
        earlier = replace(period, since=max(0, period.since - QUARTER))
        for _, rows in spells.readings(self.database, self._unrolled, earlier.key):
            spells.extend(found, rows)
        return {p: own for p, own in found.items() if any(s.until > period.since for s in own)}

    def setups(self, period: Period) -> list[tuple[int, Setup]]:
        """Each with the time from which it held, beginning with the one in force at the start."""
        query = """SELECT utc, body FROM setups WHERE camera = ?1 AND utc < ?3 AND utc >= ifnull(
            (SELECT max(utc) FROM setups WHERE camera = ?1 AND utc <= ?2), '')
            ORDER BY utc, rowid"""
        rows = self.database.execute(query, period.key)
        return [(ms_of(utc), SETUPS.validate_json(body)) for utc, body in rows]

    def crowd_map(self, period: Period) -> CrowdMap:
        """Over each quarter of an hour that the period touches."""
        query = """SELECT body, readings FROM crowd_maps
            WHERE camera = ? AND since_ms >= ? AND since_ms < ? ORDER BY since_ms"""
        span = period.camera, floor(period.since, QUARTER), period.until
        whole = CrowdMap()
        for row in self.database.execute(query, span):
            whole.join(CrowdMap.unpack(*row))
        return whole

    def _parts(
        self, period: Period, steps: Sequence[int], figures: Sequence[str], place: Place | None
    ) -> Iterator[tuple[Place, str, Summary]]:
        """The middle comes from the coarsest table, and what is left at each end from finer."""
        if period.since >= period.until:
            return
        if not steps:
            yield from self._readings(f"readings WHERE {_WITHIN}", period, figures)
            return
        step, *finer = steps
        since, until = ceil(period.since, step), floor(period.until, step)
        if since >= until:
            yield from self._parts(period, finer, figures, place)
            return
        query = "SELECT id, kind, name, figure FROM series WHERE camera = ?"
        for series, kind, name, figure in self.database.execute(query, [period.camera]).fetchall():
            if figure in figures and place in (None, (kind, name)):
                stored = summaries.load(self.database, step, series, since, until)
                yield Place(kind, name), figure, stored
        yield from self._readings(self._unrolled, Period(period.camera, since, until), figures)
        yield from self._parts(replace(period, until=since), finer, figures, place)
        yield from self._parts(replace(period, since=until), finer, figures, place)

    def _readings(
        self, source: str, period: Period, figures: Sequence[str]
    ) -> Iterator[tuple[Place, str, Summary]]:
        found = summaries.of_readings(self.database, source, period.key, figures)
        return (part[1:] for part in found)
