"""When each place was seen, and why it was not: runs of readings that are alike in that."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median
from typing import Literal, TypeAlias, cast

from crowdgauge.watching.history.schema import AT_MS, VIEW, Place, series_id
from crowdgauge.watching.history.summaries import ROWS_AT_ONCE, place_of
from crowdgauge.watching.history.times import SECOND

Cause: TypeAlias = Literal[
    "no_signal", "no_picture", "view_moved", "frozen", "unseen", "lower_bound", "not_watched"
]
CAUSES: dict[Cause, str] = {
    "no_signal": "no signal",
    "no_picture": "the picture could not be read",
    "view_moved": "the view had moved",
    "frozen": "the picture was frozen",
    "unseen": "this part could not be seen",
    "lower_bound": "partly seen, so figures may be too low",
    "not_watched": "not being watched",
}
_SLACK_MS = 5 * SECOND


@dataclass(slots=True)
class Spell:
    since: int
    until: int
    cause: Cause | None
    """None while the place was seen."""


Spells: TypeAlias = dict[Place, list[Spell]]


def load(database: sqlite3.Connection, camera: str, since: int, until: int) -> Spells:
    """Each place's spells in the period, and its last one before. Zones are in their order."""
    query = """SELECT since_ms, until_ms, cause FROM spells WHERE series = ?1 AND since_ms < ?3
        AND since_ms >= ifnull(
            (SELECT max(since_ms) FROM spells WHERE series = ?1 AND since_ms < ?2), 0)"""
    places = "SELECT id, kind, name FROM series WHERE camera = ? AND figure = '' ORDER BY id"
    return {
        Place(kind, name): [Spell(*row) for row in database.execute(query, (series, since, until))]
        for series, kind, name in database.execute(places, (camera,)).fetchall()
    }


def readings(
    database: sqlite3.Connection, source: str, values: Sequence[object]
) -> Iterator[tuple[str, list[sqlite3.Row]]]:
    """By camera, in batches, as `extend` takes them."""
    columns = f"camera, zone, line, {AT_MS}, status, count IS NOT NULL, lasts_s"
    cursor = database.execute(f"SELECT {columns} FROM {source}", values)
    while batch := cursor.fetchmany(ROWS_AT_ONCE):
        by_camera = defaultdict(list)
        for row in batch:
            if row[3] is not None:
                by_camera[row[0]].append(row)
        yield from by_camera.items()


def extend(spells: Spells, rows: Sequence[sqlite3.Row]) -> None:
    """A reading lasts until its camera's next, or until it is too old to speak for the crowd."""
    usual_ms = _usual_life_ms(rows)
    for _, zone, line, at, status, is_counted, lasts_s in rows:
        place = place_of(zone, line)
        if place is VIEW:  # it comes first, and its camera's zones may not follow
            for own in spells.values():
                if own and own[-1].since <= at < own[-1].until:
                    own[-1].until = at
        cause = _cause(place, status, is_counted)
        until = at + (round(lasts_s * SECOND) if lasts_s else usual_ms)
        own = spells.setdefault(place, [])
        if own and own[-1].cause == cause and own[-1].since <= at <= own[-1].until:
            own[-1].until = until
        else:
            own.append(Spell(at, until, cause))


def store(database: sqlite3.Connection, camera: str, rows: Sequence[sqlite3.Row]) -> None:
    first = rows[0][3]
    spells = load(database, camera, first, first + 1)
    extend(spells, rows)
    for place, own in spells.items():
        series = series_id(database, camera, place, "")
        records = [(series, spell.since, spell.until, spell.cause) for spell in own]
        database.executemany("INSERT OR REPLACE INTO spells VALUES (?, ?, ?, ?)", records)


def gaps(spells: Spells, place: Place, since: int, until: int) -> list[Spell]:
    """All of the period in which the place was not seen. Its camera may explain its silences."""
    of_camera = [] if place == VIEW else [s for s in spells.get(VIEW, ()) if s.cause]
    found: list[Spell] = []
    index = 0
    for spell in _filled(spells.get(place, ()), since, until):
        parts = [spell]
        if spell.cause == "not_watched":
            while index < len(of_camera) and of_camera[index].until <= spell.since:
                index += 1
            end = index
            while end < len(of_camera) and of_camera[end].since < spell.until:
                end += 1
            parts = _filled(of_camera[index:end], spell.since, spell.until)
        for part in parts:
            if found and (found[-1].until, found[-1].cause) == (part.since, part.cause):
                found[-1].until = part.until
            elif part.cause:
                found.append(part)
    return found


def _filled(spells: Iterable[Spell], since: int, until: int) -> list[Spell]:
    """Cut to the period, which they then cover once, even if the clock was ever set back."""
    result, reached = [], since
    for spell in (*sorted(spells, key=lambda spell: spell.since), Spell(until, until, None)):
        start, end = min(max(spell.since, reached), until), min(spell.until, until)
        if start > reached:
            result.append(Spell(reached, start, "not_watched"))
        if end > start:
            result.append(Spell(start, end, spell.cause))
        reached = max(reached, start, end)
    return result


def _cause(place: Place, status: str, is_counted: bool) -> Cause | None:
    if place.kind == "zone" and (status == "ok") != is_counted:
        return "lower_bound" if is_counted else "unseen"
    return None if status == "ok" else cast(Cause, status)


def _usual_life_ms(rows: Sequence[sqlite3.Row]) -> int:
    """For readings that do not say how long they last, from how often they came."""
    views = (row for row in rows if not (row[1] or row[2]))
    intervals = [after[3] - row[3] for row, after in pairwise(views) if row[4] == "ok"]
    return _SLACK_MS + 2 * max(0, round(median(intervals or [SECOND])))
