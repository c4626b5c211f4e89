"""What a report says of one camera."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from crowdgauge.scene.measures import LINE_MEASURES, MEASURES
from crowdgauge.watching.history import spells
from crowdgauge.watching.history.archive import Archive, Period
from crowdgauge.watching.history.chart import Peak
from crowdgauge.watching.history.crowd_map import CrowdMap
from crowdgauge.watching.history.episodes import Episode
from crowdgauge.watching.history.schema import CROSSINGS, Place
from crowdgauge.watching.history.series import SPEED, peak_of, place_name, shown_places
from crowdgauge.watching.history.summaries import EMPTY, READINGS, TOTAL
from crowdgauge.watching.history.times import DAY, MINUTE, SECOND, Clock, ceil, floor, ms_of

# An alert waits until its figure has held, so the peak can come before it.
_BEFORE_RAISING_MS = 5 * SECOND


@dataclass(frozen=True)
class Subject:
    title: str
    archive: Archive
    period: Period
    clock: Clock
    still_at: Callable[[datetime], bytes | None] = lambda _: None
    """A JPEG, where pictures were kept."""
    crowd: CrowdMap | None = None
    """A watch keeps only one map, of all its time."""


@dataclass
class PlaceFindings:
    place: Place
    gaps: list[spells.Spell]
    peaks: dict[str, Peak] = field(default_factory=dict)
    mean_speed: float | None = None
    crossed: list[int | None] = field(default_factory=list)
    """In, then out."""
    limit_s: float = 0
    """For how long a limit alert stood."""

    @property
    def name(self) -> str:
        return place_name(self.place)

    @property
    def unseen_s(self) -> float:
        return sum(gap.until - gap.since for gap in self.gaps) / SECOND


@dataclass(frozen=True)
class BlindPeriod:
    since: int
    until: int
    cause: str
    where: str


def place_findings(subject: Subject, episodes: Sequence[Episode]) -> list[PlaceFindings]:
    archive, period = subject.archive, subject.period
    data = archive.summaries(period, DAY, [*MEASURES, *LINE_MEASURES, *CROSSINGS.values()])
    watched, result = archive.spells(period), []
    for place in shown_places(watched, data):
        found = PlaceFindings(place, spells.gaps(watched, place, period.since, period.until))
        for key in (*MEASURES, *LINE_MEASURES):
            if peak := peak_of(data.get((place, key), EMPTY)):
                found.peaks[key] = peak
        if (speeds := data.get((place, SPEED))) is not None:
            found.mean_speed = speeds[:, TOTAL].sum() / speeds[:, READINGS].sum()
        for crossings in (data.get((place, key)) for key in CROSSINGS.values()):
            found.crossed.append(None if crossings is None else round(crossings[:, TOTAL].sum()))
        reached = period.since
        for episode in episodes:  # several measures' alerts can stand at once
            if (episode.zone, episode.level) == (place.name, "limit"):
                span = span_of(episode, period)
                found.limit_s += max(0, span.until - max(span.since, reached)) / SECOND
                reached = max(reached, span.until)
        result.append(found)
    return result


def span_of(episode: Episode, period: Period) -> Period:
    """The part of it that lies in the period."""
    until = min(ms_of(episode.cleared), period.until) if episode.cleared else period.until
    return replace(period, since=max(ms_of(episode.raised), period.since), until=until)


def episode_peak(subject: Subject, episode: Episode) -> Peak | None:
    archive, span = subject.archive, span_of(episode, subject.period)
    since = max(span.since - _BEFORE_RAISING_MS, subject.period.since)
    place = Place("line" if episode.measure in LINE_MEASURES else "zone", episode.zone)

    def peak_within(period: Period) -> Peak | None:
        data = archive.summaries(period, DAY, [episode.measure], place)
        peak = peak_of(data.get((place, episode.measure), EMPTY))
        return peak if peak and since <= ms_of(peak.utc) <= span.until else None

    # Whole minutes are much quicker to read, but their peak may be the next episode's.
    minutes = Period(span.camera, floor(since, MINUTE), ceil(span.until + 1, MINUTE))
    return peak_within(minutes) or peak_within(replace(span, since=since, until=span.until + 1))


def blind_periods(places: Sequence[PlaceFindings]) -> list[BlindPeriod]:
    """Oldest first. One that several places share is given once."""
    sharing = defaultdict(list)
    for found in places:
        for gap in found.gaps:
            sharing[gap.since, gap.until, gap.cause or "not_watched"].append(found.name)
    return [
        BlindPeriod(
            since,
            until,
            spells.CAUSES[cause],
            "Everywhere" if len(names) == len(places) else ", ".join(names),
        )
        for (since, until, cause), names in sorted(sharing.items())
    ]
