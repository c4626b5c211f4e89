"""The figures that a zone or a line can have thresholds on.

This table drives the scene file's keys, the CSV and history columns, the metrics, the summary and
the page. A new figure needs a row here, a field in `figures.py` and its value in `placed_zone.py`.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Literal, TypeAlias

Level: TypeAlias = Literal["warning", "limit"]
LEVELS: tuple[Level, ...] = ("warning", "limit")


@dataclass(frozen=True)
class Measure:
    key: str
    """Its field in `ZoneFigures`, `WatchedZone` or `LineFigures`."""
    name: str
    unit: str
    shown_as: str
    """Text in which {} stands for the value."""
    decimals: int
    metric: str
    needs: Literal["area", "floor"] | None = None
    needs_video: bool = False

    @property
    def title(self) -> str:
        return self.name + " (not validated)" * (self.key == "pressure")

    def exactly(self, threshold: float) -> str:
        """As the user typed it, where `text` would round."""
        return self.shown_as.format(f"{threshold:,.10g}")

    def text(self, value: float) -> str:
        return self.shown_as.format(f"{value:,.{self.decimals}f}")

    def of(self, figures: object) -> float | None:
        """None where it is unknown, and for a whole view's density."""
        return getattr(figures, self.key, None)


COUNT = Measure("count", "count", "people", "{} people", 0, "people")
DENSITIES = (
    Measure("per_m2", "density", "people/m²", "{}/m²", 2, "people_per_m2", "area"),
    Measure("peak_per_m2", "peak density", "peak/m²", "peak {}/m²", 1, "peak_per_m2", "floor"),
)
_moving = partial(Measure, needs="floor", needs_video=True)
MOVEMENT = (
    _moving("speed_m_s", "speed", "m/s", "{} m/s", 2, "speed_m_s"),
    _moving("stopped_per_m2", "stopped crowd", "stopped/m²", "{} stopped/m²", 1, "stopped_per_m2"),
    _moving("counterflow_pct", "counterflow", "% against", "{}% against", 0, "counterflow_pct"),
    _moving(
        "pressure", "crowd pressure", "1/s²", "pressure {}/s² (not validated)", 3, "crowd_pressure"
    ),
)
DERIVED = (*DENSITIES, *MOVEMENT)
MEASURES = {measure.key: measure for measure in (COUNT, *DERIVED)}
"""What a zone can have thresholds on."""

SECONDS_TO_LIMIT = Measure(
    "seconds_to_limit", "time to limit", "s", "limit in {} s", 0, "seconds_to_limit", None, True
)
"""It has no thresholds of its own."""

_RATES = (
    Measure("in_per_min", "rate in", "in/min", "{} in/min", 0, "in_per_min", None, True),
    Measure("out_per_min", "rate out", "out/min", "{} out/min", 0, "out_per_min", None, True),
)
LINE_MEASURES = {measure.key: measure for measure in _RATES}
ALERT_MEASURES = MEASURES | LINE_MEASURES
"""All that an alert's `measure` can name."""


def highest(levels: Iterable[Level]) -> Level | None:
    return max(levels, key=LEVELS.index, default=None)


def level_reached(thresholds: Mapping[tuple[str, Level], float], figures: object) -> Level | None:
    return highest(
        level
        for (key, level), threshold in thresholds.items()
        if (ALERT_MEASURES[key].of(figures) or 0) >= threshold
    )
