"""One figure over time, in rows that can be merged without losing a peak or its time."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from crowdgauge.scene.measures import COUNT, MEASURES
from crowdgauge.watching.history.schema import AT_MS, LINE_FIGURES, VIEW, Place
from crowdgauge.watching.history.times import MINUTE, QUARTER, ceil, floor

Summary: TypeAlias = NDArray[np.float64]
"""A row for each step of time that has readings. A single reading is such a row too."""
AT, READINGS, TOTAL, LEAST, PEAK, LOW, HIGH = range(7)
"""Its columns. `AT`, `LOW` and `HIGH` are those of the first reading that reached `PEAK`."""
EMPTY: Summary = np.empty((0, 7))

TABLES = {QUARTER: "quarters", MINUTE: "minutes"}
"""Every time zone's hours and days are whole quarters of an hour."""
ALL_FIGURES = (*MEASURES, *LINE_FIGURES, "over")
# Figures have four decimals. As whole numbers they take a third of the room.
_SCALE = np.array([1, 1, 1e4, 1e4, 1e4, 1e4, 1e4])
_AS_NUMBER = {"over": "CASE \"over\" WHEN 'warning' THEN 1 WHEN 'limit' THEN 2 END"}
ROWS_AT_ONCE = 50_000


def merged(summary: Summary, steps: NDArray[np.float64] | NDArray[np.intp]) -> Summary:
    """One row for each value in `steps`, which says of each row what step it lies in."""
    if not len(summary):
        return summary
    order = np.lexsort((summary[:, AT], -summary[:, PEAK], steps))
    summary, starts = summary[order], np.unique(steps[order], return_index=True)[1]
    result = summary[starts]
    result[:, READINGS:LEAST] = np.add.reduceat(summary[:, READINGS:LEAST], starts)
    result[:, LEAST] = np.minimum.reduceat(summary[:, LEAST], starts)
    return result


def by_step(summary: Summary, step_ms: int) -> Summary:
    return merged(summary, summary[:, AT] // step_ms)


def of_readings(
    database: sqlite3.Connection, source: str, values: Sequence[object], figures: Sequence[str]
) -> Iterator[tuple[str, Place, str, Summary]]:
    """By camera, place and figure, in batches. `source` is the query from its table on."""
    columns = ", ".join(_AS_NUMBER.get(figure, figure) for figure in figures)
    ranges = "low, high, low / count, high / count"
    query = f"SELECT camera, zone, line, {AT_MS}, {ranges}, {columns} FROM {source}"
    cursor = database.execute(query, values)
    while batch := cursor.fetchmany(ROWS_AT_ONCE):
        by_place = defaultdict(list)
        for row in batch:
            by_place[row[:3]].append(row[3:])
        for (camera, zone, line), rows in by_place.items():
            at, low, high, *rest = np.array(rows, float).T  # None becomes NaN
            shares, by_figure = np.array(rest[:2]), rest[2:]
            one, unknown = np.ones_like(at), np.full_like(at, np.nan)
            for figure, value in zip(figures, by_figure, strict=True):
                if (is_known := np.isfinite(value + at)).any():
                    bounds = (low, high) if figure == COUNT.key else (unknown, unknown)
                    if figure == "per_m2":  # a count over an area, so it has that count's range
                        bounds = shares[0] * value, shares[1] * value
                    summary = np.column_stack([at, one, value, value, value, *bounds])
                    yield camera, place_of(zone, line), figure, summary[is_known]


def place_of(zone: str | None, line: str | None) -> Place:
    return Place("line", line) if line else Place("zone", zone) if zone else VIEW


def load(
    database: sqlite3.Connection, step_ms: int, series: int, since: int, until: int
) -> Summary:
    query = f"SELECT * FROM {TABLES[step_ms]} WHERE series = ? AND at_ms >= ? AND at_ms < ?"
    rows = database.execute(query, (series, since, until)).fetchall()
    return np.array(rows, float)[:, 1:] / _SCALE if rows else EMPTY


def store(database: sqlite3.Connection, series: int, summary: Summary) -> None:
    """Merges it into what is stored already."""
    for step_ms, table in TABLES.items():
        since = floor(int(summary[:, AT].min()), step_ms)
        until = ceil(int(summary[:, AT].max()) + 1, step_ms)
        earlier = load(database, step_ms, series, since, until)
        both = by_step(np.concatenate([earlier, summary]), step_ms)
        query = f"DELETE FROM {table} WHERE series = ? AND at_ms >= ? AND at_ms < ?"
        database.execute(query, (series, since, until))
        # SQLite stores NaN as null, and a whole float as an integer.
        rows = (both * _SCALE).round().tolist()
        database.executemany(f"INSERT INTO {table} VALUES ({series:d}, ?, ?, ?, ?, ?, ?, ?)", rows)
