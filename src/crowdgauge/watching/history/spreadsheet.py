"""A period as CSV for a spreadsheet: a line for each step, in local time."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, time, timedelta
from itertools import pairwise
from typing import Literal, TypeAlias

import numpy as np

from crowdgauge.errors import CrowdgaugeError
from crowdgauge.reporting.row_formats import spreadsheet_cell
from crowdgauge.scene.measures import ALERT_MEASURES, COUNT, LINE_MEASURES, MEASURES
from crowdgauge.watching.history import spells
from crowdgauge.watching.history.archive import Archive, Period
from crowdgauge.watching.history.episodes import episodes
from crowdgauge.watching.history.schema import CROSSINGS, Place
from crowdgauge.watching.history.series import SPEED, listed, place_name, shown_places
from crowdgauge.watching.history.summaries import (
    AT,
    EMPTY,
    HIGH,
    LOW,
    PEAK,
    READINGS,
    TOTAL,
    Summary,
    merged,
)
from crowdgauge.watching.history.times import (
    DAY,
    HOUR,
    MINUTE,
    QUARTER,
    SECOND,
    Clock,
    moment_of,
    ms_of,
)

Step: TypeAlias = Literal["1s", "10s", "1min", "15min", "1h", "1d"]
_STEPS_MS: dict[Step, int] = {
    **{"1s": SECOND, "10s": 10 * SECOND, "1min": MINUTE},
    **{"15min": QUARTER, "1h": HOUR, "1d": DAY},
}
MOST_LINES = 1_000_000
"""Spreadsheets hold 1,048,576."""
_LINES_AT_ONCE = 2000
# Excel reads a CSV as UTF-8 only after this.
_BYTE_ORDER_MARK = "\ufeff"
_MEAN = -1

_Column: TypeAlias = tuple[str, str, int]
"""Its heading, its figure, and the column of that figure's summary."""


def check_step(archive: Archive, period: Period, step: Step) -> None:
    if (period.until - period.since) / _STEPS_MS[step] > MOST_LINES:
        raise CrowdgaugeError(
            f"that would be over {MOST_LINES:,} lines. Choose a longer step or a shorter period."
        )
    if _STEPS_MS[step] < MINUTE and archive.thinned(period):
        raise CrowdgaugeError(
            "part of this period is kept only by the minute. Choose a step of a minute or more."
        )


def figures_csv(
    archive: Archive, period: Period, step: Step, clock: Clock, decimal_comma: bool
) -> Iterator[str]:
    """A step with no readings has empty cells. The first and last hold only what is in `period`."""
    period = archive.widened(period)
    watched = archive.spells(period)
    columns = _columns(archive, period, watched)
    gaps = {place: spells.gaps(watched, place, period.since, period.until) for place in columns}
    headings = [
        f"{place_name(place)}: {heading}"
        for place, own in columns.items()
        for heading in (*(column[0] for column in own), "seconds not seen")
    ]
    yield _BYTE_ORDER_MARK + _text([["local time", "time zone", *headings]], decimal_comma)
    figures = sorted({column[1] for own in columns.values() for column in own}) or [COUNT.key]
    all_edges = _edges(period, _STEPS_MS[step], clock)
    for first in range(0, len(all_edges) - 1, _LINES_AT_ONCE):
        starts = all_edges[first : first + _LINES_AT_ONCE + 1]
        edges = np.clip(starts, period.since, period.until)
        part = replace(period, since=int(edges[0]), until=int(edges[-1]))
        data = archive.summaries(part, min(_STEPS_MS[step], QUARTER), figures)
        moments = list(map(moment_of, starts[:-1]))
        cells: list[Sequence[object]] = [[*map(clock.text, moments)], [*map(clock.offset, moments)]]
        for place, own in columns.items():
            cells += [_cells(data.get((place, key), EMPTY), edges, at) for _, key, at in own]
            cells.append(_seconds_within(gaps[place], edges))
        yield _text(list(zip(*cells, strict=True)), decimal_comma)


