"""Smoothing figures over time, and raising and clearing alerts on them."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace

from crowdgauge.scene.lines import Line
from crowdgauge.scene.measures import COUNT, DENSITIES
from crowdgauge.scene.scene import Scene
from crowdgauge.scene.scene_file import AlertTiming, Zone
from crowdgauge.watching.forecast import Rise, Trend
from crowdgauge.watching.observation import Alert, AlertKey, AlertState, Cause

# Keeps 0.1 + 0.2 seconds from falling short of 0.3.
_CLOCK_SLACK_S = 1e-6
# A count's range can be twice the count. To allow for all of that would keep a warning up all day.
_MOST_ALLOWED_FOR = 1.2
_FORECAST_MEASURES = {measure.key for measure in (COUNT, *DENSITIES)}


class Smoother:
    """Exponential averages by the clock, so that the frame rate does not change them."""

    def __init__(self, smoothing_s: float) -> None:
        self._smoothing_s = smoothing_s
        self._latest: dict[object, tuple[float, float]] = {}

    def __call__(self, key: object, value: float, time_s: float) -> float:
        if key in self._latest and self._smoothing_s:
            then, average = self._latest[key]
            value += (average - value) * math.exp(min(0, then - time_s) / self._smoothing_s)
        self._latest[key] = time_s, value
        return value


@dataclass(frozen=True)
class Figure:
    value: float
    at_most: float
    """What it would be with a perfect picture. Infinite where this gives only a lower bound."""
    allowance: float = _MOST_ALLOWED_FOR
    """The factor that early warnings allow for the count's error."""


def allowance(count: float | None, high: float | None) -> float:
    return min(high / count, _MOST_ALLOWED_FOR) if count and high else _MOST_ALLOWED_FOR


@dataclass
class _Trigger:
    alert: Alert
    threshold: float = math.inf
    limit: float = math.inf
    """That it warns of early."""
    is_unsure: bool = False
    over_since: float | None = None
    under_since: float | None = None

    @property
    def is_raised(self) -> bool:
        return self.alert.event == "raised"

    def threshold_for(self, cause: Cause) -> float:
        own, other = self.threshold, self.limit
        own, other = (own, other) if cause == "threshold" else (other, own)
        return own if own < math.inf else other


def _triggers(scene: Scene | None) -> dict[AlertKey, _Trigger]:
    triggers: dict[AlertKey, _Trigger] = {}
    parts: list[Zone | Line] = [*scene.file.zones, *scene.file.lines] if scene else []
    for part in parts:
        for (measure, level), threshold in part.thresholds.items():
            alert = Alert("cleared", part.name, level, measure, 0.0, threshold)
            is_forecast = level == "limit" and measure in _FORECAST_MEASURES
            if scene and scene.file.alerts.early_warning and is_forecast:
                early = replace(alert, level="warning", cause="near_limit")
                triggers.setdefault(early.key, _Trigger(early)).limit = threshold
            triggers[alert.key] = _Trigger(alert, threshold)
    return triggers


def possible_alerts(scene: Scene | None) -> tuple[Alert, ...]:
    return tuple(trigger.alert for trigger in _triggers(scene).values())


