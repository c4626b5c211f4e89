"""Charts on paper: a watch's `chart.png`, and those of the report."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator

from crowdgauge.reporting.heat import PICTURE_SCALE
from crowdgauge.reporting.plots import BLUE, ORANGE, figure_bytes, plain
from crowdgauge.scene.measures import ALERT_MEASURES, LEVELS
from crowdgauge.watching.history.chart import Chart, Series
from crowdgauge.watching.history.crowd_map import CrowdMap
from crowdgauge.watching.history.series import SPEED
from crowdgauge.watching.history.setups import Setup
from crowdgauge.watching.history.times import DAY, SECOND, Clock

COLOURS = {"warning": ORANGE, "limit": "#b3261e"}
_DASHES: dict[str, Literal[":", "--"]] = {"warning": ":", "limit": "--"}
_GAP = "#d4d4d4"
_MOST_PANELS = 25


def overview(chart: Chart, clock: Clock, title: str) -> Figure:
    places = chart.places[:_MOST_PANELS]
    figure = Figure((11, 1.2 + 2 * len(places)), layout="constrained")
    panels = figure.subplots(len(places), sharex=True, squeeze=False)[:, 0]
    _set_time_axis(panels[-1], chart, clock)
    for axes, series in zip(panels, places, strict=True):
        _draw(axes, series, chart, clock)
        axes.set_title(plain(series.title), loc="left")
        if peak := series.highest:
            text = f"peak {peak.text(series.measure)} at {clock.text(peak.utc)}"
            axes.set_title(text, loc="right", fontsize=10)
    panels[-1].set_xlabel(f"time ({clock.offset(chart.since)})" if clock.is_known else "seconds")
    figure.suptitle(plain(title))
    key = [
        Patch(color=BLUE, alpha=0.2, label="90% range"),
        Line2D([], [], color="black", marker="o", linestyle="", label="peak"),
        *(Line2D([], [], color=COLOURS[n], linestyle=_DASHES[n], label=n) for n in LEVELS),
        *(Patch(color=COLOURS[level], label=f"{level} alert") for level in LEVELS),
        Patch(color=_GAP, label="not seen"),
    ]
    figure.legend(handles=key, loc="outside lower center", ncols=len(key), frameon=False)
    return figure


def svg_panels(chart: Chart, clock: Clock) -> Iterator[bytes]:
    """One for each series. Making axes takes longer than drawing on them, so they are reused."""
    figure = Figure((9.6, 1.75))
    axes = figure.add_axes((0.075, 0.24, 0.885, 0.73))
    _set_time_axis(axes, chart, clock)
    axes.set_xlabel("" if clock.is_known else "seconds")
    # Left to itself, Matplotlib would work all of these out again for each panel.
    ticks = [x for x in axes.get_xticks() if axes.viewLim.containsx(x)]
    axes.set_xticks(ticks, axes.xaxis.get_major_formatter().format_ticks(ticks))
    axes.xaxis.set_label_coords(0.5, -0.19)
    axes.yaxis.set_label_coords(-0.06, 0.5)
    axes.set_title("", y=1)
    for series in chart.places:
        _draw(axes, series, chart, clock)
        yield figure_bytes(figure, "svg")
        for artist in (*axes.lines, *axes.collections, *axes.patches):
            artist.remove()


def crowd_picture(crowd: CrowdMap, setup: Setup) -> bytes:
    """As SVG, with the scene's zones and lines."""
    width, height = setup.scene["image_size"] if setup.scene else crowd.size
    figure = Figure((6.4, float(np.clip(5.3 * height / width, 1.5, 5))))
    axes = figure.add_axes((0.01, 0.03, 0.82, 0.94), xticks=[], yticks=[])
    values = crowd.people * (crowd.people.size / 100)
    style = {"cmap": "YlOrRd", "interpolation": "bilinear", "extent": (0, width, height, 0)}
    image = axes.imshow(values, vmin=0, vmax=max(0.1, values.max()), **style)  # type: ignore[arg-type]
    figure.colorbar(image, figure.add_axes((0.85, 0.1, 0.025, 0.8)), label=PICTURE_SCALE.unit)
    scene = setup.scene or {}
    shapes = [(z["name"], [*z["polygon"], z["polygon"][0]]) for z in scene.get("zones", ())]
    for name, points in [*shapes, *((n["name"], n["points"]) for n in scene.get("lines", ()))]:
        corners = np.array(points)
        axes.plot(*corners.T, color="#222", linewidth=1.2)
        centre = np.unique(corners, axis=0).clip(0, (width, height)).mean(axis=0)
        box = {"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 1.5}
        axes.text(centre[0], centre[1], plain(name), ha="center", va="center", bbox=box)
    axes.set(xlim=(0, width), ylim=(height, 0))
    return figure_bytes(figure, "svg")


def _set_time_axis(axes: Axes, chart: Chart, clock: Clock) -> None:
    axes.set_xlim(*_along(clock, [chart.since, chart.until]))
    if clock.is_known:
        locator = AutoDateLocator(clock.zone, minticks=3, maxticks=9)  # type: ignore[no-untyped-call]
        times = ["%Y", "%b %Y", "%d %b", "%H:%M", "%H:%M", "%H:%M:%S"]
        firsts = ["%Y", "%b %Y", "%d %b", "%d %b", "%H:%M", "%H:%M:%S"]
        if (chart.until - chart.since).total_seconds() < 4:
            times[-1] = firsts[-1] = "%H:%M:%S.%f"
        formatter = ConciseDateFormatter(locator, clock.zone, times, None, firsts, False)  # type: ignore[no-untyped-call]
        axes.xaxis.set(major_locator=locator, major_formatter=formatter)


def _along(clock: Clock, moments: Sequence[datetime]) -> list[float]:
    return [moment.timestamp() / _unit_s(clock) for moment in moments]


def _unit_s(clock: Clock) -> float:
    """Matplotlib's dates are days since 1970."""
    return DAY / SECOND if clock.is_known else 1


def _draw(axes: Axes, series: Series, chart: Chart, clock: Clock) -> None:
    def shade(spans: list[list[datetime]], band: tuple[float, float], colour: str, z: int) -> None:
        if spans:
            # As one path, since a month can have hundreds.
            bottom, top = band
            ends = (_along(clock, span) for span in spans)
            boxes = [[(x0, bottom), (x1, bottom), (x1, top), (x0, top)] for x0, x1 in ends]
            path, place = (
                Path.make_compound_path_from_polys(np.array(boxes)),
                axes.get_xaxis_transform(),
            )
            axes.add_artist(PathPatch(path, transform=place, color=colour, linewidth=0.4, zorder=z))

    x = np.array(series.t) / _unit_s(clock)
    drawn = series.peak, series.low, series.high
    if series.measure == SPEED:  # a slow crowd matters as much as a fast one
        drawn = series.mean, series.least, series.peak
    line, low, high = np.array(drawn, float)
    shade([[gap.since, gap.until] for gap in series.gaps], (0, 1), _GAP, 0)
    axes.fill_between(x, low, high, color=BLUE, alpha=0.2, linewidth=0)
    axes.plot(x, line, color=BLUE, linewidth=1.1)
    is_blank = np.isnan(np.pad(line, 1, constant_values=np.nan))
    if (is_alone := is_blank[:-2] & is_blank[2:]).any():
        axes.plot(x[is_alone], line[is_alone], ".", color=BLUE, markersize=3)
    for span in series.thresholds:
        ends, colour = _along(clock, [span.since, span.until]), COLOURS[span.level]
        axes.plot(ends, [span.value] * 2, _DASHES[span.level], color=colour, linewidth=1.2)
    for level in LEVELS:
        own = (e for e in chart.episodes if (e.zone, e.level) == (series.name, level))
        shade([[e.raised, e.cleared or chart.until] for e in own], (0.94, 1), COLOURS[level], 3)
    if peak := series.highest:
        axes.plot(_along(clock, [peak.utc]), [peak.value], "ko", markersize=4.5, clip_on=False)
    least_top = 10.0 ** -ALERT_MEASURES[series.measure].decimals
    top = np.nanmax([least_top, *line, *high, *(span.value for span in series.thresholds)])
    axes.set(ylim=(0, 1.15 * top), ylabel=series.unit)
    ticks = MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(0, 1.15 * top)
    ticks = [tick for tick in ticks if tick <= 1.15 * top]
    axes.set_yticks(ticks, [f"{tick:,.10g}" for tick in ticks])
