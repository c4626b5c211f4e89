"""One camera over a period, as the page, the report and other programs get it."""

from dataclasses import dataclass
from datetime import datetime

from crowdgauge.scene.measures import ALERT_MEASURES, Level
from crowdgauge.watching.history.episodes import Episode
from crowdgauge.watching.history.schema import Kind
from crowdgauge.watching.history.spells import Cause


@dataclass(frozen=True)
class Peak:
    utc: datetime
    value: float
    low: float | None
    high: float | None

    def text(self, measure: str) -> str:
        of = ALERT_MEASURES[measure]
        text = f"{self.value:,.{of.decimals}f} {of.unit}"
        if self.low is None or self.high is None:
            return text
        return f"{text} ({self.low:,.{of.decimals}f} to {self.high:,.{of.decimals}f})"


@dataclass(frozen=True)
class Gap:
    since: datetime
    until: datetime
    cause: Cause
    """Where gaps less than a step apart were joined, that of the longest."""
    reason: str
    """The cause in words."""


@dataclass(frozen=True)
class ThresholdSpan:
    level: Level
    value: float
    since: datetime
    until: datetime


@dataclass(frozen=True)
class Series:
    """One measure of one place. The lists have an entry for each step with readings, and one of
    nulls in each gap that holds none."""

    name: str | None
    """None for the whole view."""
    kind: Kind
    measure: str
    unit: str
    decimals: int
    title: str
    t: list[float]
    """When each step reached its peak, in seconds since 1970."""
    peak: list[float | None]
    mean: list[float | None]
    least: list[float | None]
    low: list[float | None]
    high: list[float | None]
    highest: Peak | None
    crossed: int | None
    """For a line: how many crossed it this way."""
    gaps: list[Gap]
    unseen_s: float
    thresholds: list[ThresholdSpan]


@dataclass(frozen=True)
class Chart:
    since: datetime
    until: datetime
    step_s: float
    measures: list[str]
    """Those that this camera's zones have ever had."""
    places: list[Series]
    episodes: list[Episode]
