"""The report: one HTML page that needs nothing else, and prints well."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from crowdgauge.scene.measures import ALERT_MEASURES, COUNT
from crowdgauge.version import __version__
from crowdgauge.watching.history.chart import Chart, Peak, Series
from crowdgauge.watching.history.drawing import COLOURS, crowd_picture, svg_panels
from crowdgauge.watching.history.episodes import acknowledged_faults
from crowdgauge.watching.history.findings import (
    PlaceFindings,
    Subject,
    blind_periods,
    episode_peak,
    place_findings,
)
from crowdgauge.watching.history.series import chart
from crowdgauge.watching.history.setups import Setup
from crowdgauge.watching.history.spells import CAUSES
from crowdgauge.watching.history.times import Clock, duration_text, moment_of

_CHART_POINTS = 400
_MOST_CHARTS = 40
_MOST_BLIND_PERIODS = 100
_MOST_STILLS = 6


def report_html(subjects: Sequence[Subject], clock: Clock) -> str:
    pages = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"duration": duration_text, "data": _data_address, "moment": moment_of}
    pages.filters["parsed"] = datetime.fromisoformat
    return pages.get_template("report.html").render(
        sections=[_section(one) for one in subjects],
        made=datetime.now(UTC),
        clock=clock,
        version=__version__,
        colours=COLOURS,
        measures=ALERT_MEASURES,
    )


def _section(subject: Subject) -> dict[str, Any]:
    archive = subject.archive
    subject = replace(subject, period=archive.widened(subject.period))
    period = subject.period
    found = chart(archive, period, points=_CHART_POINTS)
    charted: Chart = replace(found, places=found.places[:_MOST_CHARTS])
    places = place_findings(subject, found.episodes)
    blind = blind_periods(places)
    longest = set(sorted(blind, key=lambda one: one.since - one.until)[:_MOST_BLIND_PERIODS])
    setups, crowd = _distinct(archive.setups(period)), subject.crowd or archive.crowd_map(period)
    causes = {str(cause): words for cause, words in CAUSES.items()}
    day = subject.clock.day(found.since)
    return {
        "title": subject.title,
        "clock": subject.clock,
        "only_day": day if day == subject.clock.day(found.until) else None,
        "chart": found,
        "has_other_peaks": any(one.peaks.keys() - {COUNT.key} for one in places),
        "has_acknowledged": any(episode.acknowledged for episode in found.episodes),
        "briefly_over": [one.title for one in found.places if _is_briefly_over(one, found)],
        "places": places,
        "limits": [(e, episode_peak(subject, e)) for e in found.episodes if e.level == "limit"],
        "warnings": [episode for episode in found.episodes if episode.level != "limit"],
        "acknowledgements": [
            (datetime.fromisoformat(one.utc), causes.get(one.level, causes["unseen"]))
            for one in acknowledged_faults(archive.database, period)
        ],
        "blind": [one for one in blind if one in longest],
        "blind_count": len(blind),
        "panels": list(zip(charted.places, svg_panels(charted, subject.clock), strict=True)),
        "crowd": crowd.readings and crowd_picture(crowd, setups[-1][1] if setups else Setup()),
        "is_watch": subject.crowd is not None,
        "stills": _stills(subject, places),
        "setups": setups,
    }


def _is_briefly_over(series: Series, found: Chart) -> bool:
    peak, limits = series.highest, (one for one in series.thresholds if one.level == "limit")
    key = series.name, "limit", series.measure
    return (
        peak is not None
        and any(one.since <= peak.utc <= one.until and peak.value >= one.value for one in limits)
        and all((one.zone, one.level, one.measure) != key for one in found.episodes)
    )


def _distinct(setups: list[tuple[int, Setup]]) -> list[tuple[int, Setup]]:
    """A restart changes nothing, and a camera names its model only once it has counted."""
    result: list[tuple[int, Setup]] = []
    for at, setup in setups:
        since, last = result[-1] if result else (at, None)
        if last and (last.scene_sha256, last.sum_of) == (setup.scene_sha256, setup.sum_of):
            if last.model is None:
                result[-1] = since, setup
            if last.model is None or setup.model is None or last == setup:
                continue
        result.append((at, setup))
    return result


def _stills(subject: Subject, places: list[PlaceFindings]) -> list[tuple[str, Peak, bytes]]:
    """Of the whole view's peak, and those of the zones that were longest over a limit."""
    wanted: dict[datetime, tuple[str, Peak]] = {}
    for found in sorted(places, key=lambda one: (one.place.kind != "view", -one.limit_s)):
        if peak := found.peaks.get(COUNT.key):
            wanted.setdefault(peak.utc, (found.name, peak))
    stills = ((*one, subject.still_at(utc)) for utc, one in [*wanted.items()][:_MOST_STILLS])
    return [(name, peak, still) for name, peak, still in stills if still]


def _data_address(content: bytes, media_type: str = "image/svg+xml") -> str:
    return f"data:{media_type};base64,{b64encode(content).decode()}"
