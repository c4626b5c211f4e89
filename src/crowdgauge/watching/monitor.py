"""One camera's frames into observations: status, counts, smoothing and alerts."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from crowdgauge.arrays import Rgb
from crowdgauge.counting.counter import CrowdCounter
from crowdgauge.errors import PhotoError, SceneError
from crowdgauge.media.frames import Frame
from crowdgauge.media.framing import Framing
from crowdgauge.scene.figures import LineFigures, Survey, WatchedZone
from crowdgauge.scene.measures import COUNT, LINE_MEASURES, MEASURES, level_reached
from crowdgauge.scene.scene import Scene, survey
from crowdgauge.watching.alerts import AlertTracker, Figure, Smoother, allowance
from crowdgauge.watching.health.check import Health, HealthCheck, drawn_view
from crowdgauge.watching.health.picture import Inspection, inspect
from crowdgauge.watching.health.view import is_same_view
from crowdgauge.watching.observation import FALLEN_BEHIND, AlertState, Observation

if TYPE_CHECKING:
    from crowdgauge.watching.motion.movement import Movement

_MISFIT = "the scene was drawn on a picture of another shape, so it must be drawn again"


@dataclass(frozen=True, eq=False)
class Look:
    """All that can be known of a frame without the ones before it."""

    frame: Frame
    fault: str | None = None
    rgb: Rgb | None = None
    picture: Inspection | None = None
    survey: Survey | None = None
    scene: Scene | None = None
    misfit: SceneError | None = None


class Monitor:
    def __init__(
        self,
        name: str,
        counter: CrowdCounter,
        scene: Scene | None,
        earlier: AlertState,
        points: bool = False,
        scale: float | None = None,
        totals: Sequence[LineFigures] = (),
    ) -> None:
        """`earlier` and `totals` are where an earlier run left the alerts and the lines."""
        self.lines = tuple(totals)
        self.name, self.counter, self._points, self._scale = name, counter, points, scale
        self._stretches_to: Scene | None = None
        self._movement: Movement | None = None
        self.scene = scene
        """Any thread may replace it, or `counter`. That takes effect from the next look."""
        self._health = HealthCheck(scene)
        self._start_afresh(scene, earlier)
        if totals and self._movement:
            self._movement.resume()

    @property
    def standing(self) -> AlertState:
        return self._alerts.state

    @property
    def blind_lines(self) -> tuple[LineFigures, ...]:
        """The totals so far, for when the last observation has grown too old."""
        return tuple(
            replace(line, in_per_min=None, out_per_min=None, over=None, is_blind=True)
            for line in self.lines
        )

    def look(self, frame: Frame) -> Look:
        """The slow part, which any number of threads may do at once."""
        scene = self.scene
        if frame.load is None:
            return Look(frame, frame.fault, scene=scene)
        try:
            rgb = frame.load()
        except PhotoError as error:
            return Look(frame, str(error), scene=scene)
        picture = inspect(rgb)
        if picture.fault:
            return Look(frame, picture.fault, rgb, scene=scene)
        rgb = self._in_shape(rgb, picture, scene)
        estimate = self.counter.count(picture.with_full_contrast(rgb), self._scale, self.name)
        try:
            return Look(frame, None, rgb, picture, survey(estimate, scene), scene)
        except SceneError as error:
            return Look(frame, None, rgb, picture, Survey(estimate), scene, error)

    def follow(self, look: Look) -> Health:
        """All that is done with a frame that gives no row. Like `observe`, it goes in order."""
        if look.scene is not self._observed_scene:
            self._health = self._health.for_scene(look.scene)
            self._start_afresh(look.scene, self.standing)
        health = self._judge(look)
        if self._movement:
            self._movement.update(look.frame, look.survey, health)
            self.lines = self._movement.lines
        return health

    def observe(self, look: Look) -> Observation:
        """The part that depends on earlier frames, so it takes looks in order."""
        time_s, health, movement = look.frame.time_s, self.follow(look), self._movement
        measured = [WatchedZone(**vars(z)) for z in look.survey.zones] if look.survey else []
        measured = [movement.with_flow(zone) if movement else zone for zone in measured]
        figures = dict(self._figures(look, measured, health)) | dict(_line_figures(self.lines))
        # Waiting for a turn says nothing of the crowd, so it does not restart an alert's timing.
        alerts = (
            ()
            if look.fault == FALLEN_BEHIND
            else self._alerts.update(time_s, figures, may_clear=not health.may_be_frozen)
        )
        zones = tuple(
            self._with_outlook(zone) if zone.name in health.seen_zones else zone.as_unknown()
            for zone in measured
        )
        smoothed: dict[str | None, float] = {
            name: figure.value
            for (name, measure), figure in figures.items()
            if measure == COUNT.key and name in health.seen_zones
        }
        whole = None
        if look.survey and health.status in ("ok", "view_moved"):
            whole = replace(look.survey, zones=zones)
            smoothed[None] = self._smooth(None, whole.estimate.count, time_s)
        is_sure = health.status == "ok" and not health.may_be_frozen
        headroom = look.picture.headroom if look.picture and is_sure else None
        return Observation(
            self.name,
            time_s,
            health.status,
            look.frame.utc,
            health.fault,
            whole,
            zones,
            smoothed,
            alerts,
            self.standing,
            clock_s=look.frame.clock_s,
            rgb=look.rgb,
            scene=look.scene,
            has_points=self._points,
            is_damaged=health.status == "no_picture" and look.rgb is None,
            counts_at_most={k: n * headroom if headroom else math.inf for k, n in smoothed.items()},
            lines=self.lines,
            movement_error=movement.error if movement else None,
            arrows=movement.flow.arrows if movement and movement.flow else (),
        )

    def _start_afresh(self, scene: Scene | None, earlier: AlertState) -> None:
        self._observed_scene = scene
        self._alerts = AlertTracker(scene, earlier)
        self._smooth = Smoother(self._alerts.timing.smoothing_s)
        self._movement = None
        if scene and has_movement(scene):
            from crowdgauge.watching.motion import movement  # SciPy is slow to import

            self._movement = movement.Movement(scene, self.lines)
        self.lines = self._movement.lines if self._movement else ()

    def _with_outlook(self, zone: WatchedZone) -> WatchedZone:
        drawn = self._observed_scene.file.zones if self._observed_scene else []
        thresholds = next(each.thresholds for each in drawn if each.name == zone.name)
        left_s = self._alerts.seconds_to_limit.get(zone.name)
        return replace(zone, over=level_reached(thresholds, zone), seconds_to_limit=left_s)

    def _in_shape(self, rgb: Rgb, picture: Inspection, scene: Scene | None) -> Rgb:
        """Recorders squeeze pictures without saying so. The scene's own view can reveal it."""
        if scene is None or scene.fits(*rgb.shape[1::-1]):
            return rgb
        if self._stretches_to is not scene:
            view = drawn_view(scene)
            if view is None or not is_same_view(view, picture.grey):
                return rgb
            self._stretches_to = scene  # it holds on, when a crowd later hides the landmarks
        return Framing(aspect=scene.aspect).apply(rgb)

    def _judge(self, look: Look) -> Health:
        if look.picture is None or look.survey is None:
            return Health("no_signal" if look.frame.load is None else "no_picture", look.fault)
        health = self._health.judge(look.picture, look.survey.estimate, look.frame.time_s)
        if look.misfit and health.status in ("ok", "view_moved"):
            return Health("view_moved", _MISFIT)
        return health

    def _figures(
        self, look: Look, zones: Sequence[WatchedZone], health: Health
    ) -> Iterator[tuple[tuple[str, str], Figure]]:
        """What a faulty picture does show can still raise an alert."""
        flow = self._movement.flow if self._movement else None
        for zone in zones:
            is_whole = health.status == "ok" and zone.name in health.seen_zones
            headroom = look.picture.headroom if look.picture and is_whole else None
            for key, measure in MEASURES.items():
                value = measure.of(zone)
                if value is None and measure.needs_video and flow:
                    # Nobody to be fast, or too few to be pressed. Under shake, it is not known.
                    value = None if key == "pressure" and flow.is_shaking else 0.0
                if value is not None:
                    # Apart, so that a faulty picture's low figures never pull a good one's down.
                    value = self._smooth((zone.name, key, is_whole), value, look.frame.time_s)
                    at_most = value * headroom if headroom else math.inf
                    yield (zone.name, key), Figure(value, at_most, allowance(zone.count, zone.high))


def has_movement(scene: Scene | None) -> bool:
    return scene is not None and bool(scene.file.lines or scene.camera)


def _line_figures(lines: Sequence[LineFigures]) -> Iterator[tuple[tuple[str, str], Figure]]:
    for line in lines:
        for key, measure in LINE_MEASURES.items():
            if (rate := measure.of(line)) is not None:
                yield (line.name, key), Figure(rate, rate)
