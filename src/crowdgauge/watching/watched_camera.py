"""One of a service's cameras, on its own thread."""

import logging
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Executor

from crowdgauge.counting.counter import CrowdCounter
from crowdgauge.errors import SceneError
from crowdgauge.media.live import LiveFeed
from crowdgauge.media.sources import live_source
from crowdgauge.scene.scene import Scene
from crowdgauge.watching.cameras_file import CameraEntry
from crowdgauge.watching.loop import Loop, Sink, allowance_s
from crowdgauge.watching.monitor import Monitor
from crowdgauge.watching.observation import FALLEN_BEHIND, Observation

_log = logging.getLogger(__name__)


class WatchedCamera:
    def __init__(
        self,
        entry: CameraEntry,
        monitor: Monitor,
        feed: LiveFeed,
        turns: Executor,
    ) -> None:
        self.entry, self.monitor = entry, monitor
        self.allowance_s = allowance_s(entry.every_s, entry.stall_after_s)
        source = live_source(entry.name, feed, entry.every_s)
        self.loop = Loop(source, monitor, turns, self.allowance_s)
        self.latest: Observation | None = None
        self.refusal: SceneError | None = None
        self.sink_fault: str | None = None

    @property
    def scene(self) -> Scene | None:
        return self.monitor.scene

    @property
    def counter(self) -> CrowdCounter:
        return self.monitor.counter

    def start(self, sinks: Sequence[Sink], refuse_misfit_within_s: float) -> None:
        def keep_watching() -> None:
            try:
                for seen in self.loop.run((), refuse_misfit_within_s):
                    self.latest = seen  # first, so that the wall never waits for a slow disk
                    self._hand_on(seen, sinks)
            except SceneError as error:
                self.refusal = SceneError(f"camera {self.entry.name}: {error}")

        self._thread = threading.Thread(target=keep_watching, name="watching", daemon=True)
        self._thread.start()

    def current(self) -> Observation:
        """The latest observation, unless its frame is too old to describe the scene now."""
        latest = self.latest
        age_s = time.monotonic() - (latest.clock_s or 0) if latest else 0
        if latest and age_s < self.allowance_s:
            return latest
        return Observation(
            self.entry.name,
            latest.time_s + age_s if latest else 0,
            "no_signal",
            error=FALLEN_BEHIND if latest else "connecting",
            standing=self.monitor.standing,
            is_behind=latest is not None,
            lines=self.monitor.blind_lines,
        )

    def close(self) -> None:
        self.loop.stop()
        self._thread.join()

    def _hand_on(self, seen: Observation, sinks: Sequence[Sink]) -> None:
        fault = None
        for sink in sinks:
            try:
                sink.add(seen)
            except Exception as error:  # the other sinks, and the next frames, may raise an alarm
                fault = f"Alerts or readings of {seen.source} may be lost: {type(error).__name__}"
                if not self.sink_fault:
                    _log.exception(fault)
        self.sink_fault = fault