class AlertTracker:
    def __init__(self, scene: Scene | None, earlier: AlertState) -> None:
        """What an earlier run or scene left standing is cleared once, at once if it is gone."""
        self.timing = scene.file.alerts if scene else AlertTiming()
        self._triggers = _triggers(scene)
        self._trends: dict[tuple[str, str], Trend] = defaultdict(Trend)
        self.seconds_to_limit: dict[str, float] = {}
        """By zone, for those that were seen rising at the last update."""
        self._gone: dict[AlertKey, Alert] = {}
        for alert in (*earlier.unsure, *earlier.raised):
            if trigger := self._triggers.get(alert.key):
                trigger.is_unsure = alert not in earlier.raised
                if not trigger.is_unsure:
                    trigger.alert = replace(alert, threshold=trigger.threshold_for(alert.cause))
            else:
                self._gone[alert.key] = alert

    @property
    def state(self) -> AlertState:
        triggers = self._triggers.values()
        return AlertState(
            tuple(trigger.alert for trigger in triggers if trigger.is_raised),
            (*(trigger.alert for trigger in triggers if trigger.is_unsure), *self._gone.values()),
        )

    def update(
        self, time_s: float, figures: Mapping[tuple[str, str], Figure], may_clear: bool = True
    ) -> tuple[Alert, ...]:
        """Return what changed. `figures` are by zone and measure, and lack the unknown ones."""
        events = [alert.as_removed() for alert in self._gone.values()]
        self._gone.clear()
        rises = self._rises(time_s, figures)
        for key, trigger in self._triggers.items():
            figure = figures.get((key.zone, key.measure), Figure(0, math.inf))
            rise = rises.get((key.zone, key.measure))
            left_s = rise.seconds_to(trigger.limit / figure.allowance) if rise else math.inf
            cause = self._cause(trigger, figure, left_s)
            self._time(trigger, figure, cause is not None, left_s, time_s)
            # An early warning that waited as long as a limit would come no sooner in a surge.
            is_early = trigger.threshold == math.inf or cause in ("near_limit", "rising")
            limit = self._triggers.get(key._replace(level="limit"))
            is_early &= not (trigger.is_raised and limit and limit.is_raised)  # never clears first
            held_from_s = time_s + _CLOCK_SLACK_S - self.timing.hold_s / (2 if is_early else 1)
            if cause and not trigger.is_raised and _is_by(trigger.over_since, held_from_s):
                trigger.alert = replace(
                    trigger.alert,
                    event="raised",
                    value=figure.value,
                    threshold=trigger.threshold_for(cause),
                    cause=cause,
                    seconds_to_limit=left_s if cause == "rising" else None,
                )
            elif may_clear and _is_by(trigger.under_since, held_from_s):
                trigger.alert = replace(
                    trigger.alert, event="cleared", value=figure.value, seconds_to_limit=None
                )
            else:
                continue
            trigger.is_unsure, trigger.over_since, trigger.under_since = False, None, None
            events.append(trigger.alert)
        return tuple(events)

    def _rises(
        self, time_s: float, figures: Mapping[tuple[str, str], Figure]
    ) -> dict[tuple[str, str], Rise]:
        rises, soonest = {}, dict[str, float]()
        for (zone, level, measure), trigger in self._triggers.items():
            if level != "limit" or measure not in _FORECAST_MEASURES:
                continue
            figure, count = figures.get((zone, measure)), figures.get((zone, COUNT.key))
            trend = self._trends[zone, measure]
            if figure is None or figure.at_most == math.inf:
                trend.miss(time_s)
                continue
            one_person = figure.value / count.value if count and count.value else 1
            trend.add(time_s, figure.value, one_person)
            if trend.rise:
                rises[zone, measure] = trend.rise
                left_s = trend.rise.seconds_to(trigger.threshold)
                soonest[zone] = min(left_s, soonest.get(zone, math.inf))
        self.seconds_to_limit = soonest
        return rises

    def _cause(self, trigger: _Trigger, figure: Figure, left_s: float) -> Cause | None:
        if figure.value >= trigger.threshold:
            return "threshold"
        if figure.value * figure.allowance >= trigger.limit:
            return "near_limit"
        return "rising" if left_s <= self.timing.warn_ahead_s else None

    def _time(
        self, trigger: _Trigger, figure: Figure, is_over: bool, left_s: float, time_s: float
    ) -> None:
        if is_over:
            trigger.over_since = time_s if trigger.over_since is None else trigger.over_since
        elif figure.at_most < math.inf:
            trigger.over_since = None
        lowest = min(trigger.threshold, trigger.limit / figure.allowance)
        is_under = figure.at_most < lowest * self.timing.clear_below
        # A forecast wavers more than a count, so it must recede further.
        is_under &= left_s > 2 * self.timing.warn_ahead_s
        if trigger.is_raised and trigger.alert.cause == "rising" and trigger.limit < math.inf:
            is_under &= self._trends[trigger.alert.zone, trigger.alert.measure].can_tell
        if not ((trigger.is_raised or trigger.is_unsure) and is_under):
            trigger.under_since = None
        elif trigger.under_since is None:
            trigger.under_since = time_s


def _is_by(since_s: float | None, latest_s: float) -> bool:
    return since_s is not None and since_s <= latest_s
