"""One camera's movement: what its lines have counted, and how its zones' people move now."""

from collections.abc import Sequence
from dataclasses import replace

from crowdgauge.media.frames import Frame
from crowdgauge.media.reel import BEAT_S
from crowdgauge.scene.figures import LineFigures, Survey, WatchedZone
from crowdgauge.scene.scene import Scene
from crowdgauge.watching.health.check import FROZEN_AFTER_S, Health
from crowdgauge.watching.motion.film import FEWEST_FPS, Film, usable_film
from crowdgauge.watching.motion.flow import Flow
from crowdgauge.watching.motion.heads import find_heads
from crowdgauge.watching.motion.shake import Steadier
from crowdgauge.watching.motion.tally import LineTally
from crowdgauge.watching.motion.walkers import Walkers
from crowdgauge.watching.observation import MOVEMENT_STARTING

_TOO_FEW_FRAMES = f"too few frames: movement needs {FEWEST_FPS} a second or more, with no gaps"
_CANNOT_FOLLOW = "people cannot be followed from frame to frame: the picture jumps or flickers"
_UNREADABLE = "the picture cannot be read"
_VIEW_MOVED = "the view has moved"


class Movement:
    def __init__(self, scene: Scene, earlier: Sequence[LineFigures]) -> None:
        self._scene, self._walkers, self._steadier = scene, Walkers(scene), Steadier()
        totals = {line.name: line for line in earlier}
        self._tallies = [
            LineTally(line, totals.get(line.name, LineFigures(line.name)))
            for line in scene.file.lines
        ]
        self.flow: Flow | None = None
        self.error: str | None = MOVEMENT_STARTING
        self._accounted_s: float | None = None
        """Up to this frame time, every second is either seen or blind."""
        self._is_first = True
        self._film_ended_s: float | None = None
        self._seen_run_s = 0.0

    def resume(self) -> None:
        """The totals are an earlier run's, so the wait for this run's first frame is blind too."""
        self._accounted_s = 0.0

    @property
    def lines(self) -> tuple[LineFigures, ...]:
        return tuple(tally.figures for tally in self._tallies)

    def update(self, frame: Frame, survey: Survey | None, health: Health) -> None:
        is_first, self._is_first = self._is_first, False
        since_s = 0.0 if self._accounted_s is None else frame.time_s - self._accounted_s
        film = usable_film(frame.lead_up, self._scene.aspect) if frame.lead_up else None
        if survey is None or health.status != "ok":
            # A picture is only called frozen once it has been so for a while.
            since_s += min(self._seen_run_s, FROZEN_AFTER_S) * (health.status == "frozen")
            self._go_blind(since_s, _VIEW_MOVED if health.status == "view_moved" else _UNREADABLE)
        elif film:
            self._follow(film, survey, health, frame.time_s, since_s)
        elif not is_first and (frame.lead_up or since_s > 2 * BEAT_S):
            self._go_blind(since_s, _TOO_FEW_FRAMES)
        elif not is_first:
            return
        elif since_s:
            self._go_blind(since_s, MOVEMENT_STARTING)
        self._accounted_s = frame.time_s

    def with_flow(self, zone: WatchedZone) -> WatchedZone:
        if self.flow is None:
            return zone
        flow = self.flow.zones[zone.name]
        has_floor = self._scene.camera is not None
        return replace(
            zone,
            speed_m_s=flow.speed_m_s,
            direction_deg=flow.direction_deg,
            counterflow_pct=flow.counterflow_pct,
            stopped_per_m2=(zone.per_m2 or 0) * flow.stopped_share if has_floor else None,
            pressure=flow.pressure,
        )

    def _follow(
        self, film: Film, survey: Survey, health: Health, time_s: float, since_s: float
    ) -> None:
        carries_on = film.stills[0].time_s == self._film_ended_s
        if not carries_on:
            self._walkers.forget()
        heads = find_heads(survey.estimate, film.stills[-1].size)
        if film.jumps(heads.xy):
            self._go_blind(since_s, _TOO_FEW_FRAMES)
            return
        self._steadier.steady(film, heads)
        steps, crossed = self._walkers.advance(film, heads)
        if steps.are_lost:
            self._go_blind(since_s, _CANNOT_FOLLOW)
            return
        for tally, (people_in, people_out) in zip(self._tallies, crossed.T.tolist(), strict=True):
            if tally.line.name in health.hidden_lines:
                tally.add_blind(since_s)
                continue
            if not carries_on:
                # A film that starts on an unreadable picture may have come right at any moment.
                tally.add_blind(since_s - film.seconds * (self.error != _UNREADABLE))
            tally.add(time_s, film.seconds, people_in, people_out)
        if film.seconds >= BEAT_S / 3:  # a recording's last scrap is too short to give a speed
            self.flow = Flow(self._scene, steps, survey, self._steadier.is_shaking)
        self.error = None if self.flow else MOVEMENT_STARTING
        self._film_ended_s = film.stills[-1].time_s
        self._seen_run_s += film.seconds

    def _go_blind(self, seconds: float, error: str) -> None:
        self.flow, self.error, self._seen_run_s = None, error, 0.0
        for tally in self._tallies:
            tally.add_blind(seconds)
