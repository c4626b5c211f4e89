"""A sum across cameras, which sinks take for a camera with one zone and no picture."""

import math
import time
from dataclasses import replace
from datetime import UTC, datetime

from crowdgauge.scene.measures import COUNT, MEASURES, level_reached
from crowdgauge.scene.scene import Scene, load_scene
from crowdgauge.watching.alerts import AlertTracker, Figure, Smoother, allowance
from crowdgauge.watching.cameras_file import GroupEntry
from crowdgauge.watching.group_sums import TOTAL, Sum
from crowdgauge.watching.observation import AlertState, Observation, Status


def group_scene(entry: GroupEntry) -> Scene:
    """Sinks learn thresholds from a scene. This one's shape and area stand for nothing."""
    zone = {"name": TOTAL, "polygon": [(0, 0), (2, 0), (2, 2)], "area_m2": 1}
    thresholds = {f"{level}_{key}": value for (key, level), value in entry.thresholds.items()}
    return load_scene({"image_size": (2, 2), "zones": [zone | thresholds]})


class WatchedGroup:
    def __init__(self, entry: GroupEntry, scene: Scene, earlier: AlertState) -> None:
        self.entry, self.scene = entry, scene
        self.started_s = time.monotonic()
        self._alerts = AlertTracker(scene, earlier)
        self._smooth = Smoother(self._alerts.timing.smoothing_s)
        self._latest = Observation(
            entry.name, 0, "no_signal", error="connecting", standing=earlier, is_group=True
        )

    def current(self) -> Observation:
        return self._latest

    def observe(self, total: Sum, time_s: float) -> Observation:
        zone, is_whole = total.zone, total.at_most < math.inf
        headroom = total.at_most / zone.count if zone.count else 1.0
        figures = {}
        for key, measure in MEASURES.items():
            if (value := measure.of(zone)) is not None:
                # Apart, so that a lower bound never pulls the whole sum down.
                value = self._smooth((key, is_whole), value, time_s)
                at_most = value * headroom if is_whole else math.inf
                figures[TOTAL, key] = Figure(value, at_most, allowance(zone.count, zone.high))
        alerts = self._alerts.update(time_s, figures)
        over = level_reached(self.entry.thresholds, zone)
        zone = replace(zone, over=over, seconds_to_limit=self._alerts.seconds_to_limit.get(TOTAL))
        smoothed = figures.get((TOTAL, COUNT.key))
        self._latest = Observation(
            self.entry.name,
            time_s,
            _status(total),
            datetime.now(UTC),
            total.fault,
            zones=(zone,),
            smoothed_counts={TOTAL: smoothed.value} if smoothed else {},
            alerts=alerts,
            standing=self._alerts.state,
            scene=self.scene,
            is_group=True,
            sum_of=total.of,
        )
        return self._latest


def _status(total: Sum) -> Status:
    if total.zone.count is None:
        return "no_signal"
    return "no_picture" if total.fault else "ok"