def alerts_csv(archive: Archive, period: Period, clock: Clock, decimal_comma: bool) -> str:
    lines: list[Sequence[object]] = [
        "raised,cleared,acknowledged,time zone,place,level,reason,figure,threshold,unit".split(",")
    ]
    for one in episodes(archive.database, period):
        times = (at and clock.text(at) for at in (one.raised, one.cleared, one.acknowledged))
        unit = ALERT_MEASURES[one.measure].unit
        what = one.zone, one.level, one.reason, one.value, one.threshold, unit
        lines.append([*times, clock.offset(one.raised), *what])
    return _BYTE_ORDER_MARK + _text(lines, decimal_comma)


def _columns(
    archive: Archive, period: Period, watched: spells.Spells
) -> dict[Place, list[_Column]]:
    present = archive.summaries(period, DAY, list(MEASURES))
    result: dict[Place, list[_Column]] = {}
    for place in shown_places(watched, present):
        own = result[place] = []
        for key, measure in (LINE_MEASURES if place.kind == "line" else MEASURES).items():
            name = measure.title + f" ({measure.unit})" * (key != COUNT.key)
            if key in CROSSINGS:
                own.append((f"people {key.partition('_')[0]}", CROSSINGS[key], TOTAL))
            elif (place, key) not in present:
                continue
            own.append((f"highest {name}", key, PEAK))
            if key == COUNT.key:
                own += [("its range from", key, LOW), ("its range to", key, HIGH)]
            if key in (COUNT.key, SPEED):
                own.append((f"mean {name}", key, _MEAN))
    return result


def _edges(period: Period, step_ms: int, clock: Clock) -> list[int]:
    """Hours and days start by the local clock, so a day may have 23 or 25 hours."""
    first = moment_of(period.since).astimezone(clock.zone)
    if step_ms < DAY:
        offset = (first.utcoffset() or timedelta()) // timedelta(milliseconds=1)
        start = period.since - (period.since + offset) % step_ms
        return list(range(start, period.until + step_ms, step_ms))
    last = moment_of(period.until - 1).astimezone(clock.zone)
    days = (first.date() + timedelta(n) for n in range((last.date() - first.date()).days + 2))
    return [ms_of(datetime.combine(day, time(), clock.zone)) for day in days]


def _cells(summary: Summary, edges: np.typing.NDArray[np.intp], column: int) -> list[float | None]:
    summary = merged(summary, np.searchsorted(edges, summary[:, AT], "right"))
    values = summary[:, TOTAL] / summary[:, READINGS] if column == _MEAN else summary[:, column]
    cells = np.full(len(edges) - 1, np.nan)
    cells[np.searchsorted(edges, summary[:, AT], "right") - 1] = values
    return listed(cells)


def _seconds_within(gaps: list[spells.Spell], edges: np.typing.NDArray[np.intp]) -> list[float]:
    times = np.array([(gap.since, gap.until) for gap in gaps] or [(0, 0)])
    lengths = times[:, 1] - times[:, 0]
    so_far = np.column_stack([lengths.cumsum() - lengths, lengths.cumsum()])
    by_edge = np.interp(edges, times.ravel(), so_far.ravel()).tolist()
    return [round((end - start) / SECOND, 1) for start, end in pairwise(by_edge)]


def _text(lines: Sequence[Sequence[object]], decimal_comma: bool) -> str:
    """Where decimals have a comma, spreadsheets expect semicolons between cells."""

    def cell(value: object) -> object:
        if isinstance(value, float):
            digits = f"{value:.4f}".rstrip("0").removesuffix(".")
            return digits.replace(".", ",") if decimal_comma else digits
        return spreadsheet_cell(value)

    text = io.StringIO()
    writer = csv.writer(text, delimiter=";" if decimal_comma else ",")
    writer.writerows(map(cell, line) for line in lines)
    return text.getvalue()
