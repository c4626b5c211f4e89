"""Watching one video, folder of frames or camera."""

import os
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from crowdgauge.counting.counter import CrowdCounter
from crowdgauge.counting.runtime import core_count
from crowdgauge.errors import VideoError
from crowdgauge.media.framing import Framing, parse_aspect
from crowdgauge.media.live import STALL_AFTER_S
from crowdgauge.media.sources import Source, open_source
from crowdgauge.scene.figures import LineFigures
from crowdgauge.scene.scene import SceneSource, load_scene
from crowdgauge.watching.loop import Loop, Sink, allowance_s
from crowdgauge.watching.monitor import Monitor
from crowdgauge.watching.observation import AlertState, Observation

# A camera whose clock was never set starts from 1904, 1970 or 2000.
_FIRST_TRUE_YEAR = 2001


@dataclass(frozen=True)
class WatchOptions:
    model: str | os.PathLike[str] = "fast"
    scene: SceneSource | None = None
    every_s: float = 1.0
    """The time between counts. 0 counts every frame, or as many of a camera's as it can."""
    points: bool = False
    scale: float | None = None
    name: str | None = None
    """What rows call the source, in place of its address."""
    fps: float | None = None
    """Gives times to a folder of frames (by default 1), or to a bare stream."""
    stall_after_s: float = STALL_AFTER_S
    rotate: int = 0
    """Degrees clockwise: 90, 180 or 270."""
    aspect: str | float | None = None
    """The true shape of the picture that the camera sends, such as "16:9"."""
    certificate: str | os.PathLike[str] | None = None
    """A PEM file with the camera's own certificate, or its authority's."""
    start: datetime | None = None
    """When a recording began, in place of its own creation time. Local, if it has no zone."""

    def __post_init__(self) -> None:
        has_rate = self.fps is None or self.fps > 0
        if not (0 <= self.every_s < 1e9 and has_rate and 0 < self.stall_after_s < 1e9):
            raise ValueError("every_s must be 0 or more, and fps and stall_after_s more than 0")
        framing_of(self.rotate, self.aspect)


def framing_of(rotate: int, aspect: str | float | None) -> Framing:
    return Framing(rotate, None if aspect is None else parse_aspect(aspect))


class Watch:
    """An opened source, whose name and kind are known before its first frame is counted."""

    def __init__(self, source: str | os.PathLike[str], options: WatchOptions) -> None:
        self._options = options
        self._scene = None if options.scene is None else load_scene(options.scene)
        self._source = open_source(
            source,
            options.every_s,
            options.fps,
            options.stall_after_s,
            framing_of(options.rotate, options.aspect),
            Path(options.certificate) if options.certificate else None,
        )
        self.name, self.is_live = options.name or self._source.name, self._source.is_live
        if self.is_live and options.start:
            self.close()
            raise VideoError(f"{self.name}: a start time is for recordings, and this is live")
        if start := options.start or _creation_time(self._source):
            self._source = _with_clock(self._source, start.astimezone(UTC))

    def run(
        self, earlier: AlertState, sinks: Sequence[Sink] = (), totals: Sequence[LineFigures] = ()
    ) -> Generator[Observation]:
        """`earlier` and `totals` are where an earlier run left the alerts and the lines."""
        options = self._options
        if not self.is_live:  # a recording starts from its own beginning, not from that run's end
            earlier = AlertState(unsure=earlier.raised + earlier.unsure)
        # A camera's newest frame gets every core. A recording's frames get one each.
        counter = CrowdCounter(options.model, None if self.is_live else 1)
        monitor = Monitor(
            self.name, counter, self._scene, earlier, options.points, options.scale, totals
        )
        allowance = allowance_s(options.every_s, options.stall_after_s)
        with ThreadPoolExecutor(core_count()) as turns:
            yield from Loop(self._source, monitor, turns, allowance).run(sinks)

    def close(self) -> None:
        self._source.close()


def _creation_time(source: Source) -> datetime | None:
    with suppress(ValueError):
        created = datetime.fromisoformat(source.recorded_at or "")
        if _FIRST_TRUE_YEAR <= created.year <= datetime.now().year + 1:
            return created
    return None


def _with_clock(source: Source, start: datetime) -> Source:
    frames = (replace(one, utc=start + timedelta(seconds=one.time_s)) for one in source.frames)
    return replace(source, frames=frames)


def watch(
    source: str | os.PathLike[str], options: WatchOptions | None = None
) -> Generator[Observation]:
    """Yield an observation for each sampled frame. For a camera, this never ends by itself."""
    with closing(Watch(source, options or WatchOptions())) as opened:
        yield from opened.run(AlertState())
