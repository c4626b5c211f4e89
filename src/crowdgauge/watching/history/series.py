"""Making a period's chart: steps that keep its peaks, with its gaps and thresholds."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from crowdgauge.scene.measures import ALERT_MEASURES, COUNT, LINE_MEASURES, MEASURES
from crowdgauge.watching.history import spells
from crowdgauge.watching.history.archive import Archive, Period
from crowdgauge.watching.history.chart import Chart, Gap, Peak, Series, ThresholdSpan
from crowdgauge.watching.history.episodes import Episode, episodes
from crowdgauge.watching.history.schema import CROSSINGS, VIEW, Place
from crowdgauge.watching.history.setups import Setup, Threshold
from crowdgauge.watching.history.spells import Cause, Spell
from crowdgauge.watching.history.summaries import (
    AT,
    EMPTY,
    HIGH,
    LEAST,
    LOW,
    PEAK,
    READINGS,
    TOTAL,
    Summary,
)
from crowdgauge.watching.history.times import DAY, HOUR, MINUTE, SECOND, moment_of, ms_of

SPEED = "speed_m_s"
_STEPS_MS = (
    *(100, 200, 500),
    *(n * SECOND for n in (1, 2, 5, 10)),
    *(n * MINUTE for n in (1, 2, 5, 15, 30)),
    *(n * HOUR for n in (1, 2, 3, 6, 12)),
)


def chart(
    archive: Archive,
    period: Period,
    measure: str | None = None,
    only: str | None = None,
    points: int = 600,
) -> Chart:
    """With no `measure`: counts, speeds, lines, and whatever has a threshold.

    `only` is the name of a zone or a line, or "" for the whole view.
    """
    period = archive.widened(period)
    step_ms = _step_ms(period, points, MINUTE if archive.thinned(period) else 0)
    found, watched = episodes(archive.database, period), archive.spells(period)
    thresholds = _thresholds(archive, period, found)
    usual = [COUNT.key, SPEED, *LINE_MEASURES]
    wanted = {measure} if measure else {*usual, *(key for _, key in thresholds)}
    figures = {COUNT.key, *wanted, *(CROSSINGS[key] for key in wanted & CROSSINGS.keys())}
    data = archive.summaries(period, step_ms, sorted(figures))
    places = []
    for place in shown_places(watched, data):
        if only not in (None, place.name):
            continue
        gaps = spells.gaps(watched, place, period.since, period.until)
        for key in LINE_MEASURES if place.kind == "line" else MEASURES:
            spans = thresholds.get((place.name, key), [])
            is_asked_for = key == measure or (not measure and (key in usual or bool(spans)))
            if is_asked_for and ((place, key) in data or key in (COUNT.key, *LINE_MEASURES)):
                places.append(_series(place, key, data, gaps, step_ms, spans))
    known = archive.figures(period.camera) | {key for _, key in data}
    return Chart(
        moment_of(period.since),
        moment_of(period.until),
        step_ms / SECOND,
        [key for key in MEASURES if key in known],
        places,
        [episode for episode in found if only in (None, episode.zone)],
    )


def shown_places(watched: spells.Spells, data: dict[tuple[Place, str], Summary]) -> list[Place]:
    """The view, zones, and then lines. A group has zones, but no view of its own."""
    zones = [place for place in watched if place.kind == "zone"]
    lines = [place for place in watched if place.kind == "line"]
    return [VIEW] * ((VIEW, COUNT.key) in data or not zones) + zones + lines


def peak_of(summary: Summary) -> Peak | None:
    if not len(summary):
        return None
    row = summary[summary[:, PEAK].argmax()]
    return Peak(moment_of(row[AT]), round(float(row[PEAK]), 4), *listed(row[LOW:]))


def listed(values: Summary) -> list[float | None]:
    return [None if math.isnan(value) else value for value in values.round(4).tolist()]


def _step_ms(period: Period, points: int, finest_ms: int) -> int:
    least = max(finest_ms, (period.until - period.since) / points)
    return next((step for step in _STEPS_MS if step >= least), math.ceil(least / DAY) * DAY)


def _series(
    place: Place,
    key: str,
    data: dict[tuple[Place, str], Summary],
    gaps: list[Spell],
    step_ms: int,
    thresholds: list[ThresholdSpan],
) -> Series:
    summary = data.get((place, key), EMPTY)
    crossings = data.get((place, CROSSINGS.get(key, "")))
    seen = data.get((place, COUNT.key), EMPTY) if crossings is None else crossings
    rows = _broken_at(gaps, summary, seen, step_ms)
    return Series(
        place.name or None,
        place.kind,
        key,
        ALERT_MEASURES[key].unit,
        ALERT_MEASURES[key].decimals,
        f"{place_name(place)}: {ALERT_MEASURES[key].title}",
        (rows[:, AT] / SECOND).tolist(),
        listed(rows[:, PEAK]),
        listed(rows[:, TOTAL] / rows[:, READINGS]),
        listed(rows[:, LEAST]),
        listed(rows[:, LOW]),
        listed(rows[:, HIGH]),
        peak_of(summary),
        None if crossings is None else round(crossings[:, TOTAL].sum()),
        [
            Gap(moment_of(gap.since), moment_of(gap.until), cause, spells.CAUSES[cause])
            for gap, cause in _joined(gaps, step_ms)
        ],
        sum(gap.until - gap.since for gap in gaps) / SECOND,
        thresholds,
    )


def _broken_at(gaps: list[Spell], summary: Summary, seen: Summary, step_ms: int) -> Summary:
    """Also where the place was `seen` but this figure was unknown.

    Gaps shorter than a step leave the line whole, or it could crumble into dots.
    """
    blind = _joined([gap for gap in gaps if gap.cause != "lower_bound"], 1)
    spans = np.array([(gap.since, gap.until) for gap, _ in blind]).reshape(-1, 2)
    before, after = np.searchsorted(summary[:, AT], spans).T
    is_break = (before == after) & (spans[:, 1] - spans[:, 0] >= step_ms)
    is_unknown = ~np.isin(seen[:, AT] // step_ms, summary[:, AT] // step_ms)
    times = np.union1d(spans[is_break, 0], seen[is_unknown, AT])
    breaks = np.full((len(times), EMPTY.shape[1]), np.nan)
    breaks[:, AT] = times
    return np.insert(summary, np.searchsorted(summary[:, AT], times), breaks, axis=0)


def _joined(gaps: list[Spell], within_ms: int) -> list[tuple[Spell, Cause]]:
    """A flickering camera must not swamp the chart. Long gaps keep their own causes."""
    result: list[tuple[Spell, Spell]] = []
    for gap in gaps:
        whole, longest = result[-1] if result else (None, gap)
        lengths = gap.until - gap.since, longest.until - longest.since
        is_distinct = within_ms > 1 and gap.cause != longest.cause and min(lengths) >= within_ms
        if whole and gap.since - whole.until < within_ms and not is_distinct:
            whole.until = gap.until
            result[-1] = whole, gap if lengths[0] > lengths[1] else longest
        else:
            result.append((replace(gap), gap))
    return [(whole, longest.cause or "not_watched") for whole, longest in result]


def _thresholds(
    archive: Archive, period: Period, found: list[Episode]
) -> dict[tuple[str, str], list[ThresholdSpan]]:
    """By zone and measure. Where no scene was stored, only alerts can tell."""
    setups = [(max(at, period.since), setup) for at, setup in archive.setups(period)]
    eras = [(period.since, Setup()), *setups, (period.until, Setup())]
    result: dict[tuple[str, str], list[ThresholdSpan]] = {}
    for (since, setup), (until, _) in pairwise(eras):
        told = (
            Threshold(e.zone, e.level, e.measure, e.threshold)
            for e in found
            if e.cause == "threshold" and not setup.scene and since <= ms_of(e.raised) < until
        )
        for one in dict.fromkeys([*setup.thresholds, *told]) if since < until else ():
            spans = result.setdefault((one.zone, one.measure), [])
            start, same = moment_of(since), (one.level, one.value)
            for span in [s for s in spans if (s.level, s.value, s.until) == (*same, start)]:
                spans.remove(span)
                start = span.since
            spans.append(ThresholdSpan(*same, start, moment_of(until)))
    return result


def place_name(place: Place) -> str:
    return place.name or "Whole view"
